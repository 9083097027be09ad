//! Holds several benchmarks against a requirement.

use fairlap_stats::MARGIN;
use fairlap_verdict::{Benchmark, Options, Requirement};

use crate::rounds::{bounds, decide};

/// No benchmark may be slower. A requirement that asks for a gain also needs one benchmark with it.
#[derive(Clone, Copy)]
pub struct Gate {
    requirement: Requirement,
    margin: f64,
}

impl Gate {
    /// `None` where nothing is required.
    pub fn of(options: &Options) -> Option<Self> {
        Some(Self::new(options.require?, options))
    }

    pub(crate) fn new(requirement: Requirement, options: &Options) -> Self {
        Self { requirement, margin: options.margin.unwrap_or(MARGIN) }
    }

    /// What every benchmark has to show.
    pub(crate) fn floor(self) -> Requirement {
        let not_slower = 1.0 / (1.0 + self.margin);
        match self.requirement {
            Requirement::Speedup(speedup) => Requirement::Speedup(speedup.min(not_slower)),
            _ => Requirement::Speedup(not_slower),
        }
    }

    /// What one of them has to show.
    pub(crate) fn gain(self) -> Requirement {
        match self.requirement {
            Requirement::NotSlower => self.floor(),
            gain => gain,
        }
    }

    /// `None` while its interval lies on both sides of the margin, or if its work may have moved.
    pub fn is_not_slower(self, benchmark: &Benchmark) -> Option<bool> {
        shows(self.floor(), benchmark)
            .filter(|is_shown| !is_shown || !benchmark.may_have_moved_work())
    }

    pub(crate) fn has_gain(self, benchmark: &Benchmark) -> Option<bool> {
        shows(self.gain(), benchmark)
    }

    /// `None` while more rounds could turn it either way.
    pub fn decide(self, benchmarks: &[Benchmark]) -> Option<bool> {
        let floors = Vec::from_iter(benchmarks.iter().map(|it| self.is_not_slower(it)));
        let gains = Vec::from_iter(benchmarks.iter().map(|it| self.has_gain(it)));
        let has_no_gain = !gains.is_empty() && gains.iter().all(|it| *it == Some(false));
        if floors.contains(&Some(false)) || has_no_gain {
            return Some(false);
        }
        (!floors.contains(&None) && gains.contains(&Some(true))).then_some(true)
    }
}

fn shows(requirement: Requirement, benchmark: &Benchmark) -> Option<bool> {
    let interval = benchmark.low.zip(benchmark.high);
    decide(requirement, bounds(benchmark.finding, benchmark.speedup, interval)?)
}

#[cfg(test)]
mod tests {
    use fairlap_verdict::Clock;

    use super::*;

    #[test]
    fn no_gain_makes_up_for_a_loss_elsewhere() {
        let decide = |text: &str, intervals: &[(f64, f64)]| {
            let benchmark = |&(low, high): &(f64, f64)| Benchmark {
                low: Some(low),
                high: Some(high),
                ..Benchmark::named("", Clock::Judge)
            };
            let gate = Gate { requirement: text.parse().unwrap(), margin: 0.05 };
            gate.decide(&Vec::from_iter(intervals.iter().map(benchmark)))
        };
        let (gain, same, open, loss) = ((9.0, 11.0), (0.97, 1.01), (0.9, 1.1), (0.8, 0.9));
        for requirement in ["not-slower", "faster", "2x"] {
            assert_eq!(decide(requirement, &[gain, same]), Some(true));
            assert_eq!(decide(requirement, &[gain, open]), None);
            assert_eq!(decide(requirement, &[gain, open, loss]), Some(false));
            assert_eq!(decide(requirement, &[]), None);
        }
        assert_eq!(decide("not-slower", &[same, same]), Some(true));
        assert_eq!(decide("faster", &[same, same]), Some(false));
        assert_eq!(decide("12x", &[gain, same]), Some(false));
        assert_eq!(decide("0.7x", &[loss, same]), Some(true));
    }
}
