//! Holds cores against every other fairlap process on the machine.
//!
//! The locks are on the kernel's own folder for each core, which all users share whatever their
//! settings, and which leaves nothing to clean up.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io, thread};

use crate::{Context, Result, check_interruption, sys};

const CORE_FOLDERS: &str = "/sys/devices/system/cpu";
const RETRY_INTERVAL: Duration = Duration::from_millis(5);

thread_local! {
    /// The cores that a thread had before it was held to one.
    static SET_ASIDE: RefCell<Option<Vec<usize>>> = const { RefCell::new(None) };
}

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
        Self::take_as(false, count, on_wait)
    }

    /// For work that is not timed, beside other such work. There are never more such leases than
    /// cores, so that each has at least one core's time.
    pub fn share(count: usize, on_wait: impl FnOnce()) -> Result<Self> {
        Self::take_as(true, count, on_wait)
    }

    fn holding(locks: Vec<File>, affinity_before: Vec<usize>) -> Self {
        Self { _locks: locks, affinity_before, _stays_on_its_thread: PhantomData }
    }

    fn take_as(is_shared: bool, count: usize, on_wait: impl FnOnce()) -> Result<Self> {
        let allowed = allowed_cores()?;
        let mut on_wait = Some(on_wait);
        // Takers of the same cores queue up, so that small ones cannot starve a large one.
        let _turn = loop {
            match try_lock(&turn_of(&allowed))? {
                Some(turn) => break turn,
                None => pause(&mut on_wait)?,
            }
        };
        let physical = physical_cores(&allowed);
        loop {
            let (mut locks, mut held, mut first_core) = (Vec::new(), Vec::new(), None);
            // The first core serves most interrupts, so it comes last. A shared lease starts at a
            // core that no other starts at, and goes round from there.
            for (first, threads) in physical.iter().rev().chain(physical.iter().rev()) {
                if held.contains(&&threads[..]) {
                    continue;
                }
                let name = format!("cpu{first}");
                let lock = if is_shared { try_share(&name)? } else { try_lock(&name)? };
                let Some(lock) = lock else { continue };
                if is_shared && first_core.is_none() {
                    first_core = try_lock(&format!("{name}/topology/core_id"))?;
                    if first_core.is_none() {
                        continue;
                    }
                }
                locks.push(lock);
                held.push(&threads[..]);
                if held.len() == count.min(physical.len()) {
                    sys::set_affinity(0, &spread(&held, count)).context("set the CPU affinity")?;
                    locks.extend(first_core);
                    return Ok(Self::holding(locks, allowed));
                }
            }
            drop((locks, first_core));
            pause(&mut on_wait)?;
        }
    }
}

/// Holds a device against every other fairlap process, by a lock on a file that stands for it.
pub struct DeviceLease {
    _lock: File,
}

impl DeviceLease {
    /// Waits for one of `files`, and gives its place among them.
    pub fn take(files: &[PathBuf], on_wait: impl FnOnce()) -> Result<(usize, Self)> {
        let mut on_wait = Some(on_wait);
        loop {
            for (index, file) in files.iter().enumerate() {
                if let Some(lock) = try_lock(&file.to_string_lossy())? {
                    return Ok((index, Self { _lock: lock }));
                }
            }
            pause(&mut on_wait)?;
        }
    }
}

/// Waits before another try, and calls `on_wait` the first time.
fn pause(on_wait: &mut Option<impl FnOnce()>) -> Result<()> {
    if let Some(notify) = on_wait.take() {
        notify();
    }
    thread::sleep(RETRY_INTERVAL);
    check_interruption()
}

/// Cores that no lease holds, shared by all that is not timed.
pub(crate) struct CoreShare(CoreLease);

impl CoreShare {
    /// Queues with the takers of leases.
    pub(crate) fn take(pause: Duration) -> Result<Self> {
        let (allowed, mut turn) = (allowed_cores()?, None);
        let physical = physical_cores(&allowed);
        loop {
            turn = turn.map_or_else(|| try_share(&turn_of(&allowed)), |it| Ok(Some(it)))?;
            let (mut locks, mut held) = (Vec::new(), Vec::new());
            for (first, threads) in physical.iter().filter(|_| turn.is_some()) {
                let Some(lock) = try_share(&format!("cpu{first}"))? else { continue };
                locks.push(lock);
                held.extend(threads);
            }
            if !held.is_empty() {
                sys::set_affinity(0, &held).context("set the CPU affinity")?;
                return Ok(Self(CoreLease::holding(locks, allowed)));
            }
            thread::sleep(pause);
            check_interruption()?;
        }
    }

