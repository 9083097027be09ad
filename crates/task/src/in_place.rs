//! A file that a task's code reads from the disk as it runs, and that may have changed by then.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct FileInPlace {
    pub path: PathBuf,
    pub(crate) hash: String,
    /// Its length and date, which spare reading it again.
    stamp: (u64, SystemTime),
}

impl FileInPlace {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let read = || Ok(Self { path: path.to_owned(), stamp: stamp(path)?, hash: hash(path)? });
        read().map_err(|error| Error::io("read", path, &error))
    }

    pub fn has_changed(&self) -> bool {
        stamp(&self.path).ok() != Some(self.stamp)
            && hash(&self.path).ok().as_ref() != Some(&self.hash)
    }
}

fn stamp(path: &Path) -> io::Result<(u64, SystemTime)> {
    path.metadata().and_then(|facts| Ok((facts.len(), facts.modified()?)))
}

fn hash(path: &Path) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_string())
}
