//! Plays rounds until the speed is known, and writes it into the verdict.

use fairlap_verdict::{Clock, Flag, Verdict};

use crate::comparison::Comparison;
use crate::context::Context;
use crate::cutoff::is_far_behind;
use crate::kind::Calls;
use crate::rounds;
use crate::samples::Samples;
use crate::stop::Result;
use crate::window::Stopwatch;

const SHORTEST_CALL_NS: u64 = 1_000_000;

/// No round leaves the sign test because of its times.
pub(crate) fn time<'a, C: Calls<'a>>(
    context: &Context,
    comparison: &mut Comparison<'a, C>,
    candidate: &'a C::Program,
    verdict: &mut Verdict,
) -> Result<()> {
    let clock = verdict.evidence.clock;
    if !comparison.cutoff.has_ended() && comparison.place_short_calls(candidate)? {
        verdict.evidence.clock = Clock::Bounded;
    }
    let name = verdict.baseline.as_ref().map_or("", |baseline| &baseline.name);
    let mut samples = Samples::new(clock, name, &comparison.plan.distributions);
    // The other clocks compare each side with the baseline's worker, which the checks may not have.
    if clock == Clock::Judge {
        samples.extend(std::mem::take(&mut comparison.warm_checks));
    }
    // A worker cannot tell these rounds from the timed ones, so it cannot take a shortcut that is
    // only right on the timed distribution.
    for distribution in 1..comparison.plan.distributions.len() {
        if !comparison.cutoff.has_ended() {
            samples.extend(comparison.sample(candidate, distribution)?);
        }
    }
    let (started, mut is_cut_short) = (Stopwatch::start(), false);
    while !comparison.cutoff.has_ended() && !is_cut_short {
        let summary = samples.summary();
        if let Some(index) = summary.doubtful {
            context.stage("timing a slow call again");
            let round = comparison.replay(candidate, samples.get(index))?;
            samples.add_replay(index, round);
        } else if rounds::needs_more(context.options, &summary, started.elapsed()) {
            context.stage(&format!("timing, round {}", summary.speed.rounds + 1));
            samples.extend(comparison.sample(candidate, 0)?);
            is_cut_short = is_far_behind(&samples.timed_rounds());
        } else {
            break;
        }
    }

    let summary = samples.summary();
    let mut speed = match comparison.cutoff.outcome() {
        Some((calls, _)) => rounds::far_slower(rounds::median_speed(name, &calls)),
        None if is_cut_short => rounds::far_slower(summary.speed),
        None => {
            verdict.message = summary.message;
            summary.speed
        }
    };
    let (settled, has_rounds) = (summary.settled, !comparison.cutoff.has_ended());
    let flags = [
        (Flag::NoWarmUp, comparison.lacked_warm_up),
        (Flag::ExpertNoFaster, has_rounds && settled.add_expert(&mut speed) == Some(false)),
        (Flag::UntimedWork, settled.has_untimed_work),
        (Flag::TooShort, speed.baseline_ns.min(speed.candidate_ns) < SHORTEST_CALL_NS),
        (Flag::CutShort, is_cut_short),
        (Flag::SlowerOnSomeInputs, rounds::is_slower_somewhere(&speed)),
    ];
    verdict.flags.extend(flags.into_iter().filter(|(_, applies)| *applies).map(|(flag, _)| flag));
    verdict.speed = Some(speed);
    Ok(())
}
