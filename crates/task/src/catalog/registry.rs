//! The file that remembers the user's suites.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::text::{line_at, write_atomically};
use crate::{Error, Format, Result, read_text};

const VERSION: i64 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Registry {
    version: i64,
    #[serde(default)]
    pub suites: IndexMap<String, Record>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub format: Format,
    pub path: PathBuf,
    /// Set only where `path` is a clone of ours.
    pub url: Option<String>,
}

impl Registry {
    pub(super) fn read(file: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: i64,
        }
        if !file.exists() {
            return Ok(Self { version: VERSION, suites: IndexMap::new() });
        }
        let text = read_text(file)?;
        let damaged = |error: toml::de::Error| {
            let line = line_at(&text, error.span().unwrap_or_default().start);
            Error::new(error.message(), "correct the file, or delete it and add the suites again")
                .at(file, line)
        };
        let Versioned { version } = toml::from_str(&text).map_err(damaged)?;
        if version > VERSION {
            let cause = format!(
                "the list of suites has version {version}, and this fairlap reads version {VERSION}"
            );
            return Err(Error::new(cause, "upgrade fairlap").at(file, 1));
        }
        toml::from_str(&text).map_err(damaged)
    }

    /// Changes the file as it is now, holding a lock so that no other process's change is lost.
    pub(super) fn update<T>(
        &mut self,
        file: &Path,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let lock_file = file.with_extension("lock");
        let folder = file.parent().unwrap_or(file);
        let lock = fs::create_dir_all(folder).and_then(|()| File::create(&lock_file));
        let lock = lock.map_err(|error| Error::io("write", &lock_file, &error))?;
        // Some cluster file systems have no locks; the write is atomic all the same.
        let _ = lock.lock();
        let mut current = Self::read(file)?;
        let outcome = change(&mut current)?;
        let text = toml::to_string(&current)
            .map_err(|error| Error::new(error.to_string(), "use a path that is valid UTF-8"))?;
        write_atomically(file, &text)?;
        *self = current;
        Ok(outcome)
    }
}
