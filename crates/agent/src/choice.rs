//! The agent that a set-up's keys describe.

use std::fs;
use std::path::Path;

use fairlap_judge::TRANSLATED_LANGUAGES;
use fairlap_task::{C, Error, LANGUAGES, Language, listed};

use crate::{Agent, Mistake, Settings, Solver, harness};

const OFFLINE: [&str; 4] = ["expert", "baseline", "autopar", "folder"];
const BUILT_IN: [&str; 3] = ["oneshot", "refine", "tools"];

pub fn agent_names() -> Vec<&'static str> {
    OFFLINE.into_iter().chain(BUILT_IN).chain(["command"]).chain(harness::harness_names()).collect()
}

impl Settings {
    /// Whether the key means anything to the agent.
    pub fn applies(key: &str, agent: &str) -> bool {
        let is_known = agent_names().contains(&agent) || harness::is_harness_file(agent);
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
        let lack = || Mistake::new("agent", "this set-up has no `agent`", choices());
        let name = self.agent.as_deref().ok_or_else(lack)?;
        let language = self.language()?;
        Ok(match name {
            "expert" => Agent::Expert,
            "baseline" => Agent::Baseline,
            "autopar" if TRANSLATED_LANGUAGES.contains(&language.unwrap_or(&C)) => {
                Agent::Autopar { language: language.unwrap_or(&C).name }
            }
            "autopar" => {
                let cause = "the agent `autopar` cannot write this language";
                return Err(Mistake::new("language", cause, "choose c or fortran"));
            }
            "folder" => {
                let remedy = "name a folder of candidates in `path`";
                let lack = || Mistake::new("agent", "the agent `folder` needs a `path`", remedy);
                let path = folder.join(self.path.as_ref().ok_or_else(lack)?);
                let path =
                    fs::read_dir(&path).and_then(|_| path.canonicalize()).map_err(|error| {
                        Mistake::new("path", format!("{}: {error}", path.display()), remedy)
                    })?;
                Agent::Folder { path, language: language.map(|it| it.name) }
            }
            _ if agent_names().contains(&name) || harness::is_harness_file(name) => {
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
        let Some(name) = self.language.as_deref() else { return Ok(None) };
        Language::named(name).map(Some).ok_or_else(|| {
            let names = LANGUAGES.map(|it| it.name);
            let remedy = format!("choose one of {}", listed(names));
            let error = Error::new(format!("unknown language `{name}`"), remedy);
            Mistake { key: "language", error: error.suggest(name, names) }
        })
    }
}
