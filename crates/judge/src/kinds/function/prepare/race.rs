//! Times several programs warm, as in a round, without waiting for the slow ones.

use std::time::Duration;

use fairlap_engine::{Result, SHORT_CALL, Stop, unless_fault};
use fairlap_sandbox::on_one_core;
use fairlap_stats::median;
use fairlap_verdict::Status;

use crate::arrays::Case;
use crate::kinds::function::build::{Code, Runnable};
use crate::kinds::function::context::Context;
use crate::kinds::function::worker::{Runner, SharedArena};

const FIRST_LIMIT: Duration = Duration::from_secs(2);
/// A first call may pay for imports and threads.
const START: Duration = Duration::from_millis(400);
const NUMBA_COMPILING: Duration = Duration::from_secs(60);
const CALLS: usize = 3;
const BEYOND_A_CORES_CACHE: usize = 16 << 20;
/// Programs within this factor of the fastest meet again, in this many heats of a warm-up and a call.
/// A process can be unlucky, a size can suit one of them, and the machine's speed drifts.
const CLOSE: u32 = 2;
const HEATS: usize = 3;
const CALLS_IN_A_HEAT: usize = 2;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Finish {
    In(Duration),
    CutOff,
    Failed(String),
}

/// The sooner a fast program comes, the sooner the slow ones are cut off. `draw` may give another
/// input for a heat.
pub(super) fn race(
    context: &Context,
    programs: &[&Runnable],
    mut case: Case,
    mut draw: impl FnMut() -> Result<Option<Case>>,
    arena: &SharedArena,
) -> Result<Vec<Finish>> {
    let runner = |program| Runner::new(context, program, "loading it").sharing(arena);
    let mut finishes: Vec<_> = programs.iter().map(|_| Finish::CutOff).collect();
    let (mut limit, mut has_winner) = (FIRST_LIMIT, false);
    while !has_winner && limit < context.time.for_task() {
        for (program, finish) in
            programs.iter().zip(&mut finishes).filter(|it| *it.1 == Finish::CutOff)
        {
            *finish = best_time(runner(program), &case, limit, CALLS)?;
            if let Finish::In(time) = finish {
                (limit, has_winner) = (limit.min(*time + *time / 2), true);
            }
        }
        limit *= 4;
    }
    let Some(&Finish::In(best)) = finishes.iter().min() else { return Ok(finishes) };
    let close = (0..programs.len()).filter(|&at| finishes[at] < Finish::In(CLOSE * best));
    let close = Vec::from_iter(close);
    if best >= FIRST_LIMIT || close.len() < 2 {
        return Ok(finishes);
    }
    let mut heats = Vec::new();
    for _ in 0..HEATS {
        case = draw()?.unwrap_or(case);
        let mut times = Vec::new();
        for &at in &close {
            let finish = best_time(runner(programs[at]), &case, CLOSE * best, CALLS_IN_A_HEAT)?;
            times.extend(if let Finish::In(time) = finish { Some(time) } else { None });
        }
        heats.extend((times.len() == close.len()).then_some(times));
    }
    for (place, &at) in close.iter().enumerate() {
        if let Some(lag) = usual_lag(&heats, place) {
            finishes[at] = Finish::In(best.mul_f64(lag));
        }
    }
    Ok(finishes)
}

/// The median, over heats, of the time at this place over the heat's best.
fn usual_lag(heats: &[Vec<Duration>], place: usize) -> Option<f64> {
    let lag = |times: &Vec<Duration>| {
        let best = times.iter().min()?.max(&Duration::from_nanos(1)).to_owned();
        Some(times[place].div_duration_f64(best))
    };
    median(heats.iter().filter_map(lag))
}

fn best_time(mut runner: Runner, case: &Case, limit: Duration, calls: usize) -> Result<Finish> {
    let is_jitted = matches!(runner.runnable.code, Code::Numba(..));
    let mut extra = if is_jitted { NUMBA_COMPILING } else { START };
    let mut best = Finish::CutOff;
    for call in 0..calls {
        match runner.try_within(case, limit + extra) {
            Ok(answer) => best = best.min(Finish::In(answer.own_time)),
            Err(Stop::Fault(Status::Timeout, _)) => break,
            Err(Stop::Fault(_, reason) | Stop::JudgeError(reason)) => {
                return Ok(Finish::Failed(reason));
            }
            Err(stop) => return Err(stop),
        }
        // The second call is the first warm one.
        if call > 0 && runner.last_time > FIRST_LIMIT.min(CLOSE * limit + SHORT_CALL) {
            break;
        }
        extra = START;
    }
    // Rounds make short calls on the judge's own core, where that is quicker.
    let may_be_quicker = best < Finish::In(SHORT_CALL) && case.bytes() < BEYOND_A_CORES_CACHE;
    for _ in 0..if may_be_quicker { 2 * calls } else { 0 } {
        let Some(answer) = unless_fault(on_one_core(|| runner.try_within(case, START))?)? else {
            break;
        };
        best = best.min(Finish::In(answer.own_time));
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_drift_nor_one_unlucky_heat_decides_a_race() {
        let heats = [[30, 20], [60, 40], [15, 90]].map(|it| it.map(Duration::from_secs).to_vec());
        assert_eq!([0, 1].map(|place| usual_lag(&heats, place)), [Some(1.5), Some(1.0)]);
    }
}
