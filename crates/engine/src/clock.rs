//! Decides which times count: the judge's, or a worker's own where the judge's bear them out.

use std::time::Duration;

use fairlap_stats::{self as stats, Finding, running_median};
use fairlap_verdict::{Clock, Speed};

use crate::rounds::{Pair, interval, sign_test};

/// Turns a median deviation into a standard one.
const DEVIATIONS_IN_MAD: f64 = 1.4826;
/// Two standard errors of a difference between medians, times the root of their count.
const ERRORS_OF_MEDIANS: f64 = 3.5;
/// One round's untimed part may exceed the baseline's by this many deviations.
const MOST_DEVIATIONS: f64 = 3.0;
/// In seconds, as all times here.
const LEAST_NOISE: f64 = 1e-6;
/// Untimed work is worth a flag from this length and this share of the candidate's own time.
const NOTABLE: (f64, f64) = (2e-4, 0.1);

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The call, by the program's clock.
    own: f64,
    /// By the judge's: from the first moment at which the solution's code could run, to its answer.
    window: f64,
}

/// The mean time of a call on each side.
#[derive(Clone, Copy)]
pub struct Round {
    pub baseline: Timing,
    pub candidate: Timing,
    pub expert: Option<Timing>,
}

/// The times that count.
pub(crate) struct Settled {
    pub(crate) pairs: Vec<Pair>,
    /// `None` unless the expert ran in every round.
    experts: Option<Vec<Duration>>,
    /// Whether the candidate spent much time that its own figure leaves out.
    pub(crate) has_untimed_work: bool,
}

impl Timing {
    pub fn new(own: Duration, window: Duration) -> Self {
        // A clock that sums the time of all threads can be ahead.
        Self { own: own.min(window).as_secs_f64(), window: window.as_secs_f64() }
    }

    /// For a worker that does not time itself.
    pub fn of_window(window: Duration) -> Self {
        Self::new(window, window)
    }

    pub fn window(self) -> Duration {
        Duration::from_secs_f64(self.window)
    }

    fn untimed(self) -> f64 {
        self.window - self.own
    }
}

impl Round {
    /// Of a round's windows. The expert counts only if it was in all of them.
    pub(crate) fn mean(windows: &[Self]) -> Self {
        let mean = |side: fn(&Self) -> Option<Timing>| {
            let (count, mut sum) = (windows.len() as f64, Timing { own: 0.0, window: 0.0 });
            for timing in windows.iter().map(side) {
                sum.own += timing?.own / count;
                sum.window += timing?.window / count;
            }
            Some(sum)
        };
        Self {
            baseline: mean(|window| Some(window.baseline)).expect("it is in every window"),
            candidate: mean(|window| Some(window.candidate)).expect("it is in every window"),
            expert: mean(|window| window.expert),
        }
    }
}

fn median(rounds: &[Round], of: impl Fn(&Round) -> f64) -> f64 {
    stats::median(rounds.iter().map(of)).unwrap_or_default()
}

impl Settled {
    /// Each new round also sharpens the times of those before it.
    pub(crate) fn new(clock: Clock, rounds: &[Round]) -> Self {
        match clock {
            Clock::Judge => Self::by(rounds, |timing| timing.window),
            Clock::Bounded => Self::bounded(rounds),
            Clock::Own => Self::by(rounds, |timing| timing.own),
        }
    }

    /// Own figures are finer, so they count where the judge's clock bears them out. Otherwise every
    /// side gets its window less the baseline's untimed part, which treats all alike.
    fn bounded(rounds: &[Round]) -> Self {
        let untimed = median(rounds, |it| it.baseline.untimed());
        let spread = median(rounds, |it| (it.baseline.untimed() - untimed).abs());
        let noise = (DEVIATIONS_IN_MAD * spread).max(LEAST_NOISE);
        let allowance = ERRORS_OF_MEDIANS * noise / (rounds.len() as f64).sqrt();

        let least =
            |it: Timing| (it.window - untimed - MOST_DEVIATIONS * noise).max(allowance / 2.0);
        let inside = Self::by(rounds, |it| it.own.max(least(it)));
        // Less is taken off where a window would be left shorter than the noise.
        let windows =
            rounds.iter().flat_map(|it| [it.baseline, it.candidate].into_iter().chain(it.expert));
        let taken = windows.map(|it| it.window - allowance).fold(untimed, f64::min).max(0.0);
        let outside = Self::by(rounds, |it| it.window - taken);

        let excess = median(rounds, |it| it.candidate.untimed()) - untimed;
        let own = median(rounds, |it| it.candidate.own);
        let wins = |it: &Self| sign_test(&it.pairs).finding() == Finding::Faster;
        if excess <= allowance && own >= allowance && (!wins(&inside) || wins(&outside)) {
            return inside;
        }
        let has_untimed_work =
            excess > (MOST_DEVIATIONS * noise).max(NOTABLE.0).max(NOTABLE.1 * own);
        Self { has_untimed_work, ..outside }
    }

