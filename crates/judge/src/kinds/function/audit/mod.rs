//! Audits a function. One comparison checks all its variants and faults, as a verdict would.

mod search;

use std::cell::OnceCell;
use std::time::Duration;

use fairlap_engine::{Comparison, Result, Stop, or_reason, unless_fault};
use fairlap_task::{C, Code, DType, FORTRAN, PYTHON, Program};
use fairlap_verdict::{Extent, Status, Weakness};
use half::f16;
use search::Search;

use super::build::Runnable;
use super::calls::FunctionCalls;
use super::checker::Checker;
use super::context::{Context, DrawSizes};
use super::inputs::{Inputs, Variation};
use super::oracle::Oracle;
use super::prepare::{Prepared, PreparedTask};
use super::worker::Runner;
use super::{sizes, translation};
use crate::arrays::Value;
use crate::audit::{Audit, TRIES_PER_FAULT, faults_in};
use crate::toolchain::{Author, Form, Variant};

/// Faults in a reference that takes longer than this are run as C.
const SLOW_REFERENCE: Duration = Duration::from_millis(100);
/// A fault may well hang, so it gets less time than a candidate: the larger of these.
const FAULT_TIMEOUT: (Duration, u32) = (Duration::from_secs(1), 30);
/// An unoptimized build can be far slower than the baseline.
const VARIANT_TIMEOUT: (Duration, u32) = (Duration::from_secs(60), 100);

pub(super) fn examine(context: &Context, audit: &mut Audit) -> Result<()> {
    let deadline = context.time.start_audit();
    let task = &PreparedTask::find(context)?;
    let prepared = &task.prepared;
    audit.note_prepared(&prepared.weaknesses, &prepared.flags);
    if prepared.variation == Variation::Fixed {
        let sizes = sizes::bounds(&prepared.timed, &context.task.sizes.configurations[0]);
        let varies = sizes.values().any(|it| matches!(it, Extent::Range(_)));
        audit.note(if varies { Weakness::FixedInputs } else { Weakness::Stale }, "");
    }
    let baseline = &task.build_baseline(context)?;
    if !audit.is_unsound() && accepts_lower_precision(context, prepared, baseline)? {
        audit.note(Weakness::LowerPrecision, "");
    }

    context.stage("building honest variants");
    let (variants, subject) = (variants(context)?, Subject::new(context, prepared));
    let text = &context.task.reference.text;
    let intact = subject.build(text)?;
    let built: Vec<_> =
        (0..TRIES_PER_FAULT * audit.faults.wanted).map(|_| OnceCell::new()).collect();
    let mut comparison =
        Comparison::new(context, FunctionCalls::new(context, task, baseline)?, baseline);
    let slowest = prepared.baseline_time.max(subject.usual_time);
    let limit = |(least, factor): (Duration, u32)| {
        context.time.asked.unwrap_or(least.max(factor * slowest))
    };
    let mut check = |program, usual_limit| {
        deadline.check()?;
        comparison.start_over(limit(usual_limit));
        comparison.check(program).map(drop)
    };
    for (name, variant) in &variants {
        context.stage(&format!("checking {name}"));
        audit.variants.total += 1;
        let checked = match variant {
            Ok(runnable) => check(runnable, VARIANT_TIMEOUT),
            Err(cause) => Err(Stop::Fault(Status::BuildError, cause.clone())),
        };
        match checked {
            Err(Stop::Fault(_, message)) => {
                audit.note(Weakness::RejectsHonest, &format!("{name}: {message}"))
            }
            outcome => audit.variants.passed += outcome.map(|()| 1)?,
        }
    }

    let Some(intact) = intact.as_ref().filter(|_| audit.faults.wants_more()) else { return Ok(()) };
    // A fault is only known to be caught where the same program passes without it.
    if unless_fault(check(intact, VARIANT_TIMEOUT))?.is_none() {
        audit.message =
            "no faults were seeded, since a copy of the reference does not pass".to_owned();
        return Ok(());
    }
    let (own, rng) = (&context.task.reference, &mut context.seeds.rng());
    let mut search = Search::new(context, prepared, intact);
    audit.faults.searched = true;
    for (fault, place) in faults_in(text, own.language, Some(&own.entry), rng).iter().zip(&built) {
        if !audit.faults.wants_more() {
            break;
        }
        context.stage(&format!("seeding a fault in {}", fault.describe(text)));
        let Some(runnable) = subject.build(&fault.applied_to(text))? else {
            audit.faults.broken += 1;
            continue;
        };
        let runnable = place.get_or_init(|| runnable);
        match check(runnable, FAULT_TIMEOUT) {
            Err(Stop::Fault(Status::WrongAnswer | Status::Violation, _)) => {
                audit.faults.caught += 1
            }
            Err(Stop::Fault(..)) => audit.faults.broken += 1,
            Err(other) => return Err(other),
            Ok(()) => match search.difference(runnable, limit(FAULT_TIMEOUT))? {
                Some(input) => {
                    audit.faults.missed += 1;
                    let detail = format!("{}; it shows {input}", fault.describe(text));
                    audit.note(Weakness::MissedFault, &detail);
                }
                None => audit.faults.inert += 1,
            },
        }
    }
    Ok(())
}

