//! A Python file whose `setup(seed)` is not timed, and whose `run(state)` is timed and compared.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::Duration;

use fairlap_engine::{Link, Result, Stop, Timing};
use fairlap_sandbox::{Command, Scratch, allowed_cores};
use fairlap_task::Repository;
use fairlap_task::patch::WORKLOADS;
use fairlap_verdict::Status;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::facts::WorkloadFacts;
use super::state::State;
use crate::kinds::patch::workspace::{REPOSITORY, Workspace};
use crate::toolchain::package;
use crate::transports::objects::{LOADING, Pieces, Worker};

const START: &str = "import sys; sys.path[0:1] = []; sys.path.append(sys.argv[1]); \
    from fairlap_worker.python.workload import main; main()";
/// So many states that differ only by rounding show how far a float may be off.
const NUDGES: usize = 4;

pub(super) struct Workload<'a> {
    place: &'a Workspace<'a>,
    pub(super) facts: WorkloadFacts,
    /// It never loads the repository.
    checker: Option<Worker>,
    /// One of the base's, for states that are nudged.
    oracle: Option<Worker>,
}

pub(super) struct Called {
    pub(super) encoded: Vec<u8>,
    pub(super) timing: Timing,
    pub(super) setup_time: Duration,
    /// For writing the answer and freeing it.
    pub(super) answer_time: Duration,
    /// Since its worker started.
    pub(super) peak_memory: Option<u64>,
    pub(super) has_result: bool,
    pub(super) has_nested_iterators: bool,
    /// The largest float of a state that was nudged.
    magnitude: f64,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(flatten)]
    pieces: Pieces,
    has_result: bool,
    has_nested_iterators: bool,
}

#[derive(Deserialize)]
struct Difference {
    what: String,
    is_of_floats: bool,
}

/// The seeds that every generator takes.
fn narrowed(seed: u64) -> u32 {
    seed as u32
}

pub(super) fn name_of(path: &Path) -> String {
    path.strip_prefix(WORKLOADS).unwrap_or(path).display().to_string()
}

/// A shell line that runs all that the task times, for a profile.
pub(crate) fn as_one_line(task: &Repository) -> String {
    let script =
        "import runpy, sys; it = runpy.run_path(sys.argv[1]); it[\"run\"](it[\"setup\"](1))";
    let run = |path: &Path| shlex::try_join(["python", "-c", script, path.to_str()?]).ok();
    let workloads = task.workloads.iter().filter_map(|path| run(path));
    task.benches.iter().map(|line| format!("({line}\n)")).chain(workloads).join(" && ")
}

impl<'a> Workload<'a> {
    pub(super) fn new(place: &'a Workspace, facts: WorkloadFacts) -> Self {
        Self { place, facts, checker: None, oracle: None }
    }

    /// With the workload's own tolerance.
    pub(super) fn load(
        &self,
        state: &State,
        limit: Duration,
    ) -> Result<(Worker, Option<[f64; 2]>)> {
        state.lay_out(self.place)?;
        let mut worker = self.start(true)?;
        let window = worker.begin(&json!({ "do": "load_workload" }), limit)?;
        let tolerance = worker.finish(window, LOADING).map_err(|stop| self.explain(stop, None))?;
        Ok((worker, tolerance))
    }

    /// A worker may read the copy, and not write to it.
    fn start(&self, has_repository: bool) -> Result<Worker> {
        let (place, context, copy) = (self.place, self.place.context, self.place.folder());
        let (folder, workers) = (Scratch::new()?, package(context.home)?);
        let python = place.tools.python.as_ref().expect("a task with a workload has a Python");
        let root = copy.join(REPOSITORY);
        let (program, lent) = match has_repository {
            true => (copy.join("python/bin/python"), vec![copy.clone()]),
            false => (python.executable.clone(), place.package_folders()),
        };
        let setup = json!({
            "folder": folder.path(),
            "file": has_repository.then(|| root.join(&self.facts.path).to_string_lossy().into_owned()),
            "project": root.join(&context.task.project).to_string_lossy(),
            "extra_paths": if has_repository { &[][..] } else { &lent[..] },
            "drains_deeply": self.facts.has_nested_iterators,
        });
        let file = folder.path().join("setup.json");
        fs::write(&file, setup.to_string()).map_err(Stop::io("write", &file))?;
        let flags = ["-B", "-u", "-c", START].map(OsString::from);
        let own = [folder.path().to_owned(), workers.clone()];
        let command = Command {
            arguments: [&[program.into()], &flags[..], &[workers.into(), file.into()]].concat(),
            environment: [place.tools.variables(&copy)?, context.steady_conditions()].concat(),
            readable: [&place.tools.readable[..], &lent, &own].concat(),
            ..Command::default()
        };
        // Base and patch get the same, so that no patch fails for what the base needs.
        let limits = context.limits(!has_repository || context.options.memory.is_none());
        let link = Link::open(command, folder, |it| context.sandbox.spawn(it, limits))?;
        Ok(Worker::over(link, !has_repository, limits))
    }

