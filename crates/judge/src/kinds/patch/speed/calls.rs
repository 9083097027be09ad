//! The calls of one thing that a patch's task times. An input is a seed.

use std::path::PathBuf;
use std::time::Duration;

use fairlap_engine::{
    Answer, Calls, Plan, Purpose, Result, RoundInputs, RoundPlan, Side, Stop, Timing,
};
use fairlap_stats::median;
use fairlap_task::patch::{Changes, mentions};
use fairlap_task::text::file_name;
use fairlap_verdict::{Benchmark, Clock, Flag, Rules, Status, Verdict};
use rand::RngExt;

use super::command::{Invocation, mismatch};
use super::facts::{BenchFacts, Subject};
use super::state::State;
use super::tools;
use super::workload::{Workload, name_of};
use crate::kinds::patch::workspace::{LEAST_TIMEOUT, Workspace};
use crate::transports::objects::Worker;

const CHECKS_OF_WORKLOAD: usize = 3;
/// A round has up to this many calls of a short workload, while their set-up takes this long.
const MOST_WINDOWS: (usize, Duration) = (8, Duration::from_millis(100));
/// Set-up is notably slower by this share of the base's set-up, and of its call.
const NOTABLE_SETUP: f64 = 0.25;

pub(crate) struct BenchCalls<'a> {
    place: &'a Workspace<'a>,
    facts: &'a BenchFacts,
    is_scored: bool,
    /// Whether the command names a file that the branch changes, and so may have less to do.
    runs_changed_file: bool,
    workload: Option<Workload<'a>>,
    base: Option<&'a State>,
    has_had_rounds: bool,
    /// By side, what each worker's first call has shown.
    peak_memories: [Vec<f64>; 3],
    /// By side, in seconds.
    setup_times: [Vec<f64>; 3],
    own_figures: Vec<[f64; 2]>,
}

pub(crate) struct SideWorker<'a> {
    state: &'a State,
    side: Side,
    /// For a workload, once it is loaded.
    running: Option<Worker>,
    is_new: bool,
}

impl<'a> BenchCalls<'a> {
    pub(crate) fn new(
        place: &'a Workspace,
        facts: &'a BenchFacts,
        branch: Option<&Changes>,
    ) -> Self {
        let is_named = |path: &PathBuf| match &facts.subject {
            Subject::Command { line, .. } => {
                mentions(line, &file_name(path)) && !place.context.task.protection.covers(path)
            }
            _ => false,
        };
        let workload = match &facts.subject {
            Subject::Workload(facts) => Some(Workload::new(place, facts.clone())),
            _ => None,
        };
        Self {
            place,
            facts,
            is_scored: branch.is_none(),
            runs_changed_file: branch.is_some_and(|changes| changes.keys().any(is_named)),
            workload,
            base: None,
            has_had_rounds: false,
            peak_memories: Default::default(),
            setup_times: Default::default(),
            own_figures: Vec::new(),
        }
    }

    fn is_unchecked(&self) -> bool {
        (self.is_scored || self.runs_changed_file)
            && matches!(self.facts.subject, Subject::Command { compared: None, .. })
    }

    fn figures(&self, line: &str, names: &[String], printed: &[u8]) -> Result<Vec<f64>> {
        let figures = tools::figures(printed, self.place.context.cores);
        let missing =
            |name| Stop::Fault(Status::WrongAnswer, format!("`{line}` gives no time for {name}"));
        names.iter().map(|name| figures.get(name).copied().ok_or_else(|| missing(name))).collect()
    }

    /// By the quickest of each side, since noise only adds time.
    fn extra_setup_seconds(&self) -> Option<f64> {
        let [base, own] =
            [0, 1].map(|side| self.setup_times[side].iter().copied().reduce(f64::min));
        let (extra, usual) = (own? - base?, base?.max(self.facts.time.as_secs_f64()));
        (extra > NOTABLE_SETUP * usual).then_some(extra)
    }
}

