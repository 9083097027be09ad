//! Tables and figures for a paper, and a report's own.

use fairlap_task::{Error, Result};
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use crate::board::{Board, Slice};
use crate::metric::{Metric, THRESHOLDS, Topic, Unit};
use crate::report::{Report, ranked_by};
use crate::series::Figure;
use crate::study::Study;
use crate::text::{LatexTable, Line, csv, figure, grouped};

/// More could not be told apart.
const MOST_CURVES: usize = 8;
/// Of the usual metrics. More would not fit a page's width.
const MOST_PANELS: usize = 3;

pub trait Paper {
    fn latex(&self) -> String;
    /// With a row for each figure.
    fn csv(&self) -> String;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Plot {
    /// Each set-up's main figures, with their intervals
    #[default]
    Leaderboard,
    /// The share that is correct and faster than p, by p
    #[value(name = "fast_p")]
    FastP,
    /// What is gained, against the weighted tokens of a trial
    Cost,
}

/// What a figure shows. Drawing it is left to a plotting library.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Chart {
    /// A row for each name, across all panels. A name without a mark is a heading.
    Forest { rows: Vec<String>, panels: Vec<Panel> },
    /// Each has its points from left to right. Unless they are joined, it has one.
    Plane { across: Axis, up: Axis, is_joined: bool, curves: Vec<(String, Vec<[Span; 2]>)> },
}

#[derive(Serialize)]
pub struct Axis {
    pub(crate) title: String,
    pub(crate) unit: Unit,
}

#[derive(Serialize)]
pub struct Panel {
    pub(crate) axis: Axis,
    pub(crate) marks: Vec<Mark>,
}

#[derive(Serialize)]
pub(crate) struct Mark {
    pub(crate) row: usize,
    pub(crate) span: Span,
    /// Tells several in one row apart.
    pub(crate) kind: String,
    /// For one without a finding.
    pub(crate) is_hollow: bool,
}

/// A value, and the ends of its interval.
pub(crate) type Span = [Option<f64>; 3];

fn span(figure: &Figure) -> Span {
    [Some(figure.value), figure.low, figure.high]
}

impl Report {
    /// Chooses the metrics of a paper's table and figure.
    pub fn choose_columns(&mut self, names: &[String]) -> Result<()> {
        self.columns =
            names.iter().map(|name| ranked_by(&self.shown, Some(name))).collect::<Result<_>>()?;
        Ok(())
    }

    fn columns(&self) -> Vec<Metric> {
        if !self.columns.is_empty() {
            return self.columns.clone();
        }
        // With these too, the table would be wider than a page.
        let is_spared =
            |it: Metric| it != self.ranked_by && matches!(it, Metric::CgreCorrect | Metric::Rbr);
        let usual = self.shown.iter().copied().filter(|it| self.is_usual(*it) && !is_spared(*it));
        usual.sorted_by_key(|it| *it != self.ranked_by).collect()
    }

    /// Each cohort's, with a title where there are several.
    fn boards(&self) -> impl Iterator<Item = (Option<String>, Board)> {
        self.cohorts.iter().map(|cohort| {
            let title =
                (self.cohorts.len() > 1).then(|| format!("Judged with {}", cohort.judged_with));
            (title, self.setups.of_cohort(cohort))
        })
    }

    pub fn chart(&self, study: &Study, plot: Plot) -> Result<Chart> {
        if plot != Plot::Leaderboard && self.cohorts.len() > 1 {
            let cause =
                "these set-ups were not timed alike, so their speedups cannot share an axis";
            return Err(Error::new(
                cause,
                "choose some with --only setup=NAME, or name fewer runs",
            ));
        }
        match plot {
            Plot::Leaderboard => Ok(self.forest()),
            Plot::FastP => self.curves(study),
            Plot::Cost => self.costs(),
        }
    }

    fn forest(&self) -> Chart {
        let mut metrics = self.columns();
        if self.columns.is_empty() && metrics.len() > MOST_PANELS {
            metrics.retain(|it| {
                *it == self.ranked_by
                    || matches!(it, Metric::PassRate | Metric::Crr | Metric::Geomean | Metric::Cost)
            });
        }
        let rows = self.boards().flat_map(|(title, board)| {
            title.map(|it| (it, false)).into_iter().chain(board.0.into_keys().map(|it| (it, true)))
        });
        let rows = Vec::from_iter(rows);
        let panel = |metric: Metric| {
            let mark = |(row, (name, _)): (usize, &(String, bool))| {
                let span = span(&self.setups.get(name, &metric.name())?);
                Some(Mark { row, span, kind: String::new(), is_hollow: false })
            };
            let marks = rows.iter().enumerate().filter(|it| it.1.1).filter_map(mark).collect();
            Panel { axis: axis(metric), marks }
        };
        let panels = metrics.into_iter().map(panel).collect();
        Chart::Forest { rows: rows.into_iter().map(|it| it.0).collect(), panels }
    }

