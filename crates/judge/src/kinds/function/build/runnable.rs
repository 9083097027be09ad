//! A program in any language, ready for a worker to load.

use fairlap_engine::{Entry, Result, Stop, machine};
use fairlap_task::{Abi, Expr, FORTRAN, Language, Program};
use fairlap_verdict::{Parallelizer, Status};

use super::native::{self, Native};
use crate::kinds::function::context::Context;
use crate::toolchain::{Author, Form, Installed, Python, polly};
use crate::transports::placement::Placement;

pub(crate) struct Runnable {
    pub(crate) author: Author,
    pub(crate) code: Code,
    pub(crate) placement: Placement,
    /// The bytes that a candidate has asked for.
    pub(crate) workspace: Option<Expr>,
    /// Whether the task has arrays of indexes that start at 1 for this program.
    pub(crate) counts_from_one: bool,
}

pub(crate) enum Code {
    Native(Native),
    Python(Program),
    /// With the place of what its first worker compiled.
    Numba(Program, Entry),
}

impl Runnable {
    pub(crate) fn build(context: &Context, program: &Program, author: Author) -> Result<Self> {
        Self::build_as(context, program, author, Form::asked_by(program))
    }

    pub(crate) fn build_reference(context: &Context) -> Result<Self> {
        Self::build(context, &context.task.reference, Author::Task)
            .map_err(|stop| stop.blame("building the reference"))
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

    /// The task's own code.
    pub(crate) fn build_on_device(
        context: &Context,
        program: &Program,
        placement: Placement,
    ) -> Result<Self> {
        Self::make(context, program, Author::Task, Form::Plain, placement)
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
        if let Some(wrapper) = &context.task.wrapper
            && (wrapper.language != program.language || !matches!(placement, Placement::Host))
        {
            let title = wrapper.language.title;
            let cause = format!(
                "this task's wrapper is in {title}, so it takes only {title} for one CPU process"
            );
            return Err(Stop::Fault(Status::BuildError, cause));
        }
        let code = context.building(|| match (&program.language.compiler, form) {
            (Some(_), _) => {
                native::build(context, program, author, form, &placement).map(Code::Native)
            }
            (None, Form::Numba) => numba_entry(context).map(|it| Code::Numba(program.clone(), it)),
            (None, _) => Ok(Code::Python(program.clone())),
        })?;
        let counts_from_one =
            *program.language == FORTRAN && !context.task.passing.indexes.is_empty();
        Ok(Self { author, code, placement, workspace: None, counts_from_one })
    }

    pub(crate) fn is_python(&self) -> bool {
        !matches!(self.code, Code::Native(_))
    }
}

fn numba_entry(context: &Context) -> Result<Entry> {
    let python = Python::for_function(context, Abi::Plain)?;
    if python.missing_packages.iter().any(|it| it == "numba") {
        let remedy = format!("{} -m pip install numba", python.executable.display());
        return Err(Stop::Unsupported(format!("Numba is not installed; {remedy}")));
    }
    let tools = Python::identity(context);
    let key = (context.task_hash, context.options.precision, tools, machine::cpu_identity());
    Ok(Entry::new(&context.home.cache, "numba", &key))
}

/// Changes when the language's tools do.
pub(crate) fn tools_identity(context: &Context, language: &Language, form: Form) -> Result<String> {
    match &language.compiler {
        Some(_) if form == Form::Parallel(Parallelizer::Polly) => Ok(polly()?.identity),
        Some(compiler) => Ok(Installed::find(compiler)?.identity),
        None => Ok(Python::identity(context)),
    }
}

pub(crate) fn tools_version(context: &Context, language: &Language, abi: Abi) -> Result<String> {
    match &language.compiler {
        Some(compiler) => Ok(Installed::find(compiler)?.version),
        None => Ok(Python::for_function(context, abi)?.version),
    }
}
