//! Intervention efficacy: two set-ups on the same tasks, as paired ratios.

mod differences;
mod factor;
mod paper;
mod words;

pub(crate) use factor::Applies;
pub use factor::FactorStudy;
use fairlap_stats::{self as stats, LEVEL};
use fairlap_task::{Error, Result};
use fairlap_verdict::Rules;
use serde::Serialize;

use crate::agreement::kappa_of;
use crate::cost::{Cache, Pricing, Weights};
use crate::rows::{Arm, Row, by_task};
use crate::series::{Figure, Series};
use crate::study::Study;
use crate::{SCHEMA, cohorts, notes};

/// With `--factor`, the JSON has a list of these as `comparisons`.
#[derive(Serialize)]
pub struct Comparison {
    /// The format of this JSON.
    schema: u32,
    /// The set-up without the intervention.
    before: String,
    /// The set-up with it.
    after: String,
    /// `strict` or `published` scoring.
    rules: Rules,
    /// How many tasks both were judged on.
    tasks: usize,
    /// How many task families those are.
    families: usize,
    /// A figure.
    solve_rate_before: Figure,
    /// A figure.
    solve_rate_after: Figure,
    /// Tasks that were solved more often after.
    gained: usize,
    /// Tasks that were solved less often.
    lost: usize,
    /// The solve rate after over that before, on all common tasks.
    solve_ratio: Ratio,
    /// The speedup after over that before, on the tasks that both solved. Null if there are none.
    speed_ratio: Option<Ratio>,
    /// The weighted tokens before over those after, failed trials included. Null without tokens.
    cost_ratio: Option<Ratio>,
    /// The weights of that cost.
    weights: Weights,
    /// How cached tokens were counted.
    cache: Option<Cache>,
    /// The cost ratio under each of the usual `weights`, and those that were asked for.
    cost_by_weights: Vec<Weighted>,
    /// True if the finding on cost differs between them.
    cost_depends_on_weights: bool,
    /// Cohen's kappa: whether the two solve the same tasks.
    kappa: Option<f64>,
    /// The low end of its interval.
    kappa_low: Option<f64>,
    /// The high end.
    kappa_high: Option<f64>,
    /// The p-value of the exact McNemar test.
    mcnemar_p: f64,
    /// What a reader should know.
    notes: Vec<String>,
    /// A sentence to quote.
    conclusion: String,
    /// What differed in how the two were timed, such as the baseline.
    timed_with_another: Vec<&'static str>,
    #[serde(skip)]
    differences: Differences,
    /// How many comparisons share its false discovery rate.
    #[serde(skip)]
    tests: usize,
}

/// Above 1, the set-up with the intervention is better.
#[derive(Clone, Copy, Serialize)]
struct Ratio {
    /// For solve rates, null if the first set-up solved nothing.
    value: Option<f64>,
    /// The low end of its 95% interval.
    low: Option<f64>,
    /// The high end.
    high: Option<f64>,
    /// The p-value of the sign-flip test.
    p: f64,
    /// With `--factor`, Benjamini and Hochberg's adjusted p-value, which then decides the finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    q: Option<f64>,
    /// `better`, `worse` or `inconclusive`.
    finding: Finding,
    /// How many tasks it rests on.
    tasks: usize,
    /// How many task families those are.
    families: usize,
    /// The effect that such a study finds four times in five: a ratio, or a difference of solve rates.
    detectable: Option<f64>,
}

/// A pair's differences on each task, of which the ratios are made.
pub(crate) struct Differences {
    pub(crate) solved: Series,
    pub(crate) speed: Series,
    /// Of the first weights first.
    pub(crate) costs: Vec<(Weights, Series)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Finding {
    Better,
    Worse,
    Inconclusive,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Serialize)]
struct Weighted {
    weights: Weights,
    #[serde(flatten)]
    ratio: Ratio,
}

impl Comparison {
    pub fn of(study: &Study, before: &str, after: &str) -> Result<Self> {
        let (before, after) = (study.arm(before)?, study.arm(after)?);
        if before.name == after.name {
            let cause = format!("`{}` is both BEFORE and AFTER", after.name);
            return Err(Error::new(cause, "name two set-ups"));
        }
        let mut comparison = Self::unconcluded(study, before, after)?.ok_or_else(|| {
            let (before, after) = (&before.name, &after.name);
            let cause = format!("`{before}` and `{after}` were not judged on any task in common");
            Error::new(cause, "run both on the same tasks")
        })?;
        comparison.conclude(1);
        Ok(comparison)
    }

