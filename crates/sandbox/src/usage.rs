//! What `/proc` says about the members of a process group.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::time::Duration;

use crate::sys::{self, Pid};

#[derive(Default)]
pub(crate) struct Usage {
    pub(crate) name: String,
    pub(crate) memory_bytes: u64,
    pub(crate) threads: usize,
}

fn numbered_entries(folder: &str) -> impl Iterator<Item = Pid> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The group's processes, less its leader.
pub(crate) fn followers(leader: Pid) -> Vec<Pid> {
    numbered_entries("/proc").filter(|&pid| pid != leader && sys::group_of(pid) == leader).collect()
}

/// A process chooses its own name, which need not be text.
fn read_lossy(path: String) -> Option<String> {
    // These files give no length, so `fs::read` would start with tiny reads.
    let mut bytes = Vec::with_capacity(4096);
    fs::File::open(path).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

pub(crate) fn threads(pid: Pid) -> impl Iterator<Item = Pid> {
    numbered_entries(&format!("/proc/{pid}/task"))
}

fn thread_files(pid: Pid, file: &str) -> impl Iterator<Item = String> {
    threads(pid).filter_map(move |thread| read_lossy(format!("/proc/{pid}/task/{thread}/{file}")))
}

fn states(pid: Pid) -> impl Iterator<Item = Option<char>> {
    thread_files(pid, "stat").map(|stat| stat.rsplit_once(") ")?.1.chars().next())
}

/// Whether every thread is stopped or dead.
pub(crate) fn is_still(pid: Pid) -> bool {
    states(pid).all(|it| matches!(it, Some('T' | 'Z' | 'X')))
}

/// Whether a thread is in a wait that no stop can interrupt.
pub(crate) fn is_blocked(pid: Pid) -> bool {
    states(pid).any(|it| it == Some('D'))
}

pub(crate) fn is_asleep(pid: Pid) -> bool {
    states(pid).all(|it| !matches!(it, Some('R' | 'D')))
}

pub(crate) fn time_of_threads(pid: Pid, name: &str) -> Duration {
    let nanoseconds = |thread| {
        let read = |file| read_lossy(format!("/proc/{pid}/task/{thread}/{file}"));
        read("comm").filter(|own| own.contains(name))?;
        read("schedstat")?.split(' ').next()?.parse::<u64>().ok()
    };
    Duration::from_nanos(threads(pid).filter_map(nanoseconds).sum())
}

/// With that of the children that it has waited for. It can be read until the process is reaped.
pub(crate) fn processor_time(pid: Pid) -> Duration {
    const TICK: Duration = Duration::from_millis(10);
    let stat = read_lossy(format!("/proc/{pid}/stat")).unwrap_or_default();
    let after_name = stat.rsplit_once(") ").unwrap_or_default().1;
    // These are `utime`, `stime`, `cutime` and `cstime`.
    let ticks = after_name.split(' ').skip(11).take(4).filter_map(|it| it.parse::<u32>().ok());
    TICK * ticks.sum()
}

/// The last number of each of these lines of its status.
pub(crate) fn numbers<const N: usize>(pid: Pid, names: [&str; N]) -> [Option<Pid>; N] {
    let status = read_lossy(format!("/proc/{pid}/status")).unwrap_or_default();
    let line = |name| status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    names.map(|name| line(name)?.split_whitespace().last()?.parse().ok())
}

/// The inodes of their shared anonymous mappings. `None` where one process shows no mappings at all.
pub(crate) fn shared_mappings(members: &[Pid]) -> Option<BTreeSet<u64>> {
    let mut inodes = BTreeSet::new();
    for pid in members {
        let maps = read_lossy(format!("/proc/{pid}/maps")).filter(|it| !it.is_empty())?;
        for line in maps.lines().filter(|line| line.ends_with(" /dev/zero (deleted)")) {
            inodes.insert(line.split_whitespace().nth(4)?.parse().ok()?);
        }
    }
    Some(inodes)
}

/// Memory is the peak, less mapped files and the `shared_bytes` that are ours.
pub(crate) fn usage(pid: Pid, shared_bytes: u64) -> Usage {
    // A first thread that has exited reports no memory, though the others go on.
    let first = read_lossy(format!("/proc/{pid}/status"));
    let others = std::iter::once(()).flat_map(|()| thread_files(pid, "status"));
    let Some(status) = first.into_iter().chain(others).find(|it| it.contains("\nVmHWM:")) else {
        return Usage::default();
    };
    let field = |name: &str| -> u64 {
        let value = status.lines().find_map(|line| line.strip_prefix(name));
        value.and_then(|it| it.split_whitespace().next()?.parse().ok()).unwrap_or(0)
    };
    let kibibytes =
        field("VmHWM:").saturating_sub(field("RssFile:")) + field("VmSwap:") + field("VmPTE:");
    let name = status.lines().find_map(|line| line.strip_prefix("Name:"));
    Usage {
        name: name.unwrap_or_default().trim().to_owned(),
        memory_bytes: (kibibytes << 10).saturating_sub(shared_bytes),
        threads: field("Threads:") as usize,
    }
}
