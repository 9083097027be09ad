//! Workers: processes that load one program and call it. Between calls they are frozen.

mod arena;
mod hooks;
mod link;
mod native;
mod numba;
mod on_device;
mod package;
mod python;
mod runner;

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

pub(crate) use arena::{Arena, Contents, Layout};
use fairlap_sandbox::{Limits, Scratch};
pub(crate) use hooks::Hooks;
pub(crate) use link::{Link, THREAD_VARIABLES, conditions};
pub(crate) use native::{gpu_masks, native_source};
pub(crate) use package::{package, package_hash, python_arguments};
pub(crate) use runner::Runner;

use crate::Status;
use crate::case::Case;
use crate::context::Context;
use crate::inspect::perf::Recording;
use crate::placement::Placement;
use crate::ranks::Ranks;
use crate::stop::{Result, Stop};
use crate::toolchain::{Author, Code, Runnable};

// The one-byte replies of `worker.c` and `loading.py`.
pub(crate) const READY: u8 = b'R';
pub(crate) const DONE: u8 = b'D';
pub(crate) const RAISED: u8 = b'E';
pub(crate) const OUT_OF_MEMORY: u8 = b'M';
pub(crate) const BAD_RESULT: u8 = b'S';
const DEVICE_FAILED: u8 = b'F';
/// Comes first from a device's or a rank's worker, with the name of that device or library.
pub(crate) const PREPARED: u8 = b'P';
pub(crate) const NAME_BYTES: usize = 127;

/// For Python itself to start, on top of the time that a program may take to load.
const INTERPRETER_START: Duration = Duration::from_secs(10);
/// MPICH reads its peers' entries in `/proc`, which only a private one may show.
const RANKS_APART: &str = "MPI cannot be started here: without user namespaces, the sandbox hides the ranks from each other. `fairlap doctor` says how to allow them";

pub(crate) struct Worker<'a> {
    context: &'a Context<'a>,
    runnable: &'a Runnable,
    link: Link,
    ranks: Option<Ranks<'a>>,
    /// The name of its device or MPI library, once it is ready.
    pub(crate) platform: String,
    started: Instant,
    /// False once the process can take no more calls.
    usable: bool,
    /// perf takes a stopped child for one that has ended, so this one is never frozen.
    is_profiled: bool,
}

pub(crate) struct Answer {
    pub(crate) contents: Contents,
    pub(crate) time: Duration,
}

impl<'a> Worker<'a> {
    /// It loads its program in the background, until [`Worker::await_ready`].
    pub(crate) fn start(
        context: &'a Context,
        runnable: &'a Runnable,
        arena: &Arena,
    ) -> Result<Self> {
        Self::start_under(context, runnable, arena, None)
    }

    pub(crate) fn start_under(
        context: &'a Context,
        runnable: &'a Runnable,
        arena: &Arena,
        recording: Option<&mut Recording>,
    ) -> Result<Self> {
        let spread =
            if let Placement::Ranks(spread) = &runnable.placement { Some(&**spread) } else { None };
        let folder = spread.map_or_else(|| Ok(Scratch::new()?), |it| it.folder(context))?;
        let mut command = match &runnable.code {
            Code::Native(built) => native::command(built, &folder)?,
            Code::Python(program) | Code::Numba(program, _) => {
                python::kernel_command(context, program, runnable, &folder)?
            }
        };
        let path = folder.path().to_owned();
        if let Code::Numba(_, compiled) = &runnable.code {
            numba::restore(compiled, &folder)?;
            command.writable = Some(&path);
        }
        runnable.placement.accelerator().into_iter().for_each(|it| it.lend_to(&mut command));
        let is_profiled = recording.is_some();
        let (link, ranks) = if let Some(spread) = spread {
            let (link, ranks) = Ranks::start(context, spread, command, folder, arena.capacity())?;
            (link, Some(ranks))
        } else {
            command.descriptors = vec![arena.as_fd()];
            if let Some(recording) = recording {
                command = recording.around(command);
            }
            let limits = context.limits(runnable.author == Author::Task);
            let limits = Limits { shared_bytes: arena.capacity() as u64, ..limits };
            (Link::start(context, command, limits, folder)?, None)
        };
        let (started, platform) = (Instant::now(), String::new());
        Ok(Self { context, runnable, link, ranks, platform, started, usable: true, is_profiled })
    }

    /// Gives the time that loading took.
    pub(crate) fn await_ready(&mut self, timeout: Duration) -> Result<Duration> {
        let timeout =
            timeout + if self.runnable.is_python() { INTERPRETER_START } else { Duration::ZERO };
        self.await_prepared()?;
        let ready = match &mut self.ranks {
            Some(ranks) => ranks.await_ready(&mut self.link, timeout),
            None => self.await_reply(READY, Instant::now(), timeout, &mut []),
        };
        ready.map(|at| at - self.started).map_err(|stop| stop.during("while loading"))
    }

