//! Comparisons as a paper's table and figure.

use itertools::Itertools;
use serde_json::json;

use super::words::SOLVE_RATE;
use super::{Comparison, FactorStudy, Finding, Ratio};
use crate::cost::Weights;
use crate::metric::Unit;
use crate::paper::{Axis, Chart, Mark, Panel, Paper};
use crate::text::{LatexTable, Line, csv, p_value};

const PANELS: [(&str, &str); 3] = [
    ("speed", "speed ratio: above 1 is faster"),
    (SOLVE_RATE, "solve ratio: above 1 solves more"),
    ("cost", "cost ratio: below 1 is cheaper"),
];

impl Ratio {
    /// A cost reads better as a multiple than as a saving.
    fn inverted(self) -> Self {
        let inverse = |it: Option<f64>| it.map(f64::recip).filter(|it| it.is_finite());
        Self {
            value: inverse(self.value),
            low: inverse(self.high).or(self.low.map(|_| 0.0)),
            high: inverse(self.low),
            ..self
        }
    }
}

impl Comparison {
    /// The cost under each set of weights.
    fn all_ratios(&self) -> impl Iterator<Item = (&'static str, Option<Weights>, Ratio)> {
        let plain = [("speed", self.speed_ratio), (SOLVE_RATE, Some(self.solve_ratio))];
        let costs =
            self.cost_by_weights.iter().map(|it| ("cost", Some(it.weights), it.ratio.inverted()));
        plain.into_iter().filter_map(|(name, ratio)| Some((name, None, ratio?))).chain(costs)
    }

    fn name(&self) -> String {
        let unlike = (!self.timed_with_another.is_empty())
            .then(|| format!(" (another {})", self.timed_with_another.join(" and ")));
        format!("{} against {}{}", self.after, self.before, unlike.unwrap_or_default())
    }

    pub fn chart(&self) -> Chart {
        chart(std::slice::from_ref(self))
    }
}

impl FactorStudy {
    pub fn chart(&self) -> Chart {
        chart(&self.comparisons)
    }
}

impl Paper for Comparison {
    fn latex(&self) -> String {
        latex(std::slice::from_ref(self), &self.conclusion)
    }

    fn csv(&self) -> String {
        records(std::slice::from_ref(self))
    }
}

impl Paper for FactorStudy {
    fn latex(&self) -> String {
        latex(&self.comparisons, &self.conclusion)
    }

    fn csv(&self) -> String {
        records(&self.comparisons)
    }
}

fn chart(all: &[Comparison]) -> Chart {
    let panel = |(of, title): (&str, &str)| {
        let ratios = all
            .iter()
            .enumerate()
            .flat_map(|(row, it)| it.all_ratios().map(move |ratio| (row, ratio)));
        let marks = ratios.filter(|it| it.1.0 == of).map(|(row, (_, weights, ratio))| Mark {
            row,
            span: [ratio.value, ratio.low, ratio.high],
            kind: weights.map(Weights::title).unwrap_or_default(),
            is_hollow: ratio.finding == Finding::Inconclusive,
        });
        Panel { axis: Axis { title: title.to_owned(), unit: Unit::Ratio }, marks: marks.collect() }
    };
    let panels = PANELS.into_iter().map(panel).filter(|it| !it.marks.is_empty()).collect();
    Chart::Forest { rows: all.iter().map(Comparison::name).collect(), panels }
}

fn latex(all: &[Comparison], conclusion: &str) -> String {
    let has_q = all.len() > 1;
    let cells = |(name, weights, ratio): (&str, Option<Weights>, Ratio)| {
        let cells = [
            weights.map_or(name.to_owned(), |it| format!("{name}, weights {it}")),
            ratio.text(),
            p_value(ratio.q.unwrap_or(ratio.p)),
            ratio.tasks.to_string(),
            ratio.finding.to_string(),
            ratio.detectable_text(name),
        ];
        Line::Cells(cells.map(|it| (it, String::new())).into())
    };
    let lines = all
        .iter()
        .flat_map(|it| [Line::Title(it.name())].into_iter().chain(it.all_ratios().map(cells)));
    let caption = format!(
        "{conclusion} Above 1, the first of a pair is faster, solves more, or costs more. Weights are of input, cached and \
         output tokens. Tests are by sign flips{}. The last column is the effect that is found four times in five.",
        if has_q { ", with Benjamini and Hochberg's q" } else { "" }
    );
    let head =
        ["", "ratio (95%)", if has_q { "q" } else { "p" }, "tasks", "finding", "could detect"];
    let table =
        LatexTable { caption, head: head.map(str::to_owned).into(), lines: lines.collect() };
    table.with_notes(all.iter().flat_map(|it| &it.notes).unique())
}

fn records(all: &[Comparison]) -> String {
    let rows = all.iter().flat_map(|pair| {
        pair.all_ratios().map(|(name, weights, it)| {
            let (weights, unlike) = (weights.map(|it| it.to_string()), &pair.timed_with_another);
            json!([
                pair.before,
                pair.after,
                name,
                weights,
                it.value,
                it.low,
                it.high,
                it.p,
                it.q,
                it.tasks,
                it.finding,
                it.detectable,
                unlike
            ])
        })
    });
    let head = [
        "before",
        "after",
        "ratio",
        "weights",
        "value",
        "low",
        "high",
        "p",
        "q",
        "tasks",
        "finding",
        "detectable",
        "timed_with_another",
    ];
    csv(&head, rows)
}
