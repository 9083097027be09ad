//! A verdict in the fields that HPCAgent-Bench's agents read.

use std::collections::BTreeMap;

use fairlap_verdict::{Extent, Finding, Options, Residency, Speed, Status, Verdict};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

pub(super) const ORACLE: &str = "numpy";

#[derive(Serialize, JsonSchema)]
pub(crate) struct Score {
    kernel: String,
    language: &'static str,
    preset: String,
    correct: bool,
    /// All inputs are secret, so they count as one hidden case, and these say the same.
    public_correct: bool,
    hidden_correct: bool,
    hidden_passed: u8,
    hidden_total: u8,
    /// Always null: `detail` names the element that is wrong.
    max_rel_error: Option<f64>,
    build_ok: bool,
    timed_out: bool,
    harness_fault: bool,
    detail: String,
    native_ns: u64,
    baseline_ns: u64,
    /// 1 unless the candidate was shown to be faster or slower; 0 unless it is correct.
    speedup: f64,
    baseline: String,
    baselines: BTreeMap<String, u64>,
    speedups: BTreeMap<String, f64>,
    oracle: &'static str,
    residency: Residency,
    timing_reduction: &'static str,
    /// One for all the timed sizes together; none unless it was timed.
    cells: Vec<Cell>,
    verdict: Verdict,
}

#[derive(Serialize, JsonSchema)]
struct Cell {
    label: String,
    shape: IndexMap<String, Extent>,
    baseline_ns: u64,
    native_ns: u64,
    ratio: f64,
    timed: bool,
    graded: bool,
    correct: bool,
    significant: bool,
    baseline: String,
}

/// What the suite's current judge answers to `/submit`: nothing that could guide another try.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Receipt {
    /// `yes` or `no`.
    correct: &'static str,
    /// Names the whole score in the server's output.
    pub(super) request_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    build_log: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    judge_fault: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Submitted {
    Score(Box<Score>),
    Receipt(Receipt),
}

impl Receipt {
    pub(super) fn new(score: &Score, request_id: String) -> Self {
        Self {
            correct: if score.correct { "yes" } else { "no" },
            request_id,
            build_log: (score.verdict.status == Status::BuildError).then(|| score.detail.clone()),
            judge_fault: score.harness_fault,
        }
    }
}

impl Score {
    pub(super) fn new(
        kernel: String,
        language: &'static str,
        preset: String,
        verdict: Verdict,
        options: &Options,
    ) -> Self {
        let (correct, speed) = (verdict.grade(options).passes, verdict.speed.as_ref());
        let shown =
            speed.filter(|it| correct && matches!(it.finding, Finding::Faster | Finding::Slower));
        let cell = |speed: &Speed| Cell {
            label: preset.clone(),
            shape: verdict.size.clone(),
            baseline_ns: speed.baseline_ns,
            native_ns: speed.candidate_ns,
            ratio: speed.speedup,
            timed: true,
            graded: true,
            correct,
            significant: shown.is_some(),
            baseline: speed.baseline.clone(),
        };
        Self {
            cells: speed.map(cell).into_iter().collect(),
            residency: options.residency.unwrap_or(Residency::Host),
            timing_reduction: "paired_rounds",
            kernel,
            language,
            preset,
            correct,
            public_correct: correct,
            hidden_correct: correct,
            hidden_passed: correct.into(),
            hidden_total: 1,
            max_rel_error: None,
            build_ok: verdict.status.is_judged() && verdict.status != Status::BuildError,
            timed_out: verdict.status == Status::Timeout,
            harness_fault: !verdict.status.is_judged(),
            detail: match verdict.forbidden {
                Some(flag) if verdict.message.is_empty() => flag.explanation().to_owned(),
                _ => verdict.message.clone(),
            },
            native_ns: speed.map_or(0, |it| it.candidate_ns),
            baseline_ns: speed.map_or(0, |it| it.baseline_ns),
            speedup: shown.map_or(correct.into(), |it| it.speedup),
            baseline: verdict.baseline.as_ref().map(|it| it.name.clone()).unwrap_or_default(),
            baselines: speed.map(|it| (it.baseline.clone(), it.baseline_ns)).into_iter().collect(),
            speedups: speed.map(|it| (it.baseline.clone(), it.speedup)).into_iter().collect(),
            oracle: ORACLE,
            verdict,
        }
    }
}
