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

/// On the command line, `--set KEY=VALUE` gives any key that has no flag, such as `--set
/// prompts.task=mine.md`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A built-in agent, a harness, or the path of a harness's `.toml` file.
    pub(crate) agent: Option<String>,
    /// The language to write, where a task leaves a choice. Default: `c`.
    pub(crate) language: Option<String>,
    /// For the agent `folder`: where its candidates are.
    pub(crate) path: Option<PathBuf>,
    /// `PROVIDER/MODEL`. The provider names the format of the API.
    pub(crate) model: Option<String>,
    /// The server, as the provider's own SDK takes it. Its query may only be Azure's `api-version`.
    pub(crate) base_url: Option<String>,
    /// The variable that holds the API key. Default: the provider's.
    pub(crate) api_key_env: Option<String>,
    /// Put in every request, a harness's too. Default: the server's.
    pub(crate) temperature: Option<f64>,
    /// Put in every request. Default: the server's; with `anthropic`, 64,000 for Claude and 16,384
    /// for other models.
    pub(crate) max_output_tokens: Option<NonZero<u64>>,
    /// A table of further fields for every request.
    pub(crate) extra_body: Map<String, Value>,
    /// What tokens cost.
    pub(crate) prices: Option<Prices>,
    /// How often a call that the provider failed is tried again. Default: 8.
    pub(crate) retries: Option<u32>,
    /// How many of this set-up's trials run at a time. Default: 8.
    pub(crate) concurrency: Option<NonZero<usize>>,
    /// The limits of each trial.
    pub(crate) limits: Limits,
    /// For `oneshot`: how many replies to choose the best from. Default: 1.
    pub(crate) samples: Option<NonZero<u32>>,
    /// The most model calls. Default: 5 for `refine`, 50 for `tools`.
    pub(crate) turns: Option<NonZero<u32>>,
    /// For `refine`: `none`, `verdict` (the default), or `profile` for the verdict and a profile.
    pub(crate) feedback: Option<Feedback>,
    /// `profile` shows where the time goes, by `perf` or PyTorch's profiler; a patch task needs a
    /// `bench` for it. `vectorization` shows which loops the compiler vectorized. Default:
    /// `profile` for the agent `tools`.
    pub(crate) tools: Option<Vec<Tool>>,
    /// `vectorize`, `locality` or `parallelize`, which are short, model-written advice; or a folder
    /// with a `SKILL.md`.
    pub(crate) skills: Vec<String>,
    /// Text, or a `.md` or `.txt` file, that is always in the prompt.
    pub(crate) instructions: Option<String>,
    /// If true, the prompt has the task's own hint, which names the optimization.
    pub(crate) hints: bool,
    /// Files that replace the templates: `system` for the built-in agents, `task` and `feedback`
    /// for the first and the later messages of `oneshot` and `refine`, and `work` for `TASK.md` and
    /// the first message of `tools`.
    pub(crate) prompts: BTreeMap<String, PathBuf>,
    /// For the agent `command`: its shell line.
    pub(crate) command: Option<String>,
    /// A harness's program. Default: the one on `PATH`.
    pub(crate) program: Option<PathBuf>,
    /// More files and folders that the agent's shell may read.
    pub(crate) readable: Vec<PathBuf>,
    /// A table of variables for that shell.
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
