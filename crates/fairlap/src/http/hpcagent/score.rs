//! A verdict in the fields that HPCAgent-Bench's agents read.

use std::collections::BTreeMap;

use fairlap_verdict::{Finding, Options, Status, Verdict};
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
    verdict: Verdict,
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
        Self {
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
