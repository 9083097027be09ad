//! A leaderboard: each set-up's figures and ranks on some of the trials.

use std::collections::BTreeSet;

use fairlap_stats::{is_above_zero, pass_at_k};
use fairlap_store::Effort;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::cohorts::{self, Cohort};
use crate::cost::Pricing;
use crate::expert::ExpertTasks;
use crate::metric::{MOST_CREDITED, Metric, Topic, Unit};
use crate::rows::{Arm, Row, by_task, series};
use crate::selection::Grouping;
use crate::series::{Figure, Point, Series};
use crate::study::Study;

/// GSO asks for a speedup that rounds to 1.2, and for this share of the expert's speed.
const OPT: (f64, f64) = (1.15, 0.95);

const AUTOPAR: &str = "autopar";

/// By set-up, and then by metric. A metric that cannot be known is absent.
#[derive(Default, Serialize)]
pub(crate) struct Board(pub(crate) IndexMap<String, IndexMap<String, Figure>>);

/// Some of a study's trials, by set-up.
pub(crate) struct Slice<'a> {
    study: &'a Study<'a>,
    pricing: Option<Pricing>,
    /// Those of the study's `arms`, and then of its `unshown`.
    parts: Vec<(&'a Arm<'a>, Vec<Row<'a>>)>,
    is_of_a_device: bool,
}

impl Board {
    pub(crate) fn get(&self, setup: &str, metric: &str) -> Option<Figure> {
        self.0.get(setup)?.get(metric).copied()
    }

    pub(crate) fn has(&self, metric: &str) -> bool {
        self.0.values().any(|it| it.contains_key(metric))
    }

    /// By cohort, and in each the best first.
    pub(crate) fn sort(&mut self, metric: Metric, study: &Study) {
        let name = metric.name();
        let key = |it: &IndexMap<_, Figure>| {
            it.get(&name).map_or(f64::INFINITY, |it| badness(metric, it))
        };
        self.0.sort_by(|_, a, _, b| key(a).total_cmp(&key(b)));
        self.0.sort_by_cached_key(|name, _| study.cohort_of(name));
    }

    pub(crate) fn of_cohort(&self, cohort: &Cohort) -> Self {
        let members = self.0.iter().filter(|(name, _)| cohort.setups.contains(name));
        Self(members.map(|(name, figures)| (name.clone(), figures.clone())).collect())
    }
}

impl<'a> Slice<'a> {
    pub(crate) fn whole(study: &'a Study<'a>, pricing: Option<Pricing>) -> Self {
        Self::of(study, pricing, |_| true)
    }

    /// By group. Empty unless there are several.
    pub(crate) fn groups(
        study: &'a Study<'a>,
        pricing: Option<Pricing>,
        grouping: Grouping,
    ) -> impl Iterator<Item = (String, Self)> {
        let has_several = !study.rows().map(|row| grouping.group(row)).all_equal();
        let rows = study.arms.iter().chain(&study.unshown).flat_map(|arm| &arm.rows);
        let names =
            BTreeSet::from_iter(rows.filter(|_| has_several).map(|row| grouping.group(row)));
        names.into_iter().map(move |name| {
            let slice = Self::of(study, pricing, |row| grouping.group(row) == name);
            (name.to_owned(), Self { is_of_a_device: grouping == Grouping::Device, ..slice })
        })
    }

    fn of(study: &'a Study<'a>, pricing: Option<Pricing>, keeps: impl Fn(&Row) -> bool) -> Self {
        let part = |arm: &'a Arm| (arm, arm.rows.iter().copied().filter(&keeps).collect());
        let parts = study.arms.iter().chain(&study.unshown).map(part).collect();
        Self { study, pricing, parts, is_of_a_device: false }
    }

    /// `is_ranked` spares the tests for ranks that nobody sees.
    pub(crate) fn board(&self, metrics: &[Metric], is_ranked: impl Fn(Metric) -> bool) -> Board {
        let has_experts = metrics.iter().any(|it| it.topic() == Topic::Expert);
        let experts =
            has_experts.then(|| ExpertTasks::of(self.study, &self.parts, self.is_of_a_device));
        let shown = &self.parts[..self.study.arms.len()];
        let mut all = vec![IndexMap::new(); shown.len()];
        for &metric in metrics {
            let entry = |(index, (arm, rows)): (usize, &(&Arm, Vec<Row>))| {
                let series = match &experts {
                    Some(experts) if metric.topic() == Topic::Expert => {
                        experts.series(metric, arm, rows)
                    }
                    _ => self.series(metric, arm, rows),
                };
                Some((index, metric.figure(&series)?, series))
            };
            let mut entries: Vec<_> = shown.iter().enumerate().filter_map(entry).collect();
            if is_ranked(metric) {
                let cohort = |entry: &(usize, _, _)| self.study.cohort_of(&shown[entry.0].0.name);
                entries.sort_by_key(cohort);
                entries.chunk_by_mut(|a, b| cohort(a) == cohort(b)).for_each(|it| rank(metric, it));
            }
            for (index, figure, _) in entries {
                all[index].insert(metric.name(), figure);
            }
        }
        let named = shown.iter().zip(all);
        let named = named.filter(|(part, figures)| !part.1.is_empty() || !figures.is_empty());
        Board(named.map(|(part, figures)| (part.0.name.clone(), figures)).collect())
    }

