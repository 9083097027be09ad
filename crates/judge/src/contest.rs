//! Sets a candidate against the baseline: first the checks, then the timed rounds.

use std::time::Duration;

use fairlap_task::{Bindings, Expr};
use rand::RngExt;

use crate::case::Value;
use crate::context::Context;
use crate::dealer::{Call, Dealer, RoundPlan};
use crate::inputs::Family;
use crate::oracle::{Oracle, StandIn};
use crate::patience::Patience;
use crate::placement::Placement;
use crate::prepare::Prepared;
use crate::referee::Referee;
use crate::rounds::Round;
use crate::stop::{Result, Stop, unless_fault};
use crate::toolchain::Runnable;
use crate::worker::{Answer, Arena, Contents, Worker};
use crate::{Rules, Status};

/// The default limit for one call is the larger of these. A call in Python, or on a device, may compile first.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const PYTHON_CALL_TIMEOUT: Duration = Duration::from_secs(30);
const TIMEOUT_IN_BASELINES: u32 = 20;
const TIMEOUT_IN_REFERENCES: u32 = 4;
/// Where no domain is declared, a draw can be one that the task's own code refuses.
const MOST_REFUSALS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Programs<'a> {
    pub(crate) reference: &'a Runnable,
    pub(crate) stand_in: &'a StandIn,
    pub(crate) baseline: &'a Runnable,
    pub(crate) candidate: &'a Runnable,
}

pub(crate) struct Contest<'a> {
    context: &'a Context<'a>,
    prepared: &'a Prepared,
    programs: Programs<'a>,
    dealer: Dealer<'a>,
    referee: Referee<'a>,
    arena: Arena,
    /// The last round's workers, which are killed and go while the next ones start.
    dying: Vec<Worker<'a>>,
    timeout: Duration,
    refusals: usize,
    pub(crate) patience: Patience,
    pub(crate) longest_setup: Duration,
    /// Whether a round had no warm-up.
    pub(crate) was_cold: bool,
    /// The name of the candidate's device or MPI library.
    pub(crate) platform: String,
}

impl<'a> Contest<'a> {
    pub(crate) fn new(
        context: &'a Context,
        prepared: &'a Prepared,
        programs: Programs<'a>,
        workspace: Option<&'a Expr>,
    ) -> Result<Self> {
        let is_on_device = matches!(programs.candidate.placement, Placement::Device { .. });
        let least = match programs.candidate.is_python() {
            false if is_on_device => PYTHON_CALL_TIMEOUT,
            true => PYTHON_CALL_TIMEOUT.max(prepared.reference_time * TIMEOUT_IN_REFERENCES),
            false => CALL_TIMEOUT,
        };
        let timeout =
            context.timeout().unwrap_or(least.max(prepared.baseline_time * TIMEOUT_IN_BASELINES));
        let mut oracle = Oracle::new(context, programs.reference);
        if prepared.reach.is_some() {
            oracle = oracle.with_stand_in(programs.stand_in, prepared.reach);
        }
        Ok(Self {
            context,
            prepared,
            programs,
            dealer: Dealer::new(context, prepared, workspace)?,
            referee: Referee::new(context, oracle),
            arena: Arena::for_rounds(prepared.most_bytes(&context.kernel))?,
            dying: Vec::new(),
            timeout,
            patience: Patience::new(timeout, prepared.baseline_time),
            refusals: 0,
            longest_setup: Duration::ZERO,
            was_cold: false,
            platform: String::new(),
        })
    }