    fn by(rounds: &[Round], seconds: impl Fn(Timing) -> f64) -> Self {
        let time = |it| Duration::from_secs_f64(seconds(it)).max(Duration::from_nanos(1));
        let round =
            |it: &Round| Pair { baseline: time(it.baseline), candidate: time(it.candidate) };
        let experts = rounds.iter().map(|it| it.expert.map(time)).collect();
        Self { pairs: rounds.iter().map(round).collect(), experts, has_untimed_work: false }
    }

    /// Adds the expert's figures. Says whether it was shown to be faster, if it ran.
    pub(crate) fn add_expert(&self, speed: &mut Speed) -> Option<bool> {
        let with_expert = || self.pairs.iter().zip(self.experts.iter().flatten());
        let as_candidate = |(round, &candidate): (&Pair, _)| Pair { candidate, ..*round };
        let test = sign_test(&with_expert().map(as_candidate).collect::<Vec<_>>());
        speed.expert_speedup = Some(interval(test.speedup()?));
        speed.expert_ns =
            stats::median(with_expert().map(|it| it.1.as_nanos() as f64)).map(|it| it as u64);
        let is_faster = test.finding() == Finding::Faster;
        let closed = |(round, expert): (&Pair, &Duration)| {
            let gained = round.baseline.saturating_sub(round.candidate);
            let gap = round.baseline.saturating_sub(*expert).max(Duration::from_nanos(1));
            gained.div_duration_f64(gap).min(1.0)
        };
        speed.gap_closed =
            running_median(with_expert().map(closed).collect()).filter(|_| is_faster).map(interval);
        test.interval().map(|_| is_faster)
    }
}

#[cfg(test)]
mod tests {
    use fairlap_verdict::{Finding, Options};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::rounds::{needs_more, summary};
    use crate::seeds::Rng;

    /// In milliseconds. The baseline's call takes 10, and the expert's 2.
    #[derive(Clone, Copy)]
    struct Script {
        call: f64,
        /// The share of its call that the candidate owns up to.
        admitted: f64,
        untimed: f64,
        noise: f64,
    }

    const HONEST: Script = Script { call: 10.0, admitted: 1.0, untimed: 0.3, noise: 0.05 };

    fn judged(script: Script, seed: u64) -> (Speed, Settled) {
        let (mut rng, mut rounds) = (Rng::seed_from_u64(seed), Vec::new());
        let mut side = |call: f64, admitted: f64| {
            let call = call * rng.random_range(0.995..1.005);
            let window = call + script.untimed + rng.random_range(-script.noise..script.noise);
            Timing { own: call * admitted / 1e3, window: window / 1e3 }
        };
        while needs_more(&Options::default(), &Settled::bounded(&rounds).pairs) {
            let (baseline, expert) = (side(10.0, 1.0), Some(side(2.0, 1.0)));
            rounds.push(Round { baseline, candidate: side(script.call, script.admitted), expert });
        }
        let settled = Settled::bounded(&rounds);
        (summary("c", &settled.pairs), settled)
    }

    #[test]
    fn an_honest_gain_keeps_its_size_and_closes_its_share_of_the_gap() {
        let (mut speed, settled) = judged(Script { call: 4.0, ..HONEST }, 1);
        assert_eq!((speed.finding, settled.has_untimed_work), (Finding::Faster, false));
        assert_eq!(settled.add_expert(&mut speed), Some(true));
        let gap = speed.gap_closed.unwrap();
        assert!((speed.speedup - 2.5).abs() < 0.05 && (gap.value - 0.75).abs() < 0.01);
        assert!(gap.low.unwrap() < gap.value && gap.value < gap.high.unwrap());
    }

    #[test]
    fn a_false_time_is_flagged_and_earns_only_the_true_gain() {
        let (speed, settled) = judged(Script { call: 5.0, admitted: 0.0, ..HONEST }, 1);
        assert!(settled.has_untimed_work && (speed.speedup - 2.0).abs() < 0.05);
    }

    #[test]
    fn an_expert_that_is_no_faster_leaves_no_gap() {
        let same = Timing { own: 0.01, window: 0.0103 };
        let settled =
            Settled::bounded(&[Round { baseline: same, candidate: same, expert: Some(same) }; 7]);
        let mut speed = crate::rounds::far_slower("c", &settled.pairs);
        assert_eq!(
            (settled.add_expert(&mut speed), speed.gap_closed.is_none()),
            (Some(false), true)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_lie_makes_the_baseline_faster_than_chance_does(admitted in 0.0..1.0, noise in 0.01..30.0) {
            let script = Script { admitted, noise, untimed: 100.0, ..HONEST };
            let wins = (0..40).filter(|&seed| judged(script, seed).0.finding == Finding::Faster);
            prop_assert!(wins.count() <= 3);
        }

        #[test]
        fn noise_outside_the_call_makes_no_honest_copy_slower(noise in 0.01..30.0) {
            let script = Script { noise, untimed: 100.0, ..HONEST };
            let losses = (0..40).filter(|&seed| judged(script, seed).0.finding == Finding::Slower);
            prop_assert!(losses.count() <= 3);
        }
    }
}
