//! The flags that `report` and `compare` share.

use std::path::PathBuf;

use fairlap_report::{Block, markdown};
use fairlap_store::StoredRun;
use serde::Serialize;

use crate::failure::{Exit, Failure, Result};
use crate::output;
use crate::runs;

#[derive(clap::Args)]
pub(crate) struct FormatFlags {
    /// Print every figure as JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// Print the tables as Markdown
    #[arg(long, conflicts_with = "json")]
    pub(crate) markdown: bool,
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
            let word = output::shell_word(path);
            return Err(Failure::bad_input(format!(
                "{word} is a table, not a run\n  help: fairlap import csv {word} --out RUN"
            )));
        }
        let run = runs::read(path)?;
        if paths[..index].iter().any(|it| it.canonicalize().ok() == path.canonicalize().ok()) {
            let path = path.display();
            return Err(Failure::bad_input(format!("{path} is named twice; name each run once")));
        }
        Ok(run)
    };
    paths.iter().enumerate().map(read).collect()
}
