//! A trial has a `fairlap` of its own, which takes this command to the judge.

use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Print the whole verdict
    #[arg(long)]
    json: bool,
    /// Print the report of a tool that the set-up has, in place of a verdict
    #[arg(long, value_name = "NAME", conflicts_with = "json")]
    tool: Option<String>,
}

pub(crate) fn run() -> Result {
    Err(Failure::bad_input(
        "`check` is for an agent inside a trial of `fairlap run`; here, use `fairlap judge TASK CANDIDATE`",
    ))
}
