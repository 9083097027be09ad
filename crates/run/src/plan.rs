//! What a run is to do. All bad input shows here, before the first trial.

use std::collections::HashSet;

use fairlap_agent::{Agent, Submission};
use fairlap_judge::Options;
use fairlap_task::{Catalog, Entry, Error, Suite, Task};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Outcome, Result, Trial};

pub struct Plan {
    pub setup: Setup,
    pub trials: Vec<Planned>,
}

/// Stored as JSON, under its name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    #[serde(skip)]
    pub name: String,
    /// Where the candidates came from.
    #[serde(flatten)]
    pub(crate) origin: Map<String, Value>,
    #[serde(rename = "judge")]
    pub options: Options,
}

pub struct Planned {
    pub task: Task,
    pub repeat: u32,
    pub submission: Submission,
    /// Finds the task again from any folder.
    pub(crate) locator: String,
    pub(crate) suite_commit: Option<String>,
}

impl Setup {
    /// `origin` is an object.
    pub(crate) fn new(name: &str, origin: &Value, options: Options) -> Self {
        let origin = origin.as_object().cloned().unwrap_or_default();
        Self { name: name.to_owned(), origin, options }
    }
}

impl Planned {
    pub(crate) fn new(entry: &Entry, task: Task, submission: Submission, suites: &[Suite]) -> Self {
        let suite = suites.iter().find(|suite| task.id.split('/').next() == Some(&suite.name));
        let suite_commit = suite.and_then(|it| it.commit.clone());
        Self { task, repeat: 0, submission, locator: entry.locator(), suite_commit }
    }

    pub(crate) fn trial(&self, outcome: Outcome) -> Trial {
        Trial { task: self.task.id.clone(), repeat: self.repeat, outcome }
    }
}

impl Plan {
    pub fn new(
        catalog: &Catalog,
        selectors: &[String],
        limit: Option<usize>,
        agent: &Agent,
        options: Options,
    ) -> Result<Self> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        for selector in selectors {
            entries.extend(
                catalog.select(selector)?.into_iter().filter(|it| seen.insert(it.locator())),
            );
        }
        let (suites, mut ids, mut trials) = (catalog.suites(), HashSet::new(), Vec::new());
        for entry in entries.iter().take(limit.unwrap_or(usize::MAX)) {
            let task = entry.load()?;
            if !ids.insert(task.id.clone()) {
                let remedy = "rename one, or give each folder a name with `fairlap suite add`";
                return Err(Error::new(
                    format!("two of the tasks are called `{}`", task.id),
                    remedy,
                )
                .into());
            }
            let submission = agent.solve(&task, &options)?;
            trials.push(Planned::new(entry, task, submission, &suites));
        }
        Ok(Self { setup: Setup::new(agent.name(), &json!(agent), options), trials })
    }
}
