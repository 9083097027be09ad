//! Runs programs beside the reference on small inputs, for as long as a budget allows.

use std::time::Duration;

use fairlap_engine::{Result, Stop, Stopwatch};
use fairlap_task::{Bindings, Kernel};
use fairlap_verdict::{Status, words};

use super::steps;
use crate::arrays::{Case, Contents, Distribution, Value};
use crate::kinds::function::build::Runnable;
use crate::kinds::function::checker::Checker;
use crate::kinds::function::context::{Context, DrawSizes};
use crate::kinds::function::inputs::{Inputs, Jitter, Variation, has_distributions, may_jitter};
use crate::kinds::function::oracle::Oracle;
use crate::kinds::function::sizes::{extents, is_allowed, other_configurations};
use crate::kinds::function::worker::Runner;

const SEVERAL_SIZES: usize = 3;
/// Beyond several sizes and each distribution and configuration once, calls go on for this long.
const SPARE_TIME: Duration = Duration::from_secs(1);
/// On top of 10 calls of the reference; enough for Numba to compile.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);

words! {
    /// `Vacuous` is a match on outputs that are all unchanged, NaN or infinite.
    Agreement { Matches, Vacuous, Unsupported, BuildError, Aborts, Differs, Unchecked }
}

/// For all calls together.
pub(super) struct Budget {
    pub(super) usual: Duration,
    /// Holds until two sizes have been compared.
    pub(super) for_two_sizes: Duration,
}

/// How one program fared.
pub(super) struct Finding {
    pub(super) agreement: Agreement,
    pub(super) reason: String,
    pub(super) sizes: usize,
    pub(super) calls: usize,
    /// Whether the budget ended the search for several sizes.
    pub(super) ran_out_of_time: bool,
}

#[derive(Default)]
struct Tally {
    /// Those with a match that could have been a mismatch.
    sizes: Vec<Bindings>,
    calls: usize,
    failure: Option<(Agreement, String)>,
}

struct Subject<'a> {
    runner: Runner<'a>,
    finite: Tally,
    /// Counts only where the reference is never finite, as in a verdict.
    nonfinite: Tally,
}

#[derive(PartialEq)]
enum Reply {
    Telling,
    Idle,
    Refused,
}

struct Comparison<'a> {
    context: &'a Context<'a>,
    inputs: Inputs<'a>,
    checker: Checker<'a>,
    subjects: Vec<Subject<'a>>,
    started: Stopwatch,
    budget: Duration,
    /// Of the reference's latest call.
    pace: Duration,
    first_refusal: Option<String>,
    has_timed_out: bool,
}

/// One finding for each program. One worker gives the expected outputs of all.
pub(super) fn compare(
    context: &Context,
    reference: &Runnable,
    programs: &[&Runnable],
    Budget { usual, for_two_sizes }: Budget,
) -> Result<Vec<Finding>> {
    if programs.is_empty() {
        return Ok(Vec::new());
    }
    let subject = |&program| Subject {
        runner: Runner::new(context, program, "loading it"),
        finite: Tally::default(),
        nonfinite: Tally::default(),
    };
    let mut comparison = Comparison {
        context,
        inputs: Inputs::new(context, Variation::Seeded),
        checker: Checker::new(context, Oracle::new(context, reference)),
        subjects: programs.iter().map(subject).collect(),
        started: Stopwatch::start(),
        budget: for_two_sizes,
        pace: Duration::ZERO,
        first_refusal: None,
        has_timed_out: false,
    };
    let ran_out_of_time = comparison.run(usual)?;
    Ok(comparison.subjects.iter().map(|it| comparison.finding(it, ran_out_of_time)).collect())
}

