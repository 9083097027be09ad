//! All that `fairlap report` has to say of a study.

use std::collections::{BTreeSet, HashSet};
use std::num::NonZero;

use fairlap_store::Waste;
use fairlap_task::{Error, Kind, Result, listed};
use fairlap_verdict::Rules;
use indexmap::IndexMap;
use serde::Serialize;

use crate::agreement::{self, Agreement};
use crate::arms::run_name;
use crate::board::{Board, Slice};
use crate::cohorts::Cohort;
use crate::cost::{Cache, Pricing, Weights};
use crate::failures::{self, Tally};
use crate::metric::{Count, Metric, Topic};
use crate::notes::Suite;
use crate::rejudged::{self, Rejudged};
use crate::rows::by_task;
use crate::selection::Grouping;
use crate::study::Study;
use crate::turns::{self, Turn};
use crate::{SCHEMA, expert, notes};

/// These are in the JSON, whatever else is asked for.
const USUAL_THRESHOLDS: [f64; 3] = [0.0, 1.0, 2.0];
const USUAL_SAMPLES: [usize; 7] = [1, 2, 5, 10, 20, 50, 100];

#[derive(Default, clap::Args)]
pub struct ReportOptions {
    /// The thresholds of fast_p
    #[arg(long = "p", value_name = "P,…", value_delimiter = ',', default_value = "1,2", value_parser = threshold)]
    pub(crate) thresholds: Vec<f64>,
    /// The numbers of samples for pass@k and fast_p@k [default: round ones, up to the repeats]
    #[arg(long = "k", value_name = "K,…", value_delimiter = ',')]
    pub(crate) samples: Vec<NonZero<usize>>,
    /// The metric to rank by [default: cgre where tasks have an expert's time, else
    /// harmonic_all for Python tasks, else fast_1; pass_rate for patches and untimed runs]
    #[arg(long, value_name = "METRIC")]
    pub(crate) sort: Option<String>,
}

fn threshold(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.trim().trim_end_matches(['x', '×']).parse().ok();
    let threshold = number.filter(|it| (0.0..1e9).contains(it)).map(f64::abs);
    threshold.ok_or("write speedups from 0 up, such as 1,1.5,2")
}

#[derive(Serialize)]
pub struct Report {
    /// The format of this JSON.
    schema: u32,
    /// The run folders.
    pub(crate) runs: Vec<String>,
    /// `strict` or `published` scoring.
    pub(crate) rules: Rules,
    /// The number of tasks.
    pub(crate) tasks: usize,
    /// The number of task families.
    pub(crate) families: usize,
    /// The weights of input, cached and output tokens.
    weights: Weights,
    /// How cached tokens were counted: `reported` or `ideal`. Null without tokens.
    cache: Option<Cache>,
    /// The metric that ranks.
    pub(crate) sort: String,
    /// Each has its `name`, `repository` and `commit`.
    pub(crate) suites: BTreeSet<Suite>,
    /// The groups of set-ups that were timed alike, each with `judged_with` and `setups`. Ranks
    /// hold within one.
    pub(crate) cohorts: Vec<Cohort>,
    /// A figure for each set-up and metric. The best set-up is first.
    pub(crate) setups: Board,
    /// For each set-up, the counts `total`, `correct`, `failed`, `missing`, `unjudged` and
    /// `unsound`, and of tasks that are `absent`.
    pub(crate) trials: IndexMap<String, Tally>,
    /// As `setups`, for each group of each grouping that has several.
    pub(crate) by: IndexMap<Grouping, IndexMap<String, Board>>,
    /// For each set-up, a list of `turn` with figures.
    pub(crate) by_turn: IndexMap<String, Vec<Turn>>,
    /// A figure for each set-up and cause of failure.
    pub(crate) failures: Board,
    /// A figure for each pair of set-ups, with `first` and `second`.
    pub(crate) kappa: Vec<Agreement>,
    /// For a run and its `rejudge`: `change`, `before`, `after`, `candidates`, `unjudged`, and
    /// figures for `all` and for `setups`.
    pub(crate) rejudged: Vec<Rejudged>,
    /// For each set-up, the tokens of `failed_calls` and of `unscored_work`.
    wasted_tokens: IndexMap<String, Waste>,
    /// What a reader should know, in sentences.
    pub(crate) notes: Vec<String>,
    /// Those that some set-up has, and that tables show.
    #[serde(skip)]
    pub(crate) shown: Vec<Metric>,
    /// Those of fast_p that `by_turn` has.
    #[serde(skip)]
    pub(crate) thresholds: Vec<f64>,
    /// Those that the user chose for a paper.
    #[serde(skip)]
    pub(crate) columns: Vec<Metric>,
    #[serde(skip)]
    pub(crate) ranked_by: Metric,
    #[serde(skip)]
    pub(crate) pricing: Option<Pricing>,
}

