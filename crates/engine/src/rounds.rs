//! Sums rounds up by their median, and holds that against a requirement.

use std::time::Duration;

use fairlap_stats::{self as stats, Estimate, MARGIN, SignTest};
use fairlap_verdict::{Finding, Interval, Requirement, Speed};

/// The mean time of a call on each side, in one round.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pair {
    pub(crate) baseline: Duration,
    pub(crate) candidate: Duration,
}

impl Pair {
    pub(crate) fn ratio(self) -> f64 {
        self.baseline.div_duration_f64(self.candidate)
    }
}

pub(crate) fn is_slower_somewhere(speed: &Speed) -> bool {
    speed.distributions.iter().any(|distribution| distribution.slower)
}

/// `None` while the speedup's interval lies on both sides of the requirement.
pub fn meets(requirement: Requirement, speed: &Speed) -> Option<bool> {
    let interval = speed.low.zip(speed.high);
    let decided = decide(requirement, bounds(speed.finding, speed.speedup, interval)?);
    // No number of rounds would lift the low end above that distribution's.
    decided.or(is_slower_somewhere(speed).then_some(false))
}

/// A candidate that was cut short as far slower has no interval.
pub(crate) fn bounds(
    finding: Finding,
    speedup: f64,
    interval: Option<(f64, f64)>,
) -> Option<(f64, f64)> {
    interval.or((finding == Finding::Slower).then_some((0.0, 2.0 * speedup)))
}

pub(crate) fn decide(requirement: Requirement, (low, high): (f64, f64)) -> Option<bool> {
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

/// `tests` is the number of benchmarks whose intervals are to hold together.
pub(crate) fn sign_test(rounds: &[Pair], tests: usize) -> SignTest {
    let mut test = SignTest::one_of(tests);
    rounds.iter().for_each(|it| test.push(it.ratio()));
    test
}

/// By the sign test alone.
pub(crate) fn median_speed(baseline: &str, rounds: &[Pair], tests: usize) -> Speed {
    let test = sign_test(rounds, tests);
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
        expert_ratio: None,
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
