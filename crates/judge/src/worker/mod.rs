//! Workers: processes that load one program and call it. Between calls they are frozen.

mod arena;
mod hooks;
mod link;
mod native;
mod numba;
mod package;
mod python;
mod runner;

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

pub(crate) use arena::{Arena, Contents, Layout};
use fairlap_sandbox::{Limits, Scratch};
pub(crate) use hooks::Hooks;
pub(crate) use link::{Link, conditions};
pub(crate) use native::native_source;
pub(crate) use package::{package, package_hash, python_arguments};
pub(crate) use runner::Runner;

use crate::Status;
use crate::case::Case;
use crate::context::Context;
use crate::inspect::perf::Recording;
use crate::stop::{Result, Stop};
use crate::toolchain::{Author, Code, Runnable};

// The one-byte replies of `worker.c` and `loading.py`.
const READY: u8 = b'R';
pub(crate) const DONE: u8 = b'D';
pub(crate) const RAISED: u8 = b'E';
pub(crate) const OUT_OF_MEMORY: u8 = b'M';
pub(crate) const BAD_RESULT: u8 = b'S';

/// For Python itself to start, on top of the time that a program may take to load.
const INTERPRETER_START: Duration = Duration::from_secs(10);

pub(crate) struct Worker<'a> {
    context: &'a Context<'a>,
    runnable: &'a Runnable,
    link: Link,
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
        let folder = Scratch::new()?;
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
        command.descriptors = vec![arena.as_fd()];
        let is_profiled = recording.is_some();
        if let Some(recording) = recording {
            command = recording.around(command);
        }
        let limits = context.limits(runnable.author == Author::Task);
        let limits = Limits { shared_bytes: arena.capacity() as u64, ..limits };
        let link = Link::start(context, command, limits, folder)?;
        Ok(Self { context, runnable, link, started: Instant::now(), usable: true, is_profiled })
    }

    /// Gives the time that loading took.
    pub(crate) fn await_ready(&mut self, timeout: Duration) -> Result<Duration> {
        let timeout =
            timeout + if self.runnable.is_python() { INTERPRETER_START } else { Duration::ZERO };
        match self
            .await_reply(Instant::now(), timeout)
            .map_err(|stop| stop.during("while loading"))?
        {
            (READY, at) => Ok(at - self.started),
            (RAISED, _) => Err(self.link.fault(Status::BuildError, "it cannot be loaded")),
            (reply, _) => Err(self.refuse(reply)),
        }
    }

    /// One window: the worker runs only between the two readings of the clock.
    pub(crate) fn call(
        &mut self,
        arena: &mut Arena,
        case: &Case,
        layout: &Layout,
        timeout: Duration,
    ) -> Result<Answer> {
        let kernel = &self.context.kernel;
        let request = match (&self.runnable.code, self.runnable.author) {
            (Code::Native(_), Author::Candidate) => native::request(layout, layout.workspace.len()),
            (Code::Native(_), Author::Task) => native::request(layout, 0),
            (Code::Python(_) | Code::Numba(..), _) => python::request(kernel, case, layout)?,
        };
        let mut window = || {
            self.usable = false;
            self.link.process.take_output();
            arena.load(case, layout);
            self.link.send(&request)?;
            let opened =
                self.link.process.thaw().map_err(|error| self.link.explain(error, timeout))?;
            let (reply, closed) = self.await_reply(opened, timeout)?;
            self.context.calling.update(|time| time + (closed - opened));
            self.usable = true;
            if reply != DONE {
                return Err(self.refuse(reply));
            }
            let contents = arena.unload(kernel, case, layout);
            self.link.process.check_frozen().map_err(|error| self.link.explain(error, timeout))?;
            if let Code::Numba(_, compiled) = &self.runnable.code {
                numba::keep(compiled, &self.link.folder)?;
            }
            Ok(Answer { contents, time: closed - opened })
        };
        window().map_err(|stop| stop.during(&case.describe(kernel)))
    }

    /// A fault of its last call, with what it printed then and what it was denied.
    pub(crate) fn fault(&mut self, status: Status, what: &str) -> Stop {
        self.link.fault(status, what)
    }

    /// Lets a profiled one end by itself. Its files stay until it is dropped.
    pub(crate) fn dismiss(&mut self, timeout: Duration) -> Result<()> {
        self.link.dismiss(timeout)
    }

    pub(crate) fn kill(&self) {
        self.link.process.kill();
    }

    /// Fails if the worker has run since its last call.
    pub(crate) fn check_frozen(&mut self) -> Result<()> {
        self.link.process.check_frozen().map_err(|error| self.link.explain(error, Duration::ZERO))
    }

    /// Freezes the worker at its word, and gives its reply with the moment when it stood still.
    fn await_reply(&mut self, since: Instant, timeout: Duration) -> Result<(u8, Instant)> {
        let (deadline, mut reply) = (since + timeout, [0]);
        let frozen = self.link.receive(&mut reply, deadline).and_then(|_| {
            if self.is_profiled { Ok(Instant::now()) } else { self.link.process.freeze(deadline) }
        });
        frozen.map(|at| (reply[0], at)).map_err(|error| self.link.explain(error, timeout))
    }

    fn refuse(&mut self, reply: u8) -> Stop {
        let (status, what) = match reply {
            RAISED => (Status::Crashed, "it raised an exception"),
            OUT_OF_MEMORY => (Status::OverLimit, "it ran out of memory"),
            BAD_RESULT => (Status::WrongAnswer, "it returned a value that does not fit its output"),
            _ => (Status::Violation, "it wrote to the judge's channel"),
        };
        self.link.fault(status, what)
    }
}
