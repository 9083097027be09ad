//! One job's trials, with all that it needs to carry them out.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::time::Duration;

use fairlap_store::{Planned, RunFolder, Setup, Transfer};
use fairlap_task::{Catalog, Error, Pinned, Task};
use serde::{Deserialize, Serialize};

use crate::keys::Keys;
use crate::spool::TrialKey;
use crate::{Plan, Result};

#[derive(Serialize, Deserialize)]
pub(super) struct Batch {
    version: String,
    parts: Vec<Part>,
    /// Agents' work that is only left to be judged.
    pub(super) episodes: Transfer,
    /// Built-in agents' work that was cut short, and goes on from its stored calls.
    #[serde(default)]
    pub(super) unfinished: Transfer,
    /// What the job asks for.
    pub(super) time: Option<Duration>,
}

/// One set-up's.
#[derive(Serialize, Deserialize)]
struct Part {
    name: String,
    setup: Setup,
    /// For an agent that has yet to write: its keys as TOML, and where their paths start.
    solver: Option<(String, PathBuf)>,
    trials: Vec<Planned<TaskIdentity>>,
}

#[derive(Serialize, Deserialize)]
struct TaskIdentity {
    id: String,
    hash: String,
    pinned: Pinned,
}

fn changed(what: &str) -> crate::Error {
    let remedy = "keep it as it is, at the same path on every node, while the run lasts";
    Error::new(format!("a job has found {what} changed"), remedy).into()
}

impl Batch {
    pub(super) fn of(
        trials: &[(&Plan, &Planned)],
        folder: &RunFolder,
        time: Option<Duration>,
    ) -> Result<Self> {
        let mut parts = Vec::<Part>::new();
        let (mut episodes, mut unfinished) = (Vec::new(), Vec::new());
        for &(plan, planned) in trials {
            let name = &plan.setup.name;
            let place = parts.iter().position(|it| it.name == *name).unwrap_or(parts.len());
            if place == parts.len() {
                let solver = plan.solver().map(|_| (plan.keys.to_toml(), plan.folder.clone()));
                let (name, setup) = (name.clone(), folder.stored_setup(&plan.setup)?);
                parts.push(Part { name, setup, solver, trials: Vec::new() });
            }
            parts[place].trials.push(planned.with_task(TaskIdentity::of(&planned.task)));
            if plan.solver().is_none() {
                continue;
            }
            match folder.episode_for(name, planned)? {
                Some((id, _)) => episodes.push(id),
                None => unfinished.extend(folder.unfinished_episode(name, planned)?.map(|it| it.0)),
            }
        }
        Ok(Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            parts,
            episodes: folder.pack_episodes(&episodes)?,
            unfinished: folder.pack_episodes(&unfinished)?,
            time,
        })
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = TrialKey> {
        self.parts.iter().flat_map(|part| {
            part.trials.iter().map(|it| (part.name.clone(), it.task.id.clone(), it.repeat))
        })
    }

    pub(super) fn plans(&self, catalog: &Catalog) -> Result<Vec<Plan>> {
        if self.version != env!("CARGO_PKG_VERSION") {
            return Err(changed("fairlap's version"));
        }
        let mut tasks = HashMap::new();
        let mut plan = |Part { name, setup, solver, trials }: &Part| {
            let (keys, folder) = match solver {
                Some((keys, folder)) => (Keys::from_toml(keys, name)?, folder.clone()),
                None => Default::default(),
            };
            let agent = solver.as_ref().map(|_| keys.agent(&folder)).transpose()?;
            if agent.as_ref().is_some_and(|it| !setup.has_origin(&it.definition())) {
                return Err(changed(&format!("a skill, prompt or file of `{name}`")));
            }
            let mut planned = Vec::new();
            for sent in trials {
                let task = match tasks.entry(sent.locator.clone()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(place) => place.insert(catalog.task(&sent.locator)?),
                };
                planned.push(sent.with_task(sent.task.restore(task.clone())?.into()));
            }
            let setup = Setup { name: name.clone(), ..setup.clone() };
            Ok(Plan { setup, trials: planned, agent, keys, folder })
        };
        self.parts.iter().map(&mut plan).collect()
    }
}

impl TaskIdentity {
    fn of(task: &Task) -> Self {
        let pinned = task.pinned().cloned().unwrap_or_default();
        Self { id: task.id.clone(), hash: task.hash.clone(), pinned }
    }

    /// Makes the task that a job has read into the one that the run planned.
    fn restore(&self, mut task: Task) -> Result<Task> {
        if task.hash != self.hash {
            return Err(changed(&format!("the task `{}`", self.id)));
        }
        task.id.clone_from(&self.id);
        task.pin(self.pinned.clone());
        Ok(task)
    }
}
