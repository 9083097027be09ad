//! Supervises one running process tree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{mem, thread};

use crate::filter::{self, Request};
use crate::mappings::Mappings;
use crate::metadata::Grants;
use crate::output::Output;
use crate::refusals::Refusals;
use crate::sys::{self, Pid};
use crate::written::Written;
use crate::{
    Context, Ending, Error, Limits, Needs, Result, Scratch, agent_port, allowed_cores,
    check_interruption, each_piece, groups, usage,
};

/// How often a running tree is measured. A look costs it some tens of microseconds.
const WATCH_INTERVAL: Duration = Duration::from_millis(25);
const RETRY_INTERVAL: Duration = Duration::from_micros(20);
/// A killed process that is stuck in the kernel is not waited for any longer.
const DYING_LIMIT: Duration = Duration::from_secs(10);

/// How long a throttled tree runs, and how long it then stands still.
const THROTTLE: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(14));

const FORBIDDEN_CALL: &str = "made a forbidden system call";
const STOPPED: i32 = libc::WSTOPPED | libc::WEXITED | libc::WNOWAIT;

/// Dropping it kills the tree and removes its files.
pub struct Process {
    leader: Pid,
    exit: Option<OwnedFd>,
    /// Where the filter asks about forks and denied calls.
    listener: Option<OwnedFd>,
    stream: Option<UnixStream>,
    output: Output,
    scratch: Scratch,
    limits: Limits,
    grants: Grants,
    /// Whether it may have followers, which is always assumed where there is no listener.
    has_forked: bool,
    /// The group's other processes, as of the last freeze.
    followers: Vec<Pid>,
    mappings: Mappings,
    written: Option<Written>,
    /// The most memory that the processes of each name were seen to hold together.
    peaks: BTreeMap<String, u64>,
    /// Only where they are to be printed.
    refusals: Option<Refusals>,
    denied: BTreeSet<&'static str>,
    /// Those that the tree was last given.
    cores: Vec<usize>,
    /// Keeps the thread alive that a forked copy would die with.
    pub(crate) keeper: Option<mpsc::Sender<()>>,
}

fn ended<T>(ending: Ending) -> Result<T> {
    Err(Error::Ended(ending))
}

impl Process {
    pub(crate) fn new(
        leader: Pid,
        listener: Option<OwnedFd>,
        stream: UnixStream,
        scratch: Scratch,
        limits: Limits,
        grants: Grants,
        refusals: Option<Refusals>,
    ) -> Self {
        Self {
            leader,
            exit: sys::exit_descriptor(leader),
            has_forked: listener.is_none(),
            listener,
            stream: Some(stream),
            output: Output::keeping(limits.kept_bytes),
            scratch,
            limits,
            written: grants.writable.as_deref().map(Written::from_now_on),
            peaks: BTreeMap::new(),
            grants,
            followers: Vec::new(),
            mappings: Mappings::default(),
            refusals,
            denied: BTreeSet::new(),
            cores: sys::affinity().unwrap_or_default(),
            keeper: None,
        }
    }

    pub(crate) fn group(&self) -> Pid {
        self.leader
    }

    /// Lets the tree run until it has written to `channel`.
    pub fn wait_for_message(&mut self, channel: BorrowedFd, deadline: Instant) -> Result<()> {
        self.supervise(Some(channel), deadline)
    }

    pub fn wait_for_end(&mut self, deadline: Instant) -> Result<Ending> {
        match self.supervise(None, deadline) {
            Err(Error::Ended(ending)) => Ok(ending),
            Err(error) => Err(error),
            Ok(()) => unreachable!("only a message ends supervision without an error"),
        }
    }

    pub fn wait_for_end_throttled(&mut self, deadline: Instant) -> Result<Ending> {
        loop {
            match self.wait_for_end(Instant::now() + THROTTLE.0)? {
                Ending::TimedOut if Instant::now() < deadline => {}
                ending => return Ok(ending),
            }
            sys::signal_group(self.leader, libc::SIGSTOP);
            if let Err(Error::Ended(ending)) = self.check_limits() {
                return Ok(ending);
            }
            thread::sleep(THROTTLE.1);
            sys::signal_group(self.leader, libc::SIGCONT);
        }
    }

    /// The processor time of the first process, and of all that it has waited for.
    pub fn processor_time(&self) -> Duration {
        usage::processor_time(self.leader)
    }

