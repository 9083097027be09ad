//! Holds cores against every other fairlap process on the machine.
//!
//! The locks are on the kernel's own folder for each core, which all users share whatever their
//! settings, and which leaves nothing to clean up.

use std::fs::{File, TryLockError};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io, thread};

use crate::{Context, Result, check_interruption, sys};

const CORE_FOLDERS: &str = "/sys/devices/system/cpu";
const RETRY_INTERVAL: Duration = Duration::from_millis(5);

/// While it lives, the thread that took it and that thread's children run on these cores alone.
pub struct CoreLease {
    _locks: Vec<File>,
    affinity_before: Vec<usize>,
    _stays_on_its_thread: PhantomData<*const ()>,
}

pub fn allowed_cores() -> Result<Vec<usize>> {
    sys::affinity().context("read the CPU affinity")
}

/// The allowed cores, or fewer where the container's quota would throttle them.
pub fn usable_core_count() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

impl CoreLease {
    /// Waits for `count` free cores, and calls `on_wait` once if it has to.
    pub fn take(count: usize, on_wait: impl FnOnce()) -> Result<Self> {
        let allowed = allowed_cores()?;
        let mut on_wait = Some(on_wait);
        let mut pause = || {
            on_wait.take().into_iter().for_each(|notify| notify());
            thread::sleep(RETRY_INTERVAL);
            check_interruption()
        };
        // Takers of the same cores queue up, so that small ones cannot starve a large one.
        let _turn = loop {
            match try_lock(&format!("cpu{}/topology", allowed[0]))? {
                Some(turn) => break turn,
                None => pause()?,
            }
        };
        loop {
            let mut held = Vec::new();
            // The first core serves most interrupts, so it comes last.
            for &core in allowed.iter().rev() {
                held.extend(try_lock(&format!("cpu{core}"))?.map(|lock| (core, lock)));
                if held.len() == count.min(allowed.len()) {
                    let (cores, locks): (Vec<_>, _) = held.into_iter().unzip();
                    sys::set_affinity(0, &cores).context("set the CPU affinity")?;

                    return Ok(Self {
                        _locks: locks,
                        affinity_before: allowed,
                        _stays_on_its_thread: PhantomData,
                    });
                }
            }
            drop(held);
            pause()?;
        }
    }
}

impl Drop for CoreLease {
    fn drop(&mut self) {
        let _ = sys::set_affinity(0, &self.affinity_before);
    }
}

fn try_lock(name: &str) -> Result<Option<File>> {
    let lock = || {
        let folder = File::open(Path::new(CORE_FOLDERS).join(name))
            .or_else(|_| File::open(stand_in(name)?))?;
        match folder.try_lock() {
            Ok(()) => Ok(Some(folder)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    };
    lock().context("lock a core")
}

/// Some containers have no `/sys`.
fn stand_in(name: &str) -> io::Result<PathBuf> {
    let folder = env::temp_dir().join(format!("fairlap.{}.lock", name.replace('/', ".")));
    fs::create_dir_all(&folder)?;
    Ok(folder)
}
