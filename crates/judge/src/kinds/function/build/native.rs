//! Builds a shared library, and the worker program that will load it.

use std::path::PathBuf;

use fairlap_engine::{Result, Stop};
use fairlap_sandbox::Scratch;
use fairlap_task::{Kernel, Program};

use super::worker_source::worker_source;
use crate::kinds::function::context::Context;
use crate::toolchain::{Author, BINARY, Built, Form, Recipe, linking, vectorization};
use crate::transports::placement::Placement;

pub(crate) struct Native {
    pub(crate) worker: PathBuf,
    pub(crate) library: PathBuf,
    pub(crate) entry: String,
    /// The system's files that the two need.
    pub(crate) needed: Vec<PathBuf>,
}

pub(super) fn build(
    context: &Context,
    program: &Program,
    author: Author,
    form: Form,
    placement: &Placement,
) -> Result<Native> {
    let recipe = Recipe::for_library(context, program.language, form)?;
    let recipe = recipe.placed(placement.abi(), placement.capability(), program.language)?;
    let (worker, host) = build_worker(context, author, placement)?;
    let section = if author == Author::Task { "task-builds" } else { "candidate-builds" };
    let file = format!("{}.{}", file_stem(program, author), program.language.ending());
    let Kernel { headers, library, wrapper, symbol, .. } = &context.task;
    let around = (headers, library, symbol, wrapper.as_ref().map(|it| &it.text));
    let key = (&file, &program.text, &program.entry, around);
    let (library, built) = recipe.cached(section, &key, |folder| {
        let (binary, entry) = recipe.compile_library(folder, &file, program)?;
        let needed =
            linking::needed_files(context, &recipe.tools, folder, host.start.as_ref(), BINARY)?;
        Ok((binary, Built { start: entry, needed }))
    })?;
    let mut needed = [host.needed, built.needed].concat();
    needed.sort();
    needed.dedup();
    Ok(Native { worker, library, entry: built.start, needed })
}

/// What the compiler says of vectorizing the program, whose file it calls `file`.
pub(crate) fn remarks(context: &Context, program: &Program, file: &str) -> Result<String> {
    let mut recipe = Recipe::for_library(context, program.language, Form::Annotated)?;
    recipe.flags.extend(vectorization::report_flags(&mut recipe.tools));
    recipe.run_compiler(&Scratch::new()?, file, program)
}

fn file_stem(program: &Program, author: Author) -> &str {
    let own = program.path.file_stem().and_then(|it| it.to_str());
    let is_plain = |stem: &&str| stem.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    own.filter(is_plain).unwrap_or(if author == Author::Task { "reference" } else { "candidate" })
}

/// It names every allowed library, so that a missing one shows here and not in a candidate.
fn build_worker(
    context: &Context,
    author: Author,
    placement: &Placement,
) -> Result<(PathBuf, Built)> {
    let language = placement.abi().languages()[0];
    let recipe = Recipe::for_program(context, language)?;
    let mut recipe = recipe.placed(placement.abi(), placement.capability(), language)?;
    if placement.abi().has_queue() {
        recipe.flags.push("-rdynamic".to_owned());
    }
    let kernel = context.task.with_abi(placement.abi());
    let source =
        worker_source(&if author == Author::Task { kernel.for_own_code() } else { kernel });
    let built = recipe.build_program(&format!("worker.{}", language.ending()), &source);
    let package = if placement.abi().has_queue() { "ocl-icd-opencl-dev" } else { "libc6-dev" };
    let missing = || context.options.libraries.iter().find(|name| !recipe.tools.can_link(name));
    built.map_err(|stop| match stop {
        Stop::Fault(..) if let Some(name) = missing() => Stop::Unsupported(format!(
            "`{name}` is an allowed library, but there is no lib{name}.so; install its -dev package"
        )),
        Stop::Fault(_, output) => Stop::Unsupported(format!(
            "the {} compiler cannot build fairlap's worker. Is {package} installed?\n{output}",
            language.title
        )),
        other => other,
    })
}
