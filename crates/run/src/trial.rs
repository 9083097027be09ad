//! One candidate for one task, and what became of it.

use fairlap_agent::Effort;
use fairlap_judge::{Finding, Status, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Trial {
    pub task: String,
    /// From 0.
    pub repeat: u32,
    pub outcome: Outcome,
    /// Where an agent worked for the candidate.
    pub effort: Option<Effort>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Judged(Box<Verdict>),
    Imported(Reported),
    /// The agent gave no candidate; with the reason, where it said.
    Missing(Option<String>),
    /// The agent could not work, through no fault of its own.
    Aborted(String),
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
            Outcome::Imported(_) | Outcome::Missing(_) | Outcome::Aborted(_) => None,
        }
    }

    /// `None` where the candidate is missing.
    pub fn status(&self) -> Option<Status> {
        match &self.outcome {
            Outcome::Judged(verdict) => Some(verdict.status),
            Outcome::Imported(reported) => Some(reported.status),
            Outcome::Aborted(_) => Some(Status::JudgeError),
            Outcome::Missing(_) => None,
        }
    }

    /// As it is stored and exported.
    pub fn status_name(&self) -> String {
        self.status().map_or("missing".to_owned(), |it| it.to_string())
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
            Outcome::Missing(_) | Outcome::Aborted(_) => None,
        }
    }
}
