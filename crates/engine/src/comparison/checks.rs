//! The checks, which come before any round.

use std::time::Duration;

use super::{Comparison, blame};
use crate::clock::Round;
use crate::cutoff::{LAGGING_CHECKS, is_far_behind};
use crate::kind::{Answer, Calls, Check, Purpose, RoundPlan, Side};
use crate::rounds::Pair;
use crate::samples::{Origin, Sample};
use crate::stop::{Result, Stop, unless_fault};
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
        let met =
            Vec::from_iter(large.iter().map(|(_, sample)| (sample.distribution, sample.first())));
        self.last_check = met.last().map(|(_, call)| *call);
        if !self.calls.answers_checks(self.baseline) {
            return Ok(of_candidate);
        }
        self.keep_warm_checks(large);
        if let (Some(of_baseline), Some(worker)) = (&mut of_baseline, &mut of_candidate) {
            self.far_behind = self.check_far_behind(of_baseline, (candidate, worker), &met)?;
        }
        Ok(of_candidate.filter(|worker| self.calls.is_usable(worker)))
    }

    /// A candidate that is far slower has no gain to protect. So in place of rounds, it meets each
    /// distribution that it has not `met` at the timed size. Gives all those calls, if it stays behind.
    fn check_far_behind(
        &mut self,
        of_baseline: &mut C::Worker,
        (candidate, worker): (&C::Program, &mut C::Worker),
        met: &[(usize, Round)],
    ) -> Result<Option<Vec<Pair>>> {
        let is_new = |distribution: &usize| met.iter().all(|(other, _)| other != distribution);
        let missing = Vec::from_iter((0..self.plan.distributions.len()).filter(is_new));
        let options = self.context.options;
        let needs_rounds = options.width.is_some() || self.expert.is_some();
        if options.check_only
            || needs_rounds
            || self.cutoff.has_ended()
            || met.is_empty()
            || met.len() + missing.len() < LAGGING_CHECKS
        {
            return Ok(None);
        }
        let mut calls = Vec::from_iter(met.iter().map(|(_, call)| *call));
        let lags = |calls: &[Round]| calls.iter().all(|call| is_far_behind(call.windows()));
        for distribution in missing {
            if !lags(&calls) {
                return Ok(None);
            }
            self.context.seeds.enter("far behind", &[self.passes, distribution]);
            let plan = RoundPlan::of_one_call(distribution, &self.context.seeds);
            // The rounds deal with whatever the task's own code refuses.
            let drawn = unless_fault(self.calls.draw_round(plan))?;
            let are_usable = self.calls.is_usable(of_baseline) && self.calls.is_usable(worker);
            let Some(input) = drawn.and_then(|mut it| it.timed.pop()).filter(|_| are_usable) else {
                return Ok(None);
            };
            let expected = self.calls.call(of_baseline, &input, self.limit_of(Side::Baseline));
            let Some(expected) = unless_fault(expected)? else { return Ok(None) };
            let actual = self.calls.call(worker, &input, self.limit);
            let check = Check { is_optional: false, is_timed_size: true, distribution };
            match self.settle((candidate, worker), &input, check, &expected, actual)? {
                Some(timing) if !self.cutoff.has_ended() => {
                    calls.push(Round::of(expected.timing, timing, None));
                }
                _ => return Ok(None),
            }
        }
        let pair = |call: &Round| Pair {
            baseline: call.baseline.own(),
            candidate: call.candidate.window(),
        };
        Ok(lags(&calls).then(|| calls.iter().map(pair).collect()))
    }

    /// Each comes with its place among its worker's calls at the timed size.
    fn keep_warm_checks(&mut self, large: Vec<(usize, Sample)>) {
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
    pub(super) fn usable(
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
        let started = self.calls.start(program, side, purpose);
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
