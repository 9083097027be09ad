//! Rounds of a command that times several benchmarks itself. Each has a test of its own.

use std::time::Duration;

use fairlap_stats::{SignTest, median};
use fairlap_verdict::{Benchmark, Finding, Options, Requirement};

use crate::comparison::Comparison;
use crate::context::Context;
use crate::gate::Gate;
use crate::kind::Calls;
use crate::rounds::finding;
use crate::stop::Result;
use crate::timing::most_rounds;
use crate::window::Stopwatch;

/// Where nothing is required: this many rounds are always worth their time, and more while they
/// have taken no longer than this.
const AFFORDABLE: (usize, Duration) = (16, Duration::from_secs(30));

/// One benchmark's figures so far.
#[derive(Clone)]
struct Series {
    test: SignTest,
    pairs: Vec<[f64; 2]>,
    /// The test's intervals hold after every round at once, so what one has shown stays shown.
    shown: Option<(f64, f64)>,
}

impl Series {
    fn push(&mut self, pair: [f64; 2]) {
        self.test.push(pair[0] / pair[1]);
        self.pairs.push(pair);
        let narrowed = |(low, high): (f64, f64)| {
            self.shown.map_or((low, high), |shown| (low.max(shown.0), high.min(shown.1)))
        };
        self.shown = self.test.interval().map(narrowed);
    }

    fn fill_in(&self, benchmark: Benchmark) -> Benchmark {
        let speedup = self.test.speedup().map_or(1.0, |it| it.value);
        let interval = self.shown.map(|(low, high)| (low.min(speedup), high.max(speedup)));
        let (low, high) = interval.unzip();
        let middle = |side: usize| median(self.pairs.iter().map(|it| it[side])).unwrap_or_default();
        Benchmark {
            finding: finding(interval),
            speedup,
            low,
            high,
            rounds: self.pairs.len(),
            baseline_ns: middle(0),
            candidate_ns: middle(1),
            ratios: self.pairs.iter().map(|pair| (pair[0] / pair[1]) as f32).collect(),
            ..benchmark
        }
    }
}

/// `tests` counts all of the task's benchmarks, and `earlier` are those that have been timed.
pub(crate) fn time<'a, C: Calls<'a>>(
    context: &Context,
    comparison: &mut Comparison<'a, C>,
    candidate: &'a C::Program,
    tests: usize,
    earlier: &[Benchmark],
) -> Result<Vec<Benchmark>> {
    let mut benchmarks = comparison.calls.benchmarks();
    let empty = Series { test: SignTest::one_of(tests), pairs: Vec::new(), shown: None };
    let (mut all_series, started) = (vec![empty; benchmarks.len()], Stopwatch::start());
    comparison.times_expert = false;
    let is_allowed =
        |round: &usize| *round <= most_rounds(context.options, tests, started.elapsed());
    for round in (1..).take_while(is_allowed) {
        context.stage(&format!("timing, round {round}"));
        if comparison.round(candidate)?.is_none() {
            break;
        }
        let figures = comparison.calls.own_figures();
        all_series.iter_mut().zip(figures).for_each(|(series, pair)| series.push(pair));
        let described = all_series.iter().zip(comparison.calls.benchmarks());
        benchmarks = described.map(|(series, benchmark)| series.fill_in(benchmark)).collect();
        let is_affordable = round < AFFORDABLE.0 || started.elapsed() < AFFORDABLE.1;
        if !needs_more(context.options, &benchmarks, earlier, is_affordable) {
            break;
        }
    }
    Ok(benchmarks)
}

fn needs_more(
    options: &Options,
    benchmarks: &[Benchmark],
    earlier: &[Benchmark],
    is_affordable: bool,
) -> bool {
    let is_too_wide = |it: &Benchmark| match it.low.zip(it.high) {
        Some((low, high)) => options.width.is_some_and(|width| high / low - 1.0 > width),
        None => true,
    };
    if benchmarks.iter().any(is_too_wide) {
        return true;
    }
    let Some(gate) = Gate::of(options) else {
        let gate = Gate::new(Requirement::NotSlower, options);
        let is_open = |it: &Benchmark| {
            it.finding == Finding::Inconclusive && gate.is_not_slower(it).is_none()
        };
        return is_affordable && benchmarks.iter().any(is_open);
    };
    let all = || earlier.iter().chain(benchmarks);
    let has_failed = all().any(|it| gate.is_not_slower(it) == Some(false));
    let has_gain = all().any(|it| gate.has_gain(it) == Some(true));
    let is_open = |it| gate.is_not_slower(it).is_none() || !has_gain && gate.has_gain(it).is_none();
    !has_failed && benchmarks.iter().any(is_open)
}

#[cfg(test)]
mod tests {
    use fairlap_verdict::Clock;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::seeds::Rng;

    const COUNT: usize = 20;

    /// Each figure is off by up to 4%. The last benchmark has this speedup, and the others none.
    fn gated(speedup: f64, seed: u64) -> (Option<bool>, Vec<Benchmark>) {
        let require = Some(Requirement::NotSlower);
        let options = Options { require, margin: Some(0.05), ..Options::default() };
        let empty = Series { test: SignTest::one_of(COUNT), pairs: Vec::new(), shown: None };
        let (mut rng, mut all_series) = (Rng::seed_from_u64(seed), vec![empty; COUNT]);
        let mut benchmarks = Vec::new();
        for _ in 0..fairlap_stats::MOST_ROUNDS {
            for (index, series) in all_series.iter_mut().enumerate() {
                let truth = [if index + 1 == COUNT { speedup } else { 1.0 }, 1.0];
                series.push(truth.map(|time| time * rng.random_range(0.96..1.04)));
            }
            let blank = || Benchmark::named("", Clock::Own);
            benchmarks = all_series.iter().map(|series| series.fill_in(blank())).collect();
            if !needs_more(&options, &benchmarks, &[], true) {
                break;
            }
        }
        (Gate::of(&options).unwrap().decide(&benchmarks), benchmarks)
    }

    #[test]
    fn twenty_equal_benchmarks_pass_and_their_intervals_hold_together() {
        let runs = Vec::from_iter((0..100).map(|seed| gated(1.0, seed)));
        assert!(runs.iter().all(|(passes, _)| *passes == Some(true)));
        let misses = |it: &Benchmark| it.low > Some(1.0) || it.high < Some(1.0);
        assert!(runs.iter().filter(|(_, benchmarks)| benchmarks.iter().any(misses)).count() <= 5);
    }

    #[test]
    fn one_slower_benchmark_in_twenty_fails_the_gate() {
        assert!((0..20).all(|seed| gated(0.9, seed).0 == Some(false)));
    }
}