impl Report {
    /// With `ranks_all`, groups are ranked on every metric, and not only on the one that sorts.
    pub fn of(study: &Study, options: &ReportOptions, ranks_all: bool) -> Result<Self> {
        let pricing = Pricing::of(study.rows(), study.scoring.weights, study.scoring.cache)?;
        let mut metrics = metrics(study, options)?;
        let mut setups = Slice::whole(study, pricing).board(&metrics, |_| true);
        metrics.retain(|it| setups.has(&it.name()));
        let ranked_by = ranked_by(&metrics, options.sort.as_deref())?;
        setups.sort(ranked_by, study);

        let of_group = |(name, slice): (String, Slice)| {
            let mut board = slice.board(&metrics, |it| ranks_all || it == ranked_by);
            board.sort(ranked_by, study);
            (name, board)
        };
        let by = Grouping::ALL.map(|it| {
            (it, IndexMap::<_, _>::from_iter(Slice::groups(study, pricing, it).map(of_group)))
        });
        let places: BTreeSet<_> =
            study.arms.iter().flat_map(|it| by_task(&it.rows)).map(|it| it[0].place).collect();
        let arms = setups.0.keys().map(|it| study.arm(it)).collect::<Result<Vec<_>>>()?;
        let mut thresholds = options.thresholds.clone();
        thresholds.retain(|p| metrics.contains(&Metric::Fast(*p)));
        let by_turn =
            arms.iter().map(|it| (it.name.clone(), turns::by_turn(study, it, &thresholds)));
        let suites = notes::suites(study);
        let mut notes = Vec::from_iter(notes::on_cohorts(study));
        notes.extend(suites.iter().map(|it| format!("Tasks are from {it}.")));
        notes.extend(notes::on_trials(study, study.rows()));
        notes.extend(notes::on_denominators(study, places.len(), metrics.contains(&Metric::Crr)));
        let wasted_tokens = notes::waste(study)?;
        let of_waste = |(name, waste): (_, &Waste)| {
            Some(format!("In no score, of {name}: {}.", notes::wasted(*waste)?))
        };
        notes.extend(wasted_tokens.iter().filter_map(of_waste));
        let is_shown = |it: &Metric| match it {
            Metric::Fast(p) => options.thresholds.contains(p) || *it == ranked_by,
            _ => true,
        };
        Ok(Self {
            schema: SCHEMA,
            runs: study.runs.iter().map(|it| run_name(it, study.runs)).collect(),
            rules: study.rules,
            tasks: places.len(),
            families: places.iter().map(|it| it.family).collect::<HashSet<_>>().len(),
            weights: study.scoring.weights,
            cache: pricing.map(|it| it.cache),
            sort: ranked_by.name(),
            trials: arms.iter().map(|it| (it.name.clone(), Tally::of(it, places.len()))).collect(),
            by: by.into_iter().filter(|it| !it.1.is_empty()).collect(),
            by_turn: by_turn.filter(|it| !it.1.is_empty()).collect(),
            thresholds: thresholds.clone(),
            failures: failures::breakdown(study),
            kappa: agreement::all_pairs(study, setups.0.keys()),
            rejudged: rejudged::all(study),
            suites,
            cohorts: study.cohorts.clone(),
            setups,
            wasted_tokens,
            notes,
            shown: metrics.into_iter().filter(is_shown).collect(),
            columns: Vec::new(),
            ranked_by,
            pricing,
        })
    }

    /// Whether the page's leaderboard opens with it, and a paper's table has it.
    pub(crate) fn is_usual(&self, metric: Metric) -> bool {
        let is_of_experts = self.ranked_by.topic() == Topic::Expert;
        match metric {
            _ if metric == self.ranked_by => true,
            Metric::Crr | Metric::Fbr | Metric::Rbr | Metric::CgreCorrect => is_of_experts,
            Metric::PassRate
            | Metric::PublishedPassRate
            | Metric::Fast(_)
            | Metric::OverAutopar => !is_of_experts,
            Metric::Geomean
            | Metric::HarmonicAll
            | Metric::Opt
            | Metric::SpeedupRatio
            | Metric::Cost => true,
            _ => false,
        }
    }
}