    /// As far as it was seen while the tree ran or was frozen, less the programs of these names.
    pub fn peak_memory(&self, left_out: &[&str]) -> Option<u64> {
        let counted = self.peaks.iter().filter(|(name, _)| !left_out.contains(&&name[..]));
        Some(counted.map(|(_, bytes)| bytes).sum()).filter(|bytes| *bytes > 0)
    }

    /// Stops the tree, and gives the moment at which its last thread was known to be still.
    pub fn freeze(&mut self, deadline: Instant) -> Result<Instant> {
        sys::signal_group(self.leader, libc::SIGSTOP);
        let still_at = if self.has_forked {
            let still_at = self.await_still_tree(deadline)?;
            // Polling is slower than a wait, and would be charged to all its later calls.
            self.has_forked = self.listener.is_none() || !self.followers.is_empty();
            still_at
        } else {
            self.wait(STOPPED).map(|_| Instant::now())?
        };
        self.check_alive()?;
        // Take the report of this stop, so that any later report means that it moved.
        self.wait(libc::WSTOPPED | libc::WNOHANG)?;
        self.check_limits()?;
        Ok(still_at)
    }

    /// No wait reports the stop of a follower, so this polls to a deadline.
    fn await_still_tree(&mut self, deadline: Instant) -> Result<Instant> {
        loop {
            let followers_still = || self.followers.iter().copied().all(usage::is_still);
            if self.wait(STOPPED | libc::WNOHANG)?.is_some() && followers_still() {
                // Listing is slow, so it comes after the clock, and undoes it if it finds more.
                let still_at = Instant::now();
                let known = mem::replace(&mut self.followers, usage::followers(self.leader));
                if self.followers.iter().all(|pid| known.contains(pid)) {
                    return Ok(still_at);
                }
            }
            check_interruption()?;
            if Instant::now() > deadline {
                return ended(Ending::TimedOut);
            }
            self.release_vfork_children();
            sys::signal_group(self.leader, libc::SIGSTOP);
            thread::sleep(RETRY_INTERVAL);
        }
    }

    /// A parent in `vfork` cannot stop until its child has moved on, so a child that stopped first
    /// gets a moment more. The clock is still running.
    fn release_vfork_children(&self) {
        let members = self.followers.iter().copied().chain([self.leader]);
        let parents = Vec::from_iter(members.filter(|&pid| usage::is_blocked(pid)));
        if parents.is_empty() {
            return;
        }
        for pid in usage::followers(self.leader) {
            if usage::numbers(pid, ["PPid"])[0].is_some_and(|parent| parents.contains(&parent)) {
                sys::signal(pid, libc::SIGCONT);
            }
        }
        thread::sleep(10 * RETRY_INTERVAL);
    }

    /// Fails if the tree has moved since it was frozen.
    pub fn check_frozen(&mut self) -> Result<()> {
        self.check_alive()?;
        if self.wait(libc::WSTOPPED | libc::WCONTINUED | libc::WNOHANG)?.is_some() {
            return ended(Ending::Violation("ran while it was meant to be frozen".to_owned()));
        }
        Ok(())
    }

    /// Continues the tree on the calling thread's cores, and gives a moment just before that. Until
    /// this returns, a thread may find itself held to one of them.
    pub fn thaw(&mut self) -> Result<Instant> {
        self.check_frozen()?;
        self.follow_caller()?;

        // Left to itself, the kernel often wakes two threads on one core and parts them only
        // milliseconds later. So each wakes on a core of its own, ours last, and is then set free.
        let mut cores = self.cores.clone();
        let ours = cores.iter().position(|&core| Some(core) == sys::current_core());
        cores.rotate_left(ours.map_or(0, |index| index + 1));
        let threads: Vec<_> =
            if cores.len() > 1 { usage::threads(self.leader).collect() } else { Vec::new() };
        for (&thread, &core) in threads.iter().zip(cores.iter().cycle()) {
            let _ = sys::set_affinity(thread, &[core]);
        }
        let now = Instant::now();
        sys::signal_group(self.leader, libc::SIGCONT);
        for &thread in &threads {
            let _ = sys::set_affinity(thread, &cores);
        }
        Ok(now)
    }

