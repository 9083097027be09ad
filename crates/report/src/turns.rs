//! fast_p by turn: what each trial would have scored, had it stopped at that turn.

use std::collections::BTreeSet;

use fairlap_store::Step;
use fairlap_verdict::{Grade, Rules, best};
use indexmap::IndexMap;
use serde::Serialize;

use crate::metric::Metric;
use crate::rows::{Arm, Row, series};
use crate::series::Figure;
use crate::study::Study;

#[derive(Serialize)]
pub(crate) struct Turn {
    pub(crate) turn: u32,
    #[serde(flatten)]
    pub(crate) figures: IndexMap<String, Figure>,
}

/// The first turn, and each at which some trial has a new candidate. Empty for a single turn.
pub(crate) fn by_turn(study: &Study, arm: &Arm, thresholds: &[f64]) -> Vec<Turn> {
    let counted = || arm.rows.iter().filter(|it| it.counts);
    if counted().all(|it| last_turn(it) <= 1 || it.stored.steps.is_none()) {
        return Vec::new();
    }
    let turns_of =
        |row: &Row| Vec::from_iter(steps(row).iter().map(|it| it.turn).chain([last_turn(row), 1]));
    let turns: BTreeSet<_> = counted().flat_map(turns_of).map(|it| it.max(1)).collect();
    let thresholds = if arm.is_timed() { thresholds } else { &[] };
    let at = |turn| {
        let rows = Vec::from_iter(
            arm.rows.iter().map(|it| Row { grade: grade_at(study, arm, it, turn), ..*it }),
        );
        let figure = |metric: Metric| {
            let hit = |row: &Row| metric.is_hit(row).filter(|_| row.grade.is_judged);
            Some((metric.name(), series(&rows, |row| hit(row).map(f64::from)).share()?))
        };
        let metrics =
            [Metric::PassRate].into_iter().chain(thresholds.iter().copied().map(Metric::Fast));
        Turn { turn, figures: metrics.filter_map(figure).collect() }
    };
    turns.into_iter().map(at).collect()
}

fn steps<'a>(row: &Row<'a>) -> &'a [Step] {
    row.stored.steps.as_deref().unwrap_or_default()
}

fn last_turn(row: &Row) -> u32 {
    row.stored.trial.effort.as_ref().and_then(|it| it.turns).unwrap_or(0)
}

fn grade_at(study: &Study, arm: &Arm, row: &Row, turn: u32) -> Grade {
    if turn >= last_turn(row) || study.scoring.fail.iter().any(|it| it.holds(&arm.name, row)) {
        return row.grade;
    }
    let options = &arm.setup.options;
    let so_far = steps(row).iter().filter(|it| it.turn <= turn);
    let best = best(so_far, |step| step.feedback.grade_under(options.rules, options));
    best.map_or(row.grade.failed(), |it| {
        let fresh = it.rejudged.as_ref().filter(|_| study.rules == Rules::Strict);
        fresh.unwrap_or(&it.feedback).grade_under(study.rules, options)
    })
}
