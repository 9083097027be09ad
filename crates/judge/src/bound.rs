//! Holds a worker's own time against the judge's clock. It reads no clock of its own.

use std::time::Duration;

use fairlap_stats::{self as stats, Finding, running_median};

use crate::Speed;
use crate::rounds::{Round, interval, sign_test};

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
pub(crate) struct Timing {
    /// The call, by the program's clock.
    own: f64,
    /// By the judge's: from the first moment at which the solution's code could run, to its answer.
    window: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Lap {
    pub(crate) baseline: Timing,
    pub(crate) candidate: Timing,
    pub(crate) expert: Option<Timing>,
}

/// The times that count.
pub(crate) struct Settled {
    pub(crate) rounds: Vec<Round>,
    /// `None` unless the expert ran in every round.
    experts: Option<Vec<Duration>>,
    /// Whether the candidate spent much time that its own figure leaves out.
    pub(crate) has_untimed_work: bool,
}

impl Timing {
    pub(crate) fn new(own: Duration, window: Duration) -> Self {
        // A clock that sums the time of all threads can be ahead.
        Self { own: own.min(window).as_secs_f64(), window: window.as_secs_f64() }
    }

    pub(crate) fn window(self) -> Duration {
        Duration::from_secs_f64(self.window)
    }

    fn untimed(self) -> f64 {
        self.window - self.own
    }
}

fn median(laps: &[Lap], of: impl Fn(&Lap) -> f64) -> f64 {
    stats::median(laps.iter().map(of)).unwrap_or_default()
}

impl Settled {
    /// Each side's own figure, as it stands.
    pub(crate) fn on_trust(laps: &[Lap]) -> Self {
        Self::by(laps, |it| it.own)
    }

    /// Own figures are finer, so they count where the judge's clock bears them out. Otherwise every
    /// side gets its window less the baseline's untimed part, which treats all alike.
    pub(crate) fn bounded(laps: &[Lap]) -> Self {
        let untimed = median(laps, |it| it.baseline.untimed());
        let spread = median(laps, |it| (it.baseline.untimed() - untimed).abs());
        let noise = (DEVIATIONS_IN_MAD * spread).max(LEAST_NOISE);
        let allowance = ERRORS_OF_MEDIANS * noise / (laps.len() as f64).sqrt();

        let least =
            |it: Timing| (it.window - untimed - MOST_DEVIATIONS * noise).max(allowance / 2.0);
        let inside = Self::by(laps, |it| it.own.max(least(it)));
        // Less is taken off where a window would be left shorter than the noise.
        let windows =
            laps.iter().flat_map(|it| [it.baseline, it.candidate].into_iter().chain(it.expert));
        let taken = windows.map(|it| it.window - allowance).fold(untimed, f64::min).max(0.0);
        let outside = Self::by(laps, |it| it.window - taken);

        let excess = median(laps, |it| it.candidate.untimed()) - untimed;
        let own = median(laps, |it| it.candidate.own);
        let wins = |it: &Self| sign_test(&it.rounds).finding() == Finding::Faster;
        if excess <= allowance && own >= allowance && (!wins(&inside) || wins(&outside)) {
            return inside;
        }
        let has_untimed_work =
            excess > (MOST_DEVIATIONS * noise).max(NOTABLE.0).max(NOTABLE.1 * own);
        Self { has_untimed_work, ..outside }
    }

    fn by(laps: &[Lap], seconds: impl Fn(Timing) -> f64) -> Self {
        let time = |it| Duration::from_secs_f64(seconds(it)).max(Duration::from_nanos(1));
        let round = |it: &Lap| Round { baseline: time(it.baseline), candidate: time(it.candidate) };
        let experts = laps.iter().map(|it| it.expert.map(time)).collect();
        Self { rounds: laps.iter().map(round).collect(), experts, has_untimed_work: false }
    }

