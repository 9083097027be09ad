//! Sets a candidate against the baseline, call by call: in checks, and in paired rounds.

mod checks;
mod one_core;
mod round;
mod shrinking;

use std::time::Duration;

use fairlap_verdict::Status;
pub use one_core::SHORT_CALL;

use crate::clock::{Round, Timing};
use crate::context::{Context, Progress};
use crate::cutoff::SlowCutoff;
use crate::kind::{Answer, Calls, Check, Plan, Side};
use crate::rounds::Pair;
use crate::samples::Sample;
use crate::stop::{Result, Stop, or_reason};
use crate::window::Stopwatch;

/// Where inputs are guesses, the task's own code may refuse this many.
const MOST_REFUSALS: usize = 16;
/// The default limit is meant to allow this many calls of a slow reference.
const LIMIT_IN_REFERENCES: u32 = 4;
/// From this length on, a call hardly depends on what ran just before it.
const STEADY_CALL: Duration = Duration::from_millis(2);
const TASK_CODE: &str = "the task's own code";

/// How the calls of a round are made.
#[derive(Clone, Copy, PartialEq)]
enum Placement {
    /// On all cores. The window's own cost is too small to matter.
    Long,
    /// On all cores, with the window's cost measured.
    Short,
    /// On the judge's core, with the window's cost measured.
    OneCore,
}

/// A decoy round that follows a timed one takes its sizes, its baseline's worker, and its last inputs
/// as warm-ups. The candidate's worker is new, and sees what it would see in any round.
struct Leftover<'a, C: Calls<'a>> {
    leader: usize,
    turn: Option<usize>,
    baseline: C::Worker,
    answered: Vec<(C::Input, Answer<C::Output>)>,
}

pub struct Comparison<'a, C: Calls<'a>> {
    context: Context<'a>,
    pub calls: C,
    pub(crate) plan: Plan,
    baseline: &'a C::Program,
    /// It leaves the rounds if it fails.
    pub(crate) expert: Option<&'a C::Program>,
    /// False once the expert has had enough rounds.
    pub(crate) times_expert: bool,
    /// What the latest round has left for a decoy round, if it was a timed one.
    leftover: Option<Leftover<'a, C>>,
    /// For loading the candidate, and for each of its calls.
    pub(crate) limit: Duration,
    pub(crate) cutoff: SlowCutoff,
    refusals: usize,
    /// For each worker of a round. The checks may raise it.
    pub warm_ups: usize,
    /// How many runs through the checks, new rounds, timed ones among those, and rounds with their
    /// replays were begun. Seeds go by these.
    passes: usize,
    rounds: usize,
    turns: usize,
    plays: usize,
    placement: Placement,
    /// The checks of the latest run that met a warm worker at the timed size.
    pub(crate) warm_checks: Vec<Sample>,
    /// The latest check at that size, warm or not.
    last_check: Option<Round>,
    /// The calls of a candidate that the checks have shown to be so slow that it gets no rounds.
    pub(crate) far_behind: Option<Vec<Pair>>,
    /// How many calls the latest run through the checks got right.
    pub(crate) passed: usize,
    pub(crate) longest_load: Duration,
    pub(crate) longest_warm_up: Duration,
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
            times_expert: true,
            leftover: None,
            limit,
            cutoff: SlowCutoff::new(limit, usual),
            refusals: 0,
            warm_ups: plan.warm_ups,
            passes: 0,
            rounds: 0,
            turns: 0,
            plays: 0,
            placement: Placement::Long,
            warm_checks: Vec::new(),
            last_check: None,
            far_behind: None,
            longest_warm_up: Duration::ZERO,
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

    fn await_loaded(&mut self, worker: &mut C::Worker, side: Side, since: Stopwatch) -> Result<()> {
        let limit = self.limit_of(side) + self.plan.load_time;
        let loaded = self.calls.await_loaded(worker, limit);
        loaded.map_err(|stop| blame(side, stop.during("while loading")))?;
        if side == Side::Candidate && self.plan.warm_ups > 0 {
            self.longest_load = self.longest_load.max(since.elapsed());
        }
        Ok(())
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
        let compared = actual.as_ref().map_err(Stop::clone).and_then(|actual| {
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
            Err(_) => self.calls.note_failure(
                input,
                &expected.output,
                actual.as_ref().ok().map(|it| &it.output),
            ),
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
            return Err(Stop::OwnChoice(format!(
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
}

/// Only a failure of the candidate's own side is the candidate's.
pub(crate) fn blame(side: Side, stop: Stop) -> Stop {
    match side {
        Side::Baseline => stop.blame("the baseline"),
        Side::Candidate => stop,
        Side::Expert => stop.blame("the expert"),
    }
}
