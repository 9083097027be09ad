//! The checks, which come before any round.

use std::time::Duration;

use super::{Comparison, blame};
use crate::clock::Round;
use crate::kind::{Answer, Calls, Purpose, Side};
use crate::samples::{Origin, Sample};
use crate::stop::{Result, Stop};
use crate::window::Stopwatch;

/// TorchScript optimizes on its second or third call.
const MOST_WARM_UPS: usize = 3;
/// An early call is slow from being early if it takes this many later ones, and this much more.
const SLOW_START: (u32, Duration) = (3, Duration::from_millis(5));

impl<'a, C: Calls<'a>> Comparison<'a, C> {
    /// One worker meets every check, so that whatever it remembers of one call shows in the next.
    /// It is handed back, if it is still there.
    pub fn check(&mut self, candidate: &'a C::Program) -> Result<Option<C::Worker>> {
        (self.passes, self.passed) = (self.passes + 1, 0);
        self.calls.clear_shared_memory();
        let (mut of_baseline, mut of_candidate) = (None, None);
        let mut times = Vec::new();
        // What the running worker has met at the timed size, and each such call with its history.
        let (mut history, mut large) = (Vec::new(), Vec::new());
        for (index, check) in self.plan.checks.clone().into_iter().enumerate() {
            let key = |comparison: &Self| [comparison.passes, index, comparison.refusals];
            let answered = loop {
                self.context.seeds.enter("check", &key(self));
                match self.ask_baseline(index, candidate, &mut of_baseline) {
                    Ok(answered) => break answered,
                    Err(Stop::Fault(..)) if check.is_optional => break None,
                    Err(stop) => self.excuse(stop)?,
                }
            };
            let Some((input, expected)) = answered else { continue };
            if self.plan.call_time.is_none() {
                self.limit = self.context.time.for_candidate(self.limit, expected.timing.window());
            }
            if !of_candidate.as_ref().is_some_and(|worker| self.calls.is_usable(worker)) {
                history.clear();
            }
            let mut worker = self.usable(of_candidate.take(), candidate, Side::Candidate)?;
            let actual = self.calls.call(&mut worker, &input, self.limit);
            let sides = (candidate, &mut worker);
            if let Some(timing) = self.settle(sides, &input, check, &expected, actual)? {
                times.push(timing.window());
                (of_candidate, self.passed) = (Some(worker), times.len());
                if check.is_timed_size {
                    history.push(key(self));
                    let round = Round::of(expected.timing, timing, None);
                    let (origin, name) = (Origin::Checks(history.clone()), self.calls.name(&input));
                    large.push((
                        history.len(),
                        Sample::new(origin, check.distribution, name, round),
                    ));
                }
            }
        }
        if self.plan.warm_ups > 0 {
            self.warm_ups = self.warm_ups.max(warm_ups(&times));
        }
        self.keep_warm_checks(large);
        Ok(of_candidate)
    }

    /// Each comes with its place among its worker's calls at the timed size.
    fn keep_warm_checks(&mut self, large: Vec<(usize, Sample)>) {
        self.last_check = large.last().map(|(_, sample)| sample.first());
        let warm = large.into_iter().filter(|(place, _)| *place > self.warm_ups.max(1));
        self.warm_checks = warm.map(|(_, sample)| sample).collect();
    }

    /// A check's input, and the baseline's answer to it. `None` where the check is passed over.
    #[expect(clippy::type_complexity, reason = "the pair has no other use")]
    fn ask_baseline(
        &mut self,
        index: usize,
        candidate: &C::Program,
        running: &mut Option<C::Worker>,
    ) -> Result<Option<(C::Input, Answer<C::Output>)>> {
        let Some(input) = self.calls.draw_check(index)? else { return Ok(None) };
        if self.cutoff.has_ended() && self.calls.is_beyond_reference(candidate, &input) {
            return Ok(None);
        }
        let mut worker = self.usable(running.take(), self.baseline, Side::Baseline)?;
        // An optional input may be one on which the task's own code never ends.
        let is_optional = self.plan.checks[index].is_optional;
        let limit = self.limit_of(if is_optional { Side::Candidate } else { Side::Baseline });
        let expected = self.calls.call(&mut worker, &input, limit)?;
        *running = Some(worker);
        Ok(self.calls.is_telling(&input, &expected.output).then_some((input, expected)))
    }

    /// The worker for the next check: the running one, or a new one.
    fn usable(
        &mut self,
        running: Option<C::Worker>,
        program: &'a C::Program,
        side: Side,
    ) -> Result<C::Worker> {
        if let Some(worker) = running.filter(|worker| self.calls.is_usable(worker)) {
            return Ok(worker);
        }
        let purpose =
            if side == Side::Candidate { Purpose::BeChecked } else { Purpose::AnswerChecks };
        let started = self.calls.start(program, purpose);
        let mut worker = started.map_err(|stop| blame(side, stop))?;
        self.await_loaded(&mut worker, side, Stopwatch::start()).map(|()| worker)
    }
}

/// How many of a new worker's calls are slow from being its first, going by these times.
fn warm_ups(times: &[Duration]) -> usize {
    let Some(&steady) = times.iter().skip(MOST_WARM_UPS).max() else { return 1 };
    let is_slow = |&index: &usize| times[index] > steady * SLOW_START.0 + SLOW_START.1;
    (1..MOST_WARM_UPS).rfind(is_slow).map_or(1, |index| index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_optimizes_itself_on_a_later_call_gets_more_warm_ups() {
        let count = |times: [u64; 5]| warm_ups(&times.map(Duration::from_millis));
        assert_eq!(count([900, 12, 10, 11, 10]), 1);
        assert_eq!(count([50, 200, 10, 11, 10]), 2);
        assert_eq!(count([50, 10, 200, 11, 10]), 3);
        assert_eq!(count([900, 900, 900, 900, 10]), 1);
    }
}
