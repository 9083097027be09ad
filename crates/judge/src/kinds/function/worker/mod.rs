//! Workers: processes that load one program and call it. Between calls they are frozen.

mod hooks;
mod native;
mod numba;
mod on_device;
mod python;
mod runner;

use std::os::fd::AsFd;
use std::time::Duration;

use fairlap_engine::{Link, Result, Stop, Window};
use fairlap_sandbox::{Command, Limits, Scratch};
use fairlap_verdict::Status;
pub(crate) use hooks::Hooks;
pub(crate) use runner::Runner;

use super::build::{Code, Runnable};
use super::context::Context;
use crate::arrays::{Answer, Arena, Case, Layout};
use crate::toolchain::{Author, Recording};
use crate::transports::placement::Placement;
use crate::transports::ranks::Ranks;
use crate::transports::replies::{DONE, NAME_BYTES, READY, name_in, refuse};

/// MPICH reads its peers' entries in `/proc`, which only a private one may show.
const RANKS_APART: &str = "MPI cannot be started here: without user namespaces, the sandbox hides the ranks from each other. `fairlap doctor` says how to allow them";

pub(crate) struct Worker<'a> {
    context: &'a Context<'a>,
    runnable: &'a Runnable,
    pub(crate) link: Link,
    ranks: Option<Ranks<'a>>,
    /// The name of its device or MPI library, once it is ready.
    pub(crate) platform: String,
    /// Tells its arena from a larger one that has taken its place.
    pub(crate) arena_bytes: usize,
    /// False once the process can take no more calls.
    pub(crate) usable: bool,
    /// perf takes a stopped child for one that has ended, so this one is never frozen.
    is_profiled: bool,
}

impl<'a> Worker<'a> {
    /// It loads its program in the background, until [`Worker::await_ready`].
    pub(crate) fn start(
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
            (start_link(context, command, limits, folder)?, None)
        };
        let (arena_bytes, platform, usable) = (arena.capacity(), String::new(), true);
        Ok(Self { context, runnable, link, ranks, platform, arena_bytes, usable, is_profiled })
    }

    pub(crate) fn await_ready(&mut self, timeout: Duration) -> Result<()> {
        self.await_prepared()?;
        match &mut self.ranks {
            Some(ranks) => ranks.await_ready(&mut self.link, timeout),
            None => self.await_reply(READY, Window::open(timeout), &mut []).map(drop),
        }
    }

    /// Until then no code of the candidate's has run, so a failure is the machine's.
    fn await_prepared(&mut self) -> Result<()> {
        let (mut reply, window) = ([0; 1 + NAME_BYTES], Window::open(self.context.time.for_task()));
        let (what, prepared) = match (&self.runnable.placement, &mut self.ranks) {
            (Placement::Host, _) if !self.runnable.is_python() => return Ok(()),
            (Placement::Host, _) => {
                return match self.link.receive(&mut [0], window) {
                    // Whoever chose Python has to fit it into the memory limit.
                    Err(stop @ Stop::Fault(Status::OverLimit, _)) => Err(stop),
                    started => started.map(drop).map_err(|stop| stop.blame("starting Python")),
                };
            }
            (_, Some(ranks)) => ("MPI", ranks.await_prepared(&mut self.link)),
            (_, None) => {
                ("the device", self.link.receive(&mut reply, window).map(|_| name_in(&reply[1..])))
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
        let (kernel, runnable) = (&self.context.task, self.runnable);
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
                self.context.count_call(answer.time);
                answer
            } else if let Placement::Device { .. } = runnable.placement {
                self.call_on_device(arena, case, layout, timeout)?
            } else {
                arena.load(case, layout);
                let time = self.window(&request(case, layout)?, timeout, &mut [])?;
                Answer { contents: arena.unload(kernel, case, layout), time }
            };
            self.link.check_frozen()?;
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
        let window = self.link.ask(request, timeout)?;
        self.await_reply(DONE, window, more)
    }

    pub(crate) fn kill(&mut self) {
        self.usable = false;
        self.link.process.kill();
    }

    /// Freezes the worker at its word, and gives the window's length.
    fn await_reply(&mut self, expected: u8, window: Window, more: &mut [u8]) -> Result<Duration> {
        let mut reply = vec![0; 1 + more.len()];
        self.link.receive(&mut reply, window)?;
        let time = if self.is_profiled { window.close() } else { self.link.freeze(window)? };
        if expected == DONE {
            self.context.count_call(time);
            self.usable = true;
        }
        more.copy_from_slice(&reply[1..]);
        if reply[0] != expected {
            return Err(refuse(&mut self.link, reply[0], expected));
        }
        Ok(time)
    }
}

/// Starts a confined process, under the conditions of a timed one.
fn start_link(
    context: &Context,
    mut command: Command,
    limits: Limits,
    folder: Scratch,
) -> Result<Link> {
    command.environment.extend(context.conditions());
    Link::open(command, folder, |command| context.sandbox.spawn(command, limits))
}
