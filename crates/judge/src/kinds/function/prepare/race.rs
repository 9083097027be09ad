//! Times several programs on one input, warm as in a round, without waiting for the slow ones.

use std::time::Duration;

use fairlap_engine::{Result, SHORT_CALL, Stop, unless_fault};
use fairlap_sandbox::on_one_core;
use fairlap_verdict::Status;

use crate::arrays::Case;
use crate::kinds::function::build::{Code, Runnable};
use crate::kinds::function::context::Context;
use crate::kinds::function::worker::{Runner, SharedArena};

const FIRST_LIMIT: Duration = Duration::from_secs(2);
/// A first call may pay for imports and threads.
const START: Duration = Duration::from_millis(400);
const NUMBA_COMPILING: Duration = Duration::from_secs(60);
const CALLS: usize = 4;
/// Programs within this factor of the fastest are timed again, since a process can be unlucky.
const CLOSE: u32 = 2;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Finish {
    /// Its best time.
    In(Duration),
    CutOff,
    Failed(String),
}

/// The sooner a fast program comes, the sooner the slow ones are cut off.
pub(super) fn race(
    context: &Context,
    programs: &[&Runnable],
    case: &Case,
    arena: &SharedArena,
) -> Result<Vec<Finish>> {
    let runner = |program| Runner::new(context, program, "loading it").sharing(arena);
    let mut finishes: Vec<_> = programs.iter().map(|_| Finish::CutOff).collect();
    let (mut limit, mut has_winner) = (FIRST_LIMIT, false);
    while !has_winner && limit < context.time.for_task() {
        for (program, finish) in
            programs.iter().zip(&mut finishes).filter(|it| *it.1 == Finish::CutOff)
        {
            *finish = best_time(runner(program), case, limit)?;
            if let Finish::In(time) = finish {
                (limit, has_winner) = (limit.min(*time + *time / 2), true);
            }
        }
        limit *= 4;
    }
    let Some(&Finish::In(best)) = finishes.iter().min() else { return Ok(finishes) };
    let is_close = |finish: &Finish| *finish < Finish::In(CLOSE * best);
    if best < FIRST_LIMIT && finishes.iter().filter(|finish| is_close(finish)).count() > 1 {
        for (program, finish) in programs.iter().zip(&mut finishes).filter(|it| is_close(it.1)) {
            let again = best_time(runner(program), case, CLOSE * best)?;
            *finish = again.min(std::mem::replace(finish, Finish::CutOff));
        }
    }
    Ok(finishes)
}

fn best_time(mut runner: Runner, case: &Case, limit: Duration) -> Result<Finish> {
    let is_jitted = matches!(runner.runnable.code, Code::Numba(..));
    let mut extra = if is_jitted { NUMBA_COMPILING } else { START };
    let mut best = Finish::CutOff;
    for call in 0..CALLS {
        match runner.call_within(case, limit + extra) {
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
    for _ in 0..if best < Finish::In(SHORT_CALL) { 2 * CALLS } else { 0 } {
        let Some(answer) = unless_fault(on_one_core(|| runner.call_within(case, START))?)? else {
            break;
        };
        best = best.min(Finish::In(answer.own_time));
    }
    Ok(best)
}
