//! What the builds of all languages share.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use fairlap_engine::{Entry, Result, Stop, machine};
use fairlap_sandbox::Scratch;
use fairlap_task::{Code, Harness, Places, Step};
use serde::Serialize;
use walkdir::WalkDir;

use crate::kinds::program::context::Context;
use crate::toolchain::{Author, Installed, file_identity};

/// The folders of a build, relative to where it runs. The last one is kept.
pub(super) const TASK: &str = "task";
pub(super) const VARIANT: &str = "task/candidate";
pub(super) const BUILD: &str = "build";

/// One copy of the harness, as far as it can be built alone.
pub(crate) struct Host {
    pub(super) text: Code,
    pub(crate) has_gate: bool,
    pub(super) folder: PathBuf,
}

#[derive(Clone, Default)]
pub(crate) struct Executable {
    pub(crate) arguments: Vec<OsString>,
    pub(crate) environment: Vec<(String, OsString)>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) has_gate: bool,
    pub(crate) is_candidate: bool,
}

pub(crate) struct Builder<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) task: &'a Harness,
    pub(super) tools: Installed,
    /// Changes with any file of the outside libraries.
    libraries: String,
    toolchain: &'static dyn Toolchain,
}

pub(super) trait Toolchain {
    /// Gives the folder of what it made.
    fn build_host(&self, builder: &Builder, text: &Code, has_gate: bool) -> Result<PathBuf>;
    fn link(
        &self,
        builder: &Builder,
        host: &Host,
        solution: &Code,
        author: Author,
    ) -> Result<Executable>;
}

impl<'a> Builder<'a> {
    pub(super) fn with_tools(
        context: &'a Context,
        mut tools: Installed,
        toolchain: &'static dyn Toolchain,
    ) -> Result<Self> {
        let task = context.task.harness;
        let outside = outside_folders(task)?;
        let libraries = libraries_identity(&outside);
        tools.readable.extend(outside);
        Ok(Self { context, task, tools, libraries, toolchain })
    }

    pub(crate) fn version(&self) -> &str {
        &self.tools.version
    }

    /// Changes when the tools, the outside libraries or the processor do.
    pub(crate) fn identity(&self) -> impl Serialize {
        (self.tools.identity.clone(), self.libraries.clone(), machine::cpu_identity())
    }

    pub(crate) fn host(&self, text: Code, has_gate: bool) -> Result<Host> {
        let folder = self.context.building(|| self.toolchain.build_host(self, &text, has_gate))?;
        Ok(Host { text, has_gate, folder })
    }

    pub(crate) fn link(&self, host: &Host, solution: &Code, author: Author) -> Result<Executable> {
        let linked = self.context.building(|| self.toolchain.link(self, host, solution, author))?;
        let is_candidate = author == Author::Candidate;
        Ok(Executable { has_gate: host.has_gate, is_candidate, ..linked })
    }

    /// The arguments of the task's own build command.
    pub(super) fn recipe(&self) -> impl Iterator<Item = &String> {
        self.task.build.iter().flat_map(|it| &it.arguments)
    }

