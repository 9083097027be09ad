//! A temporary folder that goes away whatever a program did in it.

use std::fs::{self, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::{Context, Result};

/// An empty file or folder still costs the disk about this much.
const ENTRY_BYTES: u64 = 32 << 10;
/// With the longest names, this many levels still fit in a path.
const MOST_DEPTH: usize = 12;

#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Result<Self> {
        Self::within(&std::env::temp_dir())
            .context("make a temporary folder (TMPDIR names the place)")
    }

    pub fn within(parent: &Path) -> std::io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("fairlap-")
            .permissions(owner_only())
            .tempdir_in(parent);
        folder?.keep().canonicalize().map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Folders nested too deep to look into count as endless.
    pub(crate) fn bytes(&self) -> u64 {
        let (bytes, too_deep) = self.survey();
        if too_deep.is_empty() { bytes } else { u64::MAX }
    }

    /// Opens up each folder, and follows no links. Gives the bytes, and the folders left out.
    fn survey(&self) -> (u64, Vec<PathBuf>) {
        let (mut bytes, mut too_deep, mut folders) = (0, Vec::new(), vec![(self.0.clone(), 0)]);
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
        if fs::remove_dir_all(&self.0).is_ok() {
            return;
        }
        // Deep folders are brought to the top, until all are within reach.
        let mut names =
            (0..).map(|number| self.0.join(format!("lifted-{number}"))).filter(|it| !it.exists());
        let mut lift =
            |folder: &PathBuf| names.next().is_some_and(|name| fs::rename(folder, name).is_ok());
        while self.survey().1.iter().filter(|it| lift(it)).count() > 0 {}
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Goes through a descriptor, since a running program could swap the folder for a link.
fn open_up(folder: &Path) {
    let flags = libc::O_PATH | libc::O_DIRECTORY | libc::O_NOFOLLOW;
    if let Ok(held) = fs::File::options().read(true).custom_flags(flags).open(folder) {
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