    /// One worker meets every check, so that whatever it remembers of one call shows in the next.
    pub(crate) fn check(&mut self) -> Result<()> {
        let (mut baseline, mut candidate) = (None, self.start_candidate()?);
        'checks: for check in self.dealer.checks() {
            if self.patience.has_ended() && self.may_be_cut(self.dealer.sizes_of(&check)) {
                continue;
            }
            let (call, expected) = loop {
                let answered = self.dealer.check_call(&check).and_then(|call| {
                    Ok((self.ask_baseline(&mut baseline, &mut candidate, &call)?, call))
                });
                match answered {
                    Ok((expected, call)) => break (call, expected),
                    Err(Stop::Fault(..)) if check.is_spare => continue 'checks,
                    Err(stop) => self.excuse(stop)?,
                }
            };
            // Ties may leave a system singular, or a distance zero.
            let is_degenerate = check.family == Family::Ties
                && !expected.contents.outputs.iter().all(Value::is_finite);
            if is_degenerate || !self.suits(&call)? {
                continue;
            } else if candidate.is_killed() {
                candidate = self.start_candidate()?;
            }
            let actual = candidate.call(&mut self.arena, &call.case, &call.layout, self.timeout);
            if self.settle(&mut candidate, &call, &expected, actual)?.is_none() {
                candidate = self.start_candidate()?;
            }
        }
        Ok(())
    }

    /// The checks for another candidate, with the task's own workers still warm.
    pub(crate) fn check_another(
        &mut self,
        candidate: &'a Runnable,
        timeout: Duration,
    ) -> Result<()> {
        (self.programs.candidate, self.timeout, self.refusals) = (candidate, timeout, 0);
        self.patience = Patience::new(timeout, self.prepared.baseline_time);
        self.check()
    }

    /// Where the call needs a larger arena, that ends both workers.
    fn ask_baseline(
        &mut self,
        running: &mut Option<Worker<'a>>,
        candidate: &mut Worker,
        call: &Call,
    ) -> Result<Answer> {
        if call.layout.bytes() > self.arena.capacity() {
            *running = None;
            candidate.kill();
            self.arena = Arena::for_rounds(call.layout.bytes())?;
        }
        let patient = self.context.trusted_timeout();
        let mut baseline = match running.take() {
            Some(worker) => worker,
            None => {
                let mut worker = Worker::start(self.context, self.programs.baseline, &self.arena)?;
                worker.await_ready(patient).map_err(|stop| stop.blame("the baseline"))?;
                worker
            }
        };
        let timeout = if call.case.family == Family::Ties { self.timeout } else { patient };
        let answer = baseline.call(&mut self.arena, &call.case, &call.layout, timeout)?;
        *running = Some(baseline);
        Ok(answer)
    }

    /// A small size with fewer elements than ranks is passed over.
    fn suits(&self, call: &Call) -> Result<bool> {
        let (kernel, candidate) = (&self.context.kernel, self.programs.candidate);
        let Placement::Ranks(spread) = &candidate.placement else { return Ok(true) };
        match spread.reaches_all(kernel, &call.case) {
            false if call.is_timed_size && spread.is_candidates => Err(Stop::Fault(
                Status::BuildError,
                format!(
                    "its distribution leaves a rank with nothing {}",
                    call.case.describe(kernel)
                ),
            )),
            false if call.is_timed_size => Err(Stop::Unsupported(format!(
                "a rank would have nothing {}; choose fewer --ranks or a larger --size",
                call.case.describe(kernel)
            ))),
            _ => Ok(spread.could_reach_all(kernel, &call.case)),
        }
    }

    /// Rounds on the other families, whose times are dropped. A worker cannot tell them from the
    /// real ones, so it cannot take a shortcut that is only right on the timed family.
    pub(crate) fn play_decoys(&mut self) -> Result<()> {
        self.dealer.other_families().try_for_each(|family| self.try_round(family).map(drop))
    }

    /// `None` once patience has ended.
    pub(crate) fn round(&mut self) -> Result<Option<Round>> {
        while !self.patience.has_ended() {
            if let Some(round) = self.try_round(self.prepared.families[0].family)? {
                return Ok(Some(round));
            }
        }
        Ok(None)
    }

    fn try_round(&mut self, family: Family) -> Result<Option<Round>> {
        if self.patience.has_ended() {
            return Ok(None);
        }
        let has_python = self.programs.candidate.is_python() || self.programs.baseline.is_python();
        let is_placed = !matches!(self.programs.candidate.placement, Placement::Host);
        match self.dealer.round(family, has_python || is_placed) {
            Ok(mut plan) => {
                plan.timed.iter().try_for_each(|it| self.suits(it).map(drop))?;
                plan.warm_up.take_if(|it| !self.suits(it).unwrap_or(false));
                self.play(&plan)
            }
            Err(stop) => self.excuse(stop).map(|()| None),
        }
    }

    /// `None` where the task's own code refused an input, or patience ended.
    fn play(&mut self, RoundPlan { warm_up, timed }: &RoundPlan) -> Result<Option<Round>> {
        let bytes = warm_up.iter().chain(timed).map(|call| call.layout.bytes()).max().unwrap_or(0);
        if bytes > self.arena.capacity() {
            self.arena = Arena::for_rounds(bytes)?;
        }
        self.arena.wipe();
        self.was_cold |= warm_up.is_none();
        let coin = &mut self.context.seeds.rng();
        let start = |runnable| Worker::start(self.context, runnable, &self.arena);
        let (mut baseline, mut candidate) = if coin.random() {
            (start(self.programs.baseline)?, start(self.programs.candidate)?)
        } else {
            let candidate = start(self.programs.candidate)?;
            (start(self.programs.baseline)?, candidate)
        };
        self.dying.clear();
        self.longest_setup = self.longest_setup.max(candidate.await_ready(self.timeout)?);
        baseline
            .await_ready(self.context.trusted_timeout())
            .map_err(|stop| stop.blame("the baseline"))?;

        let mut round = Round::default();
        for (index, call) in warm_up.iter().chain(timed).enumerate() {
            let Some((expected, actual)) =
                self.pair(&mut baseline, &mut candidate, call, coin.random())?
            else {
                return Ok(None);
            };
            let Some(actual) = self.settle(&mut candidate, call, &expected, actual)? else {
                return Ok(None);
            };
            if self.patience.has_ended() {
                return Ok(None);
            }
            if index >= warm_up.iter().len() {
                round.baseline += expected.time / timed.len() as u32;
                round.candidate += actual.time / timed.len() as u32;
            }
        }
        baseline.kill();
        candidate.kill();
        if matches!(self.programs.candidate.placement, Placement::Host) {
            self.dying = vec![baseline, candidate];
        }
        Ok(Some(round))
    }

    /// Both sides take their turn on one input, each while the other is frozen. A candidate's
    /// failure counts only once the baseline has shown that the input was valid.
    fn pair(
        &mut self,
        baseline: &mut Worker,
        candidate: &mut Worker,
        call: &Call,
        baseline_first: bool,
    ) -> Result<Option<(Answer, Result<Answer>)>> {
        let mut run = |worker: &mut Worker, timeout| {
            worker.call(&mut self.arena, &call.case, &call.layout, timeout)
        };
        let early = (!baseline_first).then(|| run(candidate, self.timeout));
        let expected = match run(baseline, self.context.trusted_timeout()) {
            Ok(expected) => expected,
            Err(stop) => return self.excuse(stop).map(|()| None),
        };
        let actual = early.unwrap_or_else(|| run(candidate, self.timeout));
        Ok(Some((expected, actual.and_then(|answer| candidate.check_frozen().map(|()| answer)))))
    }

    /// Gives a right answer back; or `None` where the reference refuses what the baseline took, or
    /// is as slow as the candidate.
    fn settle(
        &mut self,
        candidate: &mut Worker,
        call: &Call,
        expected: &Answer,
        actual: Result<Answer>,
    ) -> Result<Option<Answer>> {
        let assessed = actual.and_then(|it| {
            self.assess(candidate, call, &expected.contents, &it.contents).map(|()| it)
        });
        let has_ties = call.case.family == Family::Ties;
        let is_in_doubt = matches!(assessed, Err(Stop::Fault(..) | Stop::JudgeError(_)))
            && (has_ties || !self.context.has_declared_domain())
            && !std::ptr::eq(self.programs.baseline, self.programs.reference);
        match is_in_doubt.then(|| self.referee.oracle.admit(&call.case)) {
            Some(Err(Stop::Fault(..))) if has_ties => return Ok(None),
            Some(Err(refusal)) => return self.excuse(refusal).map(|()| None),
            _ => {}
        }
        let (baseline, may_be_cut) = (expected.time, self.may_be_cut(&call.case.sizes));
        match &assessed {
            Ok(Answer { time, .. }) if may_be_cut => {
                self.patience.note_large(Round { baseline, candidate: *time }, call.is_timed_size)
            }
            Ok(Answer { time, .. }) => {
                self.patience.note_small(Round { baseline, candidate: *time })
            }
            Err(Stop::Fault(Status::Timeout, _)) if may_be_cut && self.excuses_timeout(call)? => {
                self.patience.note_timeout(Round { baseline, candidate: self.timeout });
                return Ok(None);
            }
            Err(_) => {}
        }
        assessed.map(Some)
    }

    /// Timed against the reference, a Python candidate would never have met these sizes.
    fn may_be_cut(&self, sizes: &Bindings) -> bool {
        let is_beyond =
            self.prepared.reach.is_some_and(|it| !it.covers(&self.context.kernel, sizes));
        is_beyond && self.programs.candidate.is_python()
    }

    /// The default limit is meant to allow a few calls of the reference, whose time is not known.
    fn excuses_timeout(&mut self, call: &Call) -> Result<bool> {
        let is_first = !self.patience.has_seen_a_call();
        if self.context.timeout().is_some() || !is_first && !self.patience.expects_a_timeout() {
            return Ok(false);
        }
        let limit = self.timeout / TIMEOUT_IN_REFERENCES;
        match self.referee.oracle.reference.call_within(&call.case, limit) {
            Err(Stop::Fault(Status::Timeout, _)) if is_first => Err(Stop::Unsupported(format!(
                "the candidate did not finish its first call within {:.0?}, but the reference is \
                 slow too, even at the smallest size; raise --timeout",
                self.timeout
            ))),
            Err(Stop::Fault(Status::Timeout, _)) => Ok(true),
            answer => unless_fault(answer).map(|_| false),
        }
    }

    fn assess(
        &mut self,
        candidate: &mut Worker,
        call: &Call,
        expected: &Contents,
        actual: &Contents,
    ) -> Result<()> {
        let noise = if call.is_timed_size { self.prepared.noise(call.case.family) } else { &[] };
        let is_strict = self.context.options.rules == Rules::Strict;
        let is_read_only = |name: &&String| {
            is_strict
                && !expected.changed_inputs.contains(name)
                && !self.prepared.scratch_inputs.contains(*name)
        };
        let (status, what) = if let Some(objection) =
            self.referee.objection(&call.case, &expected.outputs, &actual.outputs, noise)?
        {
            (Status::WrongAnswer, objection)
        } else if let Some(name) = actual.overrun.as_ref().filter(|_| expected.overrun.is_none()) {
            (Status::WrongAnswer, format!("it wrote outside the bounds of `{name}`"))
        } else if let Some(name) = actual.changed_inputs.iter().find(is_read_only) {
            (Status::Violation, format!("it changed the read-only input `{name}`; work on a copy"))
        } else {
            return Ok(());
        };
        Err(candidate.fault(status, &what).during(&call.case.describe(&self.context.kernel)))
    }

    /// Lets a failure of the task's own code pass, where the input was only a guess of ours.
    fn excuse(&mut self, stop: Stop) -> Result<()> {
        self.refusals += 1;
        let is_guess = !self.context.has_declared_domain();
        match stop {
            Stop::Fault(..) if is_guess && self.refusals <= MOST_REFUSALS => {
                self.dealer.draw_again()
            }
            stop => Err(stop.blame("the task's own code")),
        }
    }

    fn start_candidate(&mut self) -> Result<Worker<'a>> {
        let mut worker = Worker::start(self.context, self.programs.candidate, &self.arena)?;
        self.longest_setup = self.longest_setup.max(worker.await_ready(self.timeout)?);
        self.platform.clone_from(&worker.platform);
        Ok(worker)
    }
}
