//! Ranks on the other machines of a Slurm job. On each, `srun` starts a fairlap that confines and
//! freezes them as the judge does its own, and trusts them as little.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, thread};

use fairlap_engine::{Error, Result, Stop, Stopwatch, Window};
use fairlap_sandbox::{Sandbox, Scratch, Strength, is_interrupted};
use fairlap_verdict::Status;
use rustix::event::{PollFd, PollFlags, poll};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::node::{self, Launch, broken};
use crate::arrays::Arena;
use crate::toolchain::ask;
use crate::transports::replies::{DONE, READY};

const LOOK_INTERVAL: Duration = Duration::from_millis(20);
/// For Slurm and the network, on top of any limit of the candidate's.
const GRACE: Duration = Duration::from_secs(60);
const SECRET_BYTES: usize = 16;

/// Goes through `srun`'s standard input, which other users cannot read.
#[derive(Serialize, Deserialize)]
struct Invitation {
    port: u16,
    secret: [u8; SECRET_BYTES],
    launch: Launch,
    first_rank: usize,
    ranks: usize,
    is_confined: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    Prepare(Duration),
    Load(Duration),
    /// So many bytes of each rank's arena follow.
    Write {
        requests: Vec<Vec<u8>>,
        bytes: Vec<usize>,
    },
    Call(Duration),
    /// As many bytes follow the report.
    Read,
}

type Report = std::result::Result<(), (Status, String)>;

pub(super) struct Remote {
    host: String,
    line: Line,
    /// It ends once the line is closed, so it comes after that.
    _step: Step,
}

struct Line(BufReader<TcpStream>);

struct Step(Child);

/// The other machines of the Slurm job that this process is in.
pub(super) fn other_hosts() -> Result<Vec<String>> {
    let variable = |name| env::var(name).unwrap_or_default();
    if variable("SLURM_JOB_NUM_NODES").parse().is_ok_and(|nodes: usize| nodes > 1) {
        let listing = ask(Command::new("scontrol").args(["show", "hostnames"]))
            .map_err(|cause| Stop::JudgeError(format!("cannot list this job's nodes: {cause}")))?;
        let ours = variable("SLURMD_NODENAME");
        // The shell of `salloc` is on none of them.
        if listing.lines().any(|it| it == ours) {
            return Ok(listing.lines().filter(|it| *it != ours).map(str::to_owned).collect());
        }
    }
    Ok(Vec::new())
}

impl Remote {
    /// Also gives each of its ranks' PMI socket.
    pub(super) fn start(
        host: &str,
        launch: &Launch,
        first_rank: usize,
        ranks: usize,
        is_confined: bool,
    ) -> Result<(Self, Vec<OwnedFd>)> {
        let start = || {
            let (listener, mut secret) = (TcpListener::bind("0.0.0.0:0")?, [0; SECRET_BYTES]);
            getrandom::fill(&mut secret).map_err(io::Error::other)?;
            let mut srun = Command::new("srun");
            srun.args(["--overlap", "--nodes=1", "--ntasks=1", "--mpi=none", "--cpu-bind=none"]);
            srun.args(["--nodelist", host]);
            srun.arg(env::current_exe()?).arg("node").stdin(Stdio::piped()).stdout(Stdio::null());
            let mut step = Step(srun.spawn()?);
            let (port, launch) = (listener.local_addr()?.port(), launch.clone());
            let invitation = Invitation { port, secret, launch, first_rank, ranks, is_confined };
            serde_json::to_writer(step.0.stdin.take().expect("it is piped"), &invitation)?;
            let mut accept = || step.accept(&listener, secret);
            let line = Line::over(accept()?)?;
            let pmi = (0..ranks).map(|_| accept().map(OwnedFd::from)).collect::<io::Result<_>>()?;
            Ok((Self { host: host.to_owned(), line, _step: step }, pmi))
        };
        let started: io::Result<_> = start();
        started.map_err(|error| failure(format!("cannot start ranks on {host}: {error}")))
    }

    pub(super) fn order(&mut self, order: &Order) -> Result<()> {
        self.line.send(order).map_err(|error| self.lost(error))
    }

    pub(super) fn write(&mut self, arenas: &mut [Arena], bytes: &[usize]) -> Result<()> {
        self.line.send_arenas(arenas, bytes).map_err(|error| self.lost(error))
    }

    pub(super) fn read(&mut self, arenas: &mut [Arena], bytes: &[usize]) -> Result<()> {
        self.line.receive_arenas(arenas, bytes).map_err(|error| self.lost(error))
    }

    pub(super) fn await_report(&mut self, timeout: Duration) -> Result<()> {
        let started = Stopwatch::start();
        while !self.line.has_news().map_err(|error| self.lost(error))? {
            if is_interrupted() || started.elapsed() > timeout + GRACE {
                return Err(self.lost(ErrorKind::TimedOut.into()));
            }
        }
        self.report()
    }

    /// A failure that it has reported already.
    pub(super) fn early_fault(&mut self) -> Option<Stop> {
        self.line.has_news().ok()?.then(|| self.report().err())?
    }

    fn report(&mut self) -> Result<()> {
        let report: Report = self.line.receive().map_err(|error| self.lost(error))?;
        report.map_err(|(status, message)| {
            let message = format!("on {}, {message}", self.host);
            if status.is_judged() {
                Stop::Fault(status, message)
            } else {
                Stop::JudgeError(message)
            }
        })
    }

    fn lost(&self, error: io::Error) -> Stop {
        failure(format!("the ranks on {} are lost: {error}", self.host))
    }
}

fn failure(cause: String) -> Stop {
    if is_interrupted() { Stop::NoVerdict(Error::Interrupted) } else { Stop::JudgeError(cause) }
}

