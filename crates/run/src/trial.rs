//! One candidate for one task, and what became of it.

use fairlap_judge::{Finding, Status, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Trial {
    pub task: String,
    /// From 0.
    pub repeat: u32,
    pub outcome: Outcome,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Judged(Box<Verdict>),
    Imported(Reported),
    /// The agent gave no candidate; with the reason, where it said.
    Missing(Option<String>),
}

/// What another harness found. Nothing in it was checked here.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reported {
    pub status: Status,
    pub message: String,
    pub baseline_ns: Option<f64>,
    pub expert_ns: Option<f64>,
    pub candidate_ns: Option<f64>,
    pub machine: Option<String>,
    /// The harness's own record.
    pub original: serde_json::Value,
}

impl Trial {
    pub fn verdict(&self) -> Option<&Verdict> {
        match &self.outcome {
            Outcome::Judged(verdict) => Some(verdict),
            Outcome::Imported(_) | Outcome::Missing(_) => None,
        }
    }

    /// `None` where the candidate is missing.
    pub fn status(&self) -> Option<Status> {
        match &self.outcome {
            Outcome::Judged(verdict) => Some(verdict.status),
            Outcome::Imported(reported) => Some(reported.status),
            Outcome::Missing(_) => None,
        }
    }

    /// By the finding, or by the plain ratio where there is none. `None` unless it was timed.
    pub fn wins(&self) -> Option<bool> {
        match self.verdict() {
            Some(verdict) => Some(verdict.speed.as_ref()?.finding == Finding::Faster),
            None => Some(self.speedup()? > 1.0),
        }
    }

    /// Where it is correct, and both sides were timed.
    pub fn speedup(&self) -> Option<f64> {
        match &self.outcome {
            Outcome::Judged(verdict) => Some(verdict.speed.as_ref()?.speedup),
            Outcome::Imported(it) => Some(it.baseline_ns? / it.candidate_ns?),
            Outcome::Missing(_) => None,
        }
    }
}
