//! PerfCodeBench's metrics, which hold a candidate against its task's baseline and expert.

use std::collections::{BTreeMap, HashMap};

use fairlap_task::Kind;
use fairlap_verdict::Rules;

use crate::metric::Metric;
use crate::rows::{Arm, Row};
use crate::series::{Place, Point, Series};
use crate::study::Study;

const MOST_OF_THE_GAP: f64 = 0.8;

/// The tasks that all set-ups share as denominators.
pub(crate) struct ExpertTasks<'a> {
    study: &'a Study<'a>,
    tasks: BTreeMap<Place, Entry<'a>>,
    /// Whether a set-up's own comparable tasks are its denominator, as in the paper's headline table.
    by_own_rows: bool,
    /// Whether each language weighs the same, as in its table of CPU against GPU.
    by_language: bool,
}

#[derive(Clone, Copy, Default)]
struct Entry<'a> {
    language: Option<&'a str>,
    has_gap: bool,
    has_baseline_time: bool,
    /// fairlap times the expert only beside a correct candidate.
    is_judged_here: bool,
    has_result: bool,
    has_unjudged: bool,
}

impl Entry<'_> {
    /// A task that nobody solved is taken to have a gap, or failing would shrink the denominator.
    fn is_comparable(&self) -> bool {
        self.has_gap || self.is_judged_here && !self.has_baseline_time
    }
}

pub(crate) const HOW_TO_TIME_EXPERTS: &str =
    "rbr and cgre, the scores against the tasks' experts, need --expert in `run` or `rejudge`";

pub(crate) fn has_experts(study: &Study) -> bool {
    let has_expert = |row: &Row| match study.tasks[row.place.task].kind {
        Some(_) => times_expert(study, row),
        None => row.stored.trial.outcome.times()[1].is_some(),
    };
    study.arms.iter().chain(&study.unshown).flat_map(|arm| &arm.rows).any(has_expert)
}

/// True if the expert would be timed beside a correct candidate. Failures must count too.
fn times_expert(study: &Study, row: &Row) -> bool {
    let task = &study.tasks[row.place.task];
    let is_asked = row.setup.options.expert && !row.setup.options.check_only;
    matches!(task.kind, None | Some(Kind::Program))
        || is_asked && row.has_speed && task.has_expert == Some(true)
}

impl<'a> ExpertTasks<'a> {
    pub(crate) fn of(
        study: &'a Study<'a>,
        parts: &[(&Arm, Vec<Row<'a>>)],
        is_of_a_device: bool,
    ) -> Self {
        let mut entries = vec![None::<(Place, Entry)>; study.tasks.len()];
        for row in parts.iter().flat_map(|(_, rows)| rows) {
            let (task, trial) = (&study.tasks[row.place.task], &row.stored.trial);
            if task.is_unsound || !times_expert(study, row) {
                continue;
            }
            let (_, entry) = entries[row.place.task].get_or_insert((row.place, Entry::default()));
            entry.language = entry.language.or(row.language);
            entry.has_gap |= gap(row).is_some();
            entry.has_baseline_time |= trial.outcome.times()[0].is_some();
            entry.is_judged_here |=
                trial.verdict().is_some() || row.stored.rules(row.setup) == Rules::Strict;
            entry.has_result |= row.grade.is_judged && trial.status().is_some();
            entry.has_unjudged |= !row.grade.is_judged;
        }
        let is_published = study.rules == Rules::Published;
        let could_be_judged =
            |it: &Entry| it.has_result || !it.has_unjudged || is_published && !it.is_judged_here;
        Self {
            study,
            tasks: entries.into_iter().flatten().filter(|it| could_be_judged(&it.1)).collect(),
            by_own_rows: is_published && !is_of_a_device,
            by_language: is_published && is_of_a_device,
        }
    }

    pub(crate) fn series(&self, metric: Metric, arm: &Arm, rows: &[Row]) -> Series {
        let (mut rows, mut values) = (rows.iter().peekable(), Vec::new());
        for (&place, entry) in &self.tasks {
            while rows.next_if(|it| it.place < place).is_some() {}
            if arm.unanswered.binary_search(&place).is_ok() {
                values.extend(self.value(metric, entry, None).map(|it| (place, it)));
            }
            while let Some(row) = rows.next_if(|it| it.place == place) {
                // What our own judge could not judge is never charged to the agent.
                let is_ours_to_mend = !row.grade.is_judged && entry.is_judged_here;
                if !is_ours_to_mend && times_expert(self.study, row) {
                    values.extend(self.value(metric, entry, Some(row)).map(|value| (place, value)));
                }
            }
        }
        let mut series: Series = values.into_iter().collect();
        if self.by_language {
            let mut sizes = HashMap::<_, f64>::new();
            let language = |point: &Point| self.tasks[&point.place].language;
            series.0.iter().for_each(|point| *sizes.entry(language(point)).or_default() += 1.0);
            series.0.iter_mut().for_each(|point| point.weight = 1.0 / sizes[&language(point)]);
        }
        series
    }

    /// `None` outside the metric's denominator.
    fn value(&self, metric: Metric, entry: &Entry, row: Option<&Row>) -> Option<f64> {
        let (grade, gap) = (row.map(|it| it.grade).unwrap_or_default(), row.and_then(gap));
        let time = row.and_then(|it| it.stored.trial.outcome.times()[2]);
        let time = time.or_else(|| Some(gap?.0 / grade.speedup?)).filter(|_| grade.wins);
        let closed = gap
            .zip(time)
            .map_or(0.0, |((baseline, expert), it)| (baseline - it) / (baseline - expert));
        let was_tried = row.is_some_and(|it| it.stored.trial.status().is_some());
        let is_comparable = match self.by_own_rows {
            true => {
                gap.is_some()
                    || entry.is_judged_here && entry.is_comparable() && was_tried && !grade.passes
            }
            false => entry.is_comparable(),
        };
        match metric {
            Metric::Crr => Some(grade.passes.into()),
            Metric::Fbr => Some(grade.wins.into()),
            Metric::Rbr => is_comparable.then_some((closed >= 1.0).into()),
            Metric::Cgre80 => is_comparable.then_some((closed >= MOST_OF_THE_GAP).into()),
            Metric::CgreCorrect => {
                (grade.passes && gap.is_some()).then_some(closed.clamp(0.0, 1.0))
            }
            _ => is_comparable.then_some(closed.clamp(0.0, 1.0)),
        }
    }
}

/// The baseline's time and the expert's, where the expert is faster.
fn gap(row: &Row) -> Option<(f64, f64)> {
    let [baseline, expert, _] = row.stored.trial.outcome.times();
    baseline.zip(expert).filter(|(baseline, expert)| baseline > expert)
}
