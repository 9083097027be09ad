use fairlap_task::Suite;

use super::from_history;
use crate::failure::{Exit, Result};
use crate::output::{self, count, table};

#[derive(clap::Subcommand)]
pub(crate) enum Arguments {
    /// Give a name to a folder of tasks or a checkout of a public suite; the format is detected
    Add {
        /// The first part of its tasks' ids
        name: String,
        /// A folder is read in place; a URL is cloned
        #[arg(value_name = "PATH|GIT-URL")]
        source: String,
        /// Clone, and check out this commit
        #[arg(long, value_name = "COMMIT")]
        rev: Option<String>,
    },
    /// Make patch tasks from a repository's commits that change both source and tests
    FromHistory(Box<from_history::Arguments>),
    /// List the suites
    List {
        /// Print an array of objects with name, format, location, commit and tasks
        #[arg(long)]
        json: bool,
    },
    /// Forget a suite; your own folder is left as it is
    Remove {
        /// As `suite list` shows it
        name: String,
    },
}

pub(crate) fn run(arguments: Arguments) -> Result {
    let mut catalog = super::catalog()?;
    match arguments {
        Arguments::Add { name, source, rev } => {
            let Suite { format, tasks, .. } = catalog.add(&name, &source, rev.as_deref())?;
            let what = format!("{} in the {format} format", count(tasks, "task"));
            output::print(&format!("Added {name}: {what}. Next: fairlap tasks {name}"))?;
        }
        Arguments::FromHistory(it) => return from_history::run(*it, catalog),
        Arguments::List { json: true } => output::print_json(&catalog.suites())?,
        Arguments::List { json: false } => {
            let row = |Suite { name, format, location, commit, tasks, .. }| {
                let commit: Option<String> = commit;
                let commit = commit.unwrap_or_default().chars().take(10).collect();
                [name, count(tasks, "task"), format.to_string(), location, commit]
            };
            output::print(&table(catalog.suites().into_iter().map(row)))?;
        }
        Arguments::Remove { name } => {
            catalog.remove(&name)?;
            output::print(&format!("Removed {name}."))?;
        }
    }
    Ok(Exit::Done)
}