    /// Gives the whole tree the calling thread's cores.
    pub fn follow_caller(&mut self) -> Result<()> {
        let cores = allowed_cores()?;
        if cores != self.cores {
            self.move_threads_to(&cores);
            self.cores = cores;
        }
        Ok(())
    }

    fn move_threads_to(&self, cores: &[usize]) {
        for thread in self.members().into_iter().flat_map(usage::threads) {
            let _ = sys::set_affinity(thread, cores);
        }
    }

    pub fn has_threads(&self) -> bool {
        self.members().into_iter().flat_map(usage::threads).nth(1).is_some()
    }

    /// The processor time of the first process's threads whose names hold this text.
    pub fn time_of_threads(&self, name: &str) -> Duration {
        usage::time_of_threads(self.leader, name)
    }

    /// Copies memory of the first process, and says whether it has any at all of these addresses.
    pub fn read_memory(&self, address: u64, bytes: &mut [u8]) -> Result<bool> {
        let outcome = Mutex::new(Ok(true));
        each_piece(bytes, |offset, piece| {
            match self.read_piece(address.saturating_add(offset as u64), piece) {
                Ok(true) => {}
                failed => *outcome.lock().unwrap_or_else(PoisonError::into_inner) = failed,
            }
        });
        outcome.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_piece(&self, address: u64, bytes: &mut [u8]) -> Result<bool> {
        let mut done = 0;
        while done < bytes.len() {
            let (place, rest) = (address.saturating_add(done as u64), &mut bytes[done..]);
            // Some containers refuse the system call, which is quicker, and allow the file.
            let count = sys::read_memory(self.leader, place, rest).or_else(|error| {
                if matches!(error.raw_os_error(), Some(libc::EFAULT | libc::ESRCH)) {
                    return Ok(0);
                }
                let memory = File::open(format!("/proc/{}/mem", self.leader))?;
                Ok(memory.read_at(rest, place).unwrap_or(0))
            });
            let action = "read a worker's memory (kernel.yama.ptrace_scope must be 0 or 1)";
            match count.context(action)? {
                0 => return Ok(false),
                count => done += count,
            }
        }
        Ok(true)
    }

    pub(crate) fn move_to(&self, cores: &[usize]) {
        let _ = sys::set_affinity(self.leader, cores);
    }

    /// Continues a tree that may be frozen only in part, with every thread on these cores.
    pub(crate) fn resume_on(&self, cores: &[usize]) {
        self.move_threads_to(cores);
        sys::signal_group(self.leader, libc::SIGCONT);
    }

    /// Whether all of its threads are asleep.
    pub fn is_idle(&self) -> bool {
        self.members().into_iter().all(usage::is_asleep)
    }

    fn members(&self) -> Vec<Pid> {
        let mut members = if self.has_forked { usage::followers(self.leader) } else { Vec::new() };
        members.push(self.leader);
        members
    }

    pub fn kill(&self) {
        sys::signal_group(self.leader, libc::SIGKILL);
    }

    /// Returns once the tree is gone, and with it whatever it had a device do.
    pub fn end(&self) {
        self.kill();
        let give_up = Instant::now() + DYING_LIMIT;
        let lingering = || !usage::followers(self.leader).into_iter().all(usage::is_still);
        while self.has_forked && lingering() && Instant::now() < give_up {
            thread::sleep(RETRY_INTERVAL);
        }
        let _ = self.wait(libc::WEXITED | libc::WNOWAIT);
    }

    /// The start and end of what the tree has printed since this was last asked.
    pub fn take_output(&mut self) -> String {
        String::from_utf8_lossy(&self.take_bytes()).into_owned()
    }

    /// As [`Self::take_output`], for output that is data and no message.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        let waiting =
            |stream: &UnixStream| sys::poll([Some(stream.as_fd())], Duration::ZERO) != [0];
        while self.stream.as_ref().is_some_and(waiting) && self.read_output().is_ok() {}
        mem::replace(&mut self.output, Output::keeping(self.limits.kept_bytes)).bytes()
    }

