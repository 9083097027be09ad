//! One job's trials, with all that it needs to carry them out.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use fairlap_store::{Effort, Planned, RunFolder, Setup, Step, Submission, Transfer};
use fairlap_task::{Bindings, Catalog, Code, Error, Language, Work};
use fairlap_verdict::Candidate;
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
}

/// One set-up's.
#[derive(Serialize, Deserialize)]
struct Part {
    name: String,
    setup: Setup,
    /// For an agent that has yet to write: its keys as TOML, and where their paths start.
    solver: Option<(String, PathBuf)>,
    trials: Vec<Order>,
}

#[derive(Serialize, Deserialize)]
struct Order {
    task: String,
    task_hash: String,
    locator: String,
    suite_commit: Option<String>,
    pinned_sizes: Option<Bindings>,
    repeat: u32,
    submission: Sent,
    effort: Option<Effort>,
    steps: Option<Vec<Step>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Sent {
    Code { language: String, source: Code },
    Baseline,
    Unwritten,
    Missing(Option<String>),
}

fn changed(what: &str) -> crate::Error {
    let remedy = "keep it as it is, at the same path on every node, while the run lasts";
    Error::new(format!("a job has found {what} changed"), remedy).into()
}

impl Batch {
    pub(super) fn of(trials: &[(&Plan, &Planned)], folder: &RunFolder) -> Result<Self> {
        let (mut parts, mut episodes) = (Vec::<Part>::new(), Vec::new());
        for &(plan, planned) in trials {
            let name = &plan.setup.name;
            let place = parts.iter().position(|it| it.name == *name).unwrap_or(parts.len());
            if place == parts.len() {
                let solver = plan.solver().map(|_| (plan.keys.to_toml(), plan.folder.clone()));
                let (name, setup) = (name.clone(), plan.setup.clone());
                parts.push(Part { name, setup, solver, trials: Vec::new() });
            }
            parts[place].trials.push(Order::of(planned));
            if plan.solver().is_some() {
                episodes.extend(folder.episode_for(name, planned)?.map(|it| it.0));
            }
        }
        let episodes = folder.pack_episodes(&episodes)?;
        Ok(Self { version: env!("CARGO_PKG_VERSION").to_owned(), parts, episodes })
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = TrialKey> {
        self.parts.iter().flat_map(|part| {
            part.trials.iter().map(|it| (part.name.clone(), it.task.clone(), it.repeat))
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
            if agent.as_ref().is_some_and(|it| it.definition().as_object() != Some(&setup.origin)) {
                return Err(changed(&format!("a skill, prompt or file of `{name}`")));
            }
            let mut planned = Vec::new();
            for order in trials {
                let task = match tasks.entry(order.locator.clone()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(place) => place.insert(catalog.task(&order.locator)?),
                };
                planned.push(order.planned(task.clone())?);
            }
            let setup = Setup { name: name.clone(), ..setup.clone() };
            Ok(Plan { setup, trials: planned, agent, keys, folder })
        };
        self.parts.iter().map(&mut plan).collect()
    }
}

impl Order {
    fn of(planned: &Planned) -> Self {
        let Planned { task, repeat, submission, locator, suite_commit, effort, steps } = planned;
        Self {
            task: task.id.clone(),
            task_hash: task.hash.clone(),
            locator: locator.clone(),
            suite_commit: suite_commit.clone(),
            pinned_sizes: task.module().and_then(|it| it.pinned_sizes.clone()),
            repeat: *repeat,
            submission: match submission.clone() {
                Submission::Code(Candidate { language, source }) => {
                    Sent::Code { language: language.name.to_owned(), source }
                }
                Submission::Baseline => Sent::Baseline,
                Submission::Unwritten => Sent::Unwritten,
                Submission::Missing(reason) => Sent::Missing(reason),
            },
            effort: effort.clone(),
            steps: steps.clone(),
        }
    }

    fn planned(&self, mut task: fairlap_task::Task) -> Result<Planned> {
        if task.hash != self.task_hash {
            return Err(changed(&format!("the task `{}`", self.task)));
        }
        task.id.clone_from(&self.task);
        if let Work::Module(module) = &mut task.work {
            module.pinned_sizes.clone_from(&self.pinned_sizes);
        }
        let submission = match &self.submission {
            Sent::Code { language, source } => Submission::Code(Candidate {
                language: Language::named(language).ok_or_else(|| changed("fairlap"))?,
                source: source.clone(),
            }),
            Sent::Baseline => Submission::Baseline,
            Sent::Unwritten => Submission::Unwritten,
            Sent::Missing(reason) => Submission::Missing(reason.clone()),
        };
        Ok(Planned {
            task: task.into(),
            repeat: self.repeat,
            submission,
            locator: self.locator.clone(),
            suite_commit: self.suite_commit.clone(),
            effort: self.effort.clone(),
            steps: self.steps.clone(),
        })
    }
}
