//! The metrics: their names, what they mean, and how each is summed up.

use fairlap_stats::{Cluster, Estimate, clustered_mean, clustered_share, positive_mean};
use fairlap_store::Tokens;
use fairlap_verdict::{Rules, Status};
use serde::Serialize;

use crate::rows::Row;
use crate::series::{Figure, Series};

/// HPCAgent-Bench credits no greater speedup.
pub(crate) const MOST_CREDITED: f64 = 100.0;
/// Where the fast_p curves have a point.
pub(crate) const THRESHOLDS: [f64; 18] = [
    0.5, 0.7, 0.9, 1.0, 1.2, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0, 10.0, 15.0, 20.0, 30.0, 50.0, 70.0,
    100.0,
];

/// `rbr` and the three kinds of `cgre` need an expert that beats the baseline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Metric {
    /// The share of tasks that are correct. It is HPCAgent-Bench's solve rate, and equals `fast_0`.
    PassRate,
    /// For patches under strict rules, the share that published rules accept.
    PublishedPassRate,
    /// `fast_P`: The share that is correct, with a speedup above P. From P = 1 up, strict rules
    /// also need the finding `faster`.
    Fast(f64),
    /// `pass@K`: The chance that one of K repeats is correct, by the unbiased estimator. A task
    /// with fewer repeats counts with all of them.
    PassAt(usize),
    /// `fast_P@K`: The same for `fast_P`.
    FastAt(f64, usize),
    /// The geometric mean speedup of the correct candidates, slowdowns included. Failing on hard
    /// tasks can raise it.
    Geomean,
    /// That of all tasks, as HPCAgent-Bench credits them: a task that is not in `fast_1` counts as
    /// 1, and none as more than 100.
    GeomeanAll,
    /// The harmonic mean of the same, without the limit, which is AlgoTune's score. It is shown
    /// where all tasks are Python tasks, or with `--sort harmonic_all`.
    HarmonicAll,
    /// The geometric mean speedup over a parallelized baseline, or else over the run's `autopar`
    /// set-up on the tasks that both solved.
    OverAutopar,
    /// GSO's Opt@1, for speed-up tasks: the share that is in `fast_1`, with a speedup that rounds
    /// to 1.2 or more, and over 95% of the expert's speed.
    Opt,
    /// SWE-fficiency's score, for those: the harmonic mean of the speedup over the expert's. A
    /// failure has a speedup of 1.
    SpeedupRatio,
    /// PerfCodeBench's name for the share that is correct.
    Crr,
    /// Its name for the share that is faster than the baseline.
    Fbr,
    /// The share of tasks on which all of the expert's saving is made.
    Rbr,
    /// The mean share of the expert's saving that is made, from 0 to 1. Under strict rules, a task
    /// that is not in `fast_1` has 0.
    Cgre,
    /// `cgre_80`: The share of tasks on which 80% of that saving is made.
    Cgre80,
    /// `cgre` among the correct candidates.
    CgreCorrect,
    /// The mean weighted tokens of a trial.
    Cost,
    /// `tokens_*`: The mean `input`, `cache_read`, `cache_write` and `output` tokens of a trial.
    Tokens(Count),
    /// The mean price of a trial, in the currency of the set-up's `prices`.
    Spend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Count {
    Input,
    CacheRead,
    CacheWrite,
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unit {
    Share,
    /// Its series holds logarithms, or for a harmonic mean the shares of time that are saved.
    Ratio,
    /// Less is better.
    Amount,
    Correlation,
}

/// Metrics of one topic stand in one table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Topic {
    Results,
    Expert,
    Samples,
    Cost,
}

impl Metric {
    pub(crate) const OF_EXPERTS: [Self; 6] =
        [Self::Crr, Self::Fbr, Self::Rbr, Self::Cgre, Self::Cgre80, Self::CgreCorrect];

    /// In JSON, and for `--sort`.
    pub(crate) fn name(self) -> String {
        let fixed = match self {
            Self::Fast(p) => return format!("fast_{p}"),
            Self::PassAt(k) => return format!("pass@{k}"),
            Self::FastAt(p, k) => return format!("fast_{p}@{k}"),
            Self::PassRate => "pass_rate",
            Self::PublishedPassRate => "published_pass_rate",
            Self::Geomean => "geomean",
            Self::GeomeanAll => "geomean_all",
            Self::HarmonicAll => "harmonic_all",
            Self::OverAutopar => "over_autopar",
            Self::Opt => "opt",
            Self::SpeedupRatio => "speedup_ratio",
            Self::Crr => "crr",
            Self::Fbr => "fbr",
            Self::Rbr => "rbr",
            Self::Cgre => "cgre",
            Self::Cgre80 => "cgre_80",
            Self::CgreCorrect => "cgre_correct",
            Self::Cost => "cost",
            Self::Tokens(Count::Input) => "tokens_input",
            Self::Tokens(Count::CacheRead) => "tokens_cache_read",
            Self::Tokens(Count::CacheWrite) => "tokens_cache_write",
            Self::Tokens(Count::Output) => "tokens_output",
            Self::Spend => "spend",
        };
        fixed.to_owned()
    }