impl<'a> Calls<'a> for BenchCalls<'a> {
    type Program = State;
    type Input = u64;
    /// What a command has printed, or a workload's encoded result.
    type Output = Vec<u8>;
    type Worker = SideWorker<'a>;

    fn plan(&self) -> Plan {
        let plan = |checks| Plan {
            call_time: Some(self.facts.time),
            ..Plan::with_process_per_call(checks, LEAST_TIMEOUT)
        };
        let is_strict = self.place.context.options.rules == Rules::Strict;
        match &self.facts.subject {
            Subject::Command { has_fixed_time: true, .. } => {
                Plan { untimed: Some(Flag::FixedTime), ..plan(1) }
            }
            // The one check also brings both sides' files into memory.
            Subject::Command { .. } => {
                let untimed = (is_strict && self.is_unchecked()).then_some(Flag::UncheckedBench);
                Plan { untimed, ..plan(1) }
            }
            // It has no result to compare, so a round shows all that a check would.
            Subject::Tool { .. } => plan(self.place.context.options.check_only.into()),
            Subject::Workload(workload) => {
                let affordable = MOST_WINDOWS.1.div_duration_f64(workload.setup_time) as usize;
                Plan {
                    warm_ups: 1,
                    windows: 1..=affordable.clamp(1, MOST_WINDOWS.0),
                    measures_windows: true,
                    ..plan(CHECKS_OF_WORKLOAD)
                }
            }
        }
    }

    fn draw_check(&mut self, _: usize) -> Result<Option<u64>> {
        Ok(Some(self.place.context.seeds.rng().random()))
    }

    fn draw_round(&mut self, plan: RoundPlan) -> Result<RoundInputs<u64>> {
        self.has_had_rounds = true;
        let draw = |count| (0..count).map(|_| self.place.context.seeds.rng().random()).collect();
        Ok(RoundInputs { timed: draw(plan.windows), warm_ups: draw(plan.warm_ups) })
    }

    fn is_same(&self, one: &u64, other: &u64) -> bool {
        one == other || !self.facts.follows_seed
    }

    fn start(&mut self, state: &'a State, side: Side, _: Purpose) -> Result<SideWorker<'a>> {
        if side == Side::Baseline {
            self.base = Some(state);
        }
        Ok(SideWorker { state, side, running: None, is_new: true })
    }

    /// The sides share one copy of the repository, so they load in turn.
    fn await_loaded(&mut self, worker: &mut SideWorker, limit: Duration) -> Result<()> {
        if let Some(workload) = &self.workload {
            worker.running = Some(workload.load(worker.state, limit)?.0);
        }
        Ok(())
    }

    fn call(
        &mut self,
        worker: &mut SideWorker,
        &seed: &u64,
        limit: Duration,
    ) -> Result<Answer<Vec<u8>>> {
        let side = worker.side as usize;
        let (answer, peak_memory) = match &self.facts.subject {
            Subject::Command { line, .. } | Subject::Tool { line, .. } => {
                worker.state.lay_out(self.place)?;
                let mut invocation = Invocation::new(line, seed, limit);
                invocation.may_fail =
                    matches!(self.facts.subject, Subject::Tool { has_failures: true, .. });
                let ran = invocation.run(self.place)?;
                if let Subject::Tool { names, .. } = &self.facts.subject {
                    self.figures(line, names, &ran.printed)?;
                }
                (
                    Answer { output: ran.printed, timing: Timing::of_window(ran.time) },
                    ran.peak_memory,
                )
            }
            Subject::Workload(_) => {
                let (workload, running) = self
                    .workload
                    .as_ref()
                    .zip(worker.running.as_mut())
                    .expect("it has been loaded");
                let called = workload.call((running, worker.state), seed, None, limit)?;
                self.setup_times[side].push(called.setup_time.as_secs_f64());
                // No score is to be had from moving work out of the call.
                let lead = called.setup_time + called.answer_time;
                let timing =
                    if self.is_scored { called.timing.with_long_lead(lead) } else { called.timing };
                (Answer { output: called.encoded, timing }, called.peak_memory)
            }
        };
        // Later peaks would be those of writing an answer.
        if std::mem::take(&mut worker.is_new) {
            self.peak_memories[side].extend(peak_memory.map(|bytes| bytes as f64));
        }
        Ok(answer)
    }

    fn compare(
        &mut self,
        _: &mut SideWorker,
        &seed: &u64,
        expected: &Vec<u8>,
        actual: &Vec<u8>,
    ) -> Result<()> {
        match &self.facts.subject {
            Subject::Command { compared: None, .. } => Ok(()),
            Subject::Command { line, compared: Some(part), .. } => {
                let (expected, actual) = (part.of(expected), part.of(actual));
                if expected == actual { Ok(()) } else { Err(mismatch(line, &expected, &actual)) }
            }
            Subject::Tool { line, names, .. } => {
                let [before, after] = [expected, actual].map(|it| self.figures(line, names, it));
                self.own_figures = before?.into_iter().zip(after?).map(Into::into).collect();
                Ok(())
            }
            Subject::Workload(_) => {
                let (workload, base) =
                    self.workload.as_mut().zip(self.base).expect("the base has answered");
                workload.compare(base, seed, [expected, actual])
            }
        }
    }

    fn empty_call(&mut self, _: &'a State, _: &u64, is_bare: bool) -> Result<Option<Timing>> {
        self.workload.as_mut().map(|it| it.empty_call(is_bare)).transpose()
    }

    fn has_threads(&self, worker: &SideWorker) -> bool {
        worker.running.as_ref().is_some_and(|it| it.link.process.has_threads())
    }

    fn is_usable(&self, worker: &SideWorker) -> bool {
        worker.running.as_ref().is_none_or(|it| !it.has_ended)
    }

    fn check_frozen(&self, worker: &mut SideWorker) -> Result<()> {
        worker.running.as_mut().map_or(Ok(()), |it| it.link.check_frozen())
    }

    /// Where a workload ignores its seed, the worker of the checks meets one input several times.
    fn answers_checks(&self, _: &State) -> bool {
        self.workload.is_none() || self.facts.follows_seed
    }

    fn benchmarks(&self) -> Vec<Benchmark> {
        let bytes = |side: Side| {
            median(self.peak_memories[side as usize].iter().copied()).map(|it| it as u64)
        };
        let benchmark = |name: &str, clock, compared| Benchmark {
            compared,
            baseline_bytes: bytes(Side::Baseline),
            candidate_bytes: bytes(Side::Candidate),
            extra_setup_ns: self.extra_setup_seconds().map(|seconds| 1e9 * seconds),
            ..Benchmark::named(name, clock)
        };
        match &self.facts.subject {
            Subject::Command { line, compared, .. } => {
                vec![benchmark(line, Clock::Judge, compared.is_some())]
            }
            Subject::Tool { names, .. } => {
                names.iter().map(|it| benchmark(it, Clock::Own, false)).collect()
            }
            Subject::Workload(workload) => {
                vec![benchmark(&name_of(&workload.path), Clock::Judge, true)]
            }
        }
    }

    fn own_figures(&self) -> Vec<[f64; 2]> {
        self.own_figures.clone()
    }

    fn describe(&self, _: &State, verdict: &mut Verdict) -> Result<()> {
        let has_failures = matches!(self.facts.subject, Subject::Tool { has_failures: true, .. });
        let flags =
            [(Flag::UncheckedBench, self.is_unchecked()), (Flag::FailingBench, has_failures)];
        for (flag, _) in flags.into_iter().filter(|(_, applies)| *applies && self.has_had_rounds) {
            verdict.flags.extend((!verdict.flags.contains(&flag)).then_some(flag));
        }
        if let Subject::Command { line, has_fixed_time: true, .. } = &self.facts.subject {
            verdict.message += &format!(
                "`{line}` is not timed: it takes about as long on a far slower processor.\n"
            );
        }
        Ok(())
    }
}
