//! The weighted token cost of a trial.

use std::fmt;
use std::str::FromStr;

use fairlap_store::Effort;
use fairlap_task::{Error, Result};
use serde::Serialize;

use crate::rows::Row;
use crate::text::count;

/// Cache writes count as input.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Weights {
    pub(crate) input: f64,
    pub(crate) cached: f64,
    pub(crate) output: f64,
}

/// Which of a prompt's tokens count as cached: those reported, or all that a cache could hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Cache {
    Reported,
    Ideal,
}

#[derive(Clone, Copy)]
pub(crate) struct Pricing {
    pub(crate) weights: Weights,
    pub(crate) cache: Cache,
    /// The trials whose provider reported no cached count.
    unreported: usize,
}

impl Weights {
    /// HPCAgent-Bench's four, the default first.
    pub(crate) const NAMED: [(&str, Self); 4] = [
        ("billed", Self { input: 1.0, cached: 0.1, output: 1.0 }),
        ("effective", Self { input: 1.0, cached: 0.0, output: 1.0 }),
        ("api-priced", Self { input: 1.0, cached: 0.1, output: 5.0 }),
        ("total", Self { input: 1.0, cached: 1.0, output: 1.0 }),
    ];

    /// With its name, if it has one.
    pub(crate) fn title(self) -> String {
        let named = Self::NAMED.into_iter().find(|it| it.1 == self);
        named.map_or(self.to_string(), |(name, _)| format!("{self} ({name})"))
    }
}

impl Default for Weights {
    fn default() -> Self {
        Self::NAMED[0].1
    }
}

impl FromStr for Weights {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let weight = |it: &str| it.trim().parse().ok().filter(|it| (0.0..=1e9).contains(it));
        let named = Self::NAMED.into_iter().find(|it| it.0 == text);
        match (named, text.split(',').map(weight).collect::<Option<Vec<f64>>>().as_deref()) {
            (Some((_, weights)), _) => Ok(weights),
            (_, Some(&[input, cached, output])) if input + cached + output > 0.0 => {
                Ok(Self { input, cached, output })
            }
            _ => Err(
                "write three numbers from 0 up, not all 0, such as 1,0.1,5; or billed, effective, api-priced or total",
            ),
        }
    }
}

impl fmt::Display for Weights {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{},{},{}", self.input, self.cached, self.output)
    }
}

impl Pricing {
    /// All trials are counted one way. `None` where none has tokens.
    pub(crate) fn of<'a>(
        rows: impl Iterator<Item = &'a Row<'a>>,
        weights: Weights,
        asked: Option<Cache>,
    ) -> Result<Option<Self>> {
        let efforts = rows.filter(|it| it.counts).filter_map(|it| it.stored.trial.effort.as_ref());
        let efforts: Vec<_> = efforts.filter(|it| it.tokens.total().is_some()).collect();
        let unreported = efforts.iter().filter(|it| it.tokens.cache_read.is_none()).count();
        let underived = efforts.iter().filter(|it| ideally_cached(it).is_none()).count();
        if asked == Some(Cache::Ideal) && underived > 0 {
            let trials = count(underived, "trial");
            let cause =
                format!("--cache ideal needs each prompt's length, which is unknown for {trials}");
            let remedy = "use --cache reported, or give the table a `tokens_ideally_cached` column";
            return Err(Error::new(cause, remedy));
        }
        let usual = if unreported > 0 && underived == 0 { Cache::Ideal } else { Cache::Reported };
        let cache = asked.unwrap_or(usual);
        Ok((!efforts.is_empty()).then_some(Self { weights, cache, unreported }))
    }

    pub(crate) fn with(self, weights: Weights) -> Self {
        Self { weights, ..self }
    }

    pub(crate) fn cost(&self, row: &Row) -> Option<f64> {
        let effort = row.stored.trial.effort.as_ref()?;
        let (prompt, output) = (effort.tokens.prompt()?, effort.tokens.output?);
        let cached = match self.cache {
            Cache::Reported => effort.tokens.cache_read.unwrap_or(0),
            Cache::Ideal => ideally_cached(effort)?.min(prompt),
        };
        let Weights { input: per_input, cached: per_cached, output: per_output } = self.weights;
        let of_prompt = per_input * (prompt - cached) as f64 + per_cached * cached as f64;
        Some(of_prompt + per_output * output as f64)
    }

    pub(crate) fn explanation(&self) -> String {
        let Weights { input, cached, output } = self.weights;
        let unreported = count(self.unreported, "trial");
        let source = match self.cache {
            Cache::Reported => "as the provider reported them",
            Cache::Ideal => "derived from prompt lengths, for an ideal cache",
        };
        let gaps = match (self.cache, self.unreported) {
            (_, 0) => String::new(),
            (Cache::Reported, _) => {
                format!("; it reported none for {unreported}, whose prompts count as input")
            }
            (Cache::Ideal, _) => format!("; the provider reported none for {unreported}"),
        };
        format!(
            "Cost is in tokens: {input} × input and cache writes + {cached} × cached + {output} × output. Cached tokens are {source}{gaps}."
        )
    }
}

/// A single call has nothing to find in a cache.
fn ideally_cached(effort: &Effort) -> Option<u64> {
    effort.ideally_cached.or((effort.turns == Some(1)).then_some(0))
}