/// Those that the study may have.
pub(crate) fn metrics(study: &Study, options: &ReportOptions) -> Result<Vec<Metric>> {
    let has_speed = study
        .rows()
        .any(|it| it.grade.speedup.is_some() || it.stored.trial.outcome.times()[0].is_some())
        || study.rows().all(|it| !it.counts || !it.grade.passes)
            && study.rows().any(|it| it.stored.kind.is_some() && it.has_speed);
    let mut thresholds = [&USUAL_THRESHOLDS[..], &options.thresholds].concat();
    thresholds.sort_by(f64::total_cmp);
    thresholds.dedup();
    let verdicts = || {
        study.rows().filter_map(|it| it.stored.trial.verdict()).filter(|it| it.status.is_judged())
    };
    let are_patches = verdicts().next().is_some()
        && verdicts().all(|it| it.patch.is_some() && it.rules == Rules::Strict);
    let samples = samples(study, &Vec::from_iter(options.samples.iter().map(|k| k.get())))?;

    let mut all = vec![Metric::PassRate];
    if are_patches && study.rules == Rules::Strict {
        all.push(Metric::PublishedPassRate);
    }
    all.extend(thresholds.iter().filter(|it| has_speed || **it == 0.0).map(|it| Metric::Fast(*it)));
    if has_speed {
        all.extend([Metric::Geomean, Metric::GeomeanAll]);
        if study.rows().all(|it| it.stored.kind == Some(Kind::Python))
            || options.sort == Some(Metric::HarmonicAll.name())
        {
            all.push(Metric::HarmonicAll);
        }
        all.push(Metric::OverAutopar);
    }
    if study.tasks.iter().any(|task| task.expert_speedup.is_some()) {
        all.extend([Metric::Opt, Metric::SpeedupRatio]);
    }
    if expert::has_experts(study) {
        all.extend(Metric::OF_EXPERTS);
    }
    all.extend(samples.iter().map(|it| Metric::PassAt(*it)));
    for &p in thresholds.iter().filter(|it| has_speed && options.thresholds.contains(it)) {
        all.extend(samples.iter().map(|it| Metric::FastAt(p, *it)));
    }
    all.push(Metric::Cost);
    all.extend(Count::ALL.map(Metric::Tokens).into_iter().chain([Metric::Spend]));
    Ok(all)
}

fn samples(study: &Study, asked: &[usize]) -> Result<BTreeSet<usize>> {
    let most =
        study.arms.iter().flat_map(|it| by_task(&it.rows)).map(<[_]>::len).max().unwrap_or(1);
    if let Some(k) = asked.iter().find(|it| **it > most) {
        let cause = format!("pass@{k} needs {k} repeats of a task, and there are at most {most}");
        return Err(Error::new(cause, "lower --k, or run more with --repeats"));
    }
    let usual =
        USUAL_SAMPLES.into_iter().filter(|it| *it < most).chain([most]).filter(|_| most > 1);
    Ok(if asked.is_empty() { usual.collect() } else { asked.iter().copied().collect() })
}

pub(crate) fn ranked_by(metrics: &[Metric], asked: Option<&str>) -> Result<Metric> {
    let Some(name) = asked else {
        let is_of_patches = metrics.contains(&Metric::PublishedPassRate);
        let is_usable = |it: &Metric| metrics.contains(it) && !is_of_patches;
        let usual =
            [Metric::Cgre, Metric::HarmonicAll, Metric::Fast(1.0)].into_iter().find(is_usable);
        return Ok(usual.unwrap_or(Metric::PassRate));
    };
    let names = || metrics.iter().map(|it| it.name());
    metrics.iter().copied().find(|it| it.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let mut remedy = format!("choose from {}", listed(names()));
        if Metric::OF_EXPERTS.iter().any(|metric| metric.name().eq_ignore_ascii_case(name)) {
            remedy = format!("{}; or {remedy}", expert::HOW_TO_TIME_EXPERTS);
        }
        Error::new(format!("this report has no metric `{name}`"), remedy).suggest(name, names())
    })
}
