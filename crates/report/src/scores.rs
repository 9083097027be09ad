//! The few scores that a command ends with. They are the report's own figures.

use std::collections::BTreeMap;

use fairlap_store::{Setup, StoredRun};
use fairlap_task::Result;
use fairlap_verdict::ProblemSize;

use crate::board::Slice;
use crate::failures::Tally;
use crate::metric::Metric;
use crate::notes::caveats;
use crate::report::{ReportOptions, metrics};
use crate::series::Figure;
use crate::study::{Scoring, Study};

const THRESHOLDS: [f64; 3] = [1.0, 2.0, 5.0];

/// Of one set-up, on all the trials that its run folder holds.
pub struct Scores {
    pub trials: Tally,
    pub has_repeats: bool,
    /// Of the first PyTorch problem.
    pub problem_size: Option<ProblemSize>,
    /// Trials that are correct, but count as failed for a flag that the run forbids.
    pub forbidden: usize,
    pub pass_rate: Share,
    /// Of patches that were judged by strict rules.
    pub published_pass_rate: Option<Share>,
    /// By threshold, among the tasks that have a speed; empty where nothing was timed.
    pub fast: Vec<(f64, Share)>,
    /// Over the `timed` trials.
    pub geomean: Option<Figure>,
    pub timed: usize,
    /// How many verdicts each caveat applies to.
    pub caveats: BTreeMap<&'static str, usize>,
}

/// A figure, with the trials behind it.
pub struct Share {
    pub hits: usize,
    pub total: usize,
    pub figure: Option<Figure>,
}

impl Scores {
    /// The set-ups are the run's, and share their rules.
    pub fn of(run: &StoredRun, setups: &[&Setup]) -> Result<Vec<Self>> {
        let rules = setups.first().map(|setup| setup.options.rules);
        let study = Study::new(std::slice::from_ref(run), Scoring { rules, ..Scoring::default() })?;
        let options = ReportOptions { thresholds: THRESHOLDS.into(), ..ReportOptions::default() };
        let metrics = metrics(&study, &options)?;
        let board = Slice::whole(&study, None).board(&metrics, |_| false);
        let of_setup = |setup: &&Setup| {
            let arm = study.arm(&setup.name)?;
            let counted = || arm.rows.iter().filter(|row| row.counts);
            let share = |metric: Metric| {
                let hits = || counted().filter_map(|row| metric.is_hit(row));
                let total = hits().count();
                let figure = board.get(&arm.name, &metric.name());
                Share { hits: hits().filter(|&is_hit| is_hit).count(), total, figure }
            };
            let known = |metric| Some(share(metric)).filter(|share| share.figure.is_some());
            let verdicts = || arm.rows.iter().filter_map(|row| row.stored.trial.verdict());
            let fast = THRESHOLDS.iter().filter_map(|&p| Some((p, known(Metric::Fast(p))?)));
            Ok(Self {
                trials: Tally::of(arm, study.tasks.len()),
                has_repeats: arm.rows.iter().any(|row| row.stored.trial.repeat > 0),
                problem_size: verdicts().find_map(|verdict| Some(verdict.pytorch?.size)),
                forbidden: counted().filter(|row| row.grade.is_forbidden).count(),
                pass_rate: share(Metric::PassRate),
                published_pass_rate: known(Metric::PublishedPassRate),
                fast: fast.collect(),
                geomean: board.get(&arm.name, &Metric::Geomean.name()),
                timed: counted().filter(|row| row.grade.speedup.is_some()).count(),
                caveats: caveats(arm.rows.iter()),
            })
        };
        setups.iter().map(of_setup).collect()
    }
}
