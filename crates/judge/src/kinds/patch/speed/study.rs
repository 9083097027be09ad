//! Finds out, once, how each of a task's benchmarks behaves on the base.

use std::path::Path;
use std::time::Duration;

use fairlap_engine::{Result, Stop, unless_fault};
use fairlap_verdict::Status;
use rand::RngExt;

use super::command::{Invocation, Ran};
use super::facts::{BenchFacts, Subject, WorkloadFacts};
use super::printed::Compared;
use super::state::State;
use super::tools;
use super::workload::{Workload, name_of};
use crate::kinds::patch::workspace::{Changes, Workspace};
use crate::toolchain::Author;

/// Throttled, a command takes seven times its processor time longer. One that takes less than this
/// many times longer has its time decided by a clock.
const LEAST_STRETCH: f64 = 2.8;
/// Less is too little to tell.
const LEAST_PROCESSOR_TIME: Duration = Duration::from_millis(50);
/// A result with few values may be the same on several seeds by chance.
const OTHER_SEEDS: usize = 3;

struct Sides<'a> {
    place: &'a Workspace<'a>,
    base: State,
    expert: Option<State>,
}

pub(crate) fn study(place: &Workspace, expert: Option<&Changes>) -> Result<Vec<BenchFacts>> {
    let task = place.context.task;
    if !task.is_timed() {
        return Ok(Vec::new());
    }
    place.context.stage("trying the benchmarks on the base");
    let base = State::build(place, &Changes::new(), Author::Task)?;
    let expert = expert.map(|changes| unless_fault(State::build(place, changes, Author::Task)));
    let sides = Sides { place, base, expert: expert.transpose()?.flatten() };
    let workloads = task.workloads.iter().map(|path| sides.of_workload(path));
    workloads.chain(task.benches.iter().map(|line| sides.of_command(line))).collect()
}

