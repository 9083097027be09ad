//! A temporary folder that goes away whatever a program did in it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::{Context, Result};

/// An empty file or folder still costs the disk about this much.
const ENTRY_BYTES: u64 = 32 << 10;

#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Result<Self> {
        let folder =
            tempfile::Builder::new().prefix("fairlap-").permissions(owner_only()).tempdir();
        let path = folder.and_then(|it| it.keep().canonicalize());
        path.map(Self).context("make a temporary folder (TMPDIR names the place)")
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn bytes(&self) -> u64 {
        let mut total = 0;
        self.visit(|_, facts| total += ENTRY_BYTES.max(facts.blocks() * 512));
        total
    }

    /// Meets each folder before its contents, and follows no links.
    fn visit(&self, mut meet: impl FnMut(&Path, &fs::Metadata)) {
        let mut folders = vec![self.0.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let Ok(facts) = entry.metadata() else { continue };
                meet(&entry.path(), &facts);
                if facts.is_dir() {
                    folders.push(entry.path());
                }
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if fs::remove_dir_all(&self.0).is_err() {
            self.visit(|path, facts| {
                if facts.is_dir() {
                    let _ = fs::set_permissions(path, owner_only());
                }
            });
            let _ = fs::remove_dir_all(&self.0);
        }
    }
}

fn owner_only() -> Permissions {
    Permissions::from_mode(0o700)
}
