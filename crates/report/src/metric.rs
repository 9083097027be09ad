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

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Metric {
    PassRate,
    PublishedPassRate,
    Fast(f64),
    PassAt(usize),
    FastAt(f64, usize),
    Geomean,
    GeomeanAll,
    HarmonicAll,
    OverAutopar,
    Opt,
    SpeedupRatio,
    Crr,
    Fbr,
    Rbr,
    Cgre,
    Cgre80,
    CgreCorrect,
    Cost,
    Tokens(Count),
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
            Self::Spend => "the price of a trial",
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
