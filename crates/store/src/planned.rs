//! A trial that is yet to be carried out or stored.

use std::sync::Arc;

use fairlap_task::{Code, Entry, Language, Suite, Task};
use fairlap_verdict::Candidate;
use serde::{Deserialize, Serialize};

use crate::{Effort, Outcome, Step, Trial};

/// A Slurm job is sent one with the task's identity as `T`.
#[derive(Serialize, Deserialize)]
pub struct Planned<T = Arc<Task>> {
    pub task: T,
    pub repeat: u32,
    pub submission: Submission,
    /// Finds the task again from any folder.
    pub locator: String,
    pub suite_commit: Option<String>,
    pub suite_url: Option<String>,
    /// What the candidate took, where it comes from another run.
    pub effort: Option<Effort>,
    /// The candidates that led to it, likewise.
    pub steps: Option<Vec<Step>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Submission {
    Code(Candidate),
    /// The default baseline, which is only known once the task is prepared.
    Baseline,
    /// A solver will write it.
    Unwritten,
    /// With the reason, unless that is plain.
    Missing(Option<String>),
}

impl Submission {
    pub fn of(language: &'static Language, source: Option<Code>) -> Self {
        source.map_or(Self::Missing(None), |source| Self::Code(Candidate { language, source }))
    }

    pub fn code(&self) -> Option<&Candidate> {
        match self {
            Self::Code(candidate) => Some(candidate),
            Self::Baseline | Self::Unwritten | Self::Missing(_) => None,
        }
    }
}

impl<T> Planned<T> {
    pub fn with_task<U>(&self, task: U) -> Planned<U> {
        Planned {
            task,
            repeat: self.repeat,
            submission: self.submission.clone(),
            locator: self.locator.clone(),
            suite_commit: self.suite_commit.clone(),
            suite_url: self.suite_url.clone(),
            effort: self.effort.clone(),
            steps: self.steps.clone(),
        }
    }
}

impl Planned {
    /// The first repeat, without a candidate.
    pub fn load(entry: &Entry, suites: &[Suite]) -> fairlap_task::Result<Self> {
        let task = Arc::new(entry.load()?);
        let suite = suites.iter().find(|suite| task.id.split('/').next() == Some(&suite.name));
        let suite_commit = suite.and_then(|suite| suite.commit.clone());
        let suite_url = suite.and_then(|suite| suite.url.clone());
        let (submission, locator) = (Submission::Missing(None), entry.locator());
        Ok(Self {
            task,
            repeat: 0,
            submission,
            locator,
            suite_commit,
            suite_url,
            effort: None,
            steps: None,
        })
    }

    pub fn answered(&self, repeat: u32, submission: Submission) -> Self {
        Self { repeat, submission, ..self.with_task(self.task.clone()) }
    }

    pub fn trial(&self, outcome: Outcome) -> Trial {
        Trial {
            task: self.task.id.clone(),
            family: self.task.family.clone(),
            repeat: self.repeat,
            outcome,
            effort: self.effort.clone(),
        }
    }
}
