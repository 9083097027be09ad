//! Writes a new task's files.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use fairlap_task::formats::own::MANIFEST;
use fairlap_task::text::write_atomically;
use fairlap_task::{Code, Error, Result, read_code};
use indexmap::IndexMap;

#[derive(Clone, Debug, Default)]
pub struct Scaffold {
    pub files: Vec<PathBuf>,
    /// What was guessed, for the user to check.
    pub notes: Vec<String>,
    /// Narrower guesses, for a function that fails on the first ones.
    pub cautious: Option<Version>,
}

/// A task's files by name, and what was guessed for them.
#[derive(Clone, Debug)]
pub struct Version {
    pub files: IndexMap<String, Code>,
    pub notes: Vec<String>,
}

impl Version {
    /// Replaces the files that were just written into `dir`.
    pub fn write(&self, dir: &Path) -> Result<()> {
        self.files.iter().try_for_each(|(name, text)| write_atomically(&dir.join(name), text))
    }
}

/// Writes nothing if any file is in the way. A source that is already there, unchanged, is not.
pub(super) fn write_new(dir: &Path, files: &IndexMap<String, Code>) -> Result<Vec<PathBuf>> {
    let mut missing = Vec::new();
    for (name, text) in files {
        let path = dir.join(name);
        if path.symlink_metadata().is_err() {
            missing.push((path, text));
        } else if name == MANIFEST || read_code(&path).as_ref() != Ok(text) {
            let remedy = "choose another folder, or delete the file";
            return Err(Error::new("this file already exists", remedy).at(path, None));
        }
    }
    fs::create_dir_all(dir).map_err(|error| Error::io("create", dir, &error))?;
    for (path, text) in &missing {
        let made = fs::create_dir_all(path.parent().unwrap_or(dir));
        let written = made
            .and_then(|()| File::create_new(path))
            .and_then(|mut file| file.write_all(text.bytes()));
        written.map_err(|error| Error::io("write", path, &error))?;
    }
    Ok(missing.into_iter().map(|(path, _)| path).collect())
}
