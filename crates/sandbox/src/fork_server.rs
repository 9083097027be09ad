//! A trusted process that loads something slow once, and forks confined copies of itself.
//!
//! It is asked on descriptor 3, with a length and a JSON [`Order`], and answers with a process id.
//! Each copy is made our own child, and follows its [`Script`] before it does anything else, so that
//! it is confined, frozen and measured just as a new process is.

use std::collections::BTreeMap;
use std::io::{self, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rustix::net::{RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde::Serialize;

use crate::descriptors;
use crate::interruption::even_if_cancelled;
use crate::plan::{HANDOVER_DESCRIPTOR, Plan};
use crate::script::Script;
use crate::sys::{self, Pid};
use crate::{Command, Context, Error, Limits, Process, Result, Sandbox};

/// It may have much to load first, from a cold disk.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);
const CONFINING_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_DESCRIPTORS: usize = 16;
/// What a copy says once it is confined. Anything else is why it is not.
const CONFINED: &[u8] = b"confined";

pub struct ForkServer {
    running: Mutex<(Process, UnixStream)>,
    /// The server and its copies die with the thread that started it, which waits for these to go.
    keeper: mpsc::Sender<()>,
}

/// Comes with these descriptors: the copy's own, the socket for its report, and any Landlock rules.
#[derive(Serialize)]
struct Order<'a> {
    /// The command's, which the server reads as it likes.
    arguments: Vec<String>,
    environment: BTreeMap<String, String>,
    clone_call: libc::c_long,
    clone_flags: i32,
    script: &'a Script,
    supervised: bool,
    descriptors: usize,
    /// The number that the socket for its report must have.
    handover: i32,
    limits: &'a [(i32, u64)],
}

impl Sandbox {
    /// As [`Sandbox::spawn`], but the program is a copy of the server, which it may outlive.
    pub fn fork(&self, server: &ForkServer, command: &Command, limits: Limits) -> Result<Process> {
        let mut copy = self.launch(command, limits, true, |plan| server.fork(plan))?;
        copy.keeper = Some(server.keeper.clone());
        Ok(copy)
    }
}

impl ForkServer {
    /// The server itself is not confined, so it must never run a task's or a candidate's code.
    pub fn start(command: Command) -> Result<Self> {
        let (control, far_end) = UnixStream::pair().context("make a socket pair")?;
        let Command { arguments, environment, .. } = command;
        let ((keeper, kept), (report, reported)) = (mpsc::channel(), mpsc::channel());
        let keep = move || {
            let descriptors = vec![far_end.as_fd()];
            let command = Command { arguments, environment, descriptors, ..Command::default() };
            // Its copies can only lower these.
            let limits =
                Limits { memory_bytes: u64::MAX, file_bytes: u64::MAX, ..Limits::default() };
            let _ = report.send(Sandbox::none().spawn(&command, limits));
            drop(far_end);
            let _ = kept.recv();
        };
        thread::Builder::new().spawn(keep).context("start a thread")?;
        let process = reported.recv().map_err(io::Error::other).context("start a thread")??;
        Ok(Self { running: Mutex::new((process, control)), keeper })
    }

    pub fn is_alive(&self) -> bool {
        self.running.lock().unwrap_or_else(PoisonError::into_inner).0.check_alive().is_ok()
    }

    /// Also gives the descriptor on which the copy's system calls ask for leave.
    fn fork(&self, plan: &Plan) -> Result<(Pid, Option<OwnedFd>)> {
        let (reports, far_end) = UnixStream::pair().context("make a socket pair")?;
        // An order that is given up costs the server, which other verdicts use.
        let pid = even_if_cancelled(|| self.order(plan, far_end.as_fd()))?;
        drop(far_end);
        receive_report(&reports).map(|listener| (pid, listener)).inspect_err(|_| {
            sys::signal(pid, libc::SIGKILL);
            let _ = sys::wait(pid, libc::WEXITED);
        })
    }

    fn order(&self, plan: &Plan, reports: BorrowedFd) -> Result<Pid> {
        let variable = |text: &std::ffi::CString| {
            let text = text.to_string_lossy();
            text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        let order = Order {
            arguments: plan.arguments.iter().map(|it| it.to_string_lossy().into_owned()).collect(),
            environment: plan.environment.iter().filter_map(variable).collect(),
            clone_call: libc::SYS_clone,
            clone_flags: plan.clone_flags | libc::CLONE_PARENT,
            script: &plan.script,
            supervised: plan.supervised,
            descriptors: plan.descriptors.len(),
            handover: HANDOVER_DESCRIPTOR,
            limits: &plan.limits,
        };
        let order = serde_json::to_vec(&order).expect("an order is plain data");
        let mut descriptors: Vec<_> = plan.descriptors.iter().map(AsFd::as_fd).collect();
        descriptors.extend([reports].into_iter().chain(plan.ruleset.as_ref().map(AsFd::as_fd)));

        let (server, control) = &mut *self.running.lock().unwrap_or_else(PoisonError::into_inner);
        // Its work, and the copy's, then stay on the cores of whoever asks.
        server.move_to(&sys::affinity().context("read the CPU affinity")?);
        server.take_output();
        // A server that is gone is explained below.
        let _ = send(control, &order, &descriptors);
        let (deadline, mut answer) = (Instant::now() + ANSWER_TIMEOUT, [0; 4]);
        let answered = server.wait_for_message(control.as_fd(), deadline).and_then(|()| {
            let ended = |_| Err(Error::Ended(server.wait_for_end(deadline)?));
            control.read_exact(&mut answer).or_else(ended)
        });
        match (answered, Pid::from_ne_bytes(answer)) {
            (Ok(()), pid @ 1..) => Ok(pid),
            (Ok(()), code) => Err(io::Error::from_raw_os_error(-code)).context(plan.first_action()),
            (Err(error), _) => {
                // Its late answer would be taken for that of the next order.
                server.kill();
                let Error::Ended(ending) = error else { return Err(error) };
                let cause = format!("it {ending}\n{}", server.take_output());
                Err(io::Error::other(cause.trim_end())).context("use the fork server")
            }
        }
    }
}

fn send(control: &mut UnixStream, order: &[u8], descriptors: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(descriptors));
    let length = (order.len() as u32).to_ne_bytes();
    sendmsg(&control, &[IoSlice::new(&length)], &mut attached, SendFlags::NOSIGNAL)?;
    control.write_all(order)
}

fn receive_report(reports: &UnixStream) -> Result<Option<OwnedFd>> {
    let mut text = [0; 4096];
    let mut receive = || {
        reports.set_read_timeout(Some(CONFINING_TIMEOUT))?;
        let (length, descriptor) = descriptors::receive(reports, &mut text, RecvFlags::empty())?;
        match &text[..length] {
            CONFINED => Ok(descriptor),
            cause => Err(io::Error::other(String::from_utf8_lossy(cause))),
        }
    };
    receive().context("confine a forked process")
}
