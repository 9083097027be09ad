//! One candidate for one task, and what became of it.

use fairlap_verdict::{
    Candidate, Finding, Grade, Interval, Options, Rules, Speed, Status, Verdict,
};
use serde::{Deserialize, Serialize};

use crate::Effort;

#[derive(Clone, Debug)]
pub struct Trial {
    pub task: String,
    pub family: Option<String>,
    /// From 0.
    pub repeat: u32,
    pub outcome: Outcome,
    /// Where an agent worked for the candidate.
    pub effort: Option<Effort>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    /// Where the harness gave one of its own, which need not be the ratio of the times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speedup: Option<Interval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    /// The harness's own record.
    pub original: serde_json::Value,
}

/// A candidate that an agent had before its last turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// The model's replies before it.
    pub turn: u32,
    pub code: Option<Candidate>,
    /// What the agent was told.
    pub feedback: Outcome,
    /// On seeds that gave no feedback.
    pub rejudged: Option<Outcome>,
}

impl Reported {
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            baseline_ns: None,
            expert_ns: None,
            candidate_ns: None,
            machine: None,
            speedup: None,
            finding: None,
            original: serde_json::Value::Null,
        }
    }
}

impl Trial {
    pub fn verdict(&self) -> Option<&Verdict> {
        self.outcome.verdict()
    }

    /// `None` where the candidate is missing.
    pub fn status(&self) -> Option<Status> {
        self.outcome.status()
    }

    pub fn speedup(&self) -> Option<f64> {
        self.outcome.speedup()
    }

    /// By the rules in `options`.
    pub fn grade(&self, options: &Options) -> Grade {
        self.outcome.grade_under(options.rules, options)
    }

    /// As it is stored and exported.
    pub fn status_name(&self) -> String {
        self.status().map_or("missing".to_owned(), |it| it.to_string())
    }
}

impl Outcome {
    pub fn verdict(&self) -> Option<&Verdict> {
        match self {
            Self::Judged(verdict) => Some(verdict),
            Self::Imported(_) | Self::Missing(_) | Self::Aborted(_) => None,
        }
    }

    /// `None` where the candidate is missing.
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::Judged(verdict) => Some(verdict.status),
            Self::Imported(reported) => Some(reported.status),
            Self::Aborted(_) => Some(Status::JudgeError),
            Self::Missing(_) => None,
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Judged(verdict) => &verdict.message,
            Self::Imported(reported) => &reported.message,
            Self::Missing(reason) => reason.as_deref().unwrap_or_default(),
            Self::Aborted(reason) => reason,
        }
    }

    /// Where it is correct, and both sides were timed.
    pub fn speedup(&self) -> Option<f64> {
        self.speedup_with_interval().map(|it| it.value)
    }

    pub fn speedup_with_interval(&self) -> Option<Interval> {
        match self {
            Self::Judged(verdict) => {
                let Speed { speedup, low, high, .. } = *verdict.speed.as_ref()?;
                Some(Interval { value: speedup, low, high })
            }
            Self::Imported(it) if it.status == Status::Correct => it.speedup.or_else(|| {
                Some(Interval { value: it.baseline_ns? / it.candidate_ns?, low: None, high: None })
            }),
            Self::Imported(_) | Self::Missing(_) | Self::Aborted(_) => None,
        }
    }

    /// `None` for an imported result without an interval.
    pub fn finding(&self) -> Option<Finding> {
        match self {
            Self::Judged(verdict) => Some(verdict.speed.as_ref()?.finding),
            Self::Imported(reported) => reported.finding,
            Self::Missing(_) | Self::Aborted(_) => None,
        }
    }

    /// The baseline's, the expert's and the candidate's, in nanoseconds.
    pub fn times(&self) -> [Option<f64>; 3] {
        match self {
            Self::Judged(verdict) if let Some(it) = &verdict.speed => {
                [Some(it.baseline_ns), it.expert_ns, Some(it.candidate_ns)]
                    .map(|it| Some(it? as f64))
            }
            Self::Imported(it) => [it.baseline_ns, it.expert_ns, it.candidate_ns],
            _ => [None; 3],
        }
    }

    pub fn status_under(&self, rules: Rules) -> Option<Status> {
        self.verdict().map(|verdict| verdict.status_under(rules)).or(self.status())
    }

    pub fn grade_under(&self, rules: Rules, options: &Options) -> Grade {
        match (self.verdict(), self.status()) {
            (Some(verdict), _) => verdict.grade_under(rules, options),
            (None, Some(status)) => Grade::new(status, self.speedup(), self.finding(), rules),
            (None, None) => Grade { is_judged: true, ..Grade::default() },
        }
    }
}
