//! A set-up's keys, and the agent that they describe.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use fairlap_judge::{TRANSLATED_LANGUAGES, Tool};
use fairlap_task::{C, Error, LANGUAGES, Language, listed};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::builtin::Feedback;
use crate::tokens::Prices;
use crate::{Agent, Limits, Solver, outside};

const OFFLINE: [&str; 4] = ["expert", "baseline", "autopar", "folder"];
const BUILT_IN: [&str; 3] = ["oneshot", "refine", "tools"];

/// `docs/agents.md` describes each key.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub(crate) agent: Option<String>,
    pub(crate) language: Option<String>,
    path: Option<PathBuf>,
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
    pub(crate) prompts: BTreeMap<String, PathBuf>,
    pub(crate) command: Option<String>,
    pub(crate) program: Option<PathBuf>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) env: BTreeMap<String, String>,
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

pub fn agent_names() -> Vec<&'static str> {
    OFFLINE.into_iter().chain(BUILT_IN).chain(["command"]).chain(outside::harness_names()).collect()
}

impl Settings {
    /// Whether the key means anything to the agent.
    pub fn applies(key: &str, agent: &str) -> bool {
        let is_known = agent_names().contains(&agent) || outside::is_harness_file(agent);
        let is_outside = !OFFLINE.contains(&agent) && !BUILT_IN.contains(&agent);
        match key {
            _ if key == "agent" || !is_known => true,
            "language" => !["expert", "baseline"].contains(&agent),
            "path" => agent == "folder",
            _ if OFFLINE.contains(&agent) => false,
            "samples" => agent == "oneshot",
            "feedback" => agent == "refine",
            "turns" | "tools" => agent != "oneshot",
            "command" => agent == "command",
            "program" => is_outside && agent != "command",
            "readable" | "env" => is_outside || agent == "tools",
            _ => true,
        }
    }

    /// Paths start at `folder`.
    pub fn agent(&self, folder: &Path) -> Result<Agent, Mistake> {
        let choices =
            || format!("choose one of {}, or a harness's .toml file", listed(agent_names()));
        let name = self
            .agent
            .as_deref()
            .ok_or_else(|| Mistake::new("agent", "this set-up has no `agent`", choices()))?;
        let language = self.language()?;
        Ok(match name {
            "expert" => Agent::Expert,
            "baseline" => Agent::Baseline,
            "autopar" if TRANSLATED_LANGUAGES.contains(&language.unwrap_or(&C)) => {
                Agent::Autopar { language: language.unwrap_or(&C).name }
            }
            "autopar" => {
                return Err(Mistake::new(
                    "language",
                    "the agent `autopar` cannot write this language",
                    "choose c or fortran",
                ));
            }
            "folder" => {
                let remedy = "name a folder of candidates in `path`";
                let path = folder.join(self.path.as_ref().ok_or_else(|| {
                    Mistake::new("agent", "the agent `folder` needs a `path`", remedy)
                })?);
                let path =
                    fs::read_dir(&path).and_then(|_| path.canonicalize()).map_err(|error| {
                        Mistake::new("path", format!("{}: {error}", path.display()), remedy)
                    })?;
                Agent::Folder { path, language: language.map(|it| it.name) }
            }
            _ if agent_names().contains(&name) || outside::is_harness_file(name) => {
                Agent::Solver(Solver::new(name, language, self, folder)?.into())
            }
            _ => {
                let error = Error::new(format!("unknown agent `{name}`"), choices())
                    .suggest(name, agent_names());
                return Err(Mistake { key: "agent", error });
            }
        })
    }

    fn language(&self) -> Result<Option<&'static Language>, Mistake> {
        let names = LANGUAGES.map(|it| it.name);
        let unknown = |name| Mistake {
            key: "language",
            error: Error::new(
                format!("unknown language `{name}`"),
                format!("choose one of {}", listed(names)),
            )
            .suggest(name, names),
        };
        self.language
            .as_deref()
            .map(|name| Language::named(name).ok_or_else(|| unknown(name)))
            .transpose()
    }
}
