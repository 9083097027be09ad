//! What a run is to do. All bad input shows here, before the first trial.

use std::path::PathBuf;
use std::sync::Arc;

use fairlap_agent::{Agent, Effort, Solver, Submission};
use fairlap_judge::Options;
use fairlap_task::{Entry, Suite, Task};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::experiment::Keys;
use crate::{Outcome, Step, Trial};

/// One set-up's part of a run.
pub struct Plan {
    pub setup: Setup,
    pub trials: Vec<Planned>,
    /// `None` where the candidates come from another run.
    pub agent: Option<Agent>,
    /// As they were written, for a mistake that only a preflight finds.
    pub(crate) keys: Keys,
    /// Where their paths start.
    pub(crate) folder: PathBuf,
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
    pub task: Arc<Task>,
    pub repeat: u32,
    pub submission: Submission,
    /// Finds the task again from any folder.
    pub(crate) locator: String,
    pub(crate) suite_commit: Option<String>,
    /// What the candidate took, where it comes from another run.
    pub(crate) effort: Option<Effort>,
    /// The candidates that led to it, likewise.
    pub(crate) steps: Option<Vec<Step>>,
}

impl Setup {
    /// `origin` is an object.
    pub(crate) fn new(name: &str, origin: &Value, options: Options) -> Self {
        let origin = origin.as_object().cloned().unwrap_or_default();
        Self { name: name.to_owned(), origin, options }
    }

    pub fn settings(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.origin.iter()
    }

    /// One of the agent's settings, or null.
    pub fn setting(&self, key: &str) -> &Value {
        self.origin.get(key).unwrap_or(&Value::Null)
    }
}

impl Planned {
    pub(crate) fn new(
        entry: &Entry,
        task: impl Into<Arc<Task>>,
        submission: Submission,
        suites: &[Suite],
    ) -> Self {
        let task: Arc<Task> = task.into();
        let suite = suites.iter().find(|suite| task.id.split('/').next() == Some(&suite.name));
        let suite_commit = suite.and_then(|it| it.commit.clone());
        Self {
            task,
            repeat: 0,
            submission,
            locator: entry.locator(),
            suite_commit,
            effort: None,
            steps: None,
        }
    }

    pub(crate) fn trial(&self, outcome: Outcome) -> Trial {
        Trial {
            task: self.task.id.clone(),
            family: self.task.family.clone(),
            repeat: self.repeat,
            outcome,
            effort: self.effort.clone(),
        }
    }
}

impl Plan {
    pub fn solver(&self) -> Option<&Solver> {
        match &self.agent {
            Some(Agent::Solver(solver)) => Some(solver),
            _ => None,
        }
    }

    /// Fails if the model's API key is missing.
    pub fn check_key(&self) -> crate::Result<()> {
        Ok(self.solver().map_or(Ok(()), Solver::check_key).map_err(|it| self.keys.locate(it))?)
    }
}
