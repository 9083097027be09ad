//! One set-up's scores, as a run ends with them.

use std::collections::{BTreeMap, HashSet};

use fairlap_stats::{Estimate, clustered_mean, clustered_share};
use fairlap_store::Trial;
use fairlap_verdict::{Grade, Options, Rules, Status, Verdict};

use crate::series::{Series, places};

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
        let graded = trials.iter().map(|it| (it, it.outcome.grade_under(options.rules, options)));
        let mut counted: Vec<_> = graded.filter(|it| it.1.is_judged).collect();
        let (judged, places) = (counted.len(), places(trials.iter()));
        counted.retain(|it| !unsound_tasks.contains(&it.0.task));
        counted.sort_by_cached_key(|it| places[&it.0.task[..]]);

        let values = |value: &dyn Fn(&Trial, Grade) -> Option<f64>| {
            Vec::from_iter(
                counted
                    .iter()
                    .filter_map(|&(it, grade)| Some((places[&it.task[..]], value(it, grade)?))),
            )
        };
        let share = |hit: &dyn Fn(&Trial, Grade) -> Option<bool>| {
            let hits = values(&|trial, grade| hit(trial, grade).map(f64::from));
            Share {
                hits: hits.iter().filter(|it| it.1 > 0.0).count(),
                total: hits.len(),
                estimate: clustered_share(&Series::from_iter(hits).clusters()),
            }
        };
        let is_untimed = |it: &Verdict| it.patch.is_some_and(|it| !it.has_bench);
        let untimed_tasks: HashSet<_> =
            verdicts().filter(|it| is_untimed(it)).map(|it| &it.task).collect();
        let fast = |p| {
            (p, share(&|it, grade| (!untimed_tasks.contains(&it.task)).then_some(grade.is_fast(p))))
        };
        let (pass_rate, logs) =
            (share(&|_, it| Some(it.passes)), values(&|_, it| it.speedup.map(f64::ln)));
        let mut caveats = BTreeMap::new();
        for caveat in verdicts().flat_map(Verdict::caveats) {
            *caveats.entry(caveat).or_default() += 1;
        }
        let of_counted = || counted.iter().filter_map(|it| it.0.verdict());
        let are_all_patches =
            of_counted().next().is_some() && of_counted().all(|it| it.patch.is_some());
        let was_timed = !logs.is_empty() || pass_rate.hits == 0 && untimed_tasks.is_empty();
        Self {
            counted: counted.len(),
            missing: counted.iter().filter(|it| it.0.status().is_none()).count(),
            unjudged: trials.len() - judged,
            unsound: judged - counted.len(),
            forbidden: counted.iter().filter(|it| it.1.is_forbidden).count(),
            pass_rate,
            published_pass_rate: (are_all_patches && options.rules == Rules::Strict).then(|| {
                share(&|it, _| {
                    Some(it.outcome.status_under(Rules::Published) == Some(Status::Correct))
                })
            }),
            fast: THRESHOLDS.into_iter().filter(|_| was_timed).map(fast).collect(),
            timed: logs.len(),
            geomean: clustered_mean(&Series::from_iter(logs).clusters()).map(|it| it.map(f64::exp)),
            caveats,
        }
    }
}

#[cfg(test)]
mod tests {
    use fairlap_store::Outcome;
    use fairlap_verdict::Flag;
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
        Trial { task: String::new(), family: None, repeat: 0, outcome, effort: None }
    }

    fn flagged(task: &str, flag: Flag) -> Trial {
        let mut verdict = trial("correct", Some(("faster", 9.0))).verdict().unwrap().clone();
        (verdict.task, verdict.flags) = (task.into(), vec![flag]);
        Trial {
            task: task.into(),
            family: None,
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
                family: None,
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
                    family: None,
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
