//! Says when the rounds are enough, and sums them up by their median.

use std::time::Duration;

use fairlap_stats::{self as stats, Estimate, MARGIN, MOST_ROUNDS, SignTest};
use fairlap_verdict::{Finding, Interval, Options, Requirement, Speed};

use crate::clock::Settled;

/// A gain's interval is useful once its ends are within these factors of the speedup. The low end
/// is what a candidate is rewarded for.
const USEFUL_ENDS: (f64, f64) = (1.08, 1.25);
const USEFUL_WIDTH_OF_A_LOSS: f64 = 2.0;
/// Rounds that only make an interval useful: this many in all are always worth their time, and up
/// to this many while they have taken no longer than this.
const ROUNDS_FOR_USE: (usize, usize, Duration) = (16, 32, Duration::from_secs(10));

/// The mean time of a call on each side, in one round.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pair {
    pub(crate) baseline: Duration,
    pub(crate) candidate: Duration,
}

/// What the calls so far come to.
pub(crate) struct Summary {
    pub(crate) speed: Speed,
    /// Where the low end would come to with more rounds.
    pub(crate) provable: f64,
    pub(crate) settled: Settled,
    /// Where the candidate is slow, if that has cost it a gain.
    pub(crate) message: String,
    /// A sample to play again.
    pub(crate) doubtful: Option<usize>,
    /// Whether there are too few rounds to tell a disturbance from a candidate that is slow by chance.
    pub(crate) is_disturbed: bool,
}

impl Pair {
    pub(crate) fn ratio(self) -> f64 {
        self.baseline.div_duration_f64(self.candidate)
    }
}

/// `spent` is what the rounds have taken.
pub(crate) fn needs_more(options: &Options, summary: &Summary, spent: Duration) -> bool {
    let speed = &summary.speed;
    if speed.rounds >= options.rounds.unwrap_or(MOST_ROUNDS) {
        return false;
    }
    let Some((low, high)) = speed.low.zip(speed.high) else { return true };
    if is_slower_somewhere(speed) {
        return false;
    }
    let is_useful = match speed.finding {
        Finding::Inconclusive => return true,
        Finding::Slower => high / low <= USEFUL_WIDTH_OF_A_LOSS,
        Finding::Faster | Finding::Same => {
            summary.provable / low <= USEFUL_ENDS.0
                && high / speed.speedup <= USEFUL_ENDS.1
                && !summary.is_disturbed
        }
    };
    let (always, at_most, budget) = ROUNDS_FOR_USE;
    let is_affordable = speed.rounds < if spent < budget { at_most } else { always };
    options.require.is_some_and(|requirement| meets(requirement, speed).is_none())
        || options.width.map_or(!is_useful && is_affordable, |width| high / low - 1.0 > width)
}

pub(crate) fn is_slower_somewhere(speed: &Speed) -> bool {
    speed.distributions.iter().any(|distribution| distribution.slower)
}

/// `None` while the speedup's interval lies on both sides of the requirement.
pub fn meets(requirement: Requirement, speed: &Speed) -> Option<bool> {
    // A candidate that was cut short as far slower has no interval.
    let far_slower = (speed.finding == Finding::Slower).then_some((0.0, 2.0 * speed.speedup));
    let decided = decide(requirement, speed.low.zip(speed.high).or(far_slower)?);
    // No number of rounds would lift the low end above that distribution's.
    decided.or(is_slower_somewhere(speed).then_some(false))
}

fn decide(requirement: Requirement, (low, high): (f64, f64)) -> Option<bool> {
    let threshold = match requirement {
        Requirement::Faster => 1.0 + MARGIN,
        Requirement::NotSlower => 1.0 / (1.0 + MARGIN),
        Requirement::Speedup(speedup) => speedup,
    };
    (low > threshold || high <= threshold).then_some(low > threshold)
}

pub(crate) fn interval(Estimate { value, interval }: Estimate) -> Interval {
    let (low, high) = interval.unzip();
    Interval { value, low, high }
}

/// For calls that were so much slower that no test is needed, and too few for an interval.
pub(crate) fn far_slower(speed: Speed) -> Speed {
    Speed { finding: Finding::Slower, low: None, high: None, ..speed }
}

pub(crate) fn finding(interval: Option<(f64, f64)>) -> Finding {
    match stats::Finding::of(interval) {
        stats::Finding::Faster => Finding::Faster,
        stats::Finding::Slower => Finding::Slower,
        stats::Finding::Same => Finding::Same,
        stats::Finding::Inconclusive => Finding::Inconclusive,
    }
}

pub(crate) fn sign_test(rounds: &[Pair]) -> SignTest {
    let mut test = SignTest::default();
    rounds.iter().for_each(|it| test.push(it.ratio()));
    test
}

/// By the sign test alone.
pub(crate) fn median_speed(baseline: &str, rounds: &[Pair]) -> Speed {
    let test = sign_test(rounds);
    let median = |side: fn(&Pair) -> Duration| {
        stats::median(rounds.iter().map(|it| side(it).as_nanos() as f64)).unwrap_or(0.0) as u64
    };
    let total = |side: fn(&Pair) -> Duration| rounds.iter().map(side).sum::<Duration>();
    Speed {
        finding: finding(test.interval()),
        speedup: test.speedup().map_or(1.0, |it| it.value),
        low: test.interval().map(|it| it.0),
        high: test.interval().map(|it| it.1),
        rounds: rounds.len(),
        baseline: baseline.to_owned(),
        baseline_ns: median(|it| it.baseline),
        candidate_ns: median(|it| it.candidate),
        total_ratio: total(|it| it.baseline).div_duration_f64(total(|it| it.candidate)),
        ratios: rounds.iter().map(|it| it.ratio() as f32).collect(),
        distributions: Vec::new(),
        expert_ns: None,
        expert_speedup: None,
        gap_closed: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_requirement_is_open_while_the_interval_covers_it() {
        let decide = |text: &str, interval| decide(text.parse().unwrap(), interval);
        assert_eq!(decide("1.5x", (1.6, 1.9)), Some(true));
        assert_eq!(decide("1.5x", (1.4, 1.9)), None);
        assert_eq!(decide("1.5x", (1.2, 1.4)), Some(false));
        assert_eq!(decide("faster", (0.99, 1.01)), Some(false));
        assert_eq!(decide("not-slower", (0.99, 1.3)), Some(true));
    }
}
