//! Builds a harness and a solution by the task's recipe, in the sandbox, and keeps the results.
//!
//! A solution is built beside the task's headers, and sees no other file of the task.

mod go;
mod java;
mod native;
mod python;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use fairlap_sandbox::Scratch;
use fairlap_task::{Driver, Harness, Places, Step};
pub(crate) use native::remarks;
use serde::Serialize;
use walkdir::WalkDir;

use super::Context;
use crate::cache::Entry;
use crate::machine;
use crate::stop::{Result, Stop};
use crate::toolchain::{Author, Installed, file_identity};

/// The folders of a build, relative to where it runs. The last one is kept.
const TASK: &str = "task";
const VARIANT: &str = "task/candidate";
const BUILD: &str = "build";

/// One copy of the harness, as far as it can be built alone.
pub(super) struct Host {
    text: String,
    pub(super) has_gate: bool,
    folder: PathBuf,
}

#[derive(Clone, Default)]
pub(super) struct Executable {
    pub(super) arguments: Vec<OsString>,
    pub(super) environment: Vec<(String, OsString)>,
    pub(super) readable: Vec<PathBuf>,
    pub(super) has_gate: bool,
}

pub(super) struct Workshop<'a> {
    context: &'a Context<'a>,
    task: &'a Harness,
    tools: Installed,
    /// Changes with any file of the outside libraries.
    libraries: String,
    toolchain: &'static dyn Toolchain,
}

trait Toolchain {
    /// Gives the folder of what it made.
    fn build_host(&self, shop: &Workshop, text: &str, has_gate: bool) -> Result<PathBuf>;
    fn link(
        &self,
        shop: &Workshop,
        host: &Host,
        solution: &str,
        author: Author,
    ) -> Result<Executable>;
}

impl<'a> Workshop<'a> {
    pub(super) fn new(context: &'a Context) -> Result<Self> {
        let task = context.kernel;
        let (mut tools, toolchain): (_, &dyn Toolchain) =
            match (&task.language.compiler, &task.build) {
                (Some(compiler), Some(step)) => match compiler.driver {
                    Driver::Go => (Installed::find(compiler)?, &go::Go),
                    Driver::Javac => (Installed::find(compiler)?, &java::Java),
                    _ => (Installed::find_as(compiler, &step.program)?, &native::Native),
                },
                _ => (python::interpreter()?, &python::Python),
            };
        let outside = outside_folders(task)?;
        let libraries = libraries_identity(&outside);
        tools.readable.extend(outside);
        Ok(Self { context, task, tools, libraries, toolchain })
    }

    pub(super) fn version(&self) -> &str {
        &self.tools.version
    }

    /// Changes when the tools, the outside libraries or the processor do.
    pub(super) fn identity(&self) -> impl Serialize {
        (self.tools.identity.clone(), self.libraries.clone(), machine::cpu_identity())
    }

    pub(super) fn host(&self, text: String, has_gate: bool) -> Result<Host> {
        let folder = self.timed(|| self.toolchain.build_host(self, &text, has_gate))?;
        Ok(Host { text, has_gate, folder })
    }

    pub(super) fn link(&self, host: &Host, solution: &str, author: Author) -> Result<Executable> {
        let linked = self.timed(|| self.toolchain.link(self, host, solution, author))?;
        Ok(Executable { has_gate: host.has_gate, ..linked })
    }

    fn timed<T>(&self, build: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let built = build();
        self.context.building.update(|time| time + started.elapsed());
        built
    }

