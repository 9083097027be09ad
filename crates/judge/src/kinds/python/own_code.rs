//! Finds a function in the user's own code, and lends workers that code and nothing else of theirs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use fairlap_engine::{Result, Stop};
use fairlap_sandbox::Scratch;
use fairlap_task::text::{file_name, file_stem};
use fairlap_task::{Code, Place, read_code};
use serde::Deserialize;

use crate::toolchain::{Python, ask, entries};

#[derive(Deserialize)]
struct Located {
    is_found: bool,
    file: Option<PathBuf>,
    /// The top-level package or module, unless it is installed.
    own_places: Vec<PathBuf>,
    /// The folders to import from that are no part of the environment.
    own_paths: Vec<PathBuf>,
    user_base: Option<PathBuf>,
    user_packages: Option<PathBuf>,
}

pub(super) struct OwnCode {
    /// Holds the user's top-level modules and packages. A project's folder may hold secrets too.
    pub(super) folder: Scratch,
    pub(super) modules: Vec<String>,
    /// The function's top-level package, unless it is installed.
    pub(super) package: Option<String>,
    pub(super) readable: Vec<PathBuf>,
    /// Of the module that was named.
    pub(super) source: Option<Code>,
    /// For packages that were installed with `--user`.
    pub(super) user_base: Option<PathBuf>,
}

impl OwnCode {
    pub(super) fn find(place: &Place, python: &Python, workers: &Path) -> Result<Self> {
        let mut command = Command::new(&python.executable);
        command.arg("-B").arg(workers.join("fairlap_worker/python/locating.py"));
        let answer = ask(command.arg(&place.module).args(&place.import_paths));
        let located =
            answer.and_then(|it| serde_json::from_str::<Located>(&it).map_err(|it| it.to_string()));
        let (module, program) = (&place.module, python.executable.display());
        let located = located.map_err(|cause| {
            Stop::Unsupported(format!("{program} cannot look for `{module}`: {cause}"))
        })?;
        if !located.is_found {
            return Err(Stop::usage(format!(
                "{program} has no module `{module}`; run this in your project's folder with its \
                 environment active, or name that Python in FAIRLAP_PYTHON"
            )));
        }
        let top = module.split('.').next().unwrap_or_default();
        let mut own = Self {
            folder: Scratch::new()?,
            modules: Vec::new(),
            package: (!located.own_places.is_empty()).then(|| top.to_owned()),
            readable: Vec::from_iter(located.user_packages),
            source: located
                .file
                .as_deref()
                .filter(|it| has_ending(it, "py"))
                .and_then(|it| read_code(it).ok()),
            user_base: located.user_base,
        };
        let is_code = |path: &PathBuf| {
            has_ending(path, "py")
                || has_ending(path, "pyi")
                || has_ending(path, "so")
                || path.join("__init__.py").is_file()
        };
        let modules = located.own_paths.iter().flat_map(entries).filter(is_code);
        let beside = located.own_places.iter().filter_map(|it| it.parent()).flat_map(entries);
        let source = own.source.clone().unwrap_or_default();
        let data = beside.filter(|it| {
            it.is_file() && it.extension().is_some() && source.contains(&file_name(it))
        });
        for path in located.own_places.iter().cloned().chain(modules).chain(data) {
            own.lend(&path)?;
        }
        own.readable.push(own.folder.path().to_owned());
        Ok(own)
    }

    /// The first of each name counts, as on Python's path.
    fn lend(&mut self, path: &Path) -> Result<()> {
        let place = self.folder.path().join(file_name(path));
        if place.symlink_metadata().is_ok() || file_name(path).starts_with('.') {
            return Ok(());
        }
        self.modules.push(file_stem(path));
        // Each path that is lent costs every worker a mount, so single files are copied.
        if path.is_dir() {
            self.readable.push(path.to_owned());
            return symlink(path, &place).map_err(Stop::io("write", &place));
        }
        // One that cannot be read could not be imported either.
        let _ = fs::copy(path, place);
        Ok(())
    }
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|it| it == ending)
}
