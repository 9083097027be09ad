//! The steps of a verdict, in the one order that holds for every kind of task.

use fairlap_sandbox::Strength;
use fairlap_verdict::{SandboxStrength, Status, Verdict};

use crate::benchmarks::Benchmarks;
use crate::comparison::{Comparison, blame};
use crate::context::{Context, Hold};
use crate::judgement::Judgement;
use crate::kind::{Calls, Kind, Side};
use crate::stop::{Result, Stop};
use crate::window::Stopwatch;

struct Built<K: Kind> {
    prepared: K::Prepared,
    baseline: K::Program,
    candidate: K::Program,
    expert: Result<Option<K::Program>>,
}

/// Fills in the verdict, but for its status, as far as judging gets.
pub fn judge<T, K: Kind>(context: &Context<T>, kind: &K, judgement: &mut Judgement) -> Result<()> {
    let context = &context.with_task(());
    judgement.verdict.evidence.sandbox = match context.sandbox.strength() {
        Strength::Full => SandboxStrength::Full,
        Strength::Partial => SandboxStrength::Partial,
        Strength::None => SandboxStrength::None,
    };
    let mut steps = || match context.with_cores(Hold::Shared, || build(context, kind, judgement))? {
        Some(built) => call_with_cores(context, kind, &built, &mut judgement.verdict),
        None => Ok(()),
    };
    let outcome =
        if K::SHARES_CORES { steps() } else { context.with_cores(Hold::Exclusive, steps) };
    let (seconds, usage) = (&mut judgement.verdict.seconds, &context.usage);
    seconds.build = usage.building.get().as_secs_f64();
    seconds.calls = usage.calling.get().as_secs_f64();
    seconds.waiting = usage.waiting.get().as_secs_f64();
    outcome
}

/// The task is prepared first, so that an unsound one is labelled even where the build fails.
fn build<K: Kind>(
    context: &Context,
    kind: &K,
    judgement: &mut Judgement,
) -> Result<Option<Built<K>>> {
    let (started, waited) = (Stopwatch::start(), context.usage.waiting.get());
    let prepared = kind.prepare(&mut judgement.verdict);
    let (prepared, facts) = prepared.map_err(|stop| stop.blame("preparing the task"))?;
    let time = started.elapsed().saturating_sub(context.usage.waiting.get() - waited);
    judgement.verdict.seconds.prepare = time.as_secs_f64();
    judgement.record(facts);

    context.stage("building");
    let mut build = |side| {
        context.seeds.enter("build", &[side as usize]);
        kind.build(&prepared, side, &mut judgement.verdict).map_err(|stop| blame(side, stop))
    };
    let Some(candidate) = build(Side::Candidate)? else { return Ok(None) };
    let Some(baseline) = build(Side::Baseline)? else { return Ok(None) };
    let has_expert = (kind.times_expert() || context.options.expert) && !context.options.check_only;
    let expert = if has_expert { build(Side::Expert) } else { Ok(None) };
    Ok(Some(Built { prepared, baseline, candidate, expert }))
}

/// Checks alone share their cores, unless the user's time limit may be tight. Sharing can slow
/// threads a hundredfold, so a timeout there counts only once it has come about alone, too.
fn call_with_cores<K: Kind>(
    context: &Context,
    kind: &K,
    built: &Built<K>,
    verdict: &mut Verdict,
) -> Result<()> {
    if context.options.check_only && context.time.asked.is_none() {
        let mut first = verdict.clone();
        let outcome = context.with_cores(Hold::Shared, || call(context, kind, built, &mut first));
        if !matches!(outcome, Err(Stop::Fault(Status::Timeout, _))) {
            *verdict = first;
            return outcome;
        }
    }
    context.with_cores(Hold::Exclusive, || call(context, kind, built, verdict))
}

fn call<K: Kind>(
    context: &Context,
    kind: &K,
    built: &Built<K>,
    verdict: &mut Verdict,
) -> Result<()> {
    context.stage("checking");
    context.seeds.enter("calls", &[]);
    let second_try = kind.second_try(&built.prepared, &built.candidate);
    let all_calls = kind.calls(&built.prepared, &built.candidate);
    let all_calls = all_calls.map_err(|stop| stop.blame("the task's own code"))?;
    let count = all_calls.iter().map(|calls| calls.benchmarks().len()).sum();
    let mut benchmarks = Benchmarks::new(context, count, verdict);

    // Every check comes before any round, so that a wrong candidate is found soon.
    let mut checked = Vec::new();
    for calls in all_calls {
        let mut comparison = Comparison::new(context, calls, &built.baseline);
        let expert = built.expert.as_ref().map(Option::as_ref).map_err(Stop::clone);
        comparison.expert = comparison.unless_expert_fails(expert)?;
        let saves_failure = context.options.save_failure.is_some();
        let (candidate, worker) =
            check(&mut comparison, &built.candidate, second_try.as_ref(), saves_failure);
        let outcome = worker.and_then(|worker| {
            let Some(worker) = worker else { return Ok(()) };
            context.seeds.enter("observe", &[]);
            comparison.calls.observe(candidate, worker, comparison.limit)
        });
        if outcome.is_err() {
            return conclude(comparison, candidate, outcome, verdict);
        }
        checked.push((comparison, candidate));
    }

    for (mut comparison, candidate) in checked {
        let mut outcome = Ok(());
        if let Some(flag) = comparison.plan.untimed {
            verdict.flags.extend((!verdict.flags.contains(&flag)).then_some(flag));
        } else if !context.options.check_only {
            outcome = benchmarks.time(&mut comparison, candidate, verdict);
        }
        let cut = comparison.cutoff.outcome().filter(|_| outcome.is_ok());
        verdict.flags.extend(cut.map(|(_, flag)| flag));
        conclude(comparison, candidate, outcome, verdict)?;
    }
    benchmarks.write_to(verdict);
    Ok(())
}

/// Adds what the calls have shown, however they ended.
fn conclude<'a, C: Calls<'a>>(
    mut comparison: Comparison<'a, C>,
    candidate: &'a C::Program,
    outcome: Result<()>,
    verdict: &mut Verdict,
) -> Result<()> {
    let seconds = &mut verdict.seconds;
    seconds.setup = seconds.setup.max(comparison.longest_load.as_secs_f64());
    seconds.warm_up = seconds.warm_up.max(comparison.longest_warm_up.as_secs_f64());
    let described = comparison.calls.describe(candidate, verdict);
    outcome.map_err(|stop| comparison.explain(candidate, stop)).and(described)
}

/// Of two ways to load the candidate, the one that gets further counts.
fn check<'a, C: Calls<'a>>(
    comparison: &mut Comparison<'a, C>,
    usual: &'a C::Program,
    second_try: Option<&'a C::Program>,
    saves_failure: bool,
) -> (&'a C::Program, Result<Option<C::Worker>>) {
    let first = comparison.check(usual);
    let (Err(Stop::Fault(Status::WrongAnswer, _)), Some(other)) = (&first, second_try) else {
        return (usual, first);
    };
    let passed = comparison.passed;
    match comparison.check(other) {
        // The failure that is saved must be the one that is reported.
        Err(Stop::Fault(..)) if comparison.passed <= passed && saves_failure => {
            (usual, comparison.check(usual).and(first))
        }
        Err(Stop::Fault(..)) if comparison.passed <= passed => (usual, first),
        second => (other, second),
    }
}
