//! A set-up's keys.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;

use fairlap_judge::Tool;
use fairlap_task::Error;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Limits;
use crate::prices::Prices;

/// `docs/agents.md` describes each key.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub(crate) agent: Option<String>,
    pub(crate) language: Option<String>,
    pub(crate) path: Option<PathBuf>,
    pub(crate) model: Option<String>,
    pub(crate) base_url: Option<String>,
    pub(crate) api_key_env: Option<String>,
    pub(crate) temperature: Option<f64>,
    pub(crate) max_output_tokens: Option<NonZero<u64>>,
    pub(crate) extra_body: Map<String, Value>,
    pub(crate) prices: Option<Prices>,
    pub(crate) retries: Option<u32>,
    pub(crate) concurrency: Option<NonZero<usize>>,
    pub(crate) limits: Limits,
    pub(crate) samples: Option<NonZero<u32>>,
    pub(crate) turns: Option<NonZero<u32>>,
    pub(crate) feedback: Option<Feedback>,
    pub(crate) tools: Option<Vec<Tool>>,
    pub(crate) skills: Vec<String>,
    pub(crate) instructions: Option<String>,
    pub(crate) hints: bool,
    pub(crate) prompts: BTreeMap<String, PathBuf>,
    pub(crate) command: Option<String>,
    pub(crate) program: Option<PathBuf>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) env: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Feedback {
    None,
    Verdict,
    Profile,
}

/// Bad input in one of a set-up's keys. The caller knows where that was written.
#[derive(Debug)]
pub struct Mistake {
    pub key: &'static str,
    pub error: Error,
}

impl Mistake {
    pub(crate) fn new(
        key: &'static str,
        cause: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self { key, error: Error::new(cause, remedy) }
    }

    /// For an error in a file that the key names.
    pub(crate) fn within(key: &'static str) -> impl Fn(Error) -> Self {
        move |error| Self::new(key, error.to_string(), "")
    }
}
