//! One worker's ranks, on all of their machines.

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::Duration;

use fairlap_engine::{Link, Result, Stop, THREAD_VARIABLES, Window, machine};
use fairlap_sandbox::{Command, Scratch};
use fairlap_task::{Distribution, Kernel};
use fairlap_verdict::{Candidate, Confinement, Status};

use super::node::{Channels, Launch, broken};
use super::remote::{Order, Remote};
use super::{node, pmi, remote, tiles};
use crate::arrays::{Answer, Arena, Case, Layout, Reading};
use crate::syntax::comment;
use crate::toolchain::{self, KernelContext, Mpi};
use crate::transports::replies::{DONE, READY};

/// Starts a comment in which a candidate chooses its own.
const DISTRIBUTION_KEY: &str = "distribution";
const STARTING_TIME: Duration = Duration::from_secs(60);
/// Gaps and scalars, for each argument.
const ROOM_BESIDE_A_TILE: usize = 8 << 10;
/// Where libraries look for network cards.
const NETWORK_FACTS: [&str; 3] = ["/sys/class/net", "/sys/devices", "/sys/bus/pci"];

/// How a verdict's ranks are laid out.
pub(crate) struct Spread {
    pub(crate) distribution: Distribution,
    /// Whether the candidate has chosen it.
    pub(crate) is_candidates: bool,
    /// Beyond this machine, which has the first ranks.
    hosts: Vec<String>,
    launcher: (PathBuf, Vec<PathBuf>),
    /// For Python, which no linker leads to it.
    library: Option<PathBuf>,
}

/// One worker's ranks. Those on this machine are behind the worker's own link.
pub(crate) struct Ranks<'a> {
    context: &'a KernelContext<'a>,
    spread: &'a Spread,
    channels: Channels,
    remotes: Vec<Remote>,
    /// For every rank. Those of other machines are copied there and back.
    arenas: Vec<Arena>,
}

impl Spread {
    pub(crate) fn of(context: &KernelContext, candidate: &Candidate) -> Result<Self> {
        let (kernel, ranks) = (&context.task, context.options.ranks.unwrap_or(1));
        let own = comment(&candidate.source, DISTRIBUTION_KEY).filter(|it| it.starts_with('{'));
        let distribution = match own {
            Some(text) => (serde_json::from_str::<Distribution>(text).map_err(|it| it.to_string()))
                .and_then(|it| it.check(kernel, ranks).map(|()| it))
                .map_err(|cause| Stop::Fault(Status::BuildError, format!("{DISTRIBUTION_KEY}: {cause}")))?,
            None => kernel.distribution(ranks).ok_or_else(|| {
                Stop::Unsupported(
                    "this task does not say how its arrays are split; give it an [mpi] table, or the \
                     candidate a `distribution` comment, which `fairlap show --ranks 2` describes"
                        .to_owned(),
                )
            })?,
        };
        let mut hosts = remote::other_hosts()?;
        hosts.truncate(ranks - 1);
        Ok(Self {
            distribution,
            is_candidates: own.is_some(),
            hosts,
            library: candidate.language.compiler.is_none().then(Mpi::library).transpose()?,
            launcher: toolchain::build_tool(context, include_str!("launcher.c"))?,
        })
    }

    pub(crate) fn machines(&self) -> usize {
        1 + self.hosts.len()
    }

    /// The number of ranks on each machine.
    pub(crate) fn counts(&self) -> Vec<usize> {
        let (ranks, machines) = (self.distribution.ranks(), self.machines());
        (0..machines).map(|it| ranks / machines + usize::from(it < ranks % machines)).collect()
    }

    pub(crate) fn reaches_all(&self, kernel: &Kernel, case: &Case) -> bool {
        tiles::reaches_all(&self.distribution, kernel, case)
    }

    /// In blocks of one element, so that no choice of blocks gets a candidate out of a check.
    pub(crate) fn could_reach_all(&self, kernel: &Kernel, case: &Case) -> bool {
        kernel.args.iter().zip(&case.values).filter(|it| it.1.len() > 0).all(|(arg, value)| {
            self.distribution.could_reach_all(&arg.name, value.shape.as_deref().unwrap_or_default())
        })
    }

    /// Other machines have temporary folders of their own.
    pub(crate) fn folder(&self, context: &KernelContext) -> Result<Scratch> {
        match self.hosts.is_empty() {
            true => Ok(Scratch::new()?),
            false => Scratch::within(&context.home.cache)
                .map_err(Stop::io("write to", &context.home.cache)),
        }
    }