    fn places(&self) -> Places<'_> {
        let [task, variant, build] = [TASK, VARIANT, BUILD].map(Path::new);
        Places { root: &self.task.root, task, variant, build }
    }

    fn main_path(&self) -> String {
        format!("{TASK}/{}", self.task.main_path)
    }

    fn solution_path(&self) -> String {
        format!("{VARIANT}/{}", self.task.solution_name)
    }

    /// The folder of what `make` leaves in [`BUILD`]. It finds `files` and the task's headers.
    fn cached(
        &self,
        author: Author,
        key: &impl Serialize,
        files: &[(&str, &str)],
        make: impl FnOnce(&Scratch) -> Result<()>,
    ) -> Result<PathBuf> {
        let Harness { headers, build, .. } = self.task;
        let recipe = build.as_ref().map(|it| &it.arguments);
        let shelf = if author == Author::Task { "task-builds" } else { "candidate-builds" };
        let entry = Entry::new(
            &self.context.home.cache,
            shelf,
            &(key, files, headers, recipe, self.identity()),
        );
        let paths: Vec<_> = headers.keys().map(|path| format!("{TASK}/{path}")).collect();
        let headers = paths.iter().zip(headers.values()).map(|(path, text)| (&path[..], &text[..]));
        fill(&entry, BUILD, &headers.chain(files.iter().copied()).collect::<Vec<_>>(), make)?;
        Ok(entry.path().to_owned())
    }

    /// Runs the toolchain's own program, which may also read `more`.
    fn compile(&self, folder: &Scratch, arguments: &[String], more: &[&Path]) -> Result<()> {
        self.run_tool(folder, &self.tools.program, arguments, more)
    }

    fn run_tool(
        &self,
        folder: &Scratch,
        program: &Path,
        arguments: &[String],
        more: &[&Path],
    ) -> Result<()> {
        let mut tools = self.tools.clone();
        tools.readable.extend(more.iter().map(PathBuf::from));
        let shorten = |stop| match stop {
            Stop::Fault(status, output) => {
                Stop::Fault(status, output.replace(&format!("{VARIANT}/"), ""))
            }
            other => other,
        };
        tools.run(self.context, folder, program, arguments).map(drop).map_err(shorten)
    }

    /// The task's own command, with the folders of `places`, which it may read.
    fn executable(&self, places: Places, program: Option<&Path>) -> Executable {
        let Step { environment, program: named, arguments } = &self.task.run;
        let program = program.map_or_else(|| places.fill(named).into(), OsString::from);
        let arguments = arguments.iter().map(|it| places.fill(it).into());
        let variables =
            environment.iter().map(|(name, value)| (name.clone(), places.fill(value).into()));
        let folders = [places.task, places.variant, places.build].map(PathBuf::from);
        Executable {
            arguments: [program].into_iter().chain(arguments).collect(),
            environment: self.tools.environment().into_iter().chain(variables).collect(),
            readable: [&self.tools.readable[..], &folders].concat(),
            has_gate: false,
        }
    }

    /// For a program that is all in `folder`.
    fn places_in<'b>(&'b self, folder: &'b Path) -> Places<'b> {
        Places { root: &self.task.root, task: folder, variant: folder, build: folder }
    }
}

/// Unless the entry is there, keeps what `make` leaves in `kept`, beside `files`.
fn fill(
    entry: &Entry,
    kept: &str,
    files: &[(&str, &str)],
    make: impl FnOnce(&Scratch) -> Result<()>,
) -> Result<()> {
    if entry.load::<bool>().is_some() {
        return Ok(());
    }
    let folder = folder_of(files.iter().copied())?;
    let built = folder.path().join(kept);
    fs::create_dir_all(&built).map_err(Stop::io("make", &built))?;
    make(&folder)?;
    store(entry, &built)
}

fn folder_of<'a>(files: impl Iterator<Item = (impl AsRef<Path>, &'a str)>) -> Result<Scratch> {
    let folder = Scratch::new()?;
    for (name, text) in files {
        let path = folder.path().join(name);
        let written = fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| fs::write(&path, text));
        written.map_err(Stop::io("write", &path))?;
    }
    Ok(folder)
}

fn store(entry: &Entry, built: &Path) -> Result<()> {
    let files = WalkDir::new(built).into_iter().flatten().filter(|it| it.file_type().is_file());
    let read = |file: walkdir::DirEntry| {
        let name =
            file.path().strip_prefix(built).unwrap_or(file.path()).to_string_lossy().into_owned();
        Ok((name, fs::read(file.path()).map_err(Stop::io("read", file.path()))?))
    };
    let files: Vec<_> = files.map(read).collect::<Result<_>>()?;
    entry.store(
        &true,
        &files.iter().map(|(name, bytes)| (&name[..], &bytes[..])).collect::<Vec<_>>(),
    )
}

/// Each library below `external/`, whole, since its headers include each other.
fn outside_folders(task: &Harness) -> Result<Vec<PathBuf>> {
    let named: Vec<_> = task.build.iter().flat_map(Step::outside_paths).collect();
    let library = |path: &Path| task.root.join(path.iter().take(2).collect::<PathBuf>());
    let mut missing: Vec<_> = named.iter().filter(|it| !task.root.join(it).exists()).collect();
    missing.dedup_by_key(|it| library(it));
    if missing.is_empty() {
        // The rest of the checkout holds the answers.
        return Ok(named
            .into_iter()
            .filter(|it| it.starts_with("external") && it.iter().count() > 1)
            .map(library)
            .collect());
    }
    let places: Vec<_> =
        missing.iter().map(|it| task.root.join(it).display().to_string()).collect();
    Err(Stop::Unsupported(format!(
        "the task needs an outside library, which its suite does not include; unpack or link the \
         library's sources so that there is {}",
        places.join(" and ")
    )))
}

fn libraries_identity(folders: &[PathBuf]) -> String {
    let mut hasher = blake3::Hasher::new();
    for folder in folders.iter().collect::<BTreeSet<_>>() {
        let all = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        for file in all.filter_entry(|it| it.file_name() != ".git").flatten() {
            hasher.update(file_identity(file.path()).as_bytes());
        }
    }
    hasher.finalize().to_string()
}

fn words(items: &[&str]) -> Vec<String> {
    items.iter().map(|&item| item.to_owned()).collect()
}

fn word(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