    fn curves(&self, study: &Study) -> Result<Chart> {
        let board = Slice::whole(study, None).board(&THRESHOLDS.map(Metric::Fast), |_| false);
        let timed = self
            .setups
            .0
            .keys()
            .filter_map(|name| board.0.get_key_value(name))
            .filter(|it| !it.1.is_empty());
        let timed = Vec::from_iter(timed);
        if !self.setups.has(&Metric::Fast(1.0).name()) {
            return Err(Error::new(
                "no trial was timed, so there is no fast_p",
                "leave --plot out",
            ));
        } else if timed.len() > MOST_CURVES {
            let cause = format!("{} curves could not be told apart", timed.len());
            return Err(Error::new(
                cause,
                format!("choose up to {MOST_CURVES} with --only setup=NAME"),
            ));
        }
        // The axis ends where the last curve reaches zero, but not before 2×.
        let is_reached =
            |at: &usize| THRESHOLDS[*at] < 2.0 || timed.iter().any(|it| it.1[*at].value > 0.0);
        let length = (0..THRESHOLDS.len()).rfind(is_reached).unwrap_or(0) + 2;
        let curves = timed.iter().map(|(name, figures)| {
            let points = THRESHOLDS.iter().zip(figures.values()).take(length);
            (name.to_string(), points.map(|(&p, it)| [[Some(p), None, None], span(it)]).collect())
        });
        Ok(Chart::Plane {
            across: Axis { title: "speedup p".to_owned(), unit: Unit::Ratio },
            up: Axis { title: "correct, with a speedup above p".to_owned(), unit: Unit::Share },
            is_joined: true,
            curves: curves.collect(),
        })
    }

    fn costs(&self) -> Result<Chart> {
        let asked = self.columns.iter().copied().find(|it| it.topic() != Topic::Cost);
        let usual = if self.shown.contains(&Metric::GeomeanAll) {
            Metric::GeomeanAll
        } else {
            Metric::PassRate
        };
        let gain = asked.unwrap_or(usual);
        let point = |name: &String| {
            let [cost, gain] = [Metric::Cost, gain].map(|it| self.setups.get(name, &it.name()));
            Some((name.clone(), vec![[span(&cost?), span(&gain?)]]))
        };
        let curves = Vec::from_iter(self.setups.0.keys().filter_map(point));
        if curves.is_empty() {
            return Err(Error::new(
                "no trial has token counts, so there is no cost",
                "leave --plot out",
            ));
        }
        Ok(Chart::Plane { across: axis(Metric::Cost), up: axis(gain), is_joined: false, curves })
    }
}

fn axis(metric: Metric) -> Axis {
    Axis { title: format!("{}: {}", metric.name(), metric.meaning()), unit: metric.unit() }
}

impl Paper for Report {
    fn latex(&self) -> String {
        let metrics = self.columns();
        let cells = |board: &Board, name: &String| {
            let sorted = board.get(name, &self.sort);
            let cell = |metric: &Metric| {
                let Some(own) = board.get(name, &metric.name()) else {
                    return ("–".to_owned(), String::new());
                };
                let text = figure(&own, metric.unit(), self.tasks);
                let (value, interval) = text.split_once(' ').unwrap_or((&text, ""));
                let has_own_tasks = sorted.is_none_or(|it| it.tasks != own.tasks);
                let tasks = if has_own_tasks {
                    format!(" [{}]", grouped(own.tasks as f64))
                } else {
                    String::new()
                };
                (value.to_owned(), interval.trim_matches(['(', ')']).to_owned() + &tasks)
            };
            let numbers = [sorted.and_then(|it| it.rank), sorted.map(|it| it.tasks)];
            let numbers = numbers.map(|it| it.map_or("–".to_owned(), |it| grouped(it as f64)));
            let plain = [name.clone()].into_iter().chain(numbers).map(|it| (it, String::new()));
            Line::Cells(plain.chain(metrics.iter().map(cell)).collect())
        };
        let lines = self.boards().flat_map(|(title, board)| {
            let rows = Vec::from_iter(board.0.keys().map(|name| cells(&board, name)));
            title.map(Line::Title).into_iter().chain(rows)
        });
        let meanings =
            metrics.iter().map(|it| format!(" {}: {}.", it.name(), it.meaning())).join("");
        let pricing = self.pricing.filter(|_| metrics.contains(&Metric::Cost));
        let caption = format!(
            "{}. Below each value is its 95% interval, and in brackets its tasks where they differ. Ranks are by {}, and \
             shared where the data cannot separate them.{meanings}{}",
            self.title(),
            self.sort,
            pricing.map(|it| format!(" {}", it.explanation())).unwrap_or_default()
        );
        let head = ["set-up", "rank", "tasks"]
            .map(str::to_owned)
            .into_iter()
            .chain(metrics.iter().map(|it| it.name()));
        let table = LatexTable { caption, head: head.collect(), lines: lines.collect() };
        table.with_notes(&self.notes)
    }

    fn csv(&self) -> String {
        let is_chosen = |name: &String| {
            self.columns.is_empty() || self.columns.iter().any(|it| it.name() == *name)
        };
        let mut rows = Vec::new();
        for cohort in &self.cohorts {
            for (setup, figures) in self.setups.of_cohort(cohort).0 {
                rows.extend(figures.iter().filter(|it| is_chosen(it.0)).map(|(metric, it)| {
                    json!([
                        setup,
                        metric,
                        it.value,
                        it.low,
                        it.high,
                        it.tasks,
                        it.families,
                        it.rank,
                        cohort.judged_with
                    ])
                }));
            }
        }
        csv(
            &[
                "setup",
                "metric",
                "value",
                "low",
                "high",
                "tasks",
                "families",
                "rank",
                "judged_with",
            ],
            rows,
        )
    }
}
