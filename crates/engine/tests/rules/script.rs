//! A kind that starts no process. A script says what each call takes and gives.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use fairlap_engine::{
    Answer, Calls, Context, Home, Judgement, Kind, Plan, Purpose, Result, RoundInputs, RoundPlan,
    Side, Stop, TaskFacts, Timing, Warm,
};
use fairlap_verdict::{
    Authority, Baseline, Clock, Confinement, Freshness, Options, Status, Verdict, Weakness, Workers,
};
use rand::RngExt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Call {
    pub(crate) side: Side,
    pub(crate) purpose: Purpose,
    /// Workers are numbered as they start.
    pub(crate) worker: usize,
    pub(crate) input: u64,
    pub(crate) distribution: usize,
    /// How many calls its worker has made before.
    pub(crate) place: usize,
    pub(crate) limit: Duration,
    /// How many workers of rounds have started and not ended.
    pub(crate) running: usize,
}

/// Gives the call's milliseconds, and whether its answer is right.
type Behaviour = Box<dyn Fn(&Call) -> Result<(u64, bool)>>;

/// Makes a call's timing of its length.
type Clocks = Box<dyn Fn(&Call, Duration) -> Timing>;

pub(crate) struct Script {
    pub(crate) options: Options,
    pub(crate) plan: Plan,
    pub(crate) behave: Behaviour,
    pub(crate) time: Clocks,
    pub(crate) clock: Clock,
    /// What an empty window takes.
    pub(crate) window_cost: Duration,
    /// A worker is warm after this many calls.
    pub(crate) calls_to_warm: usize,
    pub(crate) has_fixed_input: bool,
    pub(crate) baseline_answers_checks: bool,
    pub(crate) fails_to_build: Option<Side>,
    pub(crate) weaknesses: Vec<Weakness>,
}

struct Scripted<'a> {
    script: &'a Script,
    context: Context<'a>,
    calls: RefCell<Vec<Call>>,
    workers: RefCell<usize>,
    running: RefCell<BTreeSet<usize>>,
}

pub(crate) fn crash() -> Result<(u64, bool)> {
    Err(Stop::Fault(Status::Crashed, "it crashed".to_owned()))
}

impl Script {
    pub(crate) fn new(behave: impl Fn(&Call) -> Result<(u64, bool)> + 'static) -> Self {
        let (sandbox, cores, seed) = (Confinement::None, Some(1), Some(1));
        Self {
            options: Options { sandbox, cores, seed, ..Options::default() },
            plan: Plan {
                warm_ups: 1,
                windows: 1..=8,
                has_small_answers: false,
                call_time: Some(Duration::from_millis(10)),
                ..Plan::with_process_per_call(2, Duration::from_secs(10))
            },
            behave: Box::new(behave),
            time: Box::new(|_, time| Timing::of_window(time)),
            clock: Clock::Judge,
            window_cost: Duration::ZERO,
            calls_to_warm: 0,
            has_fixed_input: false,
            baseline_answers_checks: true,
            fails_to_build: None,
            weaknesses: Vec::new(),
        }
    }

    /// Right answers. The baseline takes 10 ms, and the expert 2.
    pub(crate) fn taking(milliseconds: u64) -> Self {
        Self::new(move |call| Ok(([10, milliseconds, 2][call.side as usize], true)))
    }

    pub(crate) fn judge(&self) -> (Verdict, Vec<Call>) {
        self.judge_in(tempfile::tempdir().unwrap().path())
    }

    pub(crate) fn judge_in(&self, folder: &Path) -> (Verdict, Vec<Call>) {
        let home = Home {
            config: folder.into(),
            data: folder.into(),
            state: folder.into(),
            cache: folder.into(),
        };
        let task = home.catalog().unwrap().task("starter/polynomial").unwrap();
        let (warm, seed) = (Warm::default(), self.options.seed.unwrap());
        let context = Context::new(&home, &self.options, &warm, "", seed, &|_| ()).unwrap();
        let kind = Scripted {
            script: self,
            context,
            calls: Vec::new().into(),
            workers: 0.into(),
            running: RefCell::default(),
        };
        let mut judgement = Judgement::new(&task, &self.options, seed);
        let outcome = fairlap_engine::judge(&kind.context, &kind, &mut judgement);
        let status =
            outcome.map_or_else(|stop| stop.into_status().unwrap().0, |()| Status::Correct);
        (Verdict { status, ..judgement.verdict }, kind.calls.take())
    }
}

