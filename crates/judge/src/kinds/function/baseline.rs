//! Which programs a baseline's name stands for. Where they are several, preparing picks one.

use std::ptr;

use fairlap_engine::{Result, Stop};
use fairlap_task::{C, FORTRAN, Kernel, Language, PYTHON, Program};
use fairlap_verdict::{Baseline, Origin, Parallelizer, Rules};

use super::build::Runnable;
use super::context::Context;
use super::inputs::handles_nan;
use super::translation;
use crate::toolchain::{self, Author, FAST_MATH_HANDICAP, Form, is_built_by_gcc};

/// A program that may become the baseline.
#[derive(Clone)]
pub(crate) struct Choice {
    pub(crate) name: &'static str,
    pub(crate) origin: Origin,
    pub(crate) form: Form,
    pub(crate) program: Program,
    pub(crate) is_reference: bool,
}

pub(crate) struct Baselines {
    pub(crate) choices: Vec<Choice>,
    /// Why there is no translation for the others.
    pub(crate) absent: Vec<String>,
}

/// A choice before anything is translated.
#[derive(Clone, Copy)]
struct NamedBaseline<'a> {
    name: &'static str,
    /// The language to translate to, if any; `own` serves where that fails.
    translated: Option<&'static Language>,
    own: Option<&'a Program>,
    form: Form,
}

/// Fails where the task could have no such baseline on any machine.
pub(crate) fn check_name(kernel: &Kernel, asked: Option<&str>) -> Result<()> {
    named_baselines(kernel, asked, Rules::Strict).map(drop)
}

pub(crate) fn choices(context: &Context, asked: Option<&str>) -> Result<Baselines> {
    let mut baselines = Baselines { choices: Vec::new(), absent: Vec::new() };
    let named = named_baselines(&context.task, asked, context.options.rules)?;
    for NamedBaseline { name, translated, own, form } in named {
        let translation = translated.map(|it| translation::plain(context, it));
        let (origin, program) = match (translation, own) {
            (Some(Ok(program)), _) => (Origin::Translation, program),
            (_, Some(program)) => (Origin::Task, program.clone()),
            (refused, None) => {
                baselines.absent.extend(refused.and_then(|it| it.err()));
                continue;
            }
        };
        let is_reference = origin == Origin::Task
            && form == Form::Plain
            && own.is_some_and(|it| ptr::eq(it, &context.task.reference));
        if form != Form::Parallel(Parallelizer::Polly) || toolchain::polly().is_ok() {
            baselines.choices.push(Choice { name, origin, form, program, is_reference });
        }
    }
    Ok(baselines)
}

pub(crate) fn is_default(asked: Option<&str>) -> bool {
    asked.is_none_or(|it| it == "baseline")
}

