//! Says when the rounds are enough for the sign test, and sums them up.

use std::time::Duration;

use fairlap_stats::{self as stats, Estimate, MARGIN, MOST_ROUNDS, SignTest, StoppingRule};
use fairlap_verdict::{Finding, Interval, Options, Requirement, Speed};

/// The mean time of a call on each side, in one round.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pair {
    pub(crate) baseline: Duration,
    pub(crate) candidate: Duration,
}

pub(crate) fn needs_more(options: &Options, rounds: &[Pair]) -> bool {
    let rule =
        StoppingRule { most_rounds: options.rounds.unwrap_or(MOST_ROUNDS), width: options.width };
    let test = sign_test(rounds);
    let is_undecided = options.require.is_some_and(|requirement| {
        test.interval().and_then(|interval| decide(requirement, interval)).is_none()
    });
    !test.is_done(rule) || is_undecided && test.rounds() < rule.most_rounds
}

/// `None` while the speedup's interval lies on both sides of the requirement.
pub fn meets(requirement: Requirement, speed: &Speed) -> Option<bool> {
    // A candidate that was cut short as far slower has no interval.
    let far_slower = (speed.finding == Finding::Slower).then_some((0.0, 2.0 * speed.speedup));
    decide(requirement, speed.low.zip(speed.high).or(far_slower)?)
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

/// From calls that were so much slower that no test is needed, and too few for an interval.
pub(crate) fn far_slower(baseline: &str, calls: &[Pair]) -> Speed {
    Speed { finding: Finding::Slower, low: None, high: None, ..summary(baseline, calls) }
}

pub(crate) fn sign_test(rounds: &[Pair]) -> SignTest {
    let mut test = SignTest::default();
    rounds.iter().for_each(|it| test.push(it.baseline.div_duration_f64(it.candidate)));
    test
}

pub(crate) fn summary(baseline: &str, rounds: &[Pair]) -> Speed {
    let test = sign_test(rounds);
    let median = |side: fn(&Pair) -> Duration| {
        stats::median(rounds.iter().map(|it| side(it).as_nanos() as f64)).unwrap_or(0.0) as u64
    };
    let total = |side: fn(&Pair) -> Duration| rounds.iter().map(side).sum::<Duration>();
    Speed {
        finding: match test.finding() {
            stats::Finding::Faster => Finding::Faster,
            stats::Finding::Slower => Finding::Slower,
            stats::Finding::Same => Finding::Same,
            stats::Finding::Inconclusive => Finding::Inconclusive,
        },
        speedup: test.speedup().map_or(1.0, |it| it.value),
        low: test.interval().map(|it| it.0),
        high: test.interval().map(|it| it.1),
        rounds: rounds.len(),
        baseline: baseline.to_owned(),
        baseline_ns: median(|it| it.baseline),
        candidate_ns: median(|it| it.candidate),
        total_ratio: total(|it| it.baseline).div_duration_f64(total(|it| it.candidate)),
        ratios: rounds.iter().map(|it| it.baseline.div_duration_f32(it.candidate)).collect(),
        expert_ns: None,
        expert_speedup: None,
        gap_closed: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `clock` gives each round's two times in milliseconds.
    fn measured(options: &Options, clock: impl Fn(usize) -> (f64, f64)) -> Speed {
        let time = |milliseconds: f64| Duration::from_secs_f64(milliseconds / 1e3);
        let mut rounds = Vec::new();
        while needs_more(options, &rounds) {
            let (baseline, candidate) = clock(rounds.len() + 1);
            rounds.push(Pair { baseline: time(baseline), candidate: time(candidate) });
        }
        summary("c", &rounds)
    }

    #[test]
    fn drift_that_both_sides_share_is_no_speedup() {
        let speed =
            measured(&Options::default(), |round| (10.0 * round as f64, 10.0 * round as f64));
        assert_eq!((speed.finding, speed.rounds, speed.speedup), (Finding::Same, 7, 1.0));
    }

    #[test]
    fn one_lucky_round_earns_nothing() {
        let speed =
            measured(&Options::default(), |round| (10.0, if round == 3 { 0.01 } else { 10.0 }));
        assert_eq!((speed.finding, speed.candidate_ns), (Finding::Same, 10_000_000));
    }

    #[test]
    fn noise_is_inconclusive_at_the_budget() {
        let speed = measured(&Options::default(), |round| (10.0, [8.0, 12.0][round % 2]));
        assert_eq!((speed.finding, speed.rounds), (Finding::Inconclusive, 64));
    }

    #[test]
    fn rare_slow_rounds_show_in_the_total_ratio() {
        let speed =
            measured(&Options::default(), |round| (10.0, if round == 1 { 1000.0 } else { 5.0 }));
        assert!(speed.finding == Finding::Faster && speed.total_ratio < 0.2);
    }

    #[test]
    fn too_few_rounds_give_no_interval() {
        let speed = measured(&Options { rounds: Some(3), ..Options::default() }, |_| (10.0, 1.0));
        assert_eq!((speed.finding, speed.low, speed.rounds), (Finding::Inconclusive, None, 3));
        assert_eq!(speed.ratios, [10.0; 3]);
    }

    #[test]
    fn rounds_go_on_until_a_requirement_is_decided() {
        let clock = |round| (if round == 1 { 14.0 } else { 20.0 }, 10.0);
        let require = Requirement::Speedup(1.5);
        assert_eq!(meets(require, &measured(&Options::default(), clock)), None);
        let options = Options { require: Some(require), ..Options::default() };
        assert_eq!(meets(require, &measured(&options, clock)), Some(true));
    }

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
