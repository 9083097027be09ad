//! Starts a confined process, and finds out by doing so which layers this kernel offers.

use std::fs;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::OnceLock;

use crate::interruption::even_if_cancelled;
use crate::metadata::Grants;
use crate::plan::Plan;
use crate::sys::{self, Pid};
use crate::{
    Command, Context, Limits, Process, Result, Sandbox, Scratch, check_interruption, child,
};

/// From this version on, Linux lets a supervisor approve a system call.
const SUPERVISION_KERNEL: (u32, u32) = (5, 5);

impl Sandbox {
    /// The tree dies with the calling thread at the latest.
    pub fn spawn(&self, command: &Command, limits: Limits) -> Result<Process> {
        self.launch(command, limits, false, child::start)
    }

    pub(crate) fn launch(
        &self,
        command: &Command,
        limits: Limits,
        is_forked: bool,
        start: impl FnOnce(&Plan) -> Result<(Pid, Option<OwnedFd>)>,
    ) -> Result<Process> {
        check_interruption()?;
        let scratch = Scratch::new()?;
        // A pipe could be reopened through /proc and drained, leaving us blocked on it.
        let (output, output_end) = UnixStream::pair().context("make a socket pair")?;
        let plan = self.plan(command, limits, is_forked, scratch.path(), output_end.as_fd());
        let plan = plan.context("plan the sandbox")?;
        let (pid, listener) = start(&plan)?;
        let writable = command.writable.map(Path::to_owned);
        let grants =
            Grants { writable, has_private_root: self.namespaces.is_ok(), needs: command.needs };
        Ok(Process::new(pid, listener, output, scratch, limits, grants, plan.refusals))
    }

    /// Every layer that works here.
    pub fn detect() -> Result<Self> {
        static DETECTED: OnceLock<Sandbox> = OnceLock::new();
        if let Some(sandbox) = DETECTED.get() {
            return Ok(sandbox.clone());
        }
        let mut sandbox = Self {
            namespaces: Ok(()),
            landlock: sys::landlock_abi().ok_or_else(|| "the kernel does not offer it".to_owned()),
            seccomp: Ok(()),
            supervision: kernel_can_supervise(),
        };
        if sandbox.try_out().is_err() {
            // A failure with no layers is the machine's, such as a full disk.
            Self::none().try_out()?;
            let works = |trial: Self| trial.try_out().map_err(|error| error.to_string());
            sandbox.namespaces = works(Self { namespaces: Ok(()), ..Self::none() });
            sandbox.seccomp = works(Self { seccomp: Ok(()), ..Self::none() });
            let supervised = Self { seccomp: Ok(()), supervision: Ok(()), ..Self::none() };
            sandbox.supervision = sandbox.supervision.and_then(|()| works(supervised));
            sandbox.landlock = (sandbox.landlock)
                .and_then(|abi| works(Self { landlock: Ok(abi), ..Self::none() }).map(|()| abi));
        }
        Ok(DETECTED.get_or_init(|| sandbox).clone())
    }

    /// Whether a command can have a network of its own.
    pub fn offers_loopback(&self) -> bool {
        static WORKS: OnceLock<bool> = OnceLock::new();
        let trial = Command { has_loopback: true, ..Command::default() };
        self.namespaces.is_ok()
            && *WORKS.get_or_init(|| self.spawn(&trial, Limits::default()).is_ok())
    }

    /// The layers under which a GPU's driver can start. It needs a `/proc`, and Linux gives a
    /// namespace no new one where a part is covered, as NVIDIA's container runtime covers one.
    pub fn for_gpu(&self) -> Self {
        static WORKS: OnceLock<std::result::Result<(), String>> = OnceLock::new();
        let trial = Command { gpu: Some(vec!["/dev/null".into()]), ..Command::default() };
        let start = || self.spawn(&trial, Limits::default()).map(drop);
        let works = || even_if_cancelled(start).map_err(|error| error.to_string());
        let namespaces = self.namespaces.clone().and_then(|()| WORKS.get_or_init(works).clone());
        Self { namespaces, ..self.clone() }
    }

    fn try_out(&self) -> Result<()> {
        let nothing = Command { readable: vec!["/usr/lib".into()], ..Command::default() };
        self.spawn(&nothing, Limits::default()).map(drop)
    }
}

fn kernel_can_supervise() -> std::result::Result<(), String> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let mut numbers = release.split(['.', '-']).map(|part| part.trim().parse().unwrap_or(0));
    if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < SUPERVISION_KERNEL {
        return Err("it needs Linux 5.5".to_owned());
    }
    Ok(())
}