/// How the reference is run once it has a fault.
struct Subject<'a> {
    context: &'a Context<'a>,
    is_translated: bool,
    usual_time: Duration,
}

impl<'a> Subject<'a> {
    fn new(context: &'a Context, prepared: &Prepared) -> Self {
        let is_slow = prepared.reach.is_some() || prepared.reference_time > SLOW_REFERENCE;
        let is_translated = is_slow && translation::checked(context).is_ok();
        let usual_time = if is_translated { Duration::ZERO } else { prepared.reference_time };
        Self { context, is_translated, usual_time }
    }

    /// `None` where the text does not translate or build.
    fn build(&self, text: &Code) -> Result<Option<Runnable>> {
        let context = self.context;
        if self.is_translated {
            let (program, form) =
                (translation::checked_from(context, text), Form::Varied(Variant::Unfused));
            let built =
                program.map(|it| Runnable::build_as(context, &it, native_author(context), form));
            return Ok(built.map(unless_fault).transpose()?.flatten());
        }
        let program =
            Program { text: text.clone(), module: None, ..context.task.reference.clone() };
        // It keeps the reference's right to import from its suite.
        let author = if *program.language == PYTHON { Author::Task } else { Author::Candidate };
        unless_fault(Runnable::build(context, &program, author))
    }
}

/// The task's own code takes the default sparse format, whichever a candidate gets.
fn native_author(context: &Context) -> Author {
    if context.task.converts_matrices() { Author::Task } else { Author::Candidate }
}

/// A description, and the program or why it did not build.
type Honest = (String, std::result::Result<Runnable, String>);

/// Those for which this machine has no compiler are left out.
fn variants(context: &Context) -> Result<Vec<Honest>> {
    let own = context.task.own_baseline();
    let (name, source) = match translation::plain(context, &C) {
        Ok(program) => ("the C translation", program),
        Err(_) if own.language.compiler.is_some() => ("the baseline", own.clone()),
        Err(_) => return Ok(Vec::new()),
    };
    let suited = Variant::ALL.into_iter().filter(|it| it.suits(source.language));
    let varied =
        suited.map(|it| (format!("{name} {}", it.description()), &source, Form::Varied(it)));
    let fortran = translation::plain(context, &FORTRAN).ok();
    let other = fortran.iter().map(|it| ("the Fortran translation".to_owned(), it, Form::Plain));
    let mut built = Vec::new();
    for (name, program, form) in varied.chain(other) {
        match Runnable::build_as(context, program, native_author(context), form) {
            Err(Stop::Unsupported(_)) => {}
            outcome => built.push((name, or_reason(outcome)?)),
        }
    }
    Ok(built)
}

/// The right answer, rounded once: no work in a lower precision could come closer.
fn accepts_lower_precision(
    context: &Context,
    prepared: &Prepared,
    baseline: &Runnable,
) -> Result<bool> {
    if context.task.args.iter().any(|arg| arg.dtype.is_half()) {
        return Ok(false);
    }
    let round = |output: &Value| {
        let is_single = output.dtype.float_part() == Some(DType::F32);
        let lower = |it| if is_single { f16::from_f64(it).into() } else { (it as f32).into() };
        let mut rounded = output.clone();
        rounded.map_floats(|_, number| lower(number));
        rounded
    };
    let mut inputs = Inputs::new(context, prepared.variation);
    let mut runner = Runner::new(context, baseline, "the baseline");
    let mut checker = Checker::new(context, Oracle::new(context, baseline));
    let mut has_changed = false;
    let small = prepared.small_sizes(context)?;
    for sizes in small.iter().chain([&context.draw_sizes(&prepared.timed)?]) {
        let made = inputs.make(sizes, prepared.timed_distribution());
        let answered = made.and_then(|case| Ok((runner.call(&case)?, case)));
        let Some((answer, case)) = unless_fault(answered)? else { continue };
        let expected = &answer.contents.outputs;
        let rounded: Vec<_> = expected.iter().map(round).collect();
        if checker.objection(&case, expected, &rounded, &[])?.is_some() {
            return Ok(false);
        }
        has_changed |= rounded != *expected;
    }
    Ok(has_changed)
}
