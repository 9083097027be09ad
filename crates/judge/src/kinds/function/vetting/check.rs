//! Translates, builds and compares: how far a task's translations get.

use std::time::Duration;

use fairlap_engine::{Result, Stop, Stopwatch};
use fairlap_task::Language;
use fairlap_translate::Target;
use serde::Serialize;

use super::comparison::{Agreement, Budget, compare};
use crate::kinds::function::build::Runnable;
use crate::kinds::function::context::Context;
use crate::kinds::function::translation::{attempt, target};
use crate::toolchain::Author;

const BUDGET: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Serialize)]
pub struct TranslationCheck {
    pub agreement: Agreement,
    /// Empty for a match.
    pub reason: String,
    /// Sizes and configurations at which a comparison could have failed.
    pub sizes: usize,
    pub calls: usize,
    /// The time to translate; `None` where there is no translation.
    pub milliseconds: Option<f64>,
}

impl TranslationCheck {
    pub fn unchecked(reason: &str) -> Self {
        let reason = reason.to_owned();
        Self { agreement: Agreement::Unchecked, reason, sizes: 0, calls: 0, milliseconds: None }
    }
}

/// C matches only if its checked form does too, since that serves as an oracle.
pub(crate) fn check_translations(
    context: &Context,
    languages: &[&'static Language],
) -> Result<Vec<TranslationCheck>> {
    let (mut checks, mut built) = (Vec::new(), Vec::new());
    for (index, language) in languages.iter().enumerate() {
        let mut check = TranslationCheck::unchecked("");
        let plain =
            target(language).ok_or_else(|| Stop::usage("only c and fortran are translated"))?;
        for target in [plain].into_iter().chain((plain == Target::C).then_some(Target::CheckedC)) {
            match build(context, target, &mut check.milliseconds)? {
                Ok(runnable) => built.push((index, target, runnable)),
                Err((agreement, reason)) => {
                    (check.agreement, check.reason) = (agreement, worded(target, reason));
                    built.retain(|it| it.0 != index);
                    break;
                }
            }
        }
        checks.push(check);
    }
    let reference = Runnable::build_reference(context)?;
    let programs: Vec<_> = built.iter().map(|it| &it.2).collect();
    let usual = context.time.asked.unwrap_or(BUDGET);
    let findings = compare(context, &reference, &programs, Budget { usual, for_two_sizes: usual })?;
    for (&(index, target, _), finding) in built.iter().zip(findings) {
        let check = &mut checks[index];
        if target != Target::CheckedC || check.agreement == Agreement::Matches {
            (check.agreement, check.reason) = (finding.agreement, worded(target, finding.reason));
            (check.sizes, check.calls) = (finding.sizes, finding.calls);
        } else if finding.agreement == Agreement::Aborts && finding.reason != check.reason {
            check.reason += &format!("\n{}", worded(target, finding.reason));
        }
    }
    Ok(checks)
}

fn worded(target: Target, reason: String) -> String {
    let is_from_checks = target == Target::CheckedC && !reason.is_empty();
    if is_from_checks { format!("with run-time checks: {reason}") } else { reason }
}

fn build(
    context: &Context,
    target: Target,
    milliseconds: &mut Option<f64>,
) -> Result<std::result::Result<Runnable, (Agreement, String)>> {
    let started = Stopwatch::start();
    let translated = match attempt(context, target) {
        Ok(translated) => translated,
        Err(reason) => return Ok(Err((Agreement::Unsupported, reason))),
    };
    milliseconds.get_or_insert(started.elapsed().as_secs_f64() * 1e3);
    match Runnable::build(context, &translated, Author::Task) {
        Ok(runnable) => Ok(Ok(runnable)),
        Err(Stop::Fault(_, output)) => Ok(Err((Agreement::BuildError, output))),
        Err(Stop::Unsupported(reason)) => Ok(Err((Agreement::Unchecked, reason))),
        Err(other) => Err(other),
    }
}
