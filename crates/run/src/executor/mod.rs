//! Runs plans on this machine: agents side by side, and as many verdicts as there are cores for.

mod judges;
mod runner;
mod state;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use fairlap_judge::Judge;
use fairlap_store::{Planned, RunFolder, Trial};
use judges::Judges;
use runner::SetupRunner;
use state::RunState;

use crate::plan::{Event, Observer};
use crate::{Plan, Result, Scheduler};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// What became of one plan.
pub struct Executed {
    /// Those from an earlier start too.
    pub trials: Vec<Trial>,
    /// Those of work that was interrupted or came to nothing, which are in no trial.
    pub lost_tokens: u64,
}

/// What a run folder has of each plan, and what it lacks.
pub(crate) struct Backlog<'a> {
    pub(crate) finished: Vec<Vec<Trial>>,
    pub(crate) pending: Vec<Vec<&'a Planned>>,
}

impl<'a> Backlog<'a> {
    pub(crate) fn of(plans: &'a [Plan], folder: &mut RunFolder, observe: Observer) -> Result<Self> {
        let (mut finished, mut pending) =
            (vec![Vec::new(); plans.len()], vec![Vec::new(); plans.len()]);
        folder.at_once(|folder| {
            for (index, plan) in plans.iter().enumerate() {
                folder.admit(&plan.setup)?;
                for planned in &plan.trials {
                    match folder.finished(&plan.setup.name, planned)? {
                        Some(trial) => finished[index].push(trial),
                        None => pending[index].push(planned),
                    }
                }
            }
            Ok(())
        })?;
        observe(Event::Resumed(finished.iter().map(Vec::len).sum()));
        for (plan, _) in plans.iter().zip(&pending).filter(|it| !it.1.is_empty()) {
            plan.check_key()?;
        }
        Ok(Self { finished, pending })
    }
}

impl Executed {
    pub(crate) fn of(
        plans: &[Plan],
        trials: Vec<Vec<Trial>>,
        folder: &RunFolder,
    ) -> Result<Vec<Self>> {
        let sum_up = |(plan, trials): (&Plan, _)| {
            Ok(Self { trials, lost_tokens: folder.lost_tokens(&plan.setup.name)? })
        };
        plans.iter().zip(trials).map(sum_up).collect()
    }
}

/// The plans share the judge's options.
pub fn execute(
    plans: &[Plan],
    judge: &Judge,
    mut folder: RunFolder,
    observe: &(dyn Fn(Event) + Sync),
) -> Result<Vec<Executed>> {
    crate::spool::merge_leftovers(&mut folder)?;
    let Backlog { finished: mut trials, pending } = Backlog::of(plans, &mut folder, observe)?;
    let state = Arc::new(RunState::new(folder, Scheduler::new(judge.verdicts_at_once())));
    let judges = Judges::new(judge, &state, observe);
    let mut runners = Vec::new();
    for (plan, pending) in plans.iter().zip(&pending) {
        runners.push(SetupRunner::prepare(plan, pending, &judges, &state, observe)?);
    }
    let written =
        pending.iter().flatten().filter_map(|it| Some((&*it.task, it.submission.code()?)));
    let written = Vec::from_iter(written);
    judge.build_ahead(&written, &|task, progress| {
        observe(Event::Progress { task: &task.id, progress })
    })?;

    let slots =
        plans.iter().map(|it| it.solver().map_or(judge.verdicts_at_once(), |it| it.concurrency));
    let carry_out = |setup: usize, planned| state.stop_on(runners[setup].carry_out(planned));
    dispatch(interleaved(&pending), slots.collect(), &state, &carry_out, &mut |finished| {
        observe(Event::Tokens(state.tokens()));
        if let Some((setup, trial)) = finished {
            observe(Event::Finished(runners[setup].plan, &trial));
            trials[setup].push(trial);
        }
    });
    state.failure().map_or(Ok(()), Err)?;
    Executed::of(plans, trials, &state.folder())
}

/// By repeat, then by task, with the set-ups in turn and a new one first each time. A drift in the
/// provider or the machine then meets all alike, and a run that is cut short has whole pairs.
pub(crate) fn interleaved<'a>(pending: &[Vec<&'a Planned>]) -> Vec<(usize, &'a Planned)> {
    let of_setup = |setup: usize| pending[setup].iter().map(move |&planned| (setup, planned));
    let mut all = Vec::from_iter((0..pending.len()).flat_map(of_setup));
    let mut ranks = HashMap::new();
    for (_, planned) in &all {
        let next = ranks.len();
        ranks.entry(&planned.task.id[..]).or_insert(next);
    }
    all.sort_by_key(|(setup, it)| {
        let rank = ranks[&it.task.id[..]];
        let turn = (setup + (pending.len() - 1) * (rank + it.repeat as usize)) % pending.len();
        (it.repeat, rank, turn)
    });
    all
}

/// Starts the trials in order, each on a thread of its own once its set-up has a free slot.
/// `on_update` is called with each that ends, and now and then without.
fn dispatch<'a>(
    order: Vec<(usize, &'a Planned)>,
    mut free: Vec<usize>,
    state: &RunState,
    carry_out: &(dyn Fn(usize, &'a Planned) -> Option<Trial> + Sync),
    on_update: &mut dyn FnMut(Option<(usize, Trial)>),
) {
    let (mut order, mut running, (report, reports)) =
        (order.into_iter().peekable(), 0, mpsc::channel());
    thread::scope(|scope| {
        loop {
            while let Some((setup, planned)) =
                order.next_if(|it| free[it.0] > 0 && !state.is_stopping())
            {
                (free[setup], running) = (free[setup] - 1, running + 1);
                let report = report.clone();
                let work = AssertUnwindSafe(move || carry_out(setup, planned));
                scope.spawn(move || report.send((setup, catch_unwind(work))).ok());
            }
            if running == 0 {
                break;
            }
            on_update(reports.recv_timeout(POLL_INTERVAL).ok().and_then(|(setup, trial)| {
                (free[setup], running) = (free[setup] + 1, running - 1);
                Some((setup, trial.unwrap_or_else(|panic| resume_unwind(panic))?))
            }));
        }
    });
}
