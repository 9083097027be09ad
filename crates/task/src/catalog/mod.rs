//! The suites that fairlap knows: the built-in one, and those that the user added.

mod copy;
mod entry;
mod registry;
mod select;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::listed;
use crate::text::absolute;
use crate::{Error, Format, Result, git};
pub use entry::Entry;
use entry::Found;
use registry::{Record, Registry};

const STARTER: &str = "starter";

#[derive(Debug)]
pub struct Catalog {
    registry_file: PathBuf,
    checkouts: PathBuf,
    registry: Registry,
    takes_paths: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Suite {
    pub name: String,
    pub format: Format,
    /// Its folder, or `built in`.
    pub location: String,
    /// What its folder has checked out now, if that is in a git repository.
    pub commit: Option<String>,
    /// Where others can clone that repository from.
    pub url: Option<String>,
    pub tasks: usize,
}

impl Catalog {
    /// Neither path needs to exist until a suite is added. Clones go into `checkouts`.
    pub fn open(registry_file: PathBuf, checkouts: PathBuf) -> Result<Self> {
        let registry = Registry::read(&registry_file)?;
        Ok(Self { registry, registry_file, checkouts, takes_paths: true })
    }

    /// For names from a client, which must reach no file outside the suites.
    #[must_use]
    pub fn without_paths(self) -> Self {
        Self { takes_paths: false, ..self }
    }

    /// The names of the suites, with their formats. No task is looked at.
    pub fn formats(&self) -> impl Iterator<Item = (&str, Format)> {
        let added = self.registry.suites.iter().map(|(name, it)| (name.as_str(), it.format));
        added.chain([(STARTER, Format::Fairlap)])
    }

    pub fn all(&self) -> Vec<Entry> {
        self.everything().into_iter().map(Found::into_entry).collect()
    }

    pub fn suites(&self) -> Vec<Suite> {
        self.names().map(|name| self.suite(name)).collect()
    }

    /// Registers a folder in place. A git URL, or a repository with `rev`, is cloned first.
    pub fn add(&mut self, name: &str, source: &str, rev: Option<&str>) -> Result<Suite> {
        let is_source = |it: &str| git::is_url(it) || Path::new(it).exists();
        let name_is_path = is_source(name) || name.contains('/');
        if name_is_path && check_name(source).is_ok() && !is_source(source) {
            let cause = format!("`{name}` looks like a path, and `{source}` like a name");
            let remedy = format!("the order is NAME PATH: `fairlap suite add {source} {name}`");
            return Err(Error::new(cause, remedy));
        }
        check_name(name)?;
        check_unused(name, &self.registry)?;
        let record = if git::is_url(source) {
            self.clone_suite(name, source.into(), rev)?
        } else if rev.is_some() {
            self.clone_suite(name, absolute(Path::new(source))?.into(), rev)?
        } else {
            let path = absolute(Path::new(source))?;
            Record { format: format_of(&path, source)?, path, url: None }
        };
        let registered = self.registry.update(&self.registry_file, |registry| {
            check_unused(name, registry)?;
            registry.suites.insert(name.into(), record.clone());
            Ok(())
        });
        if registered.is_err() {
            self.delete_clone(name, &record)?;
        }
        registered.map(|()| self.suite(name))
    }

    /// Forgets a suite. Its folder is deleted only if it is a clone of ours.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        if name == STARTER {
            let remedy = "only added suites can be removed";
            return Err(Error::new(format!("`{STARTER}` is built in"), remedy));
        }
        let record = self.registry.update(&self.registry_file, |registry| {
            registry.suites.shift_remove(name).ok_or_else(|| {
                let remedy = format!("name an added suite: {}", listed(registry.suites.keys()));
                Error::new(format!("no suite is named `{name}`"), remedy)
                    .suggest(name, registry.suites.keys())
            })
        })?;
        self.delete_clone(name, &record)
    }

    fn delete_clone(&self, name: &str, record: &Record) -> Result<()> {
        let is_ours = record.url.is_some()
            && check_name(name).is_ok()
            && absolute(&self.checkouts).is_ok_and(|it| it.join(name) == record.path);
        if is_ours && record.path.exists() {
            fs::remove_dir_all(&record.path)
                .map_err(|error| Error::io("delete", &record.path, &error))?;
        }
        Ok(())
    }

    /// Clones beside the final place, so that a failure leaves nothing under the suite's name.
    fn clone_suite(&self, name: &str, source: OsString, rev: Option<&str>) -> Result<Record> {
        fs::create_dir_all(&self.checkouts)
            .map_err(|error| Error::io("create", &self.checkouts, &error))?;
        let path = absolute(&self.checkouts)?.join(name);
        if path.exists() {
            let remedy = "delete it, or choose another name";
            return Err(Error::new("this folder is in the way", remedy).at(path, None));
        }
        let draft = path.with_file_name(format!(".{name}.{}", std::process::id()));
        fs::create_dir(&draft).map_err(|error| Error::io("create", &draft, &error))?;
        let url = source.to_string_lossy().into_owned();
        let cloned = git::clone(&source, rev, &draft).and_then(|()| {
            let format = format_of(&draft, &url)?;
            fs::rename(&draft, &path).map_err(|error| Error::io("create", &path, &error))?;
            Ok(Record { format, path, url: Some(url) })
        });
        if cloned.is_err() {
            let _ = fs::remove_dir_all(&draft);
        }
        cloned
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        [STARTER].into_iter().chain(self.registry.suites.keys().map(String::as_str))
    }

    fn suite(&self, name: &str) -> Suite {
        let record = self.registry.suites.get(name);
        Suite {
            name: name.into(),
            format: record.map_or(Format::Fairlap, |it| it.format),
            location: record.map_or("built in".into(), |it| it.path.display().to_string()),
            commit: record.and_then(|it| git::head(&it.path)),
            url: record.and_then(|it| git::origin(&it.path)),
            tasks: self.tasks_of(name).len(),
        }
    }

    fn tasks_of(&self, suite: &str) -> Vec<Found> {
        let found = match self.registry.suites.get(suite) {
            Some(record) => Found::below(&record.path),
            None if suite == STARTER => Found::starter(),
            None => Vec::new(),
        };
        found.into_iter().map(|it| it.of_suite(suite)).collect()
    }

    fn everything(&self) -> Vec<Found> {
        self.names().flat_map(|name| self.tasks_of(name)).collect()
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = name.len() <= 64
        && name.starts_with(|it: char| it.is_ascii_alphanumeric())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    let remedy = "use up to 64 letters, digits, `-`, `_` and `.`, with a letter or digit first";
    if is_plain { Ok(()) } else { Err(Error::new(format!("`{name}` cannot name a suite"), remedy)) }
}

fn check_unused(name: &str, registry: &Registry) -> Result<()> {
    if name == STARTER || registry.suites.contains_key(name) {
        let remedy = "choose another name, or run `fairlap suite remove` first";
        return Err(Error::new(format!("there is already a suite named `{name}`"), remedy));
    }
    Ok(())
}

fn format_of(path: &Path, source: &str) -> Result<Format> {
    let remedy = "add a folder of task folders, or a checkout of HPCAgent-Bench, KernelBench, \
        PerfCodeBench or AlgoTune";
    let format = Found::below(path).first().map(Found::format);
    format.ok_or_else(|| Error::new("there is no task here", remedy).at(source, None))
}