    /// Whether someone waits for a lease.
    pub(crate) fn is_wanted(&self) -> Result<bool> {
        Ok(try_share(&turn_of(&self.0.affinity_before))?.is_none())
    }
}

/// The files whose locks stand for the allowed cores.
pub(crate) fn core_locks() -> Vec<PathBuf> {
    let file = |first: usize| {
        let name = format!("cpu{first}");
        Some(Path::new(CORE_FOLDERS).join(&name))
            .filter(|it| it.exists())
            .or_else(|| stand_in(&name).ok())
    };
    physical_cores(&allowed_cores().unwrap_or_default()).into_keys().filter_map(file).collect()
}

/// The lock that whoever is next in the queue holds.
fn turn_of(allowed: &[usize]) -> String {
    format!("cpu{}/topology", allowed[0])
}

/// How many leases of `count` cores can be held at one time.
pub fn leases_at_once(count: usize) -> usize {
    let physical = allowed_cores().map_or(1, |allowed| physical_cores(&allowed).len());
    (physical.min(usable_core_count()) / count).max(1)
}

/// Hyper-threads slow each other, so a physical core is held whole. Each goes by its first thread.
fn physical_cores(allowed: &[usize]) -> BTreeMap<usize, Vec<usize>> {
    let mut physical = BTreeMap::<_, Vec<_>>::new();
    for &core in allowed {
        let siblings =
            fs::read_to_string(format!("{CORE_FOLDERS}/cpu{core}/topology/thread_siblings_list"));
        let first = siblings.ok().and_then(|it| it.trim().split([',', '-']).next()?.parse().ok());
        physical.entry(first.unwrap_or(core)).or_default().push(core);
    }
    physical
}

/// Takes a second thread of a physical core only when each has given its first.
fn spread(physical: &[&[usize]], count: usize) -> Vec<usize> {
    let layer =
        |index| physical.iter().filter_map(move |threads: &&[usize]| threads.get(index).copied());
    (0..count).flat_map(layer).take(count).collect()
}

/// Runs `work` with the calling thread held to the core that it is on. A tree that it thaws
/// meanwhile runs there too, and so never at the same moment.
pub fn on_one_core<T>(work: impl FnOnce() -> T) -> Result<T> {
    let cores = allowed_cores()?;
    let core = sys::current_core().unwrap_or(cores[0]);
    sys::set_affinity(0, &[core]).context("set the CPU affinity")?;
    let outer = SET_ASIDE.replace(Some(cores.clone()));
    let outcome = work();
    SET_ASIDE.set(outer);
    sys::set_affinity(0, &cores).context("set the CPU affinity")?;
    Ok(outcome)
}

/// Undoes [`on_one_core`] for the length of `work`, which is no call.
pub(crate) fn on_own_cores(work: impl FnOnce()) {
    let (Some(cores), Ok(one)) = (SET_ASIDE.with_borrow(Clone::clone), allowed_cores()) else {
        return work();
    };
    let _ = sys::set_affinity(0, &cores);
    work();
    let _ = sys::set_affinity(0, &one);
}

impl Drop for CoreLease {
    fn drop(&mut self) {
        let _ = sys::set_affinity(0, &self.affinity_before);
    }
}

fn try_lock(name: &str) -> Result<Option<File>> {
    try_as(File::try_lock, name)
}

fn try_share(name: &str) -> Result<Option<File>> {
    try_as(File::try_lock_shared, name)
}

/// `name` is an absolute path, or one below the cores' folder.
fn try_as(
    take: fn(&File) -> std::result::Result<(), TryLockError>,
    name: &str,
) -> Result<Option<File>> {
    let lock = || {
        let folder = File::open(Path::new(CORE_FOLDERS).join(name))
            .or_else(|_| File::open(stand_in(name)?))?;
        match take(&folder) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hyper_threads_are_used_last() {
        let physical: [&[usize]; 2] = [&[1, 3], &[0, 2]];
        assert_eq!(spread(&physical, 2), [1, 0]);
        assert_eq!(spread(&physical, 3), [1, 0, 3]);
    }

    #[test]
    fn a_lease_pins_its_thread_and_holds_its_core_against_others() {
        let before = allowed_cores().unwrap();
        let lease = CoreLease::take(1, || ()).unwrap();
        let held = physical_cores(&allowed_cores().unwrap());
        assert_eq!(held.values().flatten().count(), 1);
        assert!(held.keys().all(|core| try_lock(&format!("cpu{core}")).unwrap().is_none()));
        drop(lease);
        assert_eq!(allowed_cores().unwrap(), before);
    }
}