    /// Until then no code of the candidate's has run, so a failure is the machine's.
    fn await_prepared(&mut self) -> Result<()> {
        let (mut reply, timeout) = ([0; 1 + NAME_BYTES], self.context.trusted_timeout());
        let (what, prepared) = match (&self.runnable.placement, &mut self.ranks) {
            (Placement::Host, _) => return Ok(()),
            (_, Some(ranks)) => ("MPI", ranks.await_prepared(&mut self.link)),
            (_, None) => {
                let received = self.link.receive(&mut reply, Instant::now() + timeout);
                (
                    "the device",
                    received
                        .map(|_| name_in(&reply[1..]))
                        .map_err(|it| self.link.explain(it, timeout)),
                )
            }
        };
        let sandbox = &self.context.sandbox;
        let are_apart =
            self.ranks.is_some() && sandbox.namespaces.is_err() && sandbox.landlock.is_ok();
        self.platform = prepared.map_err(|stop| match stop {
            Stop::Fault(..) if are_apart => Stop::Unsupported(RANKS_APART.to_owned()),
            Stop::Fault(_, message) => {
                Stop::Unsupported(format!("{what} cannot be started here: {message}"))
            }
            other => other,
        })?;
        Ok(())
    }

    pub(crate) fn call(
        &mut self,
        arena: &mut Arena,
        case: &Case,
        layout: &Layout,
        timeout: Duration,
    ) -> Result<Answer> {
        let (kernel, runnable) = (&self.context.kernel, self.runnable);
        let request = |case: &Case, layout: &Layout| match (&runnable.code, runnable.author) {
            (Code::Native(_), Author::Candidate) => {
                Ok(native::request(layout, layout.workspace.len()))
            }
            (Code::Native(_), Author::Task) => Ok(native::request(layout, 0)),
            (Code::Python(_) | Code::Numba(..), _) => python::request(kernel, case, layout),
        };
        let mut call = || {
            let answer = if let Some(ranks) = &mut self.ranks {
                let answer =
                    ranks.call(&mut self.link, case, layout.workspace.len(), timeout, request)?;
                self.context.calling.update(|time| time + answer.time);
                answer
            } else if let Placement::Device { .. } = runnable.placement {
                self.call_on_device(arena, case, layout, timeout)?
            } else {
                arena.load(case, layout);
                let time = self.window(&request(case, layout)?, timeout, &mut [])?;
                Answer { contents: arena.unload(kernel, case, layout), time }
            };
            self.link.process.check_frozen().map_err(|error| self.link.explain(error, timeout))?;
            if let Code::Numba(_, compiled) = &runnable.code {
                numba::keep(compiled, &self.link.folder)?;
            }
            Ok(answer)
        };
        call().map_err(|stop: Stop| stop.during(&case.describe(kernel)))
    }

    /// The worker runs only between the two readings of the clock. `more` follows its reply.
    fn window(&mut self, request: &[u8], timeout: Duration, more: &mut [u8]) -> Result<Duration> {
        self.usable = false;
        self.link.process.take_output();
        self.link.send(request)?;
        let opened = self.link.process.thaw().map_err(|error| self.link.explain(error, timeout))?;
        let closed = self.await_reply(DONE, opened, timeout, more)?;
        Ok(closed - opened)
    }

    /// A fault of its last call, with what it printed then and what it was denied.
    pub(crate) fn fault(&mut self, status: Status, what: &str) -> Stop {
        self.link.fault(status, what)
    }

    /// Lets a profiled one end by itself. Its files stay until it is dropped.
    pub(crate) fn dismiss(&mut self, timeout: Duration) -> Result<()> {
        self.link.dismiss(timeout)
    }

    pub(crate) fn kill(&mut self) {
        self.usable = false;
        self.link.process.kill();
    }

    pub(crate) fn is_killed(&self) -> bool {
        !self.usable
    }

    /// Fails if the worker has run since its last call.
    pub(crate) fn check_frozen(&mut self) -> Result<()> {
        self.link.process.check_frozen().map_err(|error| self.link.explain(error, Duration::ZERO))
    }

    /// Freezes the worker at its word, and gives the moment when it stood still.
    fn await_reply(
        &mut self,
        expected: u8,
        since: Instant,
        timeout: Duration,
        more: &mut [u8],
    ) -> Result<Instant> {
        let (deadline, mut reply) = (since + timeout, vec![0; 1 + more.len()]);
        let frozen = self.link.receive(&mut reply, deadline).and_then(|_| {
            if self.is_profiled { Ok(Instant::now()) } else { self.link.process.freeze(deadline) }
        });
        let still_at = frozen.map_err(|error| self.link.explain(error, timeout))?;
        if expected == DONE {
            self.context.calling.update(|time| time + (still_at - since));
            self.usable = true;
        }
        more.copy_from_slice(&reply[1..]);
        if reply[0] == expected { Ok(still_at) } else { Err(self.link.refuse(reply[0], expected)) }
    }
}

/// From a C string.
pub(crate) fn name_in(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes.split(|it| *it == 0).next().unwrap_or_default());
    Vec::from_iter(text.split_whitespace()).join(" ")
}