    fn environment(&self, context: &KernelContext) -> Vec<(String, std::ffi::OsString)> {
        let grid: Vec<_> = self.distribution.grid.iter().map(usize::to_string).collect();
        let share = (context.cores / self.counts()[0]).max(1);
        let threads = context.options.threads_per_rank.unwrap_or(share).to_string();
        let has_namespaces = context.sandbox.namespaces.is_ok();
        let settings = [
            ("FAIRLAP_GRID", &*grid.join(",")),
            ("PMI_FD", "5"),
            ("PMI_SIZE", &self.distribution.ranks().to_string()),
            ("MPI4PY_MPIABI", "mpich"),
            // The other transports reach into processes, or need devices.
            ("UCX_TLS", if self.hosts.is_empty() { "self,posix" } else { "self,tcp" }),
            // Shared memory then lies in the tree's own folder, with or without namespaces.
            ("UCX_POSIX_DIR", "."),
            ("UCX_HANDLE_ERRORS", "none"),
            ("UCX_LOG_LEVEL", "fatal"),
            // These need /proc and /dev/shm, which only namespaces make private.
            ("UCX_POSIX_USE_PROC_LINK", if has_namespaces { "y" } else { "n" }),
            ("MPIR_CVAR_NOLOCAL", if has_namespaces { "0" } else { "1" }),
            ("HWLOC_HIDE_ERRORS", "2"),
            ("HWLOC_COMPONENTS", "-x86"),
        ]
        .map(|(name, value)| (name.to_owned(), value.into()));
        let threads = THREAD_VARIABLES.map(|it| (it.to_owned(), threads.clone().into()));
        settings.into_iter().chain(threads).collect()
    }
}

impl<'a> Ranks<'a> {
    /// `command` starts one rank, and `whole_bytes` hold a call on one.
    pub(crate) fn start(
        context: &'a KernelContext,
        spread: &'a Spread,
        mut command: Command,
        folder: Scratch,
        whole_bytes: usize,
    ) -> Result<(Link, Self)> {
        if let Some(library) = &spread.library {
            let link = folder.path().join(Mpi::USUAL_NAME);
            std::os::unix::fs::symlink(library, &link).map_err(Stop::io("write", &link))?;
            command.environment.push(("LD_LIBRARY_PATH".to_owned(), folder.path().into()));
            command.readable.extend(library.parent().map(PathBuf::from));
        }
        let (ranks, counts) = (spread.distribution.ranks(), spread.counts());
        let arrays = || context.task.args.iter().filter(|it| it.shape.is_some());
        // Blocks that come out uneven leave a rank less than twice its share.
        let is_even = !context.task.workspace
            && arrays().all(|it| spread.distribution.is_partition(&it.name));
        let share = if is_even {
            whole_bytes.min(whole_bytes.div_ceil(ranks) << spread.distribution.grid.len())
        } else {
            whole_bytes
        };
        let arena_bytes = share + ROOM_BESIDE_A_TILE * context.task.args.len();
        if !machine::can_hold(arena_bytes.saturating_mul(ranks) / 2) {
            let cause = format!(
                "{ranks} ranks would take too much of this machine's memory; choose a smaller --size"
            );
            return Err(Stop::Unsupported(cause));
        }
        let arenas =
            (0..ranks).map(|_| Arena::for_bytes(arena_bytes)).collect::<Result<Vec<_>>>()?;
        command.readable.extend(spread.launcher.1.clone());
        if !spread.hosts.is_empty() {
            command.readable.extend(NETWORK_FACTS.map(PathBuf::from));
        }
        let launch = Launch {
            launcher: spread.launcher.0.clone(),
            arguments: command.arguments,
            environment: [command.environment, spread.environment(context)].concat(),
            readable: command.readable,
            limits: context.limits(false),
            arena_bytes,
            spans_machines: !spread.hosts.is_empty(),
        };

        let (ours, theirs) = node::socket_pairs(counts[0])?;
        let mut sockets: Vec<_> = ours.into_iter().map(OwnedFd::from).collect();
        let (mut remotes, is_confined) = (Vec::new(), context.options.sandbox != Confinement::None);
        for (host, &count) in spread.hosts.iter().zip(&counts[1..]) {
            let (remote, more) = Remote::start(host, &launch, sockets.len(), count, is_confined)?;
            remotes.push(remote);
            sockets.extend(more);
        }
        pmi::serve(sockets, &counts).map_err(broken)?;
        let (link, channels) =
            node::start(&context.sandbox, &launch, 0, &arenas[..counts[0]], &theirs, folder)?;
        Ok((link, Self { context, spread, channels, remotes, arenas }))
    }