    pub(super) fn places(&self) -> Places<'_> {
        let [task, variant, build] = [TASK, VARIANT, BUILD].map(Path::new);
        Places { root: &self.task.root, task, variant, build }
    }

    pub(super) fn main_path(&self) -> String {
        format!("{TASK}/{}", self.task.main_path)
    }

    pub(super) fn solution_path(&self) -> String {
        format!("{VARIANT}/{}", self.task.solution_name)
    }

    /// The folder of what `make` leaves in [`BUILD`]. It finds `files` and the task's headers.
    pub(super) fn cached(
        &self,
        author: Author,
        key: &impl Serialize,
        files: &[(&str, &Code)],
        make: impl FnOnce(&Scratch) -> Result<()>,
    ) -> Result<PathBuf> {
        let Harness { headers, build, .. } = self.task;
        let recipe = build.as_ref().map(|it| &it.arguments);
        let section = if author == Author::Task { "task-builds" } else { "candidate-builds" };
        let key = (key, files, headers, recipe, self.identity());
        let entry = Entry::new(&self.context.home.cache, section, &key);
        let paths: Vec<_> = headers.keys().map(|path| format!("{TASK}/{path}")).collect();
        let headers = paths.iter().zip(headers.values()).map(|(path, text)| (&path[..], text));
        fill(&entry, BUILD, &headers.chain(files.iter().copied()).collect::<Vec<_>>(), make)
    }

    /// Runs the toolchain's own program, which may also read `more`.
    pub(super) fn compile(
        &self,
        folder: &Scratch,
        arguments: &[String],
        more: &[&Path],
    ) -> Result<()> {
        self.run_tool(folder, &self.tools.program, arguments, more)
    }

    pub(super) fn run_tool(
        &self,
        folder: &Scratch,
        program: &Path,
        arguments: &[String],
        more: &[&Path],
    ) -> Result<()> {
        let mut tools = self.tools.clone();
        tools.readable.extend(more.iter().map(PathBuf::from));
        let shorten = |output: String| output.replace(&format!("{VARIANT}/"), "");
        let output = tools.run(self.context, folder, program, arguments);
        output.map(drop).map_err(|stop| stop.reworded(shorten))
    }

    /// The task's own command. It may read `folders`: those of the task, the variant and the build.
    pub(super) fn executable(&self, folders: [&Path; 3], program: Option<&Path>) -> Executable {
        let [task, variant, build] = folders;
        let places = Places { root: &self.task.root, task, variant, build };
        let Step { environment, program: named, arguments } = &self.task.run;
        let program = program.map_or_else(|| places.fill(named).into(), OsString::from);
        let arguments = arguments.iter().map(|it| places.fill(it).into());
        let variables =
            environment.iter().map(|(name, value)| (name.clone(), places.fill(value).into()));
        Executable {
            arguments: [program].into_iter().chain(arguments).collect(),
            environment: self.tools.environment().into_iter().chain(variables).collect(),
            readable: [&self.tools.readable[..], &folders.map(PathBuf::from)].concat(),
            ..Executable::default()
        }
    }
}

/// Unless the entry is there, keeps what `make` leaves in `kept`, beside `files`. Gives its folder.
pub(super) fn fill(
    entry: &Entry,
    kept: &str,
    files: &[(&str, &Code)],
    make: impl FnOnce(&Scratch) -> Result<()>,
) -> Result<PathBuf> {
    if entry.load::<bool>().is_none() {
        let folder = folder_of(files.iter().copied())?;
        let built = folder.path().join(kept);
        fs::create_dir_all(&built).map_err(Stop::io("make", &built))?;
        make(&folder)?;
        store(entry, &built)?;
    }
    Ok(entry.path().to_owned())
}

pub(super) fn folder_of<'a>(
    files: impl Iterator<Item = (impl AsRef<Path>, &'a Code)>,
) -> Result<Scratch> {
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
        let name = word(file.path().strip_prefix(built).unwrap_or(file.path()));
        Ok((name, fs::read(file.path()).map_err(Stop::io("read", file.path()))?))
    };
    let files: Vec<_> = files.map(read).collect::<Result<_>>()?;
    entry.store_files(&true, &files)
}

/// Each library below `external/`, whole, since its headers include each other.
fn outside_folders(task: &Harness) -> Result<Vec<PathBuf>> {
    let named: Vec<_> = task.build.iter().flat_map(Step::outside_paths).collect();
    let library = |path: &Path| task.root.join(path.iter().take(2).collect::<PathBuf>());
    let mut missing: Vec<_> = named.iter().filter(|it| !task.root.join(it).exists()).collect();
    missing.dedup_by_key(|it| library(it));
    if missing.is_empty() {
        // The rest of the checkout holds the answers.
        let is_library = |it: &&Path| it.starts_with("external") && it.iter().count() > 1;
        return Ok(named.into_iter().filter(is_library).map(library).collect());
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

pub(super) fn word(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
