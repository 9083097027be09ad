//! Times a task's benchmarks one after another, and sums them up in one speed.

use fairlap_verdict::{
    Benchmark, Clock, DistributionSpeed, Finding, Flag, Interval, Requirement, Speed, Verdict,
};

use crate::comparison::Comparison;
use crate::context::Context;
use crate::gate::Gate;
use crate::kind::Calls;
use crate::own_figures;
use crate::rounds::finding;
use crate::samples::CLEARLY_SLOWER;
use crate::stop::Result;
use crate::timing::{self, Goal};

pub(crate) struct Benchmarks<'a> {
    context: &'a Context<'a>,
    /// 0 for a task that has just one speed to report.
    count: usize,
    /// As the kind has stated it. `Own` means that a benchmark's own figures count in the speed.
    clock: Clock,
    timed: Vec<Benchmark>,
    /// Of those on the judge's clock.
    speeds: Vec<Speed>,
    messages: Vec<String>,
}

impl<'a> Benchmarks<'a> {
    pub(crate) fn new(context: &'a Context, count: usize, verdict: &Verdict) -> Self {
        let (clock, timed, speeds) = (verdict.evidence.clock, Vec::new(), Vec::new());
        Self { context, count, clock, timed, speeds, messages: Vec::new() }
    }

    pub(crate) fn time<'c, C: Calls<'c>>(
        &mut self,
        comparison: &mut Comparison<'c, C>,
        candidate: &'c C::Program,
        verdict: &mut Verdict,
    ) -> Result<()> {
        let context = self.context;
        let Some(Benchmark { clock, .. }) = comparison.calls.benchmarks().pop() else {
            let goal = Goal { tests: 1, requirements: Vec::from_iter(context.options.require) };
            return timing::time(context, comparison, candidate, &goal, verdict);
        };
        if clock == Clock::Own {
            let timed = own_figures::time(context, comparison, candidate, self.count, &self.timed)?;
            self.timed.extend(timed);
            return Ok(());
        }

        let mut own = Verdict { message: String::new(), ..verdict.clone() };
        own.evidence.clock = clock;
        timing::time(context, comparison, candidate, &self.goal(), &mut own)?;
        own.flags.retain(|flag| !verdict.flags.contains(flag));
        verdict.flags.extend(own.flags);
        let Some((speed, benchmark)) = own.speed.zip(comparison.calls.benchmarks().pop()) else {
            return Ok(());
        };
        if !own.message.is_empty() {
            self.messages.push(format!("{}: {}", benchmark.name, own.message));
        }
        self.timed.push(with_speed(Benchmark { clock: own.evidence.clock, ..benchmark }, &speed));
        self.speeds.push(speed);
        Ok(())
    }

    /// For the next benchmark.
    fn goal(&self) -> Goal {
        let has_failed =
            |it: &Gate| self.timed.iter().any(|of| it.is_not_slower(of) == Some(false));
        let mut requirements = Vec::new();
        if let Some(gate) = Gate::of(self.context.options).filter(|it| !has_failed(it)) {
            let has_gain = self.timed.iter().any(|it| gate.has_gain(it) == Some(true));
            // Showing that there is no gain at all takes long, and a later benchmark may have one.
            let can_wait = gate.gain() == Requirement::Faster && self.timed.len() + 1 < self.count;
            requirements.push(gate.floor());
            requirements.extend((!has_gain && !can_wait).then_some(gate.gain()));
        }
        Goal { tests: self.count, requirements }
    }

    pub(crate) fn write_to(mut self, verdict: &mut Verdict) {
        if self.timed.is_empty() {
            return;
        }
        let counts = |it: &&Benchmark| it.clock != Clock::Own || self.clock == Clock::Own;
        let counted = Vec::from_iter(self.timed.iter().filter(counts));
        let name = verdict.baseline.as_ref().map_or("", |baseline| &baseline.name);
        verdict.speed = match counted[..] {
            [] => None,
            [_] if self.speeds.len() == 1 => self.speeds.pop(),
            _ => Some(combined(name, &counted)),
        };
        if let Some(speed) = &mut verdict.speed {
            let over_expert = counted.iter().map(|it| Some(it.expert_speedup? / it.speedup));
            speed.expert_ratio =
                over_expert.sum::<Option<f64>>().map(|it| counted.len() as f64 / it);
            if speed.distributions.iter().any(|it| it.slower) {
                verdict.flags.push(Flag::SlowerOnSomeInputs);
            }
        }
        let has = |clock: &Clock| counted.iter().any(|it| it.clock == *clock);
        let weakest = [Clock::Own, Clock::Bounded, Clock::Judge].into_iter().find(has);
        verdict.evidence.clock = weakest.unwrap_or(Clock::Own);
        verdict.flags.extend((counted.len() < self.timed.len()).then_some(Flag::SelfTimed));
        verdict.message += &self.messages.join("\n");
        verdict.benchmarks = self.timed;
    }
}

