//! The flags that `report` and `compare` share.

use std::path::PathBuf;

use fairlap_report::{Block, Paper, markdown};
use fairlap_store::StoredRun;
use serde::Serialize;

use crate::failure::{Exit, Failure, Result};
use crate::{figure, output, runs};

#[derive(clap::Args)]
pub(crate) struct FormatFlags {
    /// Print every figure as JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// Print the tables as Markdown
    #[arg(long, conflicts_with = "json")]
    pub(crate) markdown: bool,
    /// Print the main table as LaTeX, with its caption
    #[arg(long, conflicts_with_all = ["json", "markdown"])]
    latex: bool,
    /// Print the figures of the main tables as CSV, one to a row
    #[arg(long, conflicts_with_all = ["json", "markdown", "latex"])]
    csv: bool,
    /// Also draw a figure, as FILE.svg or FILE.pdf
    #[arg(long, value_name = "FILE", value_parser = figure::file)]
    pub(crate) figure: Option<PathBuf>,
}

impl FormatFlags {
    pub(crate) fn print(
        &self,
        result: &(impl Serialize + Paper),
        blocks: impl Fn() -> Vec<Block>,
    ) -> Result {
        match self {
            Self { json: true, .. } => output::print_json(result),
            Self { markdown: true, .. } => output::print(&markdown(&blocks())),
            Self { latex: true, .. } => output::print(&result.latex()),
            Self { csv: true, .. } => output::print(&result.csv()),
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
