//! Finds a function in the user's own code, and lends workers that code and nothing else of theirs.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use fairlap_engine::{Result, Stop};
use fairlap_sandbox::Scratch;
use fairlap_task::text::{file_name, is_quoted_in};
use fairlap_task::{Code, Place, read_code};
use itertools::Itertools;
use serde::Deserialize;
use walkdir::WalkDir;

use super::imports::Imports;
use crate::toolchain::{Python, ask, entries, readable_by_request};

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
    /// Holds copies of the user's modules that are imported. A project's folder may hold secrets too.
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
    /// `imports` are those of the task's own files and of the candidate.
    pub(super) fn find(
        place: &Place,
        python: &Python,
        workers: &Path,
        imports: &Imports,
    ) -> Result<Self> {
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
        // The first of each name counts, as on Python's path.
        let is_importable = |path: &PathBuf| is_code(path) || path.join("__init__.py").is_file();
        let others = located.own_paths.iter().flat_map(entries).filter(is_importable);
        let mut waiting = Vec::from_iter(
            others.filter(|it| module_name(it) != top).unique_by(|it| file_name(it)),
        );
        let stubs =
            located.own_places.iter().map(|it| it.with_extension("pyi")).filter(|it| it.is_file());
        let mut wanted = Vec::from_iter(located.own_places.iter().cloned().chain(stubs));
        let is_test = |name: &str| name.starts_with("test") || name == "conftest";
        wanted.extend(
            waiting
                .extract_if(.., |it| imports.has(&module_name(it)) && !is_test(&module_name(it))),
        );
        while let Some(path) = wanted.pop() {
            let imported = own.lend(&path)?;
            wanted.extend(waiting.extract_if(.., |it| imported.has(&module_name(it))));
        }
        own.readable.push(own.folder.path().to_owned());
        Ok(own)
    }

    /// Copies a module or a package, with the data that its code names. Gives what it imports.
    fn lend(&mut self, path: &Path) -> Result<Imports> {
        let root = path.parent().unwrap_or(path);
        let is_shown = |it: &walkdir::DirEntry| !it.file_name().to_string_lossy().starts_with('.');
        let files =
            WalkDir::new(path).follow_links(true).into_iter().filter_entry(is_shown).flatten();
        let files = files.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path);
        let (code, mut data): (Vec<_>, Vec<_>) = files.partition(|it| is_code(it));
        let (mut imports, mut text) = (Imports::default(), String::new());
        for source in code.iter().filter(|it| has_ending(it, "py")).flat_map(|it| read_code(it)) {
            imports.add(&source);
            text += &source;
        }
        data.extend(
            entries(root)
                .filter(|it| it.is_file() && !file_name(it).starts_with('.') && !is_code(it)),
        );
        let (lent, mut is_quoted) = (readable_by_request(), HashMap::new());
        data.retain(|file| {
            let inside = file.strip_prefix(path).unwrap_or(file.strip_prefix(root).unwrap_or(file));
            let mut names = inside.iter().map(|name| name.to_string_lossy().into_owned());
            names.any(|name| {
                *is_quoted.entry(name).or_insert_with_key(|name| is_quoted_in(&text, name))
            }) || lent.iter().any(|it| file.starts_with(it))
        });
        for file in code.iter().chain(&data) {
            let place = self.folder.path().join(file.strip_prefix(root).unwrap_or(file));
            copy_with_date(file, &place).map_err(Stop::io("copy", file))?;
        }
        self.modules.push(module_name(path));
        Ok(imports)
    }
}

/// Python trusts compiled code by the date of its source.
fn copy_with_date(from: &Path, to: &Path) -> io::Result<()> {
    if to.exists() {
        return Ok(());
    }
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::copy(from, to)?;
    File::open(to)?.set_modified(from.metadata()?.modified()?)
}

fn module_name(path: &Path) -> String {
    file_name(path).split('.').next().unwrap_or_default().to_owned()
}

fn is_code(path: &Path) -> bool {
    ["py", "pyi", "pyc", "so"].iter().any(|ending| has_ending(path, ending))
        || file_name(path).contains(".so.")
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|it| it == ending)
}
