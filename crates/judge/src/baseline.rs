//! Names the programs that can serve as a baseline.

use fairlap_task::{Kernel, Program, language};

use crate::stop::{Result, Stop};

/// A program goes by its role, and by what it is written in.
fn written_in(program: &Program) -> &'static str {
    if program.language == &language::PYTHON { "numpy" } else { program.language.name }
}

/// Gives the name that the verdict records.
pub(crate) fn choose<'a>(
    kernel: &'a Kernel,
    asked: Option<&str>,
) -> Result<(&'static str, &'a Program)> {
    let default = kernel.default_baseline();
    let mut known = vec![
        (written_in(default), default),
        ("baseline", default),
        ("reference", &kernel.reference),
    ];
    if written_in(&kernel.reference) != written_in(default) {
        known.push((written_in(&kernel.reference), &kernel.reference));
    }
    known.extend(kernel.expert.iter().map(|it| ("expert", it)));
    known.iter().copied().find(|(name, _)| asked.is_none_or(|asked| asked == *name)).ok_or_else(
        || {
            let names: Vec<_> = known.iter().map(|(name, _)| *name).collect();
            Stop::usage(format!(
                "this task has no baseline `{}`; choose from {}",
                asked.unwrap_or_default(),
                names.join(", ")
            ))
        },
    )
}
