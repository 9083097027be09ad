//! A temporary folder that goes away whatever a program did in it.

use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::{Context, Result};

/// An empty file or folder still costs the disk about this much.
const ENTRY_BYTES: u64 = 32 << 10;
/// With the longest names, this many levels still fit in a path.
const MOST_DEPTH: usize = 12;

/// Machines may share a folder without sharing its locks, so each sweeps only its own.
static PREFIX: LazyLock<String> = LazyLock::new(|| {
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let host = String::from_iter(host.chars().filter(char::is_ascii_alphanumeric));
    format!("fairlap-on-{host}-")
});

#[derive(Debug)]
pub struct Scratch {
    folder: PathBuf,
    /// Tells a folder that is in use from one that a killed fairlap left.
    _lock: File,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        Self::within(&std::env::temp_dir())
            .context("make a temporary folder (TMPDIR names the place)")
    }

    pub fn within(parent: &Path) -> std::io::Result<Self> {
        loop {
            let made = tempfile::Builder::new()
                .prefix(&*PREFIX)
                .permissions(owner_only())
                .tempdir_in(parent)?
                .keep();
            let claimed = File::open(&made).and_then(|lock| {
                // Where there are no locks, nothing is swept either.
                let _ = lock.lock_shared();
                Ok(Self { folder: made.canonicalize()?, _lock: lock })
            });
            // A sweep may have come before the lock.
            if !claimed.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
                return claimed;
            }
        }
    }

    /// Removes the folders in `parent` whose fairlap was killed.
    pub fn sweep(parent: &Path) {
        let user = rustix::process::geteuid().as_raw();
        let is_ours = |entry: &fs::DirEntry| {
            entry.file_name().to_string_lossy().starts_with(&*PREFIX)
                && entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == user)
        };
        for entry in fs::read_dir(parent).into_iter().flatten().flatten().filter(is_ours) {
            if let Ok(lock) = File::open(entry.path())
                && lock.try_lock().is_ok()
            {
                drop(Self { folder: entry.path(), _lock: lock });
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Folders nested too deep to look into count as endless.
    pub(crate) fn bytes(&self) -> u64 {
        let (bytes, too_deep) = self.survey();
        if too_deep.is_empty() { bytes } else { u64::MAX }
    }

    /// Opens up each folder, and follows no links. Gives the bytes, and the folders left out.
    fn survey(&self) -> (u64, Vec<PathBuf>) {
        let (mut bytes, mut too_deep, mut folders) =
            (0, Vec::new(), vec![(self.folder.clone(), 0)]);
        while let Some((folder, depth)) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let Ok(facts) = entry.metadata() else { continue };
                bytes += ENTRY_BYTES.max(facts.blocks() * 512);
                if !facts.is_dir() {
                    continue;
                }
                if facts.mode() & 0o700 != 0o700 {
                    open_up(&entry.path());
                }
                if depth < MOST_DEPTH {
                    folders.push((entry.path(), depth + 1));
                } else {
                    too_deep.push(entry.path());
                }
            }
        }
        (bytes, too_deep)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if fs::remove_dir_all(&self.folder).is_ok() {
            return;
        }
        // Deep folders are brought to the top, until all are within reach.
        let mut names = (0..)
            .map(|number| self.folder.join(format!("lifted-{number}")))
            .filter(|it| !it.exists());
        let mut lift =
            |folder: &PathBuf| names.next().is_some_and(|name| fs::rename(folder, name).is_ok());
        while self.survey().1.iter().filter(|it| lift(it)).count() > 0 {}
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// Goes through a descriptor, since a running program could swap the folder for a link.
fn open_up(folder: &Path) {
    let flags = libc::O_PATH | libc::O_DIRECTORY | libc::O_NOFOLLOW;
    if let Ok(held) = File::options().read(true).custom_flags(flags).open(folder) {
        let _ = fs::set_permissions(format!("/proc/self/fd/{}", held.as_raw_fd()), owner_only());
    }
}

fn owner_only() -> Permissions {
    Permissions::from_mode(0o700)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_takes_only_what_no_fairlap_holds() {
        let parent = tempfile::tempdir().unwrap();
        let held = Scratch::within(parent.path()).unwrap();
        let [left, foreign] =
            [&format!("{}left", *PREFIX), "fairlap-results"].map(|it| parent.path().join(it));
        [&left, &foreign].iter().for_each(|it| fs::create_dir_all(it.join("inner")).unwrap());
        Scratch::sweep(parent.path());
        assert_eq!([held.path(), &left, &foreign].map(Path::exists), [true, false, true]);
    }

    #[test]
    fn folders_nested_beyond_reach_are_over_any_limit_and_still_removed() {
        let scratch = Scratch::new().unwrap();
        let (top, next) = (scratch.path().join("a"), scratch.path().join("b"));
        fs::create_dir(&top).unwrap();
        for _ in 0..1100 {
            fs::create_dir(&next).unwrap();
            fs::rename(&top, next.join("deeper")).unwrap();
            fs::rename(&next, &top).unwrap();
        }
        assert_eq!(scratch.bytes(), u64::MAX);
        drop(scratch);
        assert!(!top.exists());
    }
}