impl Comparison<'_> {
    /// The most telling calls come first. Gives whether there was no time for several sizes.
    fn run(&mut self, usual_budget: Duration) -> Result<bool> {
        let (mut tried, mut accepted) = (Vec::new(), Vec::new());
        let mut steps = steps::of(self.context)?.into_iter();
        let mut telling = 0;
        while telling < SEVERAL_SIZES
            && let Some(step) = steps.next()
        {
            if !self.has_time(self.budget) {
                return Ok(true);
            }
            if let Some((sizes, reply)) = self.first_accepted(step, &mut tried)? {
                telling += usize::from(reply == Reply::Telling);
                accepted.push(sizes);
            }
            if telling > 1 {
                self.budget = usual_budget;
            }
        }
        let ran_out_of_time = self.has_timed_out && telling < SEVERAL_SIZES;
        let Some((middle, others)) = split_middle(accepted) else { return Ok(ran_out_of_time) };

        self.budget = usual_budget;
        self.vary_values(&middle, self.budget / 4)?;
        let kernel = &self.context.task;
        for configured in other_configurations(kernel, &middle) {
            if self.has_time(self.budget / 2) && is_allowed(&configured, &kernel.sizes.constraints)
            {
                self.try_input(&configured, Distribution::Mixed)?;
            }
        }

        let is_early = self.has_time(self.budget / 4);
        let spare = if is_early { self.started.elapsed() + SPARE_TIME } else { Duration::ZERO };
        others.iter().try_for_each(|sizes| self.vary_values(sizes, spare))?;
        // A size that takes long is not worth the wait any more.
        self.budget = self.budget.min(spare);
        let is_declared = self.context.has_declared_domain();
        for mut step in steps.take(if is_declared { usize::MAX } else { 1 }) {
            step.retain(|it| !steps::is_heavy(kernel, it));
            if self.has_time(spare)
                && let Some((sizes, _)) = self.first_accepted(step, &mut tried)?
            {
                self.vary_values(&sizes, spare)?;
            }
        }
        Ok(ran_out_of_time)
    }

    fn has_time(&self, until: Duration) -> bool {
        let is_open = self.subjects.iter().any(|it| it.finite.failure.is_none());
        is_open && !self.has_timed_out && self.started.elapsed() + 2 * self.pace < until
    }

    fn first_accepted(
        &mut self,
        step: Vec<Bindings>,
        tried: &mut Vec<Bindings>,
    ) -> Result<Option<(Bindings, Reply)>> {
        for sizes in step {
            if self.has_timed_out || tried.contains(&sizes) {
                continue;
            }
            let reply = self.try_input(&sizes, Distribution::Mixed)?;
            tried.push(sizes.clone());
            match reply {
                Reply::Refused => {}
                // Roots and logarithms need one sign.
                Reply::Idle if has_distributions(&self.context.task.args) => {
                    let reply = self.try_input(&sizes, Distribution::Positive)?;
                    return Ok(Some((sizes, reply)));
                }
                reply => return Ok(Some((sizes, reply))),
            }
        }
        Ok(None)
    }

    fn vary_values(&mut self, sizes: &Bindings, until: Duration) -> Result<()> {
        let kernel = &self.context.task;
        let has_integers =
            kernel.args.iter().any(|it| it.shape.is_some() && it.dtype.float_part().is_none());
        let runs = has_integers.then_some(Distribution::Runs);
        for distribution in Distribution::ALL.into_iter().skip(1).chain(runs) {
            if has_distributions(&kernel.args) && self.has_time(until) {
                self.try_input(sizes, distribution)?;
            }
        }
        if may_jitter(kernel) && self.has_time(until) {
            self.inputs.variation = Variation::Jittered(Jitter::ScaleAndFill);
            self.try_input(sizes, Distribution::Mixed)?;
            self.inputs.variation = Variation::Seeded;
        }
        Ok(())
    }

    fn try_input(&mut self, sizes: &Bindings, distribution: Distribution) -> Result<Reply> {
        let left = self.budget.saturating_sub(self.started.elapsed()).max(SPARE_TIME);
        self.inputs.timeout = left;
        let answered = self.inputs.make(sizes, distribution).and_then(|case| {
            self.checker.oracle.reference.call_within(&case, left).map(|answer| (case, answer))
        });
        let (case, expected) = match answered {
            Ok(answered) => answered,
            Err(Stop::Fault(status, message)) => {
                self.has_timed_out |= status == Status::Timeout;
                self.first_refusal.get_or_insert(message);
                return Ok(Reply::Refused);
            }
            Err(other) => return Err(other),
        };
        let kernel = &self.context.task;
        self.pace = expected.time;
        let is_finite = expected.contents.outputs.iter().all(Value::is_finite);
        let is_telling = changes_a_number(kernel, &case, &expected.contents.outputs);
        for subject in &mut self.subjects {
            let is_moot = subject.finite.failure.is_some()
                || !is_finite
                    && (subject.nonfinite.failure.is_some() || !subject.finite.sizes.is_empty());
            if is_moot {
                continue;
            }
            let tally = if is_finite { &mut subject.finite } else { &mut subject.nonfinite };
            let failure = match subject.runner.call_within(&case, CALL_TIMEOUT + 10 * expected.time)
            {
                Ok(actual) => {
                    objection(&mut self.checker, &case, &expected.contents, &actual.contents)?
                        .map(|it| (Agreement::Differs, format!("{}: {it}", case.describe(kernel))))
                }
                Err(Stop::Fault(_, message)) => Some((Agreement::Aborts, message)),
                Err(Stop::JudgeError(message)) => Some((Agreement::BuildError, message)),
                Err(other) => return Err(other),
            };
            tally.failure =
                failure.map(|(agreement, reason)| (agreement, reason + &shape_hint(kernel, &case)));
            tally.calls += 1;
            if is_telling && !tally.sizes.contains(sizes) {
                tally.sizes.push(sizes.clone());
            }
        }
        Ok(if is_finite && is_telling { Reply::Telling } else { Reply::Idle })
    }

    fn finding(&self, subject: &Subject, ran_out_of_time: bool) -> Finding {
        let Subject { finite, nonfinite, .. } = subject;
        let is_settled = finite.failure.is_some() || !finite.sizes.is_empty();
        let tally = if is_settled || nonfinite.calls == 0 { finite } else { nonfinite };
        let (agreement, reason) = match &tally.failure {
            Some(failure) => failure.clone(),
            None if !tally.sizes.is_empty() => (Agreement::Matches, String::new()),
            None if tally.calls > 0 => (
                Agreement::Vacuous,
                "the reference's outputs were unchanged, NaN or infinite on every input".to_owned(),
            ),
            None if self.has_timed_out => {
                let cause = format!("the reference gave no answer within {:.0?}", self.budget);
                (Agreement::Unchecked, format!("{cause} (--timeout sets the limit)"))
            }
            None => {
                let refusal = self.first_refusal.as_deref();
                let cause = refusal.unwrap_or("no size meets the constraints");
                (Agreement::Unchecked, format!("the reference took no input: {cause}"))
            }
        };
        Finding { agreement, reason, sizes: tally.sizes.len(), calls: tally.calls, ran_out_of_time }
    }
}

