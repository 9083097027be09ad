//! Sets a candidate against the baseline, call by call: in checks, and in paired rounds.

use std::time::Duration;

use fairlap_verdict::Status;
use rand::seq::SliceRandom;

use crate::clock::{Round, Timing};
use crate::context::{Context, Progress};
use crate::cutoff::SlowCutoff;
use crate::kind::{Answer, Calls, Check, Plan, Purpose, RoundInputs, Side};
use crate::rounds::Pair;
use crate::stop::{Result, Stop, or_reason};
use crate::window::Stopwatch;

/// A round sums enough windows for the baseline to run about this long.
const ROUND_TIME: Duration = Duration::from_millis(10);
/// Where inputs are guesses, the task's own code may refuse this many.
const MOST_REFUSALS: usize = 16;
/// TorchScript optimizes on its second or third call.
const MOST_WARM_UPS: usize = 3;
/// An early call is slow from being early if it takes this many later ones, and this much more.
const SLOW_START: (u32, Duration) = (3, Duration::from_millis(5));
/// The default limit is meant to allow this many calls of a slow reference.
const LIMIT_IN_REFERENCES: u32 = 4;
const TASK_CODE: &str = "the task's own code";

pub struct Comparison<'a, C: Calls<'a>> {
    context: Context<'a>,
    pub calls: C,
    pub(crate) plan: Plan,
    baseline: &'a C::Program,
    /// It leaves the rounds if it fails.
    pub(crate) expert: Option<&'a C::Program>,
    /// For loading the candidate, and for each of its calls.
    pub(crate) limit: Duration,
    pub(crate) cutoff: SlowCutoff,
    refusals: usize,
    /// For each worker of a round. The checks may raise it.
    pub warm_ups: usize,
    /// How many runs through the checks, and how many rounds, were begun. Seeds go by these.
    passes: usize,
    rounds: usize,
    /// How many calls the latest run through the checks got right.
    pub(crate) passed: usize,
    pub(crate) longest_load: Duration,
    pub(crate) lacked_warm_up: bool,
}