impl Sides<'_> {
    fn of_command(&self, line: &str) -> Result<BenchFacts> {
        let (place, context, base) = (self.place, self.place.context, &self.base);
        let run = |state: &State, seed| {
            state.lay_out(place)?;
            Invocation::trying(line, seed, context.time.for_task()).run(place)
        };
        let mut rng = context.seeds.rng();
        let seed = rng.random();
        let first = run(base, seed)?;
        let names = Vec::from_iter(tools::figures(&first.printed, context.cores).into_keys());
        if first.has_failed && !context.task.timed_files.is_empty() {
            self.check_that_none_is_lost(line, &names)?;
        }
        if !names.is_empty() {
            let subject =
                Subject::Tool { line: line.to_owned(), names, has_failures: first.has_failed };
            return Ok(BenchFacts {
                subject,
                time: first.time,
                follows_seed: false,
                expert_speedup: None,
            });
        } else if tools::asks_for_figures(line) {
            return Err(Stop::Unsupported(format!(
                "`{line}` gives no benchmark's time on the base. Check its filter. If the benchmark \
                 is new in a file that the base has, `diff` takes that with --new-benchmarks"
            )));
        }

        let runs = [first, run(base, seed)?, run(base, seed)?];
        let quickest = runs.iter().min_by_key(|it| it.time).expect("there are three");
        let of_expert = self.expert.as_ref().map(|state| unless_fault(run(state, seed)));
        let of_expert = of_expert.transpose()?.flatten();
        let outputs = Vec::from_iter(runs.iter().chain(&of_expert).map(|it| it.printed.clone()));
        let compared = Compared::repeating_in(&outputs);
        let follows_seed = match compared {
            Some(part) => part.of(&run(base, rng.random())?.printed) != part.of(&outputs[0]),
            None => false,
        };
        let has_fixed_time = self.has_fixed_time(line, seed, quickest)?;
        Ok(BenchFacts {
            subject: Subject::Command { line: line.to_owned(), compared, has_fixed_time },
            time: quickest.time,
            follows_seed,
            expert_speedup: of_expert.map(|it| quickest.time.div_duration_f64(it.time)),
        })
    }

    /// A file that the base is given may keep its own benchmarks from building.
    fn check_that_none_is_lost(&self, line: &str, names: &[String]) -> Result<()> {
        let context = self.place.context;
        self.place.lay_out(&Changes::new())?;
        let alone =
            unless_fault(Invocation::trying(line, 0, context.time.for_task()).run(self.place))?;
        let own = alone.map(|it| tools::figures(&it.printed, context.cores)).unwrap_or_default();
        let lost = own.keys().find(|name| !names.contains(name));
        lost.map_or(Ok(()), |name| {
            Err(Stop::Fault(Status::Crashed, format!("{name} no longer runs")))
        })
    }

    /// Throttling makes all work dearer, as a slower change would. A command that runs until a
    /// deadline hardly shows that.
    fn has_fixed_time(&self, line: &str, seed: u64, usual: &Ran) -> Result<bool> {
        let working = usual.processor_time.min(usual.time);
        if working < LEAST_PROCESSOR_TIME {
            return Ok(false);
        }
        let mut throttled =
            Invocation::new(line, seed, usual.time + working.mul_f64(LEAST_STRETCH));
        throttled.is_throttled = true;
        self.base.lay_out(self.place)?;
        Ok(unless_fault(throttled.run(self.place))?.is_some())
    }

    fn of_workload(&self, path: &Path) -> Result<BenchFacts> {
        let (context, base) = (self.place.context, &self.base);
        let (limit, mut rng) = (context.time.for_task(), context.seeds.rng());
        let facts = WorkloadFacts { path: path.to_owned(), ..WorkloadFacts::default() };
        let (mut workload, seed) = (Workload::new(self.place, facts), rng.random());
        let (mut worker, tolerance) = workload.load(base, limit)?;
        let first =
            workload.call((&mut worker, base), seed, None, limit).map_err(not_comparable)?;
        let facts = &mut workload.facts;
        (facts.tolerance, facts.setup_time) = (tolerance, first.setup_time);
        (facts.has_result, facts.has_nested_iterators) =
            (first.has_result, first.has_nested_iterators);

        let (mut worker, _) = workload.load(base, limit)?;
        let (mut follows_seed, mut seeds_left) = (false, OTHER_SEEDS);
        while !follows_seed && seeds_left > 0 {
            let other = workload.call((&mut worker, base), rng.random(), None, limit)?;
            follows_seed = !workload.have_one_result([&first.encoded, &other.encoded])?;
            seeds_left -= 1;
        }
        let again = workload.call((&mut worker, base), seed, None, limit)?;
        workload.facts.setup_time = again.setup_time;
        if let Err(Stop::Fault(_, what)) =
            workload.compare(base, seed, [&first.encoded, &again.encoded])
        {
            return Err(Stop::Unsupported(format!(
                "{} gives two results for one seed on the base; draw all that is random from the \
                 seed, and return no times or addresses\n{what}",
                name_of(path)
            )));
        }
        // Without a seed to follow, a second call could find its answer remembered.
        let time = if follows_seed { again.timing.own() } else { first.timing.own() };

        let mut of_expert = |state: &State| {
            let (mut worker, _) = workload.load(state, limit)?;
            if follows_seed {
                workload.call((&mut worker, state), rng.random(), None, limit)?;
            }
            let called = workload.call((&mut worker, state), seed, None, limit)?;
            Ok(time.div_duration_f64(called.timing.own()))
        };
        let expert_speedup = self.expert.as_ref().map(|state| unless_fault(of_expert(state)));
        let expert_speedup = expert_speedup.transpose()?.flatten();
        Ok(BenchFacts {
            subject: Subject::Workload(workload.facts),
            time,
            follows_seed,
            expert_speedup,
        })
    }
}

fn not_comparable(stop: Stop) -> Stop {
    match stop {
        Stop::Fault(Status::WrongAnswer, what) => Stop::Unsupported(format!(
            "{what}\nHave run() return what it has computed, as plain data such as lists or arrays."
        )),
        other => other,
    }
}