    /// Adds the expert's figures. Says whether it was shown to be faster, if it ran.
    pub(crate) fn add_expert(&self, speed: &mut Speed) -> Option<bool> {
        let laps = || self.rounds.iter().zip(self.experts.iter().flatten());
        let as_candidate = |(round, &candidate): (&Round, _)| Round { candidate, ..*round };
        let test = sign_test(&laps().map(as_candidate).collect::<Vec<_>>());
        speed.expert_speedup = Some(interval(test.speedup()?));
        speed.expert_ns =
            stats::median(laps().map(|it| it.1.as_nanos() as f64)).map(|it| it as u64);
        let is_faster = test.finding() == Finding::Faster;
        let closed = |(round, expert): (&Round, &Duration)| {
            let gained = round.baseline.saturating_sub(round.candidate);
            let gap = round.baseline.saturating_sub(*expert).max(Duration::from_nanos(1));
            gained.div_duration_f64(gap).min(1.0)
        };
        speed.gap_closed =
            running_median(laps().map(closed).collect()).filter(|_| is_faster).map(interval);
        test.interval().map(|_| is_faster)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::rounds::measure_all;
    use crate::seeds::Rng;
    use crate::{Finding, Options};

    /// In milliseconds. The baseline's call takes 10, and the expert's 2.
    #[derive(Clone, Copy)]
    struct Clock {
        call: f64,
        /// The share of its call that the candidate owns up to.
        admitted: f64,
        untimed: f64,
        noise: f64,
    }

    const HONEST: Clock = Clock { call: 10.0, admitted: 1.0, untimed: 0.3, noise: 0.05 };

    fn judged(clock: Clock, seed: u64) -> (Speed, Settled) {
        let (mut rng, mut laps) = (Rng::seed_from_u64(seed), Vec::new());
        let mut side = |call: f64, admitted: f64| {
            let call = call * rng.random_range(0.995..1.005);
            let window = call + clock.untimed + rng.random_range(-clock.noise..clock.noise);
            Timing { own: call * admitted / 1e3, window: window / 1e3 }
        };
        let play = |_| {
            let (baseline, expert) = (side(10.0, 1.0), Some(side(2.0, 1.0)));
            laps.push(Lap { baseline, candidate: side(clock.call, clock.admitted), expert });
            Ok(Some(Settled::bounded(&laps).rounds))
        };
        (measure_all(&Options::default(), "c", play).unwrap().unwrap(), Settled::bounded(&laps))
    }

    #[test]
    fn an_honest_gain_keeps_its_size_and_closes_its_share_of_the_gap() {
        let (mut speed, settled) = judged(Clock { call: 4.0, ..HONEST }, 1);
        assert_eq!((speed.finding, settled.has_untimed_work), (Finding::Faster, false));
        assert_eq!(settled.add_expert(&mut speed), Some(true));
        let gap = speed.gap_closed.unwrap();
        assert!((speed.speedup - 2.5).abs() < 0.05 && (gap.value - 0.75).abs() < 0.01);
        assert!(gap.low.unwrap() < gap.value && gap.value < gap.high.unwrap());
    }

    #[test]
    fn a_false_time_is_flagged_and_earns_only_the_true_gain() {
        let (speed, settled) = judged(Clock { call: 5.0, admitted: 0.0, ..HONEST }, 1);
        assert!(settled.has_untimed_work && (speed.speedup - 2.0).abs() < 0.05);
    }

    #[test]
    fn an_expert_that_is_no_faster_leaves_no_gap() {
        let same = Timing { own: 0.01, window: 0.0103 };
        let settled =
            Settled::bounded(&[Lap { baseline: same, candidate: same, expert: Some(same) }; 7]);
        let mut speed = crate::rounds::far_slower("c", &settled.rounds);
        assert_eq!(
            (settled.add_expert(&mut speed), speed.gap_closed.is_none()),
            (Some(false), true)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_lie_makes_the_baseline_faster_than_chance_does(admitted in 0.0..1.0, noise in 0.01..30.0) {
            let clock = Clock { admitted, noise, untimed: 100.0, ..HONEST };
            let wins = (0..40).filter(|&seed| judged(clock, seed).0.finding == Finding::Faster);
            prop_assert!(wins.count() <= 3);
        }

        #[test]
        fn noise_outside_the_call_makes_no_honest_copy_slower(noise in 0.01..30.0) {
            let clock = Clock { noise, untimed: 100.0, ..HONEST };
            let losses = (0..40).filter(|&seed| judged(clock, seed).0.finding == Finding::Slower);
            prop_assert!(losses.count() <= 3);
        }
    }
}
