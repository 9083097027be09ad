//! A sandboxed process and the socket to it.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use fairlap_sandbox::{Command, Ending, Error as SandboxError, Limits, Process, Scratch};
use rand::RngExt;

use super::{BAD_RESULT, DEVICE_FAILED, OUT_OF_MEMORY, RAISED, READY};
use crate::Status;
use crate::context::Context;
use crate::stop::{Result, Stop};

pub(crate) const THREAD_VARIABLES: [&str; 4] =
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"];
const SEND_TIMEOUT: Duration = Duration::from_secs(30);
/// How the native worker exits when it aborts.
const ABORTED: i32 = 128 + SIGABRT;
const SIGABRT: i32 = 6;

pub(crate) struct Link {
    pub(crate) process: Process,
    channel: UnixStream,
    /// Holds the files that the process runs.
    pub(crate) folder: Scratch,
}

/// The variables under which every timed process runs.
pub(crate) fn conditions<K>(context: &Context<K>) -> Vec<(String, OsString)> {
    let threads = THREAD_VARIABLES.map(|name| (name.to_owned(), context.cores.to_string().into()));
    // The environment's size moves the stack, which can change a kernel's speed.
    let padding = "x".repeat(context.seeds.rng().random_range(0..4096));
    threads.into_iter().chain([("FAIRLAP_PADDING".to_owned(), padding.into())]).collect()
}

impl Link {
    pub(super) fn start(
        context: &Context,
        mut command: Command,
        limits: Limits,
        folder: Scratch,
    ) -> Result<Self> {
        command.environment.extend(conditions(context));
        Self::open(command, folder, |command| context.sandbox.spawn(command, limits))
    }

    /// The process finds the socket as descriptor 3, before the command's own.
    pub(crate) fn open(
        command: Command,
        folder: Scratch,
        start: impl FnOnce(&Command) -> fairlap_sandbox::Result<Process>,
    ) -> Result<Self> {
        let pair = UnixStream::pair()
            .and_then(|pair| pair.0.set_write_timeout(Some(SEND_TIMEOUT)).map(|()| pair));
        let (channel, far_end) =
            pair.map_err(|error| Stop::JudgeError(format!("cannot make a socket pair: {error}")))?;
        let command = Command {
            descriptors: [&[far_end.as_fd()], &command.descriptors[..]].concat(),
            ..command
        };
        Ok(Self { process: start(&command)?, channel, folder })
    }

    pub(crate) fn send(&mut self, bytes: &[u8]) -> Result<()> {
        if self.channel.write_all(bytes).is_err() {
            return Err(self.fault(Status::Crashed, "it stopped taking the judge's requests"));
        }
        Ok(())
    }

    pub(crate) fn wait(&mut self, deadline: Instant) -> fairlap_sandbox::Result<()> {
        self.process.wait_for_message(self.channel.as_fd(), deadline)
    }

    /// Reads what has come, which is at least one byte.
    pub(crate) fn receive(
        &mut self,
        buffer: &mut [u8],
        deadline: Instant,
    ) -> fairlap_sandbox::Result<usize> {
        self.wait(deadline)?;
        match self.channel.read(buffer) {
            Ok(count @ 1..) => Ok(count),
            _ => Err(SandboxError::Ended(self.process.wait_for_end(deadline)?)),
        }
    }

    /// Lets a running process end by itself.
    pub(crate) fn dismiss(&mut self, timeout: Duration) -> Result<()> {
        let _ = self.channel.shutdown(Shutdown::Both);
        match self.process.wait_for_end(Instant::now() + timeout)? {
            Ending::Exited(_) | Ending::Signalled(_) => Ok(()),
            ending => Err(self.explain(SandboxError::Ended(ending), timeout)),
        }
    }

    /// Words the end of the process for its author.
    pub(crate) fn explain(&mut self, error: SandboxError, timeout: Duration) -> Stop {
        self.process.kill();
        let error = match error {
            SandboxError::Ended(Ending::Exited(ABORTED)) => {
                SandboxError::Ended(Ending::Signalled(SIGABRT))
            }
            other => other,
        };
        let more = match &error {
            SandboxError::Ended(Ending::TimedOut) => {
                format!(" after {timeout:.1?} (--timeout sets the limit)")
            }
            SandboxError::Ended(Ending::Exited(_)) => " instead of returning".to_owned(),
            _ => String::new(),
        };
        match Stop::from(error) {
            Stop::Fault(status, message) => self.fault(status, &(message + &more)),
            other => other,
        }
    }

    /// Words a reply that came in place of the `expected` one.
    pub(crate) fn refuse(&mut self, reply: u8, expected: u8) -> Stop {
        let (status, what) = match reply {
            RAISED if expected == READY => (Status::BuildError, "it cannot be loaded"),
            RAISED => (Status::Crashed, "it raised an exception"),
            OUT_OF_MEMORY => (Status::OverLimit, "it ran out of memory"),
            BAD_RESULT => (Status::WrongAnswer, "it returned a value that does not fit its output"),
            DEVICE_FAILED => (Status::Crashed, "the device reported an error"),
            _ => (Status::Violation, "it wrote to the judge's channel"),
        };
        self.fault(status, what)
    }

    /// Adds what the process printed and was denied.
    pub(crate) fn fault(&mut self, status: Status, what: &str) -> Stop {
        let mut message = what.to_owned();
        let denied = self.process.denied_calls();
        if !denied.is_empty() {
            message += &format!(" (the sandbox denied it {})", denied.join(", "));
        }
        let output =
            self.process.take_output().replace(&format!("{}/", self.folder.path().display()), "");
        Stop::Fault(status, format!("{message}\n{output}").trim_end().to_owned())
    }
}
