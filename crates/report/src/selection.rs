//! Picks and groups trials by what they ran on.

use std::str::FromStr;

use fairlap_task::{CUDA, Language, listed};
use serde::Serialize;

use crate::rows::Row;

const KEYS: [&str; 6] = ["setup", "task", "family", "category", "language", "device"];
pub(crate) const UNKNOWN: &str = "unknown";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    Language,
    Device,
    Category,
}

/// `KEY=VALUE`.
#[derive(Clone, Debug)]
pub struct Condition {
    pub(crate) key: &'static str,
    pub(crate) value: String,
}

impl Grouping {
    pub(crate) const ALL: [Self; 3] = [Self::Language, Self::Device, Self::Category];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Language => "language",
            Self::Device => "device",
            Self::Category => "category",
        }
    }

    pub(crate) fn group<'a>(self, row: &Row<'a>) -> &'a str {
        match self {
            Self::Language => row.language.unwrap_or(UNKNOWN),
            Self::Device if row.is_on_gpu => "gpu",
            Self::Device => "cpu",
            Self::Category => row.category.unwrap_or(UNKNOWN),
        }
    }
}

impl Condition {
    pub(crate) fn value_in<'a>(&self, setup: &'a str, row: &Row<'a>) -> &'a str {
        let trial = &row.stored.trial;
        match (self.key, Grouping::ALL.into_iter().find(|grouping| grouping.name() == self.key)) {
            (_, Some(grouping)) => grouping.group(row),
            ("setup", _) => setup,
            ("family", _) => trial.family.as_deref().unwrap_or(&trial.task),
            _ => &trial.task,
        }
    }

    pub(crate) fn is_on_setups(&self) -> bool {
        self.key == "setup"
    }

    pub(crate) fn holds(&self, setup: &str, row: &Row) -> bool {
        self.value_in(setup, row) == self.value
    }
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = |(key, value): (&str, &str)| {
            let key = KEYS.into_iter().find(|it| key.trim().eq_ignore_ascii_case(it))?;
            let language = Language::named(value.trim()).filter(|_| key == "language");
            Some(Self { key, value: language.map_or(value.trim(), |it| it.name).to_owned() })
        };
        let remedy =
            || format!("write KEY=VALUE, such as language=python, with one of {}", listed(KEYS));
        text.split_once('=').and_then(read).ok_or_else(remedy)
    }
}

pub(crate) fn is_gpu_language(language: Option<&str>) -> bool {
    language.is_some_and(|it| [CUDA.name, "hip", "triton", "opencl"].contains(&it))
}
