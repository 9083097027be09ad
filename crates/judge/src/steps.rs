//! The steps of one verdict, in order.

use std::cell::Cell;
use std::ptr;
use std::time::{Duration, Instant};

use fairlap_sandbox::{CoreLease, Strength};
use fairlap_task::{Program, Role, Task};

use crate::cache::Entry;
use crate::contest::{Contest, Programs};
use crate::context::Context;
use crate::inputs::{self, Variation};
use crate::prepare::{self, Prepared, Preparer};
use crate::seeds::Seeds;
use crate::stop::{Result, Stop};
use crate::toolchain::{self, Author, Runnable};
use crate::{
    Candidate, Flag, Freshness, Judgement, Options, Progress, Rules, SandboxStrength, Speed,
    baseline, machine, rounds,
};

const SHORTEST_CALL_NS: u64 = 1_000_000;
/// No core writes faster than this many bytes in a nanosecond.
const MOST_BYTES_PER_NS: f64 = 256.0;
/// Preparing draws from its own seed, so that a verdict's inputs do not depend on the cache.
pub(crate) const PREPARING_SEED: u64 = 0;

/// Fills in the verdict as far as judging gets.
pub(crate) fn assess(
    context: &Context,
    task: &Task,
    candidate: &Candidate,
    judgement: &mut Judgement,
) -> Result<()> {
    let (kernel, verdict) = (&context.kernel, &mut judgement.verdict);
    let stage = |text: &str| (context.progress)(Progress::Stage(text));
    let size_of = |space| inputs::bounds(space, &kernel.sizes.configurations[0]);
    verdict.evidence.sandbox = match context.sandbox.strength() {
        Strength::Full => SandboxStrength::Full,
        Strength::Partial => SandboxStrength::Partial,
        Strength::None => SandboxStrength::None,
    };
    let requested = prepare::requested(context)?;
    verdict.size = requested.as_ref().map(size_of).unwrap_or_default();
    let (baseline_name, baseline_program) =
        baseline::choose(kernel, context.options.baseline.as_deref())?;
    verdict.machine.compiler = toolchain::version(context, candidate.language)?;

    let _cores = take_cores(context)?;
    stage("building");
    let reference = build_own(context, &kernel.reference, "the reference")?;
    let own_baseline = (!ptr::eq(baseline_program, &kernel.reference))
        .then(|| build_own(context, baseline_program, "the baseline"))
        .transpose()?;
    let workspace = candidate.workspace(kernel)?;
    let built = Runnable::build(context, &candidate.program(kernel), Author::Candidate)?;
    let programs = Programs {
        reference: &reference,
        baseline: own_baseline.as_ref().unwrap_or(&reference),
        candidate: &built,
    };

    let started = Instant::now();
    let prepared = prepared(context, task, baseline_program, programs)?;
    verdict.seconds.prepare = started.elapsed().as_secs_f64();
    judgement.prepared = serde_json::to_value(&prepared).ok();
    verdict.size = size_of(&prepared.timed);
    verdict.flags.clone_from(&prepared.flags);
    if prepared.variation == Variation::Fixed
        || context.options.rules == Rules::Published && kernel.published.seed.is_some()
    {
        verdict.evidence.inputs = Freshness::Fixed;
    }

    stage("checking");
    let mut contest = Contest::new(context, &prepared, programs, workspace.as_ref())?;
    let speed = contest.check().and_then(|()| {
        if context.options.check_only {
            return Ok(None);
        }
        contest.play_decoys()?;
        let play = |round| {
            stage(&format!("timing, round {round}"));
            contest.round()
        };
        rounds::measure(context.options, baseline_name, play).map(Some)
    });
    verdict.seconds.setup = contest.longest_setup.as_secs_f64();
    verdict.speed = speed?;
    verdict.flags.extend(contest.was_cold.then_some(Flag::NoWarmUp));
    if let Some(speed) = &verdict.speed {
        verdict.flags.extend(timing_flags(context, &prepared, speed, verdict.evidence.inputs)?);
    }
    Ok(())
}

pub(crate) fn take_cores(context: &Context) -> Result<CoreLease> {
    let on_wait =
        || (context.progress)(Progress::Stage("waiting for cores that another fairlap holds"));
    Ok(CoreLease::take(context.cores, on_wait)?)
}

pub(crate) fn build_own(context: &Context, program: &Program, name: &str) -> Result<Runnable> {
    Runnable::build(context, program, Author::Task)
        .map_err(|stop| stop.blame(&format!("building {name}")))
}

fn prepared(
    context: &Context,
    task: &Task,
    baseline: &Program,
    programs: Programs,
) -> Result<Prepared> {
    let Options { rules, precision, size, libraries, .. } = context.options;
    let tools = [context.kernel.reference.language, baseline.language]
        .map(|it| toolchain::identity(context.home, it).ok());
    let key = (
        prepare::FORMAT,
        &task.hash,
        &baseline.text,
        (rules, precision, size, libraries),
        tools,
        context.cores,
        machine::cpu_identity(),
    );
    let entry = Entry::new(&context.home.cache, "prepared", &key);
    if let Some(prepared) = entry.load() {
        return Ok(prepared);
    }
    (context.progress)(Progress::Stage("preparing the task (once)"));
    let own = Context {
        kernel: context.kernel.clone(),
        sandbox: context.sandbox.clone(),
        seeds: Seeds::new(PREPARING_SEED),
        building: Cell::default(),
        calling: Cell::new(Duration::ZERO),
        ..*context
    };
    let reference = (!ptr::eq(programs.reference, programs.baseline)).then_some(programs.reference);
    let prepared = Preparer::new(&own, programs.baseline, reference)
        .prepare()
        .map_err(|stop| stop.blame("preparing the task"));
    context.calling.update(|time| time + own.calling.get());
    let prepared = prepared?;
    entry.store(&prepared, &[])?;
    Ok(prepared)
}

fn timing_flags(
    context: &Context,
    prepared: &Prepared,
    speed: &Speed,
    inputs: Freshness,
) -> Result<Vec<Flag>> {
    let written: Vec<_> =
        context.kernel.args.iter().filter(|arg| arg.role == Role::Out).cloned().collect();
    let bytes = inputs::declared_bytes(&written, &context.draw_sizes(&prepared.timed)?);
    let flags = [
        (speed.baseline_ns.min(speed.candidate_ns) < SHORTEST_CALL_NS, Flag::TooShort),
        (
            bytes as f64 / speed.candidate_ns as f64 > MOST_BYTES_PER_NS * context.cores as f64,
            Flag::Implausible,
        ),
        (prepared.one_input && inputs == Freshness::Fresh, Flag::OneTimedInput),
    ];
    Ok(flags.into_iter().filter_map(|(applies, flag)| applies.then_some(flag)).collect())
}

/// A wrong signature shows as a crash or a wrong answer, which would puzzle its author.
pub(crate) fn with_signature_hint(stop: Stop, context: &Context, candidate: &Candidate) -> Stop {
    let Stop::Fault(status, message) = stop else { return stop };
    let Some(mismatch) =
        fairlap_task::signature_mismatch(&context.kernel, &candidate.program(&context.kernel))
    else {
        return Stop::Fault(status, message);
    };
    let signature = fairlap_task::signature(&context.kernel, candidate.language);
    Stop::Fault(
        status,
        format!("{message}\nIts signature is not the task's ({mismatch}). Write:\n{signature}"),
    )
}