    /// System calls that the tree tried and was refused.
    pub fn denied_calls(&self) -> Vec<&'static str> {
        self.denied.iter().copied().collect()
    }

    fn supervise(&mut self, mut channel: Option<BorrowedFd>, deadline: Instant) -> Result<()> {
        let mut next_look = Instant::now() + WATCH_INTERVAL;
        loop {
            let pause = next_look.min(deadline).saturating_duration_since(Instant::now());
            let (listener, exit) = (self.listener.as_ref(), self.exit.as_ref());
            let watched = [
                channel,
                self.stream.as_ref().map(AsFd::as_fd),
                listener.map(AsFd::as_fd),
                exit.map(AsFd::as_fd),
            ];
            let [message, printed, request, _] = sys::poll(watched, pause);
            if message & libc::POLLIN != 0 {
                return Ok(());
            } else if message != 0 {
                channel = None;
            }
            if printed != 0 {
                self.read_output()?;
            }
            if request & libc::POLLIN != 0 {
                self.answer_request()?;
            }
            check_interruption()?;
            self.check_alive()?;
            let now = Instant::now();
            if now >= next_look {
                self.check_limits()?;
                next_look = Instant::now() + WATCH_INTERVAL;
            }
            if now >= deadline {
                return ended(Ending::TimedOut);
            }
        }
    }

    fn read_output(&mut self) -> Result<()> {
        let mut buffer = [0; 16 << 10];
        match self.stream.as_mut().and_then(|stream| stream.read(&mut buffer).ok()) {
            Some(count @ 1..) => self.output.push(&buffer[..count]),
            _ => self.stream = None,
        }
        let most = self.limits.output_bytes;
        over_limit_if(self.output.total > most, || format!("printed more than {} MiB", most >> 20))
    }

    fn answer_request(&mut self) -> Result<()> {
        let Some(listener) = self.listener.as_ref().map(AsFd::as_fd) else { return Ok(()) };
        let Some(request) = sys::receive_request(listener) else { return Ok(()) };
        let action = self.refusals.as_mut().map(|refusals| refusals.note(&request));
        if let Some(action) = action.filter(|&action| action != libc::SECCOMP_RET_USER_NOTIF) {
            if action == libc::SECCOMP_RET_KILL_PROCESS {
                return ended(Ending::Violation(FORBIDDEN_CALL.to_owned()));
            }
            sys::answer_request(listener, request.id, filter::errno_in(action));
            return Ok(());
        }
        let allowed = match filter::classify(&request.data) {
            Request::Forbidden(what) => return ended(Ending::Violation(what)),
            Request::Fork => {
                self.has_forked = true;
                self.check_process_count(usage::followers(self.leader).len() + 2)?;
                true
            }
            Request::SharedMemory { bytes } => {
                let live = usage::shared_mappings(&self.members());
                let held = self.mappings.add(request.pid as Pid, bytes, live);
                self.check_memory(held)?;
                true
            }
            Request::Metadata => {
                let done = self.grants.change_metadata(&request, self.scratch.path());
                sys::answer_request(listener, request.id, Some(errno_of(done)));
                return Ok(());
            }
            Request::Connect => {
                let Needs::Agent(port) = self.grants.needs else { return Ok(()) };
                let done = agent_port::connect(listener, &request, port);
                sys::answer_request(listener, request.id, Some(errno_of(done)));
                return Ok(());
            }
            Request::Signal { signal: libc::SIGCONT, .. }
                if self.grants.needs == Needs::Computing =>
            {
                let what = "sent SIGCONT, which would thaw a frozen worker";
                return ended(Ending::Violation(what.to_owned()));
            }
            Request::Signal { target, signal }
                if target <= 0 && self.grants.needs >= Needs::Tools =>
            {
                let group = groups::meant_by(target, request.pid as Pid, &self.members());
                // The answer comes first: a signal to the caller would make it ask again.
                let errno = if group.is_empty() { libc::ESRCH } else { 0 };
                sys::answer_request(listener, request.id, Some(errno));
                group.into_iter().for_each(|pid| sys::signal(pid, signal));
                return Ok(());
            }
            // Whoever asks is about to signal that group, which `groups` takes to start there.
            Request::GroupOf(pid) => {
                sys::give_result(listener, request.id, pid.into());
                return Ok(());
            }
            Request::Signal { target, .. } => {
                // A private root comes with process numbers that name nothing outside the tree.
                self.grants.has_private_root
                    || target == 0
                    || target == -self.leader
                    || target > 0 && sys::group_of(target) == self.leader
            }
            Request::Denied(call) => {
                self.denied.insert(call);
                false
            }
        };
        if let Some(refusals) = self.refusals.as_mut().filter(|_| !allowed) {
            refusals.show_call(&request.data, libc::EPERM);
        }
        sys::answer_request(listener, request.id, (!allowed).then_some(libc::EPERM));
        Ok(())
    }

    fn check_process_count(&self, count: usize) -> Result<()> {
        let most = self.limits.processes;
        over_limit_if(count > most, || format!("started more than {most} processes"))
    }

    fn check_memory(&self, bytes: u64) -> Result<()> {
        let most = self.limits.memory_bytes;
        over_limit_if(bytes > most, || format!("used more than {} MiB of memory", most >> 20))
    }

    fn check_limits(&mut self) -> Result<()> {
        let Limits { shared_bytes, threads, file_bytes, written_bytes, .. } = self.limits;
        let members = self.members();
        self.check_process_count(members.len())?;
        let usages: Vec<_> = members.iter().map(|&pid| usage::usage(pid, shared_bytes)).collect();
        over_limit_if(usages.iter().map(|it| it.threads).sum::<usize>() > threads, || {
            format!("started more than {threads} threads")
        })?;
        self.check_memory(usages.iter().map(|it| it.memory_bytes).sum())?;
        for usage in &usages {
            let namesakes = usages.iter().filter(|it| it.name == usage.name);
            let peak = self.peaks.entry(usage.name.clone()).or_default();
            *peak = namesakes.map(|it| it.memory_bytes).sum::<u64>().max(*peak);
        }
        over_limit_if(self.written.as_mut().is_some_and(|it| it.exceeds(written_bytes)), || {
            format!("wrote more than {} MiB of files in all", written_bytes >> 20)
        })?;
        over_limit_if(self.scratch.bytes() > file_bytes, || self.too_many_files())
    }

    fn too_many_files(&self) -> String {
        format!("wrote more than {} MiB of files", self.limits.file_bytes >> 20)
    }

    /// The leader is left unreaped, so that its number cannot pass to another group.
    pub(crate) fn check_alive(&self) -> Result<()> {
        match self.wait(libc::WEXITED | libc::WNOHANG | libc::WNOWAIT)? {
            Some((libc::CLD_EXITED, status)) => ended(Ending::Exited(status)),
            Some((_, libc::SIGXFSZ)) => ended(Ending::OverLimit(self.too_many_files())),
            Some((_, libc::SIGSYS)) => ended(Ending::Violation(FORBIDDEN_CALL.to_owned())),
            Some((_, signal)) => ended(Ending::Signalled(signal)),
            None => Ok(()),
        }
    }

    fn wait(&self, options: i32) -> Result<Option<(i32, i32)>> {
        sys::wait(self.leader, options).context("wait for a process")
    }
}