    fn series(&self, metric: Metric, arm: &Arm, rows: &[Row]) -> Series {
        let effort = |row: &Row, value: &dyn Fn(&Effort) -> Option<f64>| {
            value(row.stored.trial.effort.as_ref()?)
        };
        let share = || series(rows, |row| metric.is_hit(row).map(f64::from));
        match metric {
            Metric::PassRate | Metric::Fast(0.0) | Metric::PublishedPassRate => share(),
            Metric::PassAt(k) => best_of(k, rows, Metric::PassRate),
            Metric::Cost => series(rows, |it| self.pricing?.cost(it)),
            Metric::Tokens(count) => {
                series(rows, |it| effort(it, &|it| Some(count.of(&it.tokens)? as f64)))
            }
            Metric::Spend => series(rows, |it| effort(it, &|it| it.spend)),
            Metric::Opt => series(rows, |row| {
                let is_hit = self.over_expert(row)? > OPT.1 && row.grade.is_fast(OPT.0);
                Some(is_hit.into())
            }),
            Metric::SpeedupRatio => series(rows, |row| Some(1.0 - 1.0 / self.over_expert(row)?)),
            _ if !arm.is_timed() => Series::default(),
            Metric::Fast(_) => share(),
            Metric::FastAt(p, k) => best_of(k, rows, Metric::Fast(p)),
            Metric::GeomeanAll => self.credited(arm, rows, |it| it.min(MOST_CREDITED).ln()),
            Metric::HarmonicAll => self.credited(arm, rows, |it| 1.0 - 1.0 / it),
            Metric::OverAutopar => self.over_autopar(arm, rows),
            _ => log_speedups(rows),
        }
    }

    /// Its speedup over the expert's. A failure has a speedup of 1.
    fn over_expert(&self, row: &Row) -> Option<f64> {
        let of_expert = self.study.tasks[row.place.task].expert_speedup?;
        let speed = row.stored.trial.verdict().and_then(|it| it.speed.as_ref());
        let paired = speed.and_then(|it| it.expert_ratio).filter(|_| row.grade.passes);
        let ratio = paired.unwrap_or(row.grade.speedup.unwrap_or(1.0) / of_expert);
        (!row.setup.options.check_only).then_some(ratio)
    }

    /// A task that a table has no row for was not answered, which is a failure. `scale` gives 0
    /// for a speedup of 1.
    fn credited(&self, arm: &Arm, rows: &[Row], scale: fn(f64) -> f64) -> Series {
        let mut series = series(rows, |it| {
            let credited = it.grade.speedup.filter(|_| it.grade.wins).unwrap_or(1.0);
            it.has_speed.then_some(scale(credited.max(1.0)))
        });
        if !arm.unanswered.is_empty() && !rows.is_empty() {
            let all = self.parts.iter().flat_map(|(_, rows)| rows).filter(|row| row.counts);
            let places = BTreeSet::from_iter(all.map(|row| row.place));
            let unanswered = arm.unanswered.iter().filter(|place| places.contains(place));
            series.0.extend(unanswered.map(|&place| Point { place, value: 0.0, weight: 1.0 }));
            series.0.sort_by_key(|point| point.place);
        }
        series
    }

    /// Against a parallelized baseline, or else against the set-up that is a parallelizer.
    fn over_autopar(&self, arm: &Arm, rows: &[Row]) -> Series {
        let is_direct = |row: &Row| {
            let speed = row.stored.trial.verdict().and_then(|it| it.speed.as_ref());
            speed.is_some_and(|it| it.baseline.ends_with(AUTOPAR))
        };
        if rows.iter().any(is_direct) {
            return series(rows, |it| it.grade.speedup.filter(|_| is_direct(it)).map(f64::ln));
        }
        let is_reference = |it: &Arm| is_autopar(it) && cohorts::differences(it, arm).is_empty();
        let all = self.study.arms.iter().chain(&self.study.unshown);
        let others = all.filter(|it| is_reference(it) && !is_autopar(arm));
        let nearest =
            others.min_by_key(|it| it.setup.setting("language") != arm.setup.setting("language"));
        nearest.map(|it| log_speedups(rows).minus(&log_speedups(&it.rows))).unwrap_or_default()
    }
}

fn is_autopar(arm: &Arm) -> bool {
    arm.setup.setting("agent") == AUTOPAR || arm.is_imported() && arm.setup.name.ends_with(AUTOPAR)
}

fn log_speedups(rows: &[Row]) -> Series {
    series(rows, |it| it.grade.speedup.map(f64::ln))
}

fn best_of(k: usize, rows: &[Row], metric: Metric) -> Series {
    let of_task = |rows: &[Row]| {
        let hits: Vec<_> =
            rows.iter().filter(|it| it.counts).filter_map(|row| metric.is_hit(row)).collect();
        let chance = pass_at_k(hits.iter().filter(|it| **it).count(), hits.len(), k);
        (!hits.is_empty()).then_some((rows[0].place, chance))
    };
    by_task(rows).filter_map(of_task).collect()
}

fn badness(metric: Metric, figure: &Figure) -> f64 {
    if metric.unit() == Unit::Amount { figure.value } else { -figure.value }
}

/// Going down the board, a new rank starts with the first set-up that one of the rank above beats, on
/// the tasks that both have.
fn rank(metric: Metric, entries: &mut [(usize, Figure, Series)]) {
    entries.sort_by(|a, b| badness(metric, &a.1).total_cmp(&badness(metric, &b.1)));
    let mut leader = 0;
    for index in 0..entries.len() {
        let own = &entries[index].2;
        let is_better = |(_, _, other): &(_, _, Series)| {
            let lead =
                if metric.unit() == Unit::Amount { own.minus(other) } else { other.minus(own) };
            is_above_zero(&lead.clusters())
        };
        if entries[index].1.value != entries[index.saturating_sub(1)].1.value
            && entries[leader..index].iter().any(is_better)
        {
            leader = index;
        }
        entries[index].1.rank = Some(leader + 1);
    }
}