    fn explain(&self, stop: Stop, seed: Option<u64>) -> Stop {
        let call = seed.map(|seed| format!(", on setup({})", narrowed(seed))).unwrap_or_default();
        let stop = stop.reworded(|message| self.place.without_place(&message));
        stop.during(&format!("{}{call}", name_of(&self.facts.path)))
    }

    pub(super) fn call(
        &self,
        (worker, state): (&mut Worker, &State),
        seed: u64,
        nudge: Option<usize>,
        limit: Duration,
    ) -> Result<Called> {
        let context = self.place.context;
        // The other side may have had the copy since, and this one may yet import or read a file.
        state.lay_out(self.place)?;
        let untimed = limit.max(context.time.for_candidate(limit, self.facts.setup_time));
        let mut steps = || {
            let is_first = self.facts.setup_time.is_zero();
            let set_up = json!({ "do": "set_up", "seed": narrowed(seed), "nudge": nudge, "is_first": is_first });
            let (magnitude, setup_time) = (worker.ask(&set_up, untimed)?, worker.last_time);
            let has_several_cores = allowed_cores()?.len() > 1;
            let own = worker
                .ask(&json!({ "do": "call", "has_several_cores": has_several_cores }), limit)?;
            let timing = Timing::new(Duration::from_nanos(own), worker.last_time);
            context.count_call(worker.last_time);
            let peak_memory = worker.link.process.peak_memory(&[]);
            let Reply { pieces, has_result, has_nested_iterators } =
                worker.ask(&json!({ "do": "give_result" }), untimed)?;
            let (mut answer_time, encoded) = (worker.last_time, worker.read_whole(&pieces)?);
            worker.ask::<()>(&json!({ "do": "forget" }), untimed)?;
            answer_time += worker.last_time;
            Ok(Called {
                encoded,
                timing,
                setup_time,
                answer_time,
                peak_memory,
                has_result,
                has_nested_iterators,
                magnitude,
            })
        };
        steps().map_err(|stop| self.explain(stop, Some(seed)))
    }

    /// A fault where `actual` is not what the `base` gives for this seed.
    pub(super) fn compare(&mut self, base: &State, seed: u64, answers: [&[u8]; 2]) -> Result<()> {
        let mut difference = self.difference(answers, &[], true)?;
        if self.facts.tolerance.is_none() && difference.as_ref().is_some_and(|it| it.is_of_floats) {
            let nearby = self.nearby(base, seed).map_err(|stop| stop.blame("the base"))?;
            difference = self.difference(answers, &nearby, true)?;
        }
        let fault =
            |it: Difference| self.explain(Stop::Fault(Status::WrongAnswer, it.what), Some(seed));
        difference.map_or(Ok(()), |it| Err(fault(it)))
    }

    pub(super) fn have_one_result(&mut self, answers: [&[u8]; 2]) -> Result<bool> {
        Ok(self.difference(answers, &[], false)?.is_none())
    }

    /// A state that does not bear nudging shows nothing of rounding.
    fn nearby(&mut self, base: &State, seed: u64) -> Result<Vec<Called>> {
        let limit = self.place.context.time.for_task();
        let mut oracle = match self.oracle.take().filter(|it| !it.has_ended) {
            Some(oracle) => oracle,
            None => self.load(base, limit)?.0,
        };
        let calls =
            (0..NUDGES).map(|nudge| self.call((&mut oracle, base), seed, Some(nudge), limit));
        let nearby = fairlap_engine::unless_fault(calls.collect())?;
        self.oracle = Some(oracle);
        Ok(nearby.unwrap_or_default())
    }

    fn difference(
        &mut self,
        [expected, actual]: [&[u8]; 2],
        nearby: &[Called],
        with_state: bool,
    ) -> Result<Option<Difference>> {
        if expected == actual {
            return Ok(None);
        }
        let request = json!({
            "do": "compare",
            "tolerance": self.facts.tolerance,
            "nearby": nearby.len(),
            "magnitude": nearby.first().map_or(0.0, |it| it.magnitude),
            "with_state": with_state,
            "has_result": self.facts.has_result,
        });
        let limit = self.place.context.time.for_task();
        let checker = self.checker()?;
        checker.lend("expected", [expected])?;
        checker.lend("actual", [actual])?;
        for (index, called) in nearby.iter().enumerate() {
            checker.lend(&format!("nearby {index}"), [&called.encoded[..]])?;
        }
        checker.ask(&request, limit).map_err(Worker::as_unreadable_answer)
    }

    fn checker(&mut self) -> Result<&mut Worker> {
        if self.checker.as_ref().is_none_or(|it| it.has_ended) {
            let mut checker = self.start(false)?;
            let started = checker.empty_call(false, self.place.context.time.for_task());
            started.map_err(|stop| stop.blame("fairlap's worker"))?;
            self.checker = Some(checker);
        }
        Ok(self.checker.as_mut().expect("it has been started"))
    }

    pub(super) fn empty_call(&mut self, is_bare: bool) -> Result<Timing> {
        let limit = self.place.context.time.for_task();
        self.checker()?.empty_call(is_bare, limit).map_err(|stop| stop.blame("fairlap's worker"))
    }
}
