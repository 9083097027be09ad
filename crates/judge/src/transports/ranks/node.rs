//! The ranks on one machine: one sandboxed tree, with a channel and an arena for each rank.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use fairlap_engine::{Link, Result, Stop, Window};
use fairlap_sandbox::{
    Command, Ending, Error as SandboxError, Limits, Messaging, Sandbox, Scratch,
};
use fairlap_verdict::Status;
use serde::{Deserialize, Serialize};

use crate::arrays::Arena;
use crate::transports::replies::{NAME_BYTES, PREPARED, name_in, refuse};

/// How the launcher says that a signal has ended a rank.
const SIGNALLED: std::ops::Range<i32> = 129..160;

/// The same for every machine, which all see its files.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Launch {
    pub(super) launcher: PathBuf,
    /// Of one rank's worker.
    pub(super) arguments: Vec<OsString>,
    pub(super) environment: Vec<(String, OsString)>,
    pub(super) readable: Vec<PathBuf>,
    /// For one rank.
    pub(super) limits: Limits,
    pub(super) arena_bytes: usize,
    pub(super) spans_machines: bool,
}

pub(super) struct Channels(Vec<UnixStream>);

pub(super) fn broken(error: std::io::Error) -> Stop {
    Stop::JudgeError(format!("cannot connect the ranks: {error}"))
}

/// The near ends and the far ends of so many connections.
pub(super) fn socket_pairs(count: usize) -> Result<(Vec<UnixStream>, Vec<UnixStream>)> {
    (0..count).map(|_| UnixStream::pair().map_err(broken)).collect()
}

pub(super) fn start(
    sandbox: &Sandbox,
    launch: &Launch,
    first_rank: usize,
    arenas: &[Arena],
    pmi: &[impl AsFd],
    folder: Scratch,
) -> Result<(Link, Channels)> {
    let (channels, far_ends) = socket_pairs(arenas.len())?;
    let given = far_ends.iter().zip(arenas).zip(pmi);
    let numbers = [first_rank, arenas.len()].map(|it| it.to_string().into());
    let command = Command {
        arguments: [&[launch.launcher.clone().into()], &numbers[..], &launch.arguments].concat(),
        environment: launch.environment.clone(),
        readable: [&launch.readable[..], std::slice::from_ref(&launch.launcher)].concat(),
        descriptors: given
            .flat_map(|((channel, arena), pmi)| [channel.as_fd(), arena.as_fd(), pmi.as_fd()])
            .collect(),
        messaging: if launch.spans_machines {
            Messaging::AcrossMachines
        } else {
            Messaging::WithinTree
        },
        ..Command::default()
    };
    let (each, ranks) = (launch.limits, arenas.len());
    let limits = Limits {
        memory_bytes: each.memory_bytes.saturating_mul(ranks as u64),
        shared_bytes: arenas[0].capacity() as u64,
        processes: each.processes + ranks,
        threads: each.threads * ranks,
        ..each
    };
    Ok((Link::open(command, folder, |it| sandbox.spawn(it, limits))?, Channels(channels)))
}

impl Channels {
    /// Gives the name of the MPI library. No code of the candidate's has run yet.
    pub(super) fn await_prepared(&mut self, link: &mut Link, timeout: Duration) -> Result<String> {
        let mut name = [0; NAME_BYTES];
        self.await_all(link, PREPARED, Window::open(timeout))?;
        self.0.iter_mut().try_for_each(|it| it.read_exact(&mut name)).map_err(broken)?;
        Ok(name_in(&name))
    }

    pub(super) fn send(&mut self, link: &mut Link, requests: &[Vec<u8>]) -> Result<()> {
        link.process.take_output();
        let send = |(channel, request): (&mut UnixStream, &Vec<u8>)| {
            channel.set_nonblocking(true)?;
            channel.write_all(request).and_then(|()| channel.set_nonblocking(false))
        };
        let sent = self.0.iter_mut().zip(requests).try_for_each(send);
        sent.map_err(|_| link.fault(Status::Crashed, "a rank stopped taking the judge's requests"))
    }

    /// Freezes the tree once every rank has said `letter`, and gives the window's length.
    pub(super) fn finish(
        &mut self,
        link: &mut Link,
        letter: u8,
        window: Window,
    ) -> Result<Duration> {
        self.await_all(link, letter, window)?;
        link.freeze(window)
    }

    fn await_all(&mut self, link: &mut Link, letter: u8, window: Window) -> Result<()> {
        for at in 0..self.0.len() {
            let (channel, mut reply) = (&mut self.0[at], [0]);
            let heard =
                link.process.wait_for_message(channel.as_fd(), window.deadline()).and_then(|()| {
                    let ended =
                        |_| Err(SandboxError::Ended(link.process.wait_for_end(window.deadline())?));
                    channel.read_exact(&mut reply).or_else(ended)
                });
            match heard {
                Ok(()) if reply[0] == letter => {}
                Ok(()) => return Err(refuse(link, reply[0], letter)),
                Err(error) => return Err(self.explain(link, error, letter, window.limit)),
            }
        }
        Ok(())
    }

    /// A later rank may have said what went wrong.
    fn explain(
        &mut self,
        link: &mut Link,
        error: SandboxError,
        letter: u8,
        timeout: Duration,
    ) -> Stop {
        let said = |channel: &mut UnixStream| {
            let mut reply = [0];
            channel.set_nonblocking(true).and_then(|()| channel.read_exact(&mut reply)).ok()?;
            Some(reply[0]).filter(|it| *it != letter)
        };
        match error {
            SandboxError::Ended(Ending::Exited(_) | Ending::TimedOut)
                if let Some(reply) = self.0.iter_mut().find_map(said) =>
            {
                refuse(link, reply, letter)
            }
            SandboxError::Ended(Ending::Exited(status)) if SIGNALLED.contains(&status) => {
                link.explain(SandboxError::Ended(Ending::Signalled(status - 128)), timeout)
            }
            other => link.explain(other, timeout),
        }
    }
}
