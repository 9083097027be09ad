//! Turns source code into something that a worker can load.

mod autopar;
mod compiler;
pub(crate) mod gpu;
mod linking;
mod mpi;
mod native;
mod python;
mod shell;
mod variant;

use std::path::{Path, PathBuf};
use std::process;
use std::time::{Instant, UNIX_EPOCH};

pub(crate) use autopar::{marked, polly};
pub(crate) use compiler::{BUILD_TIMEOUT, Installed, SYSTEM_TOOLS};
use fairlap_task::{Abi, Language, Program};
pub(crate) use mpi::Mpi;
pub(crate) use native::{Native, build_masks, build_tool, remarks};
pub(crate) use python::{PYTORCH, Python};
pub(crate) use shell::{Tools, network_variables};
pub(crate) use variant::Variant;

use crate::cache::Entry;
use crate::context::Context;
use crate::placement::Placement;
use crate::stop::{Result, Stop};
use crate::{Home, Parallelizer, machine};

/// The shared libraries of the system, without the rest of `/usr`, where people keep projects.
pub(crate) const SYSTEM_LIBRARIES: [&str; 8] = [
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/etc/alternatives",
    LOADER_CACHE,
];
const LOADER_CACHE: &str = "/etc/ld.so.cache";

/// What a candidate may call its function, whatever the task calls it.
pub(crate) const USUAL_ENTRY: &str = "kernel";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    Task,
    Candidate,
}

/// What is done to a program beyond its language's usual build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Plain,
    Parallel(Parallelizer),
    Numba,
    /// With its source lines, for a profile.
    Annotated,
    Varied(Variant),
}

pub(crate) struct Runnable {
    pub(crate) author: Author,
    pub(crate) code: Code,
    pub(crate) placement: Placement,
}

pub(crate) enum Code {
    Native(Native),
    Python(Program),
    /// With the place of what its first worker compiled.
    Numba(Program, Entry),
}

impl Runnable {
    pub(crate) fn build(context: &Context, program: &Program, author: Author) -> Result<Self> {
        let form = if autopar::is_marked(program) {
            Form::Parallel(Parallelizer::Gcc)
        } else {
            Form::Plain
        };
        Self::build_as(context, program, author, form)
    }

    /// A candidate.
    pub(crate) fn build_for(
        context: &Context,
        program: &Program,
        placement: Placement,
    ) -> Result<Self> {
        match placement {
            Placement::Host => Self::build(context, program, Author::Candidate),
            _ => Self::make(context, program, Author::Candidate, Form::Plain, placement),
        }
    }

    pub(crate) fn build_as(
        context: &Context,
        program: &Program,
        author: Author,
        form: Form,
    ) -> Result<Self> {
        Self::make(context, program, author, form, Placement::Host)
    }

    fn make(
        context: &Context,
        program: &Program,
        author: Author,
        form: Form,
        placement: Placement,
    ) -> Result<Self> {
        let started = Instant::now();
        let code = match (&program.language.compiler, form) {
            (Some(_), _) => {
                native::build(context, program, author, form, &placement).map(Code::Native)
            }
            (None, Form::Numba) => numba_entry(context).map(|it| Code::Numba(program.clone(), it)),
            (None, _) => Ok(Code::Python(program.clone())),
        };
        context.building.update(|time| time + started.elapsed());
        Ok(Self { author, code: code?, placement })
    }

    pub(crate) fn is_python(&self) -> bool {
        !matches!(self.code, Code::Native(_))
    }
}

fn numba_entry(context: &Context) -> Result<Entry> {
    let python = Python::find(context.home, context.progress)?;
    if python.missing_packages.iter().any(|it| it == "numba") {
        let remedy = format!("{} -m pip install numba", python.executable.display());
        return Err(Stop::Unsupported(format!("Numba is not installed; {remedy}")));
    }
    let key = (
        context.task_hash,
        context.options.precision,
        Python::identity(context.home),
        machine::cpu_identity(),
    );
    Ok(Entry::new(&context.home.cache, "numba", &key))
}

/// Changes when the language's tools do.
pub(crate) fn identity(home: &Home, language: &Language, form: Form) -> Result<String> {
    match &language.compiler {
        Some(_) if form == Form::Parallel(Parallelizer::Polly) => Ok(polly()?.identity),
        Some(compiler) => Ok(Installed::find(compiler)?.identity),
        None => Ok(Python::identity(home)),
    }
}

pub(crate) fn version(context: &Context, language: &Language, abi: Abi) -> Result<String> {
    match &language.compiler {
        Some(compiler) => Ok(Installed::find(compiler)?.version),
        None => Ok(Python::find_for(abi, context.home, context.progress)?.version),
    }
}

pub(crate) fn file_identity(path: &Path) -> String {
    let facts = path.metadata().ok();
    let changed = facts.as_ref().and_then(|it| it.modified().ok()?.duration_since(UNIX_EPOCH).ok());
    format!("{} {:?} {changed:?}", path.display(), facts.map(|it| it.len()))
}

fn paths(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

/// Runs one of the user's own tools, outside the sandbox: its output, or why it failed.
pub(crate) fn ask(command: &mut process::Command) -> std::result::Result<String, String> {
    let output =
        command.stdin(process::Stdio::null()).output().map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() {
        return Ok(text(&output.stdout));
    }
    Err(text(if output.stderr.is_empty() { &output.stdout } else { &output.stderr }))
}