    /// `None` without a task in common.
    fn unconcluded(study: &Study, before: &Arm, after: &Arm) -> Result<Option<Self>> {
        let (old, new) = (before.solved(), after.solved());
        let (old, new) = (old.combined(&new, |it, _| it), new.combined(&old, |it, _| it));
        let (Some(solve_rate_before), Some(solve_rate_after)) = (old.share(), new.share()) else {
            return Ok(None);
        };
        let rows = before.rows.iter().chain(&after.rows);
        let pricing = Pricing::of(rows.clone(), study.scoring.weights, study.scoring.cache)?;
        let differences = Differences::of(before, after, pricing);
        let [gained, lost] = [1.0, -1.0]
            .map(|sign| differences.solved.0.iter().filter(|it| it.value * sign > 0.0).count());
        let cost = |(weights, logs): &(Weights, Series)| {
            Some(Weighted { weights: *weights, ratio: Ratio::of_logs(logs)? })
        };
        let cost_by_weights = differences.costs.iter().filter_map(cost).collect();
        let kappa = kappa_of(&old, &new);

        let mut notes = notes::on_trials(study, rows);
        notes.extend(pricing.map(|it| it.explanation()));
        notes.extend(differences::on_differences(before, after, old.0.len(), pricing.is_some()));
        Ok(Some(Self {
            schema: SCHEMA,
            before: before.name.clone(),
            after: after.name.clone(),
            rules: study.rules,
            tasks: solve_rate_before.tasks,
            families: solve_rate_before.families,
            solve_rate_before,
            solve_rate_after,
            gained,
            lost,
            solve_ratio: Ratio::of_shares(&old, &new),
            speed_ratio: Ratio::of_logs(&differences.speed),
            cost_ratio: None,
            weights: study.scoring.weights,
            cache: pricing.map(|it| it.cache),
            cost_by_weights,
            cost_depends_on_weights: false,
            kappa: kappa.map(|it| it.value),
            kappa_low: kappa.and_then(|it| it.low),
            kappa_high: kappa.and_then(|it| it.high),
            mcnemar_p: stats::mcnemar(gained, lost),
            notes,
            conclusion: String::new(),
            timed_with_another: cohorts::differences(before, after),
            differences,
            tests: 1,
        }))
    }

    /// Once any q-values are in.
    fn conclude(&mut self, tests: usize) {
        self.tests = tests;
        let Differences { solved, speed, costs } = &self.differences;
        let of_logs = |logs: &Series| stats::detectable_mean(&logs.clusters(), tests).map(f64::exp);
        self.solve_ratio.detectable = stats::detectable_share(&solved.clusters(), tests);
        self.speed_ratio.iter_mut().for_each(|it| it.detectable = of_logs(speed));
        for cost in &mut self.cost_by_weights {
            cost.ratio.detectable =
                costs.iter().find(|it| it.0 == cost.weights).and_then(|it| of_logs(&it.1));
        }
        let by_weights = self.cost_by_weights.iter_mut().map(|it| &mut it.ratio);
        let ratios = by_weights.chain(&mut self.speed_ratio).chain([&mut self.solve_ratio]);
        ratios.for_each(Ratio::decide);
        self.cost_ratio =
            self.cost_by_weights.iter().find(|it| it.weights == self.weights).map(|it| it.ratio);
        self.cost_depends_on_weights = self.cost_ratio.is_some_and(|own| {
            self.cost_by_weights.iter().any(|it| it.ratio.finding != own.finding)
        });
        self.conclusion = self.sentence();
    }
}

impl Differences {
    /// Above 0, AFTER is better.
    pub(crate) fn of(before: &Arm, after: &Arm, pricing: Option<Pricing>) -> Self {
        let costs = |pricing: Pricing| {
            let others =
                Weights::NAMED.into_iter().map(|it| it.1).filter(move |it| *it != pricing.weights);
            [pricing.weights].into_iter().chain(others).map(move |weights| {
                let [old, new] = [before, after]
                    .map(|arm| log_medians(arm, |it| pricing.with(weights).cost(it)));
                (weights, old.minus(&new))
            })
        };
        let [old, new] = [before, after].map(|arm| log_medians(arm, |it| it.grade.speedup));
        let solved = after.solved().minus(&before.solved());
        Self {
            solved,
            speed: new.minus(&old),
            costs: pricing.into_iter().flat_map(costs).collect(),
        }
    }
}

impl Ratio {
    fn of_logs(differences: &Series) -> Option<Self> {
        let estimate = stats::sign_flip_mean(&differences.clusters())?.map(f64::exp);
        Some(Self::new(differences, Some(estimate)))
    }

    fn of_shares(before: &Series, after: &Series) -> Self {
        Self::new(&after.minus(before), stats::share_ratio(&before.clusters(), &after.clusters()))
    }

    fn new(differences: &Series, estimate: Option<stats::Estimate>) -> Self {
        let (clusters, (low, high)) =
            (differences.clusters(), estimate.and_then(|it| it.interval).unzip());
        let [value, low, high] =
            [estimate.map(|it| it.value), low, high].map(|it| it.filter(|it| it.is_finite()));
        Self {
            value,
            low,
            high,
            p: stats::sign_flip_p(&clusters),
            q: None,
            finding: Finding::Inconclusive,
            tasks: differences.0.len(),
            families: clusters.len(),
            detectable: None,
        }
    }

    fn decide(&mut self) {
        self.finding = match self.value {
            _ if self.q.unwrap_or(self.p) > LEVEL => Finding::Inconclusive,
            Some(..1.0) => Finding::Worse,
            _ => Finding::Better,
        };
    }
}

/// A task's repeats count by their median.
fn log_medians(arm: &Arm, value: impl Fn(&Row) -> Option<f64>) -> Series {
    let of_task = |rows: &[Row]| {
        let median = stats::median(rows.iter().filter(|it| it.counts).filter_map(&value))?;
        (median > 0.0).then(|| (rows[0].place, median.ln()))
    };
    by_task(&arm.rows).filter_map(of_task).collect()
}
