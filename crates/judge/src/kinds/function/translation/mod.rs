//! A task's NumPy reference as C or Fortran.

mod adapter;
mod promises;

use fairlap_task::{
    C, Code, FORTRAN, Kernel, Language, PYTHON, Program, Task, with_half_entry,
    with_returning_entry,
};
use fairlap_translate::{Target, Translation, Unsupported, translate_with_halves};
use fairlap_verdict::{Candidate, Options};
pub(crate) use promises::size_limits;

use super::context::Context;

pub static TRANSLATED_LANGUAGES: [&Language; 2] = [&C, &FORTRAN];

#[derive(Debug, thiserror::Error)]
pub enum NoTranslation {
    /// The request makes no sense for this task.
    #[error("{0}")]
    Usage(String),
    /// Gives the file, the line and the construct.
    #[error("{0}")]
    Unsupported(String),
}

/// The task's reference in `language`. Nothing is run, so nothing is checked.
pub fn translate(
    task: &Task,
    language: &'static Language,
    options: &Options,
) -> Result<Candidate, NoTranslation> {
    let kernel = options.kernel_of(task).map_err(NoTranslation::Usage)?;
    let reference = &kernel.reference;
    let Some(target) = target(language) else {
        let message = format!("there is no translation to {}; choose c or fortran", language.title);
        return Err(NoTranslation::Usage(message));
    };
    if reference.language == language {
        return Ok(Candidate { language, source: reference.text.clone() });
    } else if let Some(reason) = not_python(&kernel) {
        return Err(NoTranslation::Usage(reason));
    } else if kernel.converts_matrices() {
        let reason = "a translation takes the default sparse format; name the task without one";
        return Err(NoTranslation::Usage(reason.to_owned()));
    }
    let translated = program(&kernel, options, target).map_err(|refusal| {
        let file = reference.path.display().to_string();
        NoTranslation::Unsupported(Unsupported { file, ..refusal }.to_string())
    })?;
    Ok(Candidate { language, source: translated.text })
}

pub(crate) fn plain(context: &Context, language: &Language) -> Result<Program, String> {
    attempt(context, target(language).expect("only these languages are asked for"))
}

pub(crate) fn checked(context: &Context) -> Result<Program, String> {
    attempt(context, Target::CheckedC)
}

/// As [`checked`], of another text in the reference's place.
pub(crate) fn checked_from(context: &Context, text: &Code) -> Option<Program> {
    let mut kernel = context.task.clone();
    kernel.reference.text = text.clone();
    program(&kernel, context.options, Target::CheckedC).ok()
}

pub(crate) fn attempt(context: &Context, target: Target) -> Result<Program, String> {
    not_python(&context.task).map_or(Ok(()), Err)?;
    program(&context.task, context.options, target).map_err(|refusal| refusal.to_string())
}

pub(crate) fn target(language: &Language) -> Option<Target> {
    [(&C, Target::C), (&FORTRAN, Target::Fortran)].iter().find(|it| it.0 == language).map(|it| it.1)
}

fn not_python(kernel: &Kernel) -> Option<String> {
    let language = kernel.reference.language;
    (*language != PYTHON)
        .then(|| format!("the reference is in {}, and only Python is translated", language.title))
}

fn program(kernel: &Kernel, options: &Options, target: Target) -> Result<Program, Unsupported> {
    let kernel = &kernel.for_own_code();
    let described = adapter::describe(kernel, options);
    let language = if target == Target::Fortran { &FORTRAN } else { &C };
    let refusal = |construct: &str| Unsupported {
        file: described.file.clone(),
        line: 1,
        reason: construct.to_owned(),
    };
    let has_halves = kernel.args.iter().any(|arg| arg.dtype.is_half());
    if has_halves && (*language == FORTRAN || kernel.returns.is_some()) {
        return Err(refusal("floats of 16 bits in Fortran, or beside a returned value"));
    } else if *language == FORTRAN && !kernel.passing.indexes.is_empty() {
        return Err(refusal("an array of indexes that count from 1"));
    }
    let Translation { text, widened } = translate_with_halves(&described, target)?;
    let text = match has_halves {
        true => with_half_entry(kernel, &text, &described.symbol, &widened)
            .ok_or_else(|| refusal("floats of 16 bits in an array of unknown length"))?,
        false => with_returning_entry(kernel, language, &text, &described.symbol),
    };
    Ok(Program {
        path: format!("translation.{}", language.ending()).into(),
        language,
        text: text.into(),
        entry: kernel.symbol.clone(),
        module: None,
    })
}
