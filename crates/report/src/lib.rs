//! Scores with intervals. `docs/runs.md` defines each.

use std::collections::{BTreeMap, HashSet};

use fairlap_judge::{Finding, Options, Rules, Status, Verdict};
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
    /// On tasks that were shown to prove nothing, and so in no score.
    pub unsound: usize,
    /// Correct, but counted as failed for a flag that the run forbids.
    pub forbidden: usize,
    pub pass_rate: Share,
    /// Of patches that were judged by strict rules.
    pub published_pass_rate: Option<Share>,
    /// By threshold, among the tasks that have a speed; empty where nothing was timed.
    pub fast: Vec<(f64, Share)>,
    /// Over the correct candidates that were timed.
    pub geomean: Option<Estimate>,
    pub timed: usize,
    /// How many verdicts each caveat applies to.
    pub caveats: BTreeMap<&'static str, usize>,
}

pub struct Share {
    pub hits: usize,
    pub total: usize,
    pub estimate: Option<Estimate>,
}

impl Scores {
    pub fn of(trials: &[Trial], options: &Options) -> Self {
        let verdicts = || trials.iter().filter_map(Trial::verdict);
        let unsound_tasks: HashSet<_> =
            verdicts().filter(|it| it.is_on_unsound_task()).map(|it| &it.task).collect();
        let judged: Vec<_> =
            trials.iter().filter(|it| it.status().is_none_or(Status::is_judged)).collect();
        let counted: Vec<_> =
            judged.iter().filter(|it| !unsound_tasks.contains(&it.task)).collect();
        let correct = counted.iter().filter(|it| it.status() == Some(Status::Correct));
        let (passed, forbidden): (Vec<&&Trial>, Vec<_>) = correct
            .partition(|it| it.verdict().is_none_or(|it| options.forbidden_in(it).is_none()));
        let share_of = |hits, total| Share { hits, total, estimate: share(hits, total) };
        let is_untimed = |it: &Verdict| it.patch.is_some_and(|it| !it.has_bench);
        let with_speed = counted.iter().filter(|it| !it.verdict().is_some_and(is_untimed)).count();
        let fast = |threshold| {
            (
                threshold,
                share_of(passed.iter().filter(|it| is_fast(it, threshold)).count(), with_speed),
            )
        };
        let speedups: Vec<f64> = passed.iter().filter_map(|it| it.speedup()).collect();
        let mut caveats = BTreeMap::new();
        for caveat in verdicts().flat_map(Verdict::caveats) {
            *caveats.entry(caveat).or_default() += 1;
        }
        let of_counted = || counted.iter().filter_map(|it| it.verdict());
        let are_all_patches =
            of_counted().next().is_some() && of_counted().all(|it| it.patch.is_some());
        let was_timed = !speedups.is_empty() || passed.is_empty() && !verdicts().any(is_untimed);
        Self {
            counted: counted.len(),
            missing: counted.iter().filter(|it| it.status().is_none()).count(),
            unjudged: trials.len() - judged.len(),
            unsound: judged.len() - counted.len(),
            forbidden: forbidden.len(),
            pass_rate: share_of(passed.len(), counted.len()),
            published_pass_rate: (are_all_patches && options.rules == Rules::Strict).then(|| {
                let patches = counted.iter().filter_map(|it| it.verdict()?.patch);
                share_of(
                    patches.filter(|it| it.published == Status::Correct).count(),
                    counted.len(),
                )
            }),
            fast: THRESHOLDS.into_iter().filter(|_| was_timed).map(fast).collect(),
            geomean: geometric_mean(&speedups),
            timed: speedups.len(),
            caveats,
        }
    }
}

/// Under strict rules noise earns nothing: half of all unchanged code has a median above 1.
fn is_fast(trial: &Trial, threshold: f64) -> bool {
    match trial.verdict().filter(|it| it.rules == Rules::Strict && threshold == 1.0) {
        Some(verdict) => verdict.speed.as_ref().is_some_and(|it| it.finding == Finding::Faster),
        None => trial.speedup().is_some_and(|it| it > threshold),
    }
}

#[cfg(test)]
mod tests {
    use fairlap_judge::Flag;
    use fairlap_run::Outcome;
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
        let outcome = Outcome::Judged(serde_json::from_value(verdict).unwrap());
        Trial { task: String::new(), repeat: 0, outcome, effort: None }
    }

    fn flagged(task: &str, flag: Flag) -> Trial {
        let mut verdict = trial("correct", Some(("faster", 9.0))).verdict().unwrap().clone();
        (verdict.task, verdict.flags) = (task.into(), vec![flag]);
        Trial {
            task: task.into(),
            repeat: 0,
            outcome: Outcome::Judged(verdict.into()),
            effort: None,
        }
    }

    #[test]
    fn a_forbidden_flag_fails_and_a_task_that_proves_nothing_is_in_no_score() {
        let trials = [
            flagged("wrapped", Flag::LibraryOnly),
            flagged("constant", Flag::ConstantReference),
            Trial {
                task: "constant".into(),
                repeat: 1,
                outcome: Outcome::Missing(None),
                effort: None,
            },
        ];
        let counts = |forbid| {
            let scores = Scores::of(&trials, &Options { forbid, ..Options::default() });
            [scores.counted, scores.unsound, scores.forbidden, scores.pass_rate.hits, scores.timed]
        };
        assert_eq!(counts(vec![]), [1, 2, 0, 1, 1]);
        assert_eq!(counts(vec![Flag::LibraryOnly]), [1, 2, 1, 0, 0]);
    }

    #[test]
    fn noise_earns_nothing_missing_fails_and_the_judges_errors_stand_apart() {
        let scores = Scores::of(
            &[
                trial("correct", Some(("faster", 4.0))),
                trial("correct", Some(("inconclusive", 1.21))),
                trial("wrong_answer", None),
                trial("judge_error", None),
                Trial {
                    task: String::new(),
                    repeat: 0,
                    outcome: Outcome::Missing(None),
                    effort: None,
                },
            ],
            &Options::default(),
        );
        assert_eq!((scores.counted, scores.missing, scores.unjudged), (4, 1, 1));
        assert_eq!(scores.pass_rate.estimate.unwrap().value, 0.5);
        assert_eq!(scores.fast.iter().map(|it| it.1.hits).collect::<Vec<_>>(), [1, 1, 0]);
        assert!((scores.geomean.unwrap().value - 2.2).abs() < 1e-12);
    }
}
