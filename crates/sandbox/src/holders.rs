//! Finds out who holds the cores that a lease waits for.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, process};

use crate::cores::core_locks;

/// Other processes that have a lock on a core, each as "fairlap run (process 12)".
pub fn core_holders() -> Vec<String> {
    let inodes = core_locks().into_iter().filter_map(|it| it.metadata().ok()).map(|facts| {
        let (major, minor) = (libc::major(facts.dev()), libc::minor(facts.dev()));
        format!("{major:02x}:{minor:02x}:{}", facts.ino())
    });
    let (inodes, locks) =
        (HashSet::<_>::from_iter(inodes), fs::read_to_string("/proc/locks").unwrap_or_default());
    let holder = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "FLOCK", _, _, id, inode, ..] if inodes.contains(inode) => id.parse::<u32>().ok(),
        _ => None,
    };
    let ids = BTreeSet::from_iter(locks.lines().filter_map(holder));
    ids.into_iter().filter(|id| ![0, process::id()].contains(id)).map(describe).collect()
}

/// Later arguments may hold a secret.
fn describe(id: u32) -> String {
    let line = fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default();
    let line = String::from_utf8_lossy(&line);
    let mut words = line.split('\0');
    let program = words.next().and_then(|it| Path::new(it).file_name()?.to_str());
    let command = words.next().filter(|it| it.chars().all(char::is_alphabetic));
    match Vec::from_iter(program.into_iter().chain(command)).join(" ").trim() {
        "" => format!("process {id}"),
        name => format!("{name} (process {id})"),
    }
}
