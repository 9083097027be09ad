//! Finds out, by trying them, which layers of confinement this kernel offers to this user.

use std::fs;
use std::sync::OnceLock;

use crate::{Command, Limits, Result, sys};

/// From this version on, Landlock keeps signals within the sandbox.
const SIGNAL_SCOPE_ABI: i32 = 6;
/// From this version on, Linux lets a supervisor approve a system call.
const SUPERVISION_KERNEL: (u32, u32) = (5, 5);

/// Each layer, or why it is missing.
#[derive(Clone, Debug)]
pub struct Sandbox {
    pub namespaces: std::result::Result<(), String>,
    /// With its ABI version.
    pub landlock: std::result::Result<i32, String>,
    pub seccomp: std::result::Result<(), String>,
    /// Whether forks and denied calls come to us as they happen.
    pub supervision: std::result::Result<(), String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Full,
    /// The filter, and one of the two layers that hide files.
    Partial,
    /// Too little to hold a hostile program.
    None,
}

impl Sandbox {
    /// No confinement; the tree is still frozen, measured and killed.
    pub fn none() -> Self {
        let off = || "turned off".to_owned();
        Self {
            namespaces: Err(off()),
            landlock: Err(off()),
            seccomp: Err(off()),
            supervision: Err(off()),
        }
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

    pub fn strength(&self) -> Strength {
        match (self.seccomp.is_ok(), self.namespaces.is_ok(), self.landlock.is_ok()) {
            (true, true, true) => Strength::Full,
            (false, _, _) | (_, false, false) => Strength::None,
            _ => Strength::Partial,
        }
    }

    pub(crate) fn confines_signals(&self) -> bool {
        self.namespaces.is_ok() || self.landlock.as_ref().is_ok_and(|&abi| abi >= SIGNAL_SCOPE_ABI)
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
