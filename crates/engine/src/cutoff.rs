//! Ends the wait for a candidate that is far slower than its baseline, and so has no gain to protect.

use std::time::Duration;

use fairlap_verdict::Flag;

use crate::rounds::Pair;

/// A call lags if it takes this many of the baseline's at the timed size.
const LAG: u32 = 20;
/// At any size, a call is slow if it takes this many of the baseline's, and this long.
const SLOW: (u32, Duration) = (10, Duration::from_millis(10));
/// A candidate is far behind if its calls all take this many of the baseline's, and this long. No
/// disturbance does that again and again.
const FAR_BEHIND: (u32, Duration) = (10, Duration::from_millis(20));
/// It takes this many such calls in the worker of the checks, whose first few may be compiling.
pub(crate) const LAGGING_CHECKS: usize = 4;
pub(crate) const LAGGING_ROUNDS: usize = 3;

pub(crate) fn is_far_behind(call: Pair) -> bool {
    call.candidate > FAR_BEHIND.1.max(FAR_BEHIND.0 * call.baseline)
}

/// Ends even the checks, for an interpreted candidate that is about as slow as the reference, at
/// sizes that only compiled code can afford.
pub(crate) struct SlowCutoff {
    /// For one call, and for lagging calls in a row.
    budget: Duration,
    timed_baseline: Duration,
    /// Each with whether it was at the timed size.
    streak: Vec<(Pair, bool)>,
    calls: usize,
    slow_calls: usize,
    /// Whether a call at the timed size was far from timing out.
    was_quick: bool,
    has_ended: bool,
}

impl SlowCutoff {
    pub(crate) fn new(budget: Duration, timed_baseline: Duration) -> Self {
        Self {
            budget,
            timed_baseline,
            streak: Vec::new(),
            calls: 0,
            slow_calls: 0,
            was_quick: false,
            has_ended: false,
        }
    }

    /// A right answer at a size that the reference can afford. Those are never cut.
    pub(crate) fn note_small(&mut self, call: Pair) {
        self.calls += 1;
        self.slow_calls += usize::from(call.candidate > SLOW.1.max(SLOW.0 * call.baseline));
    }

    /// A right answer beyond the reference's reach.
    pub(crate) fn note_large(&mut self, call: Pair, is_timed_size: bool) {
        self.note_small(call);
        self.was_quick |= is_timed_size && call.candidate < self.budget / 4;
        if call.candidate < LAG * call.baseline.max(self.timed_baseline) {
            return self.streak.clear();
        }
        self.streak.push((call, is_timed_size));
        self.has_ended |=
            self.streak.iter().map(|it| it.0.candidate).sum::<Duration>() > self.budget;
    }

    pub(crate) fn has_seen_a_call(&self) -> bool {
        self.calls > 0
    }

    /// Whether its finished calls foretell a timeout. One that is quick and then hangs has a bug,
    /// and one slow call may have been compiling.
    pub(crate) fn expects_a_timeout(&self) -> bool {
        !self.was_quick && (self.slow_calls >= 2 || !self.streak.is_empty())
    }

    /// `call` holds the time at which the candidate was stopped.
    pub(crate) fn note_timeout(&mut self, call: Pair) {
        self.streak.push((call, false));
        self.has_ended = true;
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Once it has ended: the calls that give the speed, and what to tell the reader.
    pub(crate) fn outcome(&self) -> Option<(Vec<Pair>, Flag)> {
        let last = self.streak.last().filter(|_| self.has_ended)?.0;
        let timed: Vec<_> = self.streak.iter().filter(|it| it.1).map(|it| it.0).collect();
        if timed.is_empty() {
            return Some((vec![last], Flag::Unfinished));
        }
        Some((timed, Flag::CutShort))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(baseline: u64, candidate: u64) -> Pair {
        Pair {
            baseline: Duration::from_millis(baseline),
            candidate: Duration::from_millis(candidate),
        }
    }

    fn cutoff() -> SlowCutoff {
        SlowCutoff::new(Duration::from_secs(30), Duration::from_millis(20))
    }

    #[test]
    fn it_ends_after_a_run_of_lagging_calls() {
        let mut cutoff = cutoff();
        (0..4).for_each(|_| cutoff.note_large(call(20, 7000), true));
        assert!(cutoff.outcome().is_none());
        cutoff.note_large(call(20, 7000), true);
        assert!(matches!(cutoff.outcome(), Some((calls, Flag::CutShort)) if calls.len() == 5));
    }

    #[test]
    fn neither_compiling_in_each_worker_nor_sleeping_at_small_sizes_skips_a_check() {
        let mut cutoff = cutoff();
        for _ in 0..64 {
            cutoff.note_small(call(1, 29_000));
            cutoff.note_large(call(20, 9000), true);
            cutoff.note_large(call(20, 10), true);
        }
        assert!(!cutoff.has_ended());
    }

    #[test]
    fn a_timeout_is_expected_only_of_a_candidate_that_was_slow_before() {
        let mut cutoff = cutoff();
        [call(1, 3000), call(1, 1), call(0, 2)].into_iter().for_each(|it| cutoff.note_small(it));
        assert!(!cutoff.expects_a_timeout());
        cutoff.note_small(call(1, 300));
        assert!(cutoff.expects_a_timeout());
        cutoff.note_timeout(call(20, 30_000));
        assert!(matches!(cutoff.outcome(), Some((_, Flag::Unfinished))));
        cutoff.note_large(call(20, 900), true);
        assert!(!cutoff.expects_a_timeout());
    }
}
