//! Runs plans on this machine: agents side by side, and as many verdicts as there are cores for.

mod dispatch;
mod judges;
mod queue;
mod runner;
mod state;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use dispatch::Dispatcher;
use fairlap_judge::Judge;
use fairlap_store::{Planned, RunFolder, Trial, Waste};
use judges::Judges;
use runner::SetupRunner;
use state::RunState;

use crate::budget::Budget;
use crate::plan::{Event, Observer};
use crate::{Plan, Result};

/// What may end a run before all its trials have started.
#[derive(Clone, Copy, Default)]
pub struct Bounds {
    /// Of all the run's calls, in this start and in earlier ones.
    pub spend: Option<f64>,
    pub deadline: Option<Instant>,
}

/// What became of one plan.
pub struct Executed {
    /// Those from an earlier start too.
    pub trials: Vec<Trial>,
    /// How many the bounds left no room for.
    pub unstarted: usize,
    pub waste: Waste,
    /// Of the whole run.
    pub run_spend: f64,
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
        let run_spend = folder.spend()?;
        let sum_up = |(plan, trials): (&Plan, Vec<Trial>)| {
            let (unstarted, waste) =
                (plan.trials.len() - trials.len(), folder.waste(&plan.setup.name)?);
            Ok(Self { trials, unstarted, waste, run_spend })
        };
        plans.iter().zip(trials).map(sum_up).collect()
    }
}

/// The plans share the judge's options.
pub fn execute(
    plans: &[Plan],
    judge: &Judge,
    mut folder: RunFolder,
    bounds: Bounds,
    observe: &(dyn Fn(Event) + Sync),
) -> Result<Vec<Executed>> {
    crate::spool::merge_leftovers(&mut folder)?;
    let Backlog { finished, pending } = Backlog::of(plans, &mut folder, observe)?;
    let has_groups = has_groups(plans);
    let state = Arc::new(RunState::new(folder, judge.verdicts_at_once())?);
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
    let mut dispatcher = Dispatcher {
        runners: &runners,
        state: &state,
        observe,
        budget: Budget::new(bounds.spend, plans, &finished),
        free: slots.collect(),
        deadline: bounds.deadline,
        stored: finished,
    };
    let order = interleaved(&pending);
    dispatcher.run(&Vec::from_iter(order.chunk_by(|a, b| has_groups && are_paired(a.1, b.1))));
    state.failure().map_or(Ok(()), Err)?;
    Executed::of(plans, dispatcher.stored, &state.folder())
}

/// Whether the trials of one task and repeat start together and are stored together.
pub(crate) fn has_groups(plans: &[Plan]) -> bool {
    plans.iter().any(|it| it.solver().is_some())
}

pub(crate) fn are_paired(one: &Planned, other: &Planned) -> bool {
    one.repeat == other.repeat && one.task.id == other.task.id
}

/// By repeat, then by task, with the set-ups in turn and a new one first each time. A drift in the
/// provider or the machine then meets all alike.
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