impl<'a, C: Calls<'a>> Comparison<'a, C> {
    pub fn new<T>(context: &Context<'a, T>, calls: C, baseline: &'a C::Program) -> Self {
        let plan = calls.plan();
        let usual = plan.call_time.unwrap_or_default();
        let limit = context.time.for_candidate(plan.least_limit, usual);
        Self {
            context: context.with_task(()),
            calls,
            baseline,
            expert: None,
            limit,
            cutoff: SlowCutoff::new(limit, usual),
            refusals: 0,
            warm_ups: plan.warm_ups,
            passes: 0,
            rounds: 0,
            passed: 0,
            longest_load: Duration::ZERO,
            lacked_warm_up: false,
            plan,
        }
    }

    /// For another candidate, with the task's own workers still warm.
    pub fn start_over(&mut self, limit: Duration) {
        (self.limit, self.refusals) = (limit, 0);
        self.cutoff = SlowCutoff::new(limit, self.plan.call_time.unwrap_or_default());
    }

    /// One worker meets every check, so that whatever it remembers of one call shows in the next.
    /// It is handed back, if it is still there.
    pub fn check(&mut self, candidate: &'a C::Program) -> Result<Option<C::Worker>> {
        (self.passes, self.passed) = (self.passes + 1, 0);
        self.calls.clear_shared_memory();
        let (mut of_baseline, mut of_candidate) = (None, None);
        let mut times = Vec::new();
        for (index, check) in self.plan.checks.clone().into_iter().enumerate() {
            let answered = loop {
                self.context.seeds.enter("check", &[self.passes, index, self.refusals]);
                match self.ask_baseline(index, candidate, &mut of_baseline) {
                    Ok(answered) => break answered,
                    Err(Stop::Fault(..)) if check.is_optional => break None,
                    Err(stop) => self.excuse(stop)?,
                }
            };
            let Some((input, expected)) = answered else { continue };
            if self.plan.call_time.is_none() {
                self.limit = self.context.time.for_candidate(self.limit, expected.timing.window());
            }
            let mut worker = self.usable(of_candidate.take(), candidate, Side::Candidate)?;
            let actual = self.calls.call(&mut worker, &input, self.limit);
            let sides = (candidate, &mut worker);
            if let Some(timing) = self.settle(sides, &input, check, &expected, actual)? {
                times.push(timing.window());
                (of_candidate, self.passed) = (Some(worker), times.len());
            }
        }
        if self.plan.warm_ups > 0 {
            self.warm_ups = self.warm_ups.max(warm_ups(&times));
        }
        Ok(of_candidate)
    }

    /// A check's input, and the baseline's answer to it. `None` where the check is passed over.
    #[expect(clippy::type_complexity, reason = "the pair has no other use")]
    fn ask_baseline(
        &mut self,
        index: usize,
        candidate: &C::Program,
        running: &mut Option<C::Worker>,
    ) -> Result<Option<(C::Input, Answer<C::Output>)>> {
        let Some(input) = self.calls.draw_check(index)? else { return Ok(None) };
        if self.cutoff.has_ended() && self.calls.is_beyond_reference(candidate, &input) {
            return Ok(None);
        }
        let mut worker = self.usable(running.take(), self.baseline, Side::Baseline)?;
        // An optional input may be one on which the task's own code never ends.
        let is_optional = self.plan.checks[index].is_optional;
        let limit = self.limit_of(if is_optional { Side::Candidate } else { Side::Baseline });
        let expected = self.calls.call(&mut worker, &input, limit)?;
        *running = Some(worker);
        Ok(self.calls.is_telling(&input, &expected.output).then_some((input, expected)))
    }

    /// The worker for the next check: the running one, or a new one.
    fn usable(
        &mut self,
        running: Option<C::Worker>,
        program: &'a C::Program,
        side: Side,
    ) -> Result<C::Worker> {
        if let Some(worker) = running.filter(|worker| self.calls.is_usable(worker)) {
            return Ok(worker);
        }
        let purpose =
            if side == Side::Candidate { Purpose::BeChecked } else { Purpose::AnswerChecks };
        let started = self.calls.start(program, purpose);
        let mut worker = started.map_err(|stop| blame(side, stop))?;
        self.await_loaded(&mut worker, side, Stopwatch::start()).map(|()| worker)
    }

    fn await_loaded(&mut self, worker: &mut C::Worker, side: Side, since: Stopwatch) -> Result<()> {
        let limit = self.limit_of(side) + self.plan.load_time;
        let loaded = self.calls.await_loaded(worker, limit);
        loaded.map_err(|stop| blame(side, stop.during("while loading")))?;
        if side == Side::Candidate && self.plan.warm_ups > 0 {
            self.longest_load = self.longest_load.max(since.elapsed());
        }
        Ok(())
    }

    /// New workers for all sides, warm-ups, and the timed calls. Every call is checked.
    /// `None` where the task's own code refused an input, or the candidate was cut off.
    pub fn round(
        &mut self,
        candidate: &'a C::Program,
        distribution: usize,
    ) -> Result<Option<Round>> {
        self.rounds += 1;
        self.context.seeds.enter("inputs", &[self.rounds]);
        let RoundInputs { warm_ups, timed } = match self.draw_round(distribution) {
            Ok(inputs) => inputs,
            Err(stop) => return self.excuse(stop).map(|()| None),
        };
        self.lacked_warm_up |= self.warm_ups > 0 && warm_ups.is_empty();
        self.context.seeds.enter("workers", &[self.rounds]);
        let mut workers = self.start_all(candidate)?;

        let mut timings = Vec::new();
        for (index, input) in warm_ups.iter().chain(&timed).enumerate() {
            self.context.seeds.enter("call", &[self.rounds, index]);
            let is_timed = index >= warm_ups.len();
            let Some(timing) = self.call_all(candidate, &mut workers, input, is_timed)? else {
                return Ok(None);
            };
            if is_timed {
                timings.push(timing);
            }
        }
        self.calls.retire(workers.into_iter().flatten().collect());
        Ok(Some(Round::mean(&timings)))
    }

    /// No timed worker meets an input twice, so a repeat is dropped: a warm-up before a timed call.
    fn draw_round(&mut self, distribution: usize) -> Result<RoundInputs<C::Input>> {
        let wanted = self.plan.call_time.map_or(1.0, |time| ROUND_TIME.div_duration_f64(time));
        let windows = (wanted.round() as usize).clamp(1, self.plan.most_windows);
        let drawn = self.calls.draw_round(distribution, self.warm_ups, windows)?;
        let distinct = |inputs: Vec<C::Input>, taken: &[C::Input]| {
            let mut kept = Vec::new();
            for input in inputs {
                if !taken.iter().chain(&kept).any(|other| self.calls.is_same(other, &input)) {
                    kept.push(input);
                }
            }
            kept
        };
        let timed = distinct(drawn.timed, &[]);
        Ok(RoundInputs { warm_ups: distinct(drawn.warm_ups, &timed), timed })
    }

    /// By side. They load at the same time.
    fn start_all(&mut self, candidate: &'a C::Program) -> Result<[Option<C::Worker>; 3]> {
        self.calls.clear_shared_memory();
        let (programs, since) =
            ([Some(self.baseline), Some(candidate), self.expert], Stopwatch::start());
        let mut started = [None, None, None];
        for side in self.shuffled_sides() {
            let program = programs[side as usize];
            started[side as usize] =
                program.map(|program| self.calls.start(program, Purpose::Round));
        }
        let mut load = |side: Side| {
            let worker = started[side as usize].take().transpose();
            let Some(mut worker) = worker.map_err(|stop| blame(side, stop))? else {
                return Ok(None);
            };
            self.await_loaded(&mut worker, side, since).map(|()| Some(worker))
        };
        // The candidate is awaited first, so that it gets no time beyond its limit.
        let [candidate, baseline, expert] =
            [Side::Candidate, Side::Baseline, Side::Expert].map(&mut load);
        Ok([baseline?, candidate?, self.unless_expert_fails(expert)?])
    }

    /// Each side takes its turn on one input, while the others are frozen. A candidate's failure
    /// counts only once the baseline has shown that the input is valid.
    fn call_all(
        &mut self,
        candidate: &'a C::Program,
        workers: &mut [Option<C::Worker>; 3],
        input: &C::Input,
        is_timed: bool,
    ) -> Result<Option<Round>> {
        let mut answers = [None, None, None];
        for side in self.shuffled_sides() {
            let Some(worker) = &mut workers[side as usize] else { continue };
            let limit = self.limit_of(side);
            match self.calls.call(worker, input, limit) {
                Err(stop) if side == Side::Baseline => return self.excuse(stop).map(|()| None),
                answer => answers[side as usize] = Some(answer),
            }
        }
        let ([Some(Ok(expected)), Some(actual), of_expert], [_, Some(worker), expert]) =
            (answers, workers)
        else {
            unreachable!("the baseline and the candidate are in every round");
        };
        let actual = actual.and_then(|answer| self.calls.check_frozen(worker).map(|()| answer));
        let check = Check { is_optional: false, is_timed_size: is_timed };
        let timing = self.settle((candidate, worker), input, check, &expected, actual)?;
        let Some(timing) = timing.filter(|_| !self.cutoff.has_ended()) else { return Ok(None) };

        let of_expert = of_expert.zip(expert.as_mut()).map(|(answer, worker)| {
            let answer = answer?;
            self.calls.compare(worker, input, &expected.output, &answer.output)?;
            Ok(answer.timing)
        });
        let of_expert = self.unless_expert_fails(of_expert.transpose())?;
        expert.take_if(|_| of_expert.is_none());
        Ok(Some(Round { baseline: expected.timing, candidate: timing, expert: of_expert }))
    }

    /// The timing of a right answer. `None` where the reference refuses what the baseline took, or
    /// is as slow as the candidate.
    fn settle(
        &mut self,
        (candidate, worker): (&C::Program, &mut C::Worker),
        input: &C::Input,
        check: Check,
        expected: &Answer<C::Output>,
        actual: Result<Answer<C::Output>>,
    ) -> Result<Option<Timing>> {
        let compared = actual.and_then(|actual| {
            self.calls.compare(worker, input, &expected.output, &actual.output)?;
            Ok(actual.timing)
        });
        if matches!(compared, Err(Stop::Fault(..) | Stop::JudgeError(_))) {
            match self.calls.admit(input) {
                Ok(()) => {}
                Err(Stop::Fault(..)) if check.is_optional => return Ok(None),
                Err(refusal) => return self.excuse(refusal).map(|()| None),
            }
        }
        let may_be_cut = self.calls.is_beyond_reference(candidate, input);
        let pair = |candidate| Pair { baseline: expected.timing.window(), candidate };
        match &compared {
            Ok(timing) if may_be_cut => {
                self.cutoff.note_large(pair(timing.window()), check.is_timed_size)
            }
            Ok(timing) => self.cutoff.note_small(pair(timing.window())),
            Err(Stop::Fault(Status::Timeout, _))
                if may_be_cut && self.excuses_timeout(input)? =>
            {
                self.cutoff.note_timeout(pair(self.limit));
                return Ok(None);
            }
            Err(_) => {}
        }
        compared.map(Some)
    }

    /// The default limit is meant to allow a few calls of the reference, whose time is not known.
    fn excuses_timeout(&mut self, input: &C::Input) -> Result<bool> {
        let is_first = !self.cutoff.has_seen_a_call();
        if self.context.time.asked.is_some() || !is_first && !self.cutoff.expects_a_timeout() {
            return Ok(false);
        }
        let is_as_slow = self.calls.reference_times_out(input, self.limit / LIMIT_IN_REFERENCES)?;
        if is_as_slow && is_first {
            return Err(Stop::Unsupported(format!(
                "the candidate did not finish its first call within {:.0?}, but the reference is \
                 slow too, even at the smallest size; raise --timeout",
                self.limit
            )));
        }
        Ok(is_as_slow)
    }

    /// Lets a failure of the task's own code pass, where the input was only a guess of ours.
    fn excuse(&mut self, stop: Stop) -> Result<()> {
        self.refusals += 1;
        match stop {
            // That only shows how short the user's limit is. A fault could hide behind it.
            Stop::Fault(Status::Timeout, _) if self.context.time.asked.is_some() => {
                Err(stop.blame(TASK_CODE))
            }
            Stop::Fault(..) if self.plan.inputs_are_guesses && self.refusals <= MOST_REFUSALS => {
                self.calls.draw_again()
            }
            stop => Err(stop.blame(TASK_CODE)),
        }
    }

    /// The verdict does not depend on the expert, so it goes on without one that fails.
    pub(crate) fn unless_expert_fails<T>(&mut self, step: Result<Option<T>>) -> Result<Option<T>> {
        or_reason(step)?.or_else(|reason| {
            let note = format!("Going on without the task's expert: {reason}");
            (self.context.progress)(Progress::Note(&note));
            self.expert = None;
            Ok(None)
        })
    }

    fn limit_of(&self, side: Side) -> Duration {
        if side == Side::Candidate { self.limit } else { self.context.time.for_task() }
    }

    fn shuffled_sides(&self) -> [Side; 3] {
        let mut sides = [Side::Baseline, Side::Candidate, Side::Expert];
        sides.shuffle(&mut self.context.seeds.rng());
        sides
    }
}

/// Only a failure of the candidate's own side is the candidate's.
pub(crate) fn blame(side: Side, stop: Stop) -> Stop {
    match side {
        Side::Baseline => stop.blame("the baseline"),
        Side::Candidate => stop,
        Side::Expert => stop.blame("the expert"),
    }
}

/// How many of a new worker's calls are slow from being its first, going by these times.
fn warm_ups(times: &[Duration]) -> usize {
    let Some(&steady) = times.iter().skip(MOST_WARM_UPS).max() else { return 1 };
    let is_slow = |&index: &usize| times[index] > steady * SLOW_START.0 + SLOW_START.1;
    (1..MOST_WARM_UPS).rfind(is_slow).map_or(1, |index| index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_optimizes_itself_on_a_later_call_gets_more_warm_ups() {
        let count = |times: [u64; 5]| warm_ups(&times.map(Duration::from_millis));
        assert_eq!(count([900, 12, 10, 11, 10]), 1);
        assert_eq!(count([50, 200, 10, 11, 10]), 2);
        assert_eq!(count([50, 10, 200, 11, 10]), 3);
        assert_eq!(count([900, 900, 900, 900, 10]), 1);
    }
}
