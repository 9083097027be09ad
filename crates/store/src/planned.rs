//! A trial that is yet to be carried out or stored.

use std::sync::Arc;

use fairlap_task::{Entry, Suite, Task};
use fairlap_verdict::Candidate;

use crate::{Effort, Outcome, Step, Trial};

pub struct Planned {
    pub task: Arc<Task>,
    pub repeat: u32,
    pub submission: Submission,
    /// Finds the task again from any folder.
    pub locator: String,
    pub suite_commit: Option<String>,
    /// What the candidate took, where it comes from another run.
    pub effort: Option<Effort>,
    /// The candidates that led to it, likewise.
    pub steps: Option<Vec<Step>>,
}

#[derive(Clone)]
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
    pub fn code(&self) -> Option<&Candidate> {
        match self {
            Self::Code(candidate) => Some(candidate),
            Self::Baseline | Self::Unwritten | Self::Missing(_) => None,
        }
    }
}

impl Planned {
    pub fn new(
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
