//! Scores with intervals. `docs/runs.md` defines each.

use std::collections::BTreeMap;

use fairlap_judge::{Finding, Rules, Speed, Status, Verdict};
use fairlap_run::Trial;
use fairlap_stats::{Estimate, geometric_mean, share};

/// The thresholds of fast_p that a summary shows.
const THRESHOLDS: [f64; 3] = [1.0, 2.0, 5.0];

pub struct Scores {
    /// Trials that count: those that were judged, and those without a candidate.
    pub counted: usize,
    pub missing: usize,
    /// Neither a pass nor a failure, and so in no score.
    pub unjudged: usize,
    pub pass_rate: Share,
    /// By threshold; empty where nothing was timed.
    pub fast: Vec<(f64, Share)>,
    /// Over the correct candidates that were timed.
    pub geomean: Option<Estimate>,
    pub timed: usize,
    /// How many verdicts each caveat applies to.
    pub caveats: BTreeMap<&'static str, usize>,
}

pub struct Share {
    pub hits: usize,
    pub estimate: Option<Estimate>,
}

impl Scores {
    pub fn of(trials: &[Trial]) -> Self {
        let verdicts = || trials.iter().filter_map(|trial| trial.verdict.as_ref());
        let unjudged = verdicts().filter(|it| !it.status.is_judged()).count();
        let counted = trials.len() - unjudged;
        let share_of = |counts: &dyn Fn(&Verdict) -> bool| {
            let hits = verdicts().filter(|it| counts(it)).count();
            Share { hits, estimate: share(hits, counted) }
        };
        let fast = |threshold| {
            (
                threshold,
                share_of(&|it| {
                    it.speed.as_ref().is_some_and(|speed| is_fast(speed, it.rules, threshold))
                }),
            )
        };
        let speedups: Vec<f64> =
            verdicts().filter_map(|it| Some(it.speed.as_ref()?.speedup)).collect();
        let pass_rate = share_of(&|it| it.status == Status::Correct);
        let mut caveats = BTreeMap::new();
        for caveat in verdicts().flat_map(Verdict::caveats) {
            *caveats.entry(caveat).or_default() += 1;
        }
        let was_timed = !speedups.is_empty() || pass_rate.hits == 0;
        Self {
            counted,
            missing: trials.len() - verdicts().count(),
            unjudged,
            pass_rate,
            fast: THRESHOLDS.into_iter().filter(|_| was_timed).map(fast).collect(),
            geomean: geometric_mean(&speedups),
            timed: speedups.len(),
            caveats,
        }
    }
}

/// Under strict rules noise earns nothing: half of all unchanged code has a median above 1.
fn is_fast(speed: &Speed, rules: Rules, threshold: f64) -> bool {
    if rules == Rules::Strict && threshold == 1.0 {
        speed.finding == Finding::Faster
    } else {
        speed.speedup > threshold
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn trial(status: &str, speed: Option<(&str, f64)>) -> Trial {
        let speed = speed.map(|(finding, speedup)| {
            json!({ "finding": finding, "speedup": speedup, "rounds": 7, "baseline": "c",
                    "baseline_ns": 1, "candidate_ns": 1, "total_ratio": speedup })
        });
        let verdict = json!({
            "schema": 1, "version": "", "task": "", "task_hash": "", "seed": "", "rules": "strict",
            "device": "cpu", "precision": "fp64", "size": {}, "status": status, "message": "",
            "flags": [], "speed": speed,
            "evidence": { "inputs": "fresh", "clock": "judge", "workers": "fresh", "sandbox": "full" },
            "seconds": { "total": 0, "build": 0, "calls": 0, "prepare": 0, "setup": 0 },
            "machine": { "cpu": "", "cores": 1, "compiler": "" },
        });
        Trial {
            task: String::new(),
            verdict: Some(serde_json::from_value(verdict).unwrap()),
            reason: None,
        }
    }

    #[test]
    fn noise_earns_nothing_missing_fails_and_the_judges_errors_stand_apart() {
        let scores = Scores::of(&[
            trial("correct", Some(("faster", 4.0))),
            trial("correct", Some(("inconclusive", 1.21))),
            trial("wrong_answer", None),
            trial("judge_error", None),
            Trial { task: String::new(), verdict: None, reason: None },
        ]);
        assert_eq!((scores.counted, scores.missing, scores.unjudged), (4, 1, 1));
        assert_eq!(scores.pass_rate.estimate.unwrap().value, 0.5);
        assert_eq!(scores.fast.iter().map(|it| it.1.hits).collect::<Vec<_>>(), [1, 1, 0]);
        assert!((scores.geomean.unwrap().value - 2.2).abs() < 1e-12);
    }
}
