//! Plans trials, runs them, and keeps them in a run folder.

mod executor;
mod folder;
mod plan;

use std::path::PathBuf;

pub use executor::{Event, execute};
pub use folder::RunFolder;
pub use plan::{Plan, Planned};

use fairlap_judge::Verdict;

#[derive(Clone, Debug)]
pub struct Trial {
    pub task: String,
    /// `None` where the agent gave no candidate.
    pub verdict: Option<Verdict>,
    /// Why it gave none, where it said.
    pub reason: Option<String>,
}

impl Trial {
    /// The verdict's status, or `missing`.
    pub fn status(&self) -> String {
        self.verdict.as_ref().map_or("missing".to_owned(), |it| it.status.to_string())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] fairlap_task::Error),
    #[error(transparent)]
    Judge(#[from] fairlap_judge::Error),
    #[error("cannot write to {}: {cause}; finished trials are kept, and the same command resumes", path.display())]
    Storage { path: PathBuf, cause: String },
}

pub type Result<T> = std::result::Result<T, Error>;
