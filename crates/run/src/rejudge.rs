//! Plans to judge a stored run's candidates again.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use fairlap_store::{Outcome, Planned, Setup, StoredSetup, StoredTrial, Submission, Trial};
use fairlap_task::{Catalog, Draw, Error, Pinned, Task};
use fairlap_verdict::{Baseline, Device, Extent, OptionOverrides, Options};

use crate::{Plan, Result};

/// One set-up's part.
pub struct Rejudging {
    pub plan: Plan,
    /// What became of each of the plan's trials the first time.
    pub before: StoredSetup,
}

/// Some of a run's candidates, drawn at random: the same ones each time, for one seed.
#[derive(Clone, Copy)]
pub struct Sample {
    pub size: usize,
    pub seed: u64,
}

impl Rejudging {
    pub fn of(
        catalog: &Catalog,
        mut setups: Vec<StoredSetup>,
        given: &OptionOverrides,
        sample: Option<Sample>,
    ) -> Result<Vec<Self>> {
        keep_candidates(&mut setups, sample);
        let mut tasks = HashMap::<_, Arc<Task>>::new();
        let mut plan = |StoredSetup { setup, trials }| {
            let mut planned = Vec::new();
            for stored in &trials {
                let mut task = match tasks.entry((stored.locator.clone(), stored.task_hash.clone()))
                {
                    Entry::Occupied(known) => Arc::clone(known.get()),
                    Entry::Vacant(place) => Arc::clone(place.insert(find(catalog, stored)?.into())),
                };
                if task.pinned().is_some() {
                    let pinned = stored_problem(&task, stored, given);
                    Arc::make_mut(&mut task).pin(pinned);
                }
                planned.push(again(task, stored));
            }
            let before = StoredSetup { setup: setup.clone(), trials };
            let setup = Setup { options: inherited(given, &setup.options), ..setup };
            let (keys, folder) = Default::default();
            Ok(Self { plan: Plan { setup, trials: planned, agent: None, keys, folder }, before })
        };
        setups.into_iter().filter(|it| !it.trials.is_empty()).map(&mut plan).collect()
    }
}

/// What the candidates were written for stays, unless it is given anew.
fn inherited(given: &OptionOverrides, stored: &Options) -> Options {
    let Options { baseline, precision, size, residency, expert, libraries, forbid, .. } =
        stored.clone();
    let mut kept = Options {
        baseline,
        precision,
        size,
        residency,
        expert,
        libraries,
        forbid,
        backward: stored.backward,
        other_shapes: stored.other_shapes,
        ..Options::default()
    };
    // Ranks have no device, so giving either drops both.
    if given.device.is_none_or(|device| device == Device::Cpu) && given.ranks.is_none() {
        (kept.device, kept.ranks) = (stored.device, stored.ranks);
    }
    given.clone().over(kept)
}

/// Missing candidates stay too, unless this is a sample, so that the scores keep their denominator.
fn keep_candidates(setups: &mut [StoredSetup], sample: Option<Sample>) {
    let seed = sample.map_or(0, |it| it.seed);
    let draw = |setup: &Setup, it: &StoredTrial| {
        let key = format!("{seed}\n{}\n{}\n{}", setup.name, it.trial.task, it.trial.repeat);
        it.candidate.as_ref().map(|_| *blake3::hash(key.as_bytes()).as_bytes())
    };
    let mut draws = Vec::new();
    for StoredSetup { setup, trials } in &*setups {
        draws.extend(trials.iter().filter_map(|it| draw(setup, it)));
    }
    draws.sort_unstable();
    draws.truncate(sample.map_or(usize::MAX, |it| it.size));
    for StoredSetup { setup, trials } in setups {
        trials.retain(|it| match draw(setup, it) {
            Some(draw) => draws.binary_search(&draw).is_ok(),
            None => sample.is_none() && it.trial.status().is_none(),
        });
    }
}

/// Problems have been replaced under their old ids, so only the hash says that this is the task.
fn find(catalog: &Catalog, stored: &StoredTrial) -> Result<Task> {
    let (task, id) = (catalog.task(&stored.locator)?, &stored.trial.task);
    if task.hash != stored.task_hash {
        let remedy = match &stored.suite_commit {
            Some(commit) => format!("put its suite back to commit {commit}"),
            None => format!("put {} back as it was", stored.locator),
        };
        let cause = format!("the task `{id}` has changed since this run");
        return Err(Error::new(cause, remedy).into());
    }
    Ok(Task { id: id.clone(), ..task })
}

/// Another machine, or another day, would fit other sizes and might choose another baseline.
fn stored_problem(task: &Task, stored: &StoredTrial, given: &OptionOverrides) -> Pinned {
    let Some(verdict) = stored.trial.verdict() else { return Pinned::default() };
    let judged_at = |name: String| match verdict.size.get(&name)? {
        Extent::Fixed(value) => Some((name, Draw::Fixed(*value))),
        Extent::Range(_) => None,
    };
    let sizes = match task.module() {
        Some(module) => module.full_sizes().into_keys().map(judged_at).collect(),
        None => stored.timed_sizes.clone(),
    };
    // What fairlap 0.1.0 chose is often too weak to time against.
    let baseline = verdict.baseline.as_ref().filter(|_| verdict.evidence.steady_state);
    let baseline = baseline.map(Baseline::identity);
    Pinned {
        sizes: sizes.filter(|_| given.size.is_none()),
        baseline: baseline.filter(|_| given.baseline.is_none()),
    }
}

fn again(task: Arc<Task>, stored: &StoredTrial) -> Planned {
    let submission = match (&stored.candidate, &stored.trial.outcome) {
        (Some(candidate), _) => Submission::Code(candidate.clone()),
        (None, Outcome::Missing(reason)) => Submission::Missing(reason.clone()),
        (None, _) => Submission::Missing(None),
    };
    let (locator, suite_commit) = (stored.locator.clone(), stored.suite_commit.clone());
    let Trial { repeat, effort, .. } = stored.trial.clone();
    Planned { task, repeat, submission, locator, suite_commit, effort, steps: stored.steps.clone() }
}