impl<'s> Kind for Scripted<'s> {
    type Prepared = ();
    type Program = Side;
    type Calls<'a>
        = &'a Scripted<'s>
    where
        Self: 'a;

    fn prepare(&self, _: &mut Verdict) -> Result<((), TaskFacts)> {
        let drawn = |public: &Context| Ok(public.seeds.rng().random::<u64>());
        let facts = TaskFacts {
            size: Default::default(),
            record: self.context.prepared("scripted", &(), drawn)?.into(),
            baseline: Some(Baseline::of_task("scripted")),
            flags: Vec::new(),
            weaknesses: self.script.weaknesses.clone(),
            inputs: if self.script.has_fixed_input { Freshness::Fixed } else { Freshness::Fresh },
            oracle: Authority::Reference,
            clock: self.script.clock,
            workers: Workers::Forked,
            answer: None,
        };
        Ok(((), facts))
    }

    fn build(&self, _: &(), side: Side, _: &mut Verdict) -> Result<Option<Side>> {
        match self.script.fails_to_build == Some(side) {
            true => Err(Stop::Fault(Status::BuildError, "it does not build".to_owned())),
            false => Ok(Some(side)),
        }
    }

    fn calls<'a>(&'a self, _: &'a (), _: &'a Side) -> Result<Vec<&'a Self>> {
        Ok(vec![self])
    }
}

impl Scripted<'_> {
    fn calls_of(&self, worker: usize) -> usize {
        self.calls.borrow().iter().filter(|call| call.worker == worker).count()
    }

    fn draw(&self) -> u64 {
        if self.script.has_fixed_input { 0 } else { self.context.seeds.rng().random() }
    }
}

impl<'a> Calls<'a> for &'a Scripted<'_> {
    type Program = Side;
    /// With its distribution.
    type Input = (u64, usize);
    type Output = bool;
    type Worker = (Side, Purpose, usize);

    fn plan(&self) -> Plan {
        self.script.plan.clone()
    }

    fn draw_check(&mut self, _: usize) -> Result<Option<Self::Input>> {
        Ok(Some((self.draw(), 0)))
    }

    fn draw_round(&mut self, plan: RoundPlan) -> Result<RoundInputs<Self::Input>> {
        let draw = |count, distribution| (0..count).map(|_| (self.draw(), distribution)).collect();
        Ok(RoundInputs {
            timed: draw(plan.windows, plan.distribution),
            warm_ups: draw(plan.warm_ups, 0),
        })
    }

    fn is_same(&self, one: &Self::Input, other: &Self::Input) -> bool {
        one == other
    }

    fn name(&self, &(_, distribution): &Self::Input) -> String {
        format!("on {}", self.script.plan.distributions[distribution])
    }

    fn empty_call(&mut self, _: &Side, _: &Self::Input, _: bool) -> Result<Option<Timing>> {
        Ok(Some(Timing::new(Duration::ZERO, self.script.window_cost)))
    }

    fn answers_checks(&self, _: &Side) -> bool {
        self.script.baseline_answers_checks
    }

    fn is_warm(&self, &(_, _, worker): &Self::Worker) -> bool {
        self.calls_of(worker) >= self.script.calls_to_warm
    }

    fn start(&mut self, side: &Side, _: Side, purpose: Purpose) -> Result<Self::Worker> {
        let worker = self.workers.replace_with(|count| *count + 1);
        self.running.borrow_mut().extend((purpose == Purpose::Round).then_some(worker));
        Ok((*side, purpose, worker))
    }

    fn end(&mut self, (_, _, worker): &mut Self::Worker) {
        self.running.borrow_mut().remove(worker);
    }

    fn call(
        &mut self,
        worker: &mut Self::Worker,
        &(input, distribution): &Self::Input,
        limit: Duration,
    ) -> Result<Answer<bool>> {
        let (side, purpose, worker) = *worker;
        let call = Call {
            side,
            purpose,
            worker,
            input,
            distribution,
            place: self.calls_of(worker),
            limit,
            running: self.running.borrow().len(),
        };
        self.calls.borrow_mut().push(call);
        let (milliseconds, is_right) = (self.script.behave)(&call)?;
        Ok(Answer {
            output: is_right,
            timing: (self.script.time)(&call, Duration::from_millis(milliseconds)),
        })
    }

    fn compare(
        &mut self,
        _: &mut Self::Worker,
        _: &Self::Input,
        _: &bool,
        &is_right: &bool,
    ) -> Result<()> {
        is_right.then_some(()).ok_or(Stop::Fault(Status::WrongAnswer, "it is wrong".to_owned()))
    }
}
