//! A task's NumPy reference as C or Fortran, and whether that can be trusted.

mod adapter;
mod check;
mod comparison;
mod promises;
mod sizes;

use std::thread;

pub(crate) use check::check;
pub use check::{Agreement, TranslationCheck};
use fairlap_task::{C, FORTRAN, Kernel, Language, PYTHON, Program, Task};
use fairlap_translate::{Target, Unsupported};
pub(crate) use promises::size_limits;

use crate::{Candidate, Options};

pub static TRANSLATED_LANGUAGES: [&Language; 2] = [&C, &FORTRAN];

/// The translator recurses through helpers and expressions.
const STACK_BYTES: usize = 64 << 20;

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
    }
    let translated = program(&kernel, options, target).map_err(|refusal| {
        let file = reference.path.display().to_string();
        NoTranslation::Unsupported(Unsupported { file, ..refusal }.to_string())
    })?;
    Ok(Candidate { language, source: translated.text })
}

fn target(language: &Language) -> Option<Target> {
    [(&C, Target::C), (&FORTRAN, Target::Fortran)].iter().find(|it| it.0 == language).map(|it| it.1)
}

fn not_python(kernel: &Kernel) -> Option<String> {
    let language = kernel.reference.language;
    (*language != PYTHON)
        .then(|| format!("the reference is in {}, and only Python is translated", language.title))
}

fn program(kernel: &Kernel, options: &Options, target: Target) -> Result<Program, Unsupported> {
    let described = adapter::describe(kernel, options);
    let refuse = |reason: &str| Unsupported {
        file: described.file.clone(),
        line: 1,
        reason: reason.to_owned(),
    };
    if kernel.returns.is_some() {
        return Err(refuse("an argument with the role `return` is not supported"));
    }
    // A bug in the translator costs one task its translation, and no run its end.
    let text = thread::scope(|scope| {
        let builder = thread::Builder::new().name("translator".into()).stack_size(STACK_BYTES);
        builder
            .spawn_scoped(scope, || fairlap_translate::translate(&described, target))
            .ok()?
            .join()
            .ok()
    });
    let language = if target == Target::Fortran { &FORTRAN } else { &C };
    Ok(Program {
        path: format!("translation.{}", language.ending()).into(),
        language,
        text: text.ok_or_else(|| refuse("the translator crashed, which is a bug in fairlap"))??,
        entry: kernel.symbol.clone(),
        module: None,
    })
}