    pub(crate) fn meaning(self) -> String {
        let fixed = match self {
            Self::Fast(0.0) | Self::PassRate | Self::Crr => "correct",
            Self::Fast(1.0) | Self::Fbr => "correct and faster than the baseline",
            Self::Fast(p) => return format!("correct, with a speedup above {p}"),
            Self::PassAt(k) => return format!("correct in one of {k} repeats"),
            Self::FastAt(p, k) => {
                return format!("{} in one of {k} repeats", Self::Fast(p).meaning());
            }
            Self::PublishedPassRate => "correct by published rules",
            Self::Geomean => "geometric mean speedup of the correct",
            Self::GeomeanAll => {
                "geometric mean speedup of all tasks, with 1 for any that is not fast_1, and 100 at most"
            }
            Self::HarmonicAll => {
                "harmonic mean speedup of all tasks, with 1 for any that is not fast_1: AlgoTune's score"
            }
            Self::OverAutopar => "geometric mean speedup over the automatic parallelizer",
            Self::Opt => "1.2 times faster, and at 95% of the expert's speed: GSO's Opt@1",
            Self::SpeedupRatio => {
                "harmonic mean of the speedup over the expert's, with a speedup of 1 for a failure: SWE-fficiency's score"
            }
            Self::Rbr => "correct and as fast as the expert's solution",
            Self::Cgre => "time saved, as a share of what the expert's solution saves",
            Self::Cgre80 => "80% of the expert's saving is made",
            Self::CgreCorrect => "that share of the expert's saving, among correct answers",
            Self::Cost => "weighted tokens of a trial",
            Self::Tokens(Count::Input) => "uncached prompt tokens of a trial",
            Self::Tokens(Count::CacheRead) => "tokens of a trial that were read from a cache",
            Self::Tokens(Count::CacheWrite) => "tokens of a trial that were written to a cache",
            Self::Tokens(Count::Output) => "output tokens of a trial, with reasoning",
            Self::Spend => "the price of a trial, in the currency of its `prices`",
        };
        fixed.to_owned()
    }

    pub(crate) fn topic(self) -> Topic {
        match self {
            Self::PassAt(_) | Self::FastAt(..) => Topic::Samples,
            Self::Cost | Self::Tokens(_) | Self::Spend => Topic::Cost,
            _ if Self::OF_EXPERTS.contains(&self) => Topic::Expert,
            _ => Topic::Results,
        }
    }

    pub(crate) fn unit(self) -> Unit {
        match self {
            Self::Geomean
            | Self::GeomeanAll
            | Self::HarmonicAll
            | Self::OverAutopar
            | Self::SpeedupRatio => Unit::Ratio,
            _ if self.topic() == Topic::Cost => Unit::Amount,
            _ => Unit::Share,
        }
    }

    /// For a share of trials, whether this one is among them. `None` outside the denominator.
    pub(crate) fn is_hit(self, row: &Row) -> Option<bool> {
        match self {
            Self::PassRate | Self::Fast(0.0) => Some(row.grade.passes),
            Self::PublishedPassRate => Some(
                row.stored.trial.outcome.status_under(Rules::Published) == Some(Status::Correct),
            ),
            Self::Fast(p) if row.has_speed => Some(row.grade.is_fast(p)),
            _ => None,
        }
    }

    pub(crate) fn figure(self, series: &Series) -> Option<Figure> {
        match self.unit() {
            _ if self == Self::GeomeanAll => series.figure(|it| {
                Some(clustered_mean(it)?.map(|it| it.exp().clamp(1.0, MOST_CREDITED)))
            }),
            _ if self == Self::HarmonicAll => series.figure(|it| {
                // The interval of a share stays below 1, as it must here.
                Some(clustered_share(it)?.map(|saved| 1.0 / (1.0 - saved).max(f64::EPSILON)))
            }),
            _ if self == Self::SpeedupRatio => series.figure(|saved| {
                let times = saved.iter().map(|it| Cluster { sum: it.weight - it.sum, ..*it });
                let Estimate { value, interval } =
                    positive_mean(&Vec::from_iter(times))?.map(f64::recip);
                Some(Estimate { value, interval: interval.map(|(high, low)| (low, high)) })
            }),
            Unit::Ratio => series.figure(|it| Some(clustered_mean(it)?.map(f64::exp))),
            Unit::Amount => series.figure(positive_mean),
            Unit::Share | Unit::Correlation => series.share(),
        }
    }
}

impl Count {
    pub(crate) const ALL: [Self; 4] =
        [Self::Input, Self::CacheRead, Self::CacheWrite, Self::Output];

    pub(crate) fn of(self, tokens: &Tokens) -> Option<u64> {
        match self {
            Self::Input => tokens.input,
            Self::CacheRead => tokens.cache_read,
            Self::CacheWrite => tokens.cache_write,
            Self::Output => tokens.output,
        }
    }
}