/// The reference comes first where it is among them, since it alone needs no checking.
fn named_baselines<'a>(
    kernel: &'a Kernel,
    asked: Option<&str>,
    rules: Rules,
) -> Result<Vec<NamedBaseline<'a>>> {
    let (reference, is_python) = (&kernel.reference, *kernel.reference.language == PYTHON);
    let given = || kernel.baseline.iter().chain([reference]);
    let plain = |name, translated, own| NamedBaseline { name, translated, own, form: Form::Plain };
    let own = |name, program| plain(name, None, Some(program));
    let by_language = |program: &'a Program| own(written_in(program), program);

    let mut named: Vec<_> = given().map(by_language).collect();
    named.dedup_by_key(|it| it.name);
    for (language, parallel_name) in [(&C, "c-autopar"), (&FORTRAN, "fortran-autopar")] {
        let (translated, own) =
            (is_python.then_some(language), given().find(|it| it.language == language));
        if own.is_none() && is_python {
            named.push(plain(language.name, translated, own));
        }
        let tools =
            [Parallelizer::Gcc].into_iter().chain((*language == C).then_some(Parallelizer::Polly));
        let serial = plain(parallel_name, translated, own);
        let parallel = tools.map(|it| NamedBaseline { form: Form::Parallel(it), ..serial });
        named.extend(parallel.filter(|_| is_python || own.is_some()));
    }
    named.extend(is_python.then(|| NamedBaseline { form: Form::Numba, ..own("numba", reference) }));

    let called =
        |name: &str| named.iter().copied().filter(|it| it.name == name).collect::<Vec<_>>();
    // Whatever an agent may be given to start from, in any language, so that none of it is a gain.
    let contenders = || {
        let mut all =
            Vec::from_iter([reference].into_iter().chain(&kernel.baseline).map(by_language));
        if is_python {
            all.extend([&C, &FORTRAN].map(|language| plain(language.name, Some(language), None)));
        }
        // The Fortran translation would gain no more from it than the one to C.
        let takes_fast_math = |it: &&NamedBaseline| match it.own {
            Some(own) => is_built_by_gcc(own.language),
            None => it.translated == Some(&C),
        };
        // Fast math takes every test for NaN to be false.
        let fast = all.iter().filter(takes_fast_math).filter(|_| !handles_nan(kernel));
        let fast = Vec::from_iter(fast.map(|&it| NamedBaseline { form: Form::FastMath, ..it }));
        [all, fast].concat()
    };
    let found = match (asked, &kernel.baseline) {
        _ if is_default(asked) && kernel.is_timed_as_shipped => vec![by_language(reference)],
        _ if is_default(asked) && rules == Rules::Strict => contenders(),
        (_, Some(baseline)) if is_default(asked) => vec![by_language(baseline)],
        (_, None) if is_default(asked) && is_python => [called("numpy"), called("c")].concat(),
        (None | Some("baseline"), _) => vec![by_language(reference)],
        (Some("reference"), _) => vec![own("reference", reference)],
        (Some("expert"), _) => kernel.expert.iter().map(|it| own("expert", it)).collect(),
        (Some("best"), _) => {
            let others = named.iter().copied().filter(|it| it.form != Form::Plain);
            contenders().into_iter().chain(others).collect()
        }
        (Some(name), _) => called(name),
    };
    if found.is_empty() {
        let mut names: Vec<_> = named.iter().map(|it| it.name).collect();
        names.dedup();
        names.extend(["best", "baseline", "reference"]);
        names.extend(kernel.expert.as_ref().map(|_| "expert"));
        let (asked, names) = (asked.unwrap_or_default(), names.join(", "));
        let message = format!("this task has no baseline `{asked}`; choose from {names}");
        return Err(Stop::usage(message));
    }
    Ok(found)
}

fn written_in(program: &Program) -> &'static str {
    if *program.language == PYTHON { "numpy" } else { program.language.name }
}

impl Choice {
    /// Made by us, and so not to be trusted before it has matched the reference.
    pub(crate) fn is_derived(&self) -> bool {
        self.origin == Origin::Translation || self.form != Form::Plain
    }

    pub(crate) fn is_plain_c_translation(&self) -> bool {
        self.origin == Origin::Translation && self.form == Form::Plain && self.name == C.name
    }

    /// By what factor it must be faster than the task's own code, so that noise does not choose it.
    pub(crate) fn handicap(&self) -> f64 {
        let is_fortran = self.origin == Origin::Translation && *self.program.language == FORTRAN;
        match self.form == Form::FastMath || is_fortran {
            true => FAST_MATH_HANDICAP,
            false if self.is_derived() => 1.02,
            false => 1.0,
        }
    }

    pub(crate) fn build(&self, context: &Context) -> Result<Runnable> {
        Runnable::build_as(context, &self.program, Author::Task, self.form)
    }

    pub(crate) fn record(&self) -> Baseline {
        let parallelizer = match self.form {
            Form::Parallel(parallelizer) => Some(parallelizer),
            Form::Plain | Form::FastMath | Form::Numba | Form::Annotated | Form::Varied(_) => None,
        };
        let fast_math = self.form == Form::FastMath;
        Baseline { origin: self.origin, parallelizer, fast_math, ..Baseline::of_task(self.name) }
    }
}
