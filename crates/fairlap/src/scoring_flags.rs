//! The flags that `report` and `compare` share.

use std::path::PathBuf;

use fairlap_report::{Block, Cache, Condition, Scoring, Weights, markdown};
use fairlap_store::StoredRun;
use fairlap_verdict::Rules;
use serde::Serialize;

use crate::failure::{Exit, Failure, Result};
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Scoring")]
pub(crate) struct ScoringFlags {
    /// How to score [default: strict, unless fairlap judged all trials by published rules]
    #[arg(long, value_parser = ["strict", "published"])]
    rules: Option<String>,
    /// Of input, cached and output tokens; or billed, effective, api-priced or total
    #[arg(long, value_name = "INPUT,CACHED,OUTPUT", default_value_t)]
    weights: Weights,
    /// Cached tokens as the provider reported them, or as prompt lengths allow [default: reported,
    /// where every trial has them]
    #[arg(long, value_name = "reported|ideal")]
    cache: Option<Cache>,
    /// Only trials with this setup, task, family, category, language or device; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    only: Vec<Condition>,
    /// Count such trials as failed; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    fail: Vec<Condition>,
}

#[derive(clap::Args)]
pub(crate) struct FormatFlags {
    /// Print every figure as JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// Print the tables as Markdown
    #[arg(long, conflicts_with = "json")]
    pub(crate) markdown: bool,
}

impl From<ScoringFlags> for Scoring {
    fn from(ScoringFlags { rules, weights, cache, only, fail }: ScoringFlags) -> Self {
        let rules = rules.map(|it| if it == "strict" { Rules::Strict } else { Rules::Published });
        Self { rules, weights, cache, only, fail }
    }
}

impl FormatFlags {
    pub(crate) fn print(&self, result: &impl Serialize, blocks: impl Fn() -> Vec<Block>) -> Result {
        match self {
            Self { json: true, .. } => output::print_json(result),
            Self { markdown: true, .. } => output::print(&markdown(&blocks())),
            _ => output::print(&output::blocks(&blocks())),
        }
        .map(|()| Exit::Done)
    }
}

pub(crate) fn read_runs(paths: &[PathBuf]) -> Result<Vec<StoredRun>> {
    let read = |(index, path): (usize, &PathBuf)| {
        if path.extension().is_some_and(|it| it == "csv") && path.is_file() {
            let word = output::shell_word(&path.to_string_lossy());
            return Err(Failure::bad_input(format!(
                "{word} is a table, not a run\n  help: fairlap import csv {word} --out RUN"
            )));
        }
        let run = StoredRun::read(path)?;
        match paths[..index].iter().any(|it| it.canonicalize().ok() == path.canonicalize().ok()) {
            true => Err(Failure::bad_input(format!(
                "{} is named twice; name each run once",
                path.display()
            ))),
            false => Ok(run),
        }
    };
    paths.iter().enumerate().map(read).collect()
}