impl Step {
    /// Anyone on the network can knock.
    fn accept(
        &mut self,
        listener: &TcpListener,
        secret: [u8; SECRET_BYTES],
    ) -> io::Result<TcpStream> {
        listener.set_nonblocking(true)?;
        let started = Stopwatch::start();
        while started.elapsed() < GRACE && !is_interrupted() {
            if let Ok((mut stream, _)) = listener.accept() {
                let mut given = [0; SECRET_BYTES];
                stream.set_read_timeout(Some(GRACE / 10))?;
                if stream.read_exact(&mut given).is_ok() && given == secret {
                    return stream.set_read_timeout(None).map(|()| stream);
                }
            } else if let Some(status) = self.0.try_wait()? {
                return Err(io::Error::other(format!("srun ended with {status}")));
            } else {
                thread::sleep(LOOK_INTERVAL / 10);
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        let started = Stopwatch::start();
        while matches!(self.0.try_wait(), Ok(None)) && started.elapsed() < GRACE / 10 {
            thread::sleep(LOOK_INTERVAL / 10);
        }
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Line {
    fn over(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true).map(|()| Self(BufReader::new(stream)))
    }

    fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.get_mut().write_all((serde_json::to_string(message)? + "\n").as_bytes())
    }

    fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    /// Waits a moment.
    fn has_news(&mut self) -> io::Result<bool> {
        self.0.get_ref().set_read_timeout(Some(LOOK_INTERVAL))?;
        let error = self.0.fill_buf().err().map(|it| it.kind());
        let is_silent = matches!(error, Some(ErrorKind::WouldBlock | ErrorKind::Interrupted));
        self.0.get_ref().set_read_timeout(Some(GRACE)).map(|()| !is_silent)
    }

    fn send_arenas(&mut self, arenas: &mut [Arena], bytes: &[usize]) -> io::Result<()> {
        arenas.iter_mut().zip(bytes).try_for_each(|(arena, &length)| {
            let mut copy = vec![0; length];
            arena.memory().read(0, &mut copy);
            self.0.get_mut().write_all(&copy)
        })
    }

    fn receive_arenas(&mut self, arenas: &mut [Arena], bytes: &[usize]) -> io::Result<()> {
        arenas.iter_mut().zip(bytes).try_for_each(|(arena, &length)| {
            let mut copy = vec![0; length];
            self.0.read_exact(&mut copy).map(|()| arena.memory().write(0, &copy))
        })
    }
}

/// The other machine's side, until the judge hangs up.
pub fn serve_ranks() -> std::result::Result<(), Error> {
    serve().map_err(Stop::into_error)
}

fn serve() -> Result<()> {
    let invitation: Invitation =
        serde_json::from_reader(io::stdin().lock()).map_err(|it| broken(it.into()))?;
    let Invitation { port, secret, launch, first_rank, ranks, is_confined } = invitation;
    let address = env::var("SLURM_LAUNCH_NODE_IPADDR").unwrap_or_default();
    let connect = || {
        let mut stream = TcpStream::connect((&*address, port))?;
        stream.write_all(&secret).map(|()| stream)
    };
    let mut line = connect().and_then(Line::over).map_err(broken)?;
    let pmi: io::Result<Vec<_>> = (0..ranks).map(|_| connect().map(OwnedFd::from)).collect();
    let pmi = pmi.map_err(broken)?;
    let sandbox = if is_confined { Sandbox::detect()? } else { Sandbox::none() };
    if is_confined && sandbox.strength() == Strength::None {
        return Err(Stop::Unsupported("this machine cannot confine a candidate".to_owned()));
    }
    let mut arenas =
        (0..ranks).map(|_| Arena::for_bytes(launch.arena_bytes)).collect::<Result<Vec<_>>>()?;
    let (mut link, mut channels) =
        node::start(&sandbox, &launch, first_rank, &arenas, &pmi, Scratch::new()?)?;
    drop(pmi);

    let hung_up = watch(line.0.get_ref().try_clone().map_err(broken)?);
    let mut lengths = Vec::new();
    fairlap_sandbox::until_cancelled(hung_up, || {
        while let Ok(order) = line.receive() {
            let outcome = match &order {
                Order::Prepare(timeout) => channels.await_prepared(&mut link, *timeout).map(drop),
                Order::Load(timeout) => {
                    channels.finish(&mut link, READY, Window::open(*timeout)).map(drop)
                }
                Order::Write { requests, bytes } => {
                    line.receive_arenas(&mut arenas, bytes).map_err(broken)?;
                    lengths.clone_from(bytes);
                    channels.send(&mut link, requests)
                }
                Order::Call(timeout) => {
                    let window = link.thaw(*timeout);
                    window.and_then(|window| channels.finish(&mut link, DONE, window).map(drop))
                }
                Order::Read => link.check_frozen(),
            };
            let report: Report = match outcome.map_err(Stop::into_status) {
                Ok(()) => Ok(()),
                Err(Ok(fault)) => Err(fault),
                Err(Err(_)) => break,
            };
            if line.send(&report).is_err() {
                break;
            } else if matches!((order, report), (Order::Read, Ok(()))) {
                line.send_arenas(&mut arenas, &lengths).map_err(broken)?;
            }
        }
        Ok(())
    })
}

/// A flag that is set once the judge has hung up, even while ranks are being waited for.
fn watch(stream: TcpStream) -> Arc<AtomicBool> {
    let flag = Arc::<AtomicBool>::default();
    let hung_up = flag.clone();
    thread::spawn(move || {
        while poll(&mut [PollFd::new(&stream, PollFlags::RDHUP)], None).is_err() {}
        hung_up.store(true, Ordering::Relaxed);
    });
    flag
}
