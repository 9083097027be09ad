//! A sandboxed process and the socket to it.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use fairlap_sandbox::{Command, Ending, Error as SandboxError, Process, Scratch};
use fairlap_verdict::Status;

use crate::stop::{Result, Stop};
use crate::window::Window;

const SEND_TIMEOUT: Duration = Duration::from_secs(30);
/// How the native worker exits when it aborts.
const ABORTED: i32 = 128 + SIGABRT;
const SIGABRT: i32 = 6;

pub struct Link {
    pub process: Process,
    channel: UnixStream,
    /// Holds the files that the process runs.
    pub folder: Scratch,
}

impl Link {
    /// The process finds the socket as descriptor 3, before the command's own.
    pub fn open(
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

    pub fn send(&mut self, bytes: &[u8]) -> Result<()> {
        if self.channel.write_all(bytes).is_err() {
            return Err(self.fault(Status::Crashed, "it stopped taking the judge's requests"));
        }
        Ok(())
    }

    /// Opens a window in which the frozen worker finds `request`.
    pub fn ask(&mut self, request: &[u8], limit: Duration) -> Result<Window> {
        self.process.take_output();
        self.send(request)?;
        self.thaw(limit)
    }

    pub fn thaw(&mut self, limit: Duration) -> Result<Window> {
        Window::thaw(&mut self.process, limit).map_err(|error| self.explain(error, limit))
    }

    /// Lets the worker run until it has written something.
    pub fn wait(&mut self, window: Window) -> Result<()> {
        let waited = self.process.wait_for_message(self.channel.as_fd(), window.deadline());
        waited.map_err(|error| self.explain(error, window.limit))
    }

    /// Reads what has come, which is at least one byte.
    pub fn receive(&mut self, buffer: &mut [u8], window: Window) -> Result<usize> {
        self.wait(window)?;
        if let Ok(count @ 1..) = self.channel.read(buffer) {
            return Ok(count);
        }
        let ending = self.process.wait_for_end(window.deadline())?;
        Err(self.explain(SandboxError::Ended(ending), window.limit))
    }

    /// Closes the window, and gives its length.
    pub fn freeze(&mut self, window: Window) -> Result<Duration> {
        let length = window.close_by_freezing(&mut self.process);
        length.map_err(|error| self.explain(error, window.limit))
    }

    /// Fails if the worker has run since it was frozen.
    pub fn check_frozen(&mut self) -> Result<()> {
        self.process.check_frozen().map_err(|error| self.explain(error, Duration::ZERO))
    }

    /// Lets a running process end by itself.
    pub fn dismiss(&mut self, limit: Duration) -> Result<()> {
        let _ = self.channel.shutdown(Shutdown::Both);
        match Window::open(limit).close_at_exit(&mut self.process)?.0 {
            Ending::Exited(_) | Ending::Signalled(_) => Ok(()),
            ending => Err(self.explain(SandboxError::Ended(ending), limit)),
        }
    }

    /// Words the end of the process for its author.
    pub fn explain(&mut self, error: SandboxError, timeout: Duration) -> Stop {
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

    /// Adds what the process printed and was denied.
    pub fn fault(&mut self, status: Status, what: &str) -> Stop {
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