    /// Gives the name of the MPI library.
    pub(crate) fn await_prepared(&mut self, link: &mut Link) -> Result<String> {
        let local = |it: &mut Channels| it.await_prepared(link, STARTING_TIME);
        self.everywhere(&Order::Prepare(STARTING_TIME), STARTING_TIME, local)
    }

    pub(crate) fn await_ready(&mut self, link: &mut Link, timeout: Duration) -> Result<()> {
        let local = |it: &mut Channels| it.finish(link, READY, Window::open(timeout)).map(drop);
        self.everywhere(&Order::Load(timeout), timeout, local)
    }

    /// `request` words a call for one rank's worker.
    pub(crate) fn call(
        &mut self,
        link: &mut Link,
        case: &Case,
        workspace_bytes: usize,
        timeout: Duration,
        request: impl Fn(&Case, &Layout) -> Result<Vec<u8>>,
    ) -> Result<Answer> {
        let (kernel, distribution) = (&self.context.task, &self.spread.distribution);
        let (mut parts, mut requests, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
        for (rank, arena) in self.arenas.iter_mut().enumerate() {
            let part = tiles::scatter(distribution, kernel, case, rank);
            let layout = Layout::draw(&part, workspace_bytes, &mut self.context.seeds.rng());
            if layout.bytes() > arena.capacity() {
                let cause = format!("its distribution gives rank {rank} far more than its share");
                return Err(Stop::Fault(Status::OverLimit, cause));
            }
            arena.load(&part, &layout);
            requests.push(request(&part, &layout)?);
            bytes.push(layout.bytes());
            parts.push((part, layout));
        }
        let shares = self.shares();
        for (remote, own) in self.remotes.iter_mut().zip(&shares[1..]) {
            let (requests, lengths) = (requests[own.clone()].to_vec(), &bytes[own.clone()]);
            remote.order(&Order::Write { requests, bytes: lengths.to_vec() })?;
            remote.write(&mut self.arenas[own.clone()], lengths)?;
            remote.await_report(timeout)?;
        }
        self.channels.send(link, &requests[shares[0].clone()])?;

        let on_all_machines = Window::open(timeout);
        let local = self.everywhere(&Order::Call(timeout), timeout, |channels| {
            let window = link.thaw(timeout)?;
            channels.finish(link, DONE, window)
        })?;
        let time = if self.remotes.is_empty() { local } else { on_all_machines.close() };

        for (remote, own) in self.remotes.iter_mut().zip(&shares[1..]) {
            remote.order(&Order::Read).and_then(|()| remote.await_report(timeout))?;
            remote.read(&mut self.arenas[own.clone()], &bytes[own.clone()])?;
        }
        let loaded = self.arenas.iter_mut().zip(&parts);
        let left = loaded
            .map(|(arena, (part, layout))| arena.unload(kernel, part, layout, Reading::Inputs));
        let contents = tiles::gather(distribution, kernel, case, left.collect());
        Ok(Answer { contents, time, own_time: time })
    }

    /// Each machine's ranks.
    fn shares(&self) -> Vec<std::ops::Range<usize>> {
        let next = |end: &mut usize, count| {
            *end += count;
            Some(*end - count..*end)
        };
        self.spread.counts().into_iter().scan(0, next).collect()
    }

    fn everywhere<T>(
        &mut self,
        order: &Order,
        timeout: Duration,
        local: impl FnOnce(&mut Channels) -> Result<T>,
    ) -> Result<T> {
        self.remotes.iter_mut().try_for_each(|it| it.order(order))?;
        match local(&mut self.channels) {
            Ok(value) => {
                self.remotes.iter_mut().try_for_each(|it| it.await_report(timeout)).map(|()| value)
            }
            // Ranks here wait in vain, or fail, for one that has failed elsewhere.
            Err(stop) => Err(self.remotes.iter_mut().find_map(Remote::early_fault).unwrap_or(stop)),
        }
    }
}