fn split_middle(mut all: Vec<Bindings>) -> Option<(Bindings, Vec<Bindings>)> {
    (!all.is_empty()).then(|| (all.remove(all.len() / 2), all))
}

/// Holds the program to all that a candidate is held to.
fn objection(
    checker: &mut Checker,
    case: &Case,
    expected: &Contents,
    actual: &Contents,
) -> Result<Option<String>> {
    let overrun =
        actual.overrun.as_ref().map(|name| format!("it wrote outside the bounds of `{name}`"));
    let changed = actual.changed_inputs.iter().find(|name| !expected.changed_inputs.contains(name));
    let wrong = checker.objection(case, &expected.outputs, &actual.outputs, &[])?;
    Ok(wrong.or(overrun).or(changed.map(|name| format!("it changed the read-only input `{name}`"))))
}

/// Whether some output element became another finite number.
fn changes_a_number(kernel: &Kernel, case: &Case, outputs: &[Value]) -> bool {
    case.outputs(kernel).zip(outputs).any(|((_, before), after)| {
        (0..after.number_count())
            .any(|at| after.float(at).is_finite() && after.float(at) != before.float(at))
    })
}

/// A translation goes by the declared shapes, and the reference by those that were made.
fn shape_hint(kernel: &Kernel, case: &Case) -> String {
    let hint = kernel.args.iter().zip(&case.values).find_map(|(arg, value)| {
        let declared = extents(&arg.name, arg.shape.as_ref()?, &case.sizes).ok()?;
        let made =
            value.shape.as_ref().filter(|&made| !declared.is_empty() && *made != declared)?;
        let name = &arg.name;
        Some(format!(
            "\n`{name}` was made with the shape {made:?}, but is declared as {declared:?}"
        ))
    });
    hint.unwrap_or_default()
}