fn with_speed(benchmark: Benchmark, speed: &Speed) -> Benchmark {
    Benchmark {
        finding: speed.finding,
        speedup: speed.speedup,
        low: speed.low,
        high: speed.high,
        rounds: speed.rounds,
        baseline_ns: speed.baseline_ns as f64,
        candidate_ns: speed.candidate_ns as f64,
        expert_speedup: speed.expert_speedup.map(|it| it.value),
        ratios: speed.ratios.clone(),
        ..benchmark
    }
}

/// Geometric means. The benchmarks' intervals hold together, so the means of their ends hold too.
/// As with a function's inputs, one benchmark that is clearly slower leaves no gain.
fn combined(baseline: &str, benchmarks: &[&Benchmark]) -> Speed {
    let mean = |figure: fn(&Benchmark) -> Option<f64>| {
        let logs = benchmarks.iter().map(|it| Some(figure(it)?.ln())).sum::<Option<f64>>();
        logs.map(|sum| (sum / benchmarks.len() as f64).exp())
    };
    let always = |figure| mean(figure).expect("every benchmark has it");
    let is_slower = |it: &Benchmark| {
        it.finding == Finding::Slower && it.high.unwrap_or(it.speedup) * CLEARLY_SLOWER.0 < 1.0
    };
    let losses = benchmarks.iter().filter(|it| is_slower(it)).map(|it| it.speedup);
    let speedup = always(|it| Some(it.speedup));
    let (low, high) = (mean(|it| it.low).map(|low| losses.fold(low, f64::min)), mean(|it| it.high));
    let is_far_slower = low.is_none() && speedup < 1.0 && benchmarks.iter().any(|it| is_slower(it));
    let part = |it: &&Benchmark| DistributionSpeed {
        name: it.name.clone(),
        speedup: it.speedup,
        slower: benchmarks.len() > 1 && is_slower(it),
    };
    let expert_speedup = mean(|it| it.expert_speedup);
    let baseline_ns = always(|it| Some(it.baseline_ns));
    Speed {
        finding: if is_far_slower { Finding::Slower } else { finding(low.zip(high)) },
        speedup,
        low,
        high,
        rounds: benchmarks.iter().map(|it| it.rounds).min().unwrap_or_default(),
        baseline: baseline.to_owned(),
        baseline_ns: baseline_ns.ceil() as u64,
        candidate_ns: always(|it| Some(it.candidate_ns)).ceil() as u64,
        total_ratio: speedup,
        ratios: Vec::new(),
        distributions: benchmarks.iter().map(part).collect(),
        expert_ns: expert_speedup.map(|it| (baseline_ns / it).ceil() as u64),
        expert_speedup: expert_speedup.map(|value| Interval { value, low: None, high: None }),
        gap_closed: None,
        expert_ratio: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn benchmark(speedup: f64) -> Benchmark {
        let interval = (0.9 * speedup, 1.1 * speedup);
        Benchmark {
            finding: finding(Some(interval)),
            speedup,
            low: Some(interval.0),
            high: Some(interval.1),
            ..Benchmark::named("", Clock::Judge)
        }
    }

    #[test]
    fn the_speed_is_the_geometric_mean_and_a_clear_loss_leaves_no_gain() {
        let speed = combined("base", &[&benchmark(9.0), &benchmark(1.0)]);
        assert!((speed.speedup - 3.0).abs() < 1e-9 && (speed.low.unwrap() - 2.7).abs() < 1e-9);
        assert_eq!(speed.finding, Finding::Faster);
        let speed = combined("base", &[&benchmark(18.0), &benchmark(0.5)]);
        assert_eq!((speed.finding, speed.low), (Finding::Inconclusive, Some(0.5)));
    }
}