fn errno_of(done: std::io::Result<()>) -> i32 {
    done.map_or_else(|it| it.raw_os_error().unwrap_or(libc::EPERM), |()| 0)
}

fn over_limit_if(exceeded: bool, what: impl FnOnce() -> String) -> Result<()> {
    if exceeded { ended(Ending::OverLimit(what())) } else { Ok(()) }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
        let _ = self.wait(libc::WEXITED);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::{Command, Sandbox};

    #[test]
    fn a_tree_is_polled_only_while_it_has_followers() {
        let (mut channel, far_end) = UnixStream::pair().unwrap();
        let line = "(:); echo >&3; read line <&3; (read line <&3) & echo >&3; wait";
        let command = Command {
            arguments: ["/bin/sh", "-c", line].map(Into::into).into(),
            descriptors: vec![far_end.as_fd()],
            ..Command::default()
        };
        let Sandbox { seccomp, supervision, .. } = Sandbox::detect().unwrap();
        let sandbox = Sandbox { seccomp, supervision, ..Sandbox::none() };
        let mut process = sandbox.spawn(&command, Limits::default()).unwrap();
        let deadline = Instant::now() + Duration::from_secs(60);
        for has_follower in [false, true] {
            process.wait_for_message(channel.as_fd(), deadline).unwrap();
            process.freeze(deadline).unwrap();
            assert_eq!(process.has_forked, has_follower || sandbox.supervision.is_err());
            channel.read_exact(&mut [0]).unwrap();
            channel.write_all(b"\n").unwrap();
            process.thaw().unwrap();
        }
    }
}
