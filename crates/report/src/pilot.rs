//! What a small run says of a large one.

use fairlap_stats::{planned_mean, planned_share, positive_mean};
use fairlap_store::{Effort, StoredRun};
use fairlap_task::Result;

use crate::compare::Differences;
use crate::cost::Pricing;
use crate::rows::{Arm, Row, by_task, series};
use crate::series::{Figure, Series};
use crate::study::{Scoring, Study};

pub struct Pilot<'a>(Study<'a>);

/// Means for one trial.
pub struct TrialCost {
    pub tasks: usize,
    pub tokens: Option<Figure>,
    pub spend: Option<Figure>,
    pub agent_seconds: f64,
    /// With the agent's checks, which are taken to be as long as the verdict.
    pub judge_seconds: f64,
}

/// Each is `None` where the pilot cannot tell, or the study could detect nothing.
pub struct Detectable {
    pub speed_ratio: Option<f64>,
    pub solve_difference: Option<f64>,
    pub cost_ratio: Option<f64>,
}

impl<'a> Pilot<'a> {
    pub fn new(run: &'a StoredRun) -> Result<Self> {
        Study::new(std::slice::from_ref(run), Scoring::default()).map(Self)
    }

    /// `None` for a set-up that has no trial in it that counts.
    pub fn trial(&self, setup: &str) -> Option<TrialCost> {
        let rows = &self.0.arm(setup).ok()?.rows;
        let of_effort = |value: fn(&Effort) -> Option<f64>| {
            series(rows, |row| value(row.stored.trial.effort.as_ref()?)).figure(positive_mean)
        };
        let judging = series(rows, |row: &Row| {
            let trial = &row.stored.trial;
            let seconds = trial
                .verdict()
                .map_or(0.0, |it| it.seconds.total - it.seconds.waiting - it.seconds.prepare);
            let steps =
                row.stored.steps.iter().flatten().filter(|it| it.rejudged.is_some()).count();
            let checks = trial.effort.as_ref().and_then(|it| it.checks).unwrap_or(0);
            Some(seconds.max(0.0) * (1.0 + f64::from(checks) + steps as f64))
        });
        Some(TrialCost {
            tasks: judging.0.len(),
            tokens: of_effort(|it| Some(it.tokens.total()? as f64)),
            spend: of_effort(|it| it.spend),
            agent_seconds: of_effort(|it| it.seconds).map_or(0.0, |it| it.value),
            judge_seconds: judging.figure(positive_mean)?.value,
        })
    }

    /// By a study of so many `families` and `repeats`, in which this is one of `tests` comparisons.
    pub fn detectable(
        &self,
        pair: [&str; 2],
        families: usize,
        repeats: u32,
        tests: usize,
    ) -> Option<Detectable> {
        let (before, after) = (self.0.arm(pair[0]).ok()?, self.0.arm(pair[1]).ok()?);
        let pricing =
            Pricing::of(before.rows.iter().chain(&after.rows), Default::default(), None).ok()?;
        let Differences { solved, speed, costs } = Differences::of(before, after, pricing);
        let solved = Some(solved.clusters()).filter(|it| !it.is_empty())?;
        // More repeats than the pilot's may narrow the spread, but nothing says by how much.
        let widening = (most_repeats(before).max(most_repeats(after)) as f64 / f64::from(repeats))
            .max(1.0)
            .sqrt();
        let ratio = |logs: &Series| {
            let clusters = logs.clusters();
            let planned = families * clusters.len() / solved.len();
            Some((planned_mean(&clusters, planned, tests)? * widening).exp())
        };
        Some(Detectable {
            speed_ratio: ratio(&speed),
            solve_difference: planned_share(&solved, families, tests)
                .map(|it| (it * widening).min(1.0)),
            cost_ratio: costs.first().and_then(|it| ratio(&it.1)),
        })
    }
}

fn most_repeats(arm: &Arm) -> usize {
    by_task(&arm.rows).map(<[_]>::len).max().unwrap_or(1)
}
