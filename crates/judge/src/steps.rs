//! The steps of one verdict, in order.

use std::time::Instant;

use fairlap_sandbox::CoreLease;
use fairlap_task::{Abi, Program, Role};

use crate::contest::{Contest, Programs};
use crate::context::Context;
use crate::inputs::{self, Variation};
use crate::oracle::StandIn;
use crate::placement::Placement;
use crate::prepare::{self, Prepared};
use crate::stop::{Result, Stop};
use crate::toolchain::{self, Author, Runnable};
use crate::{
    Authority, CacheState, Candidate, Flag, Freshness, Gpu, Judgement, Mpi, Progress, Residency,
    Rules, Speed, Verdict, baseline, rounds,
};

pub(crate) const SHORTEST_CALL_NS: u64 = 1_000_000;
/// No core writes faster than this many bytes in a nanosecond.
const MOST_BYTES_PER_NS: f64 = 256.0;

/// Fills in the verdict as far as judging gets.
pub(crate) fn assess(
    context: &Context,
    candidate: &Candidate,
    judgement: &mut Judgement,
) -> Result<()> {
    let (kernel, verdict) = (&context.kernel, &mut judgement.verdict);
    let stage = |text: &str| (context.progress)(Progress::Stage(text));
    verdict.device = context.options.device_for(candidate.language);
    let placement = Placement::take(context, candidate)?;
    let as_called = kernel.with_abi(placement.abi());
    let size_of = |space| inputs::bounds(space, &kernel.sizes.configurations[0]);
    let requested = prepare::requested(context)?;
    verdict.size = requested.as_ref().map(size_of).unwrap_or_default();
    let bound = requested.as_ref().filter(|_| context.options.most_data.is_some());
    if let Some(sizes) = bound.and_then(|it| context.draw_sizes(it).ok()) {
        context.check_data(inputs::declared_bytes(&kernel.args, &sizes))?;
    }
    let lineup = baseline::lineup(context, context.options.baseline.as_deref())?;
    verdict.machine.compiler = toolchain::version(context, candidate.language, placement.abi())?;

    let _cores = take_cores(context)?;
    stage("building");
    let reference = build_own(context, &kernel.reference, "the reference")?;
    let workspace = crate::candidate::workspace(candidate, &as_called)?;
    let built =
        Runnable::build_for(context, &crate::candidate::program(candidate, &as_called), placement)?;
    built.placement.require_device()?;

    let (stand_in, started) = (StandIn::new(context, &lineup), Instant::now());
    let prepared = prepare::prepared(context, &lineup, &reference, &stand_in)?;
    verdict.seconds.prepare = started.elapsed().as_secs_f64();
    let chosen = &lineup.contenders[prepared.contender];
    let own_baseline = (!chosen.is_reference).then(|| chosen.build(context)).transpose();
    let own_baseline = own_baseline.map_err(|stop| stop.blame("building the baseline"))?;
    let programs = Programs {
        reference: &reference,
        stand_in: &stand_in,
        baseline: own_baseline.as_ref().unwrap_or(&reference),
        candidate: &built,
    };
    judgement.prepared = serde_json::to_value(&prepared).ok();
    verdict.size = size_of(&prepared.timed);
    verdict.flags.clone_from(&prepared.flags);
    verdict.weaknesses.clone_from(&prepared.weaknesses);
    verdict.flags.extend(prepared.baseline.fallback.as_ref().map(|_| Flag::NoTranslation));
    verdict.baseline = Some(prepared.baseline.clone());
    if prepared.reach.is_some() {
        verdict.evidence.oracle = Authority::Translation;
    }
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
        rounds::measure(context.options, chosen.name, play)
    });
    verdict.seconds.setup = contest.longest_setup.as_secs_f64();
    describe_placement(context, &built.placement, &contest.platform, verdict);
    verdict.speed = speed?;
    verdict.flags.extend(contest.was_cold.then_some(Flag::NoWarmUp));
    if let Some((calls, flag)) = contest.patience.outcome() {
        verdict.flags.push(flag);
        verdict.speed =
            (!context.options.check_only).then(|| rounds::far_slower(chosen.name, &calls));
    }
    if let Some(speed) = &verdict.speed {
        let mut flags = timing_flags(context, &prepared, speed, verdict.evidence.inputs)?;
        // Other memory may be faster than that of these cores.
        flags.retain(|it| *it != Flag::Implausible || as_called.abi == Abi::Plain);
        verdict.flags.extend(flags);
    }
    Ok(())
}

/// `platform` names the device, or the MPI library.
fn describe_placement(
    context: &Context,
    placement: &Placement,
    platform: &str,
    verdict: &mut Verdict,
) {
    match placement {
        _ if platform.is_empty() => {}
        Placement::Host => {}
        Placement::Device { abi, .. } => {
            let residency = if abi.is_resident() { Residency::Device } else { Residency::Host };
            verdict.gpu =
                Some(Gpu { name: platform.to_owned(), residency, cache: CacheState::Written });
        }
        Placement::Ranks(spread) => {
            let (grid, nodes) = (spread.distribution.grid.clone(), spread.machines());
            verdict.mpi = Some(Mpi {
                ranks: spread.distribution.ranks(),
                grid,
                nodes,
                library: platform.to_owned(),
            });
            verdict
                .flags
                .extend((spread.counts()[0] > context.cores).then_some(Flag::Oversubscribed));
            verdict.flags.extend((nodes > 1).then_some(Flag::NetworkOpen));
        }
    }
}

pub(crate) fn take_cores<K>(context: &Context<K>) -> Result<CoreLease> {
    let on_wait =
        || (context.progress)(Progress::Stage("waiting for cores that another fairlap holds"));
    let started = Instant::now();
    let lease = CoreLease::take(context.cores, on_wait);
    context.waiting.update(|time| time + started.elapsed());
    Ok(lease?)
}

pub(crate) fn build_own(context: &Context, program: &Program, name: &str) -> Result<Runnable> {
    Runnable::build(context, program, Author::Task)
        .map_err(|stop| stop.blame(&format!("building {name}")))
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
    let kernel = context.kernel.with_abi(context.options.abi_for(candidate.language));
    let Some(mismatch) =
        fairlap_task::signature_mismatch(&kernel, &crate::candidate::program(candidate, &kernel))
    else {
        return Stop::Fault(status, message);
    };
    let signature = fairlap_task::signature(&kernel, candidate.language);
    Stop::Fault(
        status,
        format!("{message}\nIts signature is not the task's ({mismatch}). Write:\n{signature}"),
    )
}
