//! Plans to judge a stored run's candidates again.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use fairlap_store::{Outcome, Planned, Setup, StoredSetup, StoredTrial, Submission, Trial};
use fairlap_task::{Catalog, Draw, Error, Number, Pinned, Task};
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
        let mut tasks = HashMap::<_, (Arc<Task>, String)>::new();
        let mut plan = |StoredSetup { setup, trials }| {
            let mut planned = Vec::new();
            for stored in &trials {
                let (mut task, locator) =
                    match tasks.entry((stored.locator.clone(), stored.task_hash.clone())) {
                        Entry::Occupied(known) => known.get().clone(),
                        Entry::Vacant(place) => place.insert(find(catalog, stored)?).clone(),
                    };
                if task.pinned().is_some() {
                    let pinned = stored_problem(&task, stored, given);
                    Arc::make_mut(&mut task).pin(pinned);
                }
                planned.push(again(task, locator, stored));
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

/// With what finds it here, where its suite may have another name. Problems have been replaced under
/// their old ids, so only the hash says that this is the task.
fn find(catalog: &Catalog, stored: &StoredTrial) -> Result<(Arc<Task>, String)> {
    let (id, locator) = (&stored.trial.task, &stored.locator);
    let (suite, within) = locator.split_once('/').unwrap_or_default();
    let others = catalog.formats().filter(|it| !suite.is_empty() && it.0 != suite);
    for locator in
        [locator.clone()].into_iter().chain(others.map(|it| format!("{}/{within}", it.0)))
    {
        if let Ok(task) = catalog.task(&locator)
            && task.hash == stored.task_hash
        {
            return Ok((Task { id: id.clone(), ..task }.into(), locator));
        }
    }
    let is_here = suite.is_empty() || catalog.formats().any(|it| it.0 == suite);
    let name = if is_here { "NAME" } else { suite };
    let remedy = match (&stored.suite_url, &stored.suite_commit) {
        (url, Some(commit)) => format!(
            "add its suite at commit {commit}, under any name: fairlap suite add {name} {} --rev {commit}",
            url.as_deref().unwrap_or("REPOSITORY")
        ),
        (_, None) if is_here => {
            catalog.task(locator)?;
            format!("put {locator} back as it was")
        }
        (_, None) => format!("add its folder, under any name: fairlap suite add {name} PATH"),
    };
    let cause = match is_here {
        true => format!("the task `{id}` has changed since this run"),
        false => format!("no suite here has the task `{id}` of this run"),
    };
    Err(Error::new(cause, remedy).into())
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
        None if task.python().is_some() => {
            let draw = |extent: &Extent| match *extent {
                Extent::Range([Number::Int(low), Number::Int(high)]) => {
                    Draw::Range { low, high, step: 1 }
                }
                Extent::Fixed(value) | Extent::Range([value, _]) => Draw::Fixed(value),
            };
            let sizes = verdict.size.iter().map(|(name, extent)| (name.clone(), draw(extent)));
            Some(sizes.collect()).filter(|_| !verdict.size.is_empty())
        }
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

fn again(task: Arc<Task>, locator: String, stored: &StoredTrial) -> Planned {
    let submission = match (&stored.candidate, &stored.trial.outcome) {
        (Some(candidate), _) => Submission::Code(candidate.clone()),
        (None, Outcome::Missing(reason)) => Submission::Missing(reason.clone()),
        (None, _) => Submission::Missing(None),
    };
    let (suite_url, suite_commit) = (stored.suite_url.clone(), stored.suite_commit.clone());
    let Trial { repeat, effort, .. } = stored.trial.clone();
    Planned {
        task,
        repeat,
        submission,
        locator,
        suite_commit,
        suite_url,
        effort,
        steps: stored.steps.clone(),
    }
}
