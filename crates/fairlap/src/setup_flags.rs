//! One set-up's keys, as flags.

use clap::Args;
use fairlap_run::{Experiment, Given};
use serde::Serialize;
use toml::{Table, Value};

use crate::failure::Result;

#[derive(Args, Serialize)]
#[command(next_help_heading = "The set-up, without a file")]
#[group(id = "setup", conflicts_with = "experiment", requires = "agent")]
pub(crate) struct SetupFlags {
    /// oneshot, refine or tools, with a model; claude-code, codex, gemini-cli, mini-swe-agent or a
    /// harness's .toml file; command; or, without a model, expert, baseline, autopar or folder
    #[arg(long, value_name = "NAME", required_unless_present = "experiment", requires = "tasks")]
    agent: Option<String>,
    /// The provider is openai, openai-responses, anthropic or gemini
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// Another server, such as http://127.0.0.1:8000/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds the API key [default: the provider's, such as OPENAI_API_KEY]
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// The language to write, where a task takes several [default: c]
    #[arg(long, visible_alias = "language")]
    #[serde(rename = "language")]
    lang: Option<String>,
    /// For `oneshot`: how many replies to choose the best from
    #[arg(long, value_name = "K")]
    samples: Option<u32>,
    /// Most model calls [default: 5 for `refine`, 50 for `tools`]
    #[arg(long, value_name = "N")]
    turns: Option<u32>,
    /// For `refine`: none, verdict (the default) or profile
    #[arg(long, value_name = "KIND")]
    feedback: Option<String>,
    /// profile or vectorization; may be repeated
    #[arg(long = "tool", value_name = "NAME")]
    tools: Vec<String>,
    /// vectorize, locality, parallelize, or a folder with a SKILL.md; may be repeated
    #[arg(long = "skill", value_name = "NAME")]
    skills: Vec<String>,
    /// For `command`: a shell line that writes the solution
    #[arg(long, value_name = "LINE")]
    command: Option<String>,
    /// For `folder`: where its candidates are, each named after its task
    #[arg(long, value_name = "DIR")]
    path: Option<String>,
    /// Trials at a time [default: 8]
    #[arg(long, value_name = "N")]
    concurrency: Option<u32>,
    /// Any other key, such as temperature=0.7 or limits.tokens=200000; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_assignment)]
    #[serde(skip)]
    set: Vec<(String, Value)>,
    /// Of the set-up in the run [default: AGENT/MODEL]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    #[serde(skip)]
    name: Option<String>,
}

impl SetupFlags {
    pub(crate) fn experiment(self) -> Result<Experiment> {
        let keys = Table::try_from(&self).expect("each is a text, a number or a list");
        let is_given = |value: &Value| value.as_array().is_none_or(|items| !items.is_empty());
        let named = keys.into_iter().filter(|(_, value)| is_given(value)).map(|(key, value)| {
            let name = if key == "tools" || key == "skills" { &key[..key.len() - 1] } else { &key };
            Given { flag: format!("--{}", name.replace('_', "-")), key, value }
        });
        let mut set = Table::new();
        self.set.into_iter().for_each(|it| merge(&mut set, it));
        let set =
            set.into_iter().map(|(key, value)| Given { flag: format!("--set {key}"), key, value });
        Ok(Experiment::of_flags(named.chain(set).collect(), self.name)?)
    }
}

/// A value that is no TOML is text, and `a.b=1` is `a={b=1}`.
pub(crate) fn parse_assignment(text: &str) -> std::result::Result<(String, Value), String> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as temperature=0.7")?;
    let (mut key, mut value) = (key, value.trim().parse().unwrap_or_else(|_| value.into()));
    while let Some((outer, inner)) = key.rsplit_once('.') {
        (key, value) = (outer, Table::from_iter([(inner.trim().to_owned(), value)]).into());
    }
    Ok((key.trim().to_owned(), value))
}

fn merge(table: &mut Table, (key, value): (String, Value)) {
    match (table.get_mut(&key), value) {
        (Some(Value::Table(old)), Value::Table(new)) => {
            new.into_iter().for_each(|it| merge(old, it))
        }
        (_, value) => drop(table.insert(key, value)),
    }
}
