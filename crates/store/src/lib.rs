//! The run folder and the records in it. Reading or importing a run needs no judge and no agent.

mod episode;
mod folder;
pub mod formats;
mod history;
mod message;
mod planned;
mod secrets;
mod setup;
mod stored;
mod tokens;
mod trial;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use episode::{Answer, Attempt, Call, Effort, Ending, Episode, Label, StoredAttempt};
pub use folder::{EpisodeId, RunFolder, Transfer, TrialDetails, Unfinished, Waste};
pub use history::{EpisodeEntry, History};
pub use message::{Message, Role, ToolCall};
pub use planned::{Planned, Submission};
pub use secrets::{HIDDEN, is_secret};
pub use setup::Setup;
pub use stored::{StoredRun, StoredSetup, StoredTrial};
pub use tokens::Tokens;
pub use trial::{Outcome, Reported, Step, Trial};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] fairlap_task::Error),
    #[error("cannot write to {}: {cause}; finished trials are kept, and the same command resumes", path.display())]
    Storage { path: PathBuf, cause: String },
}

pub type Result<T> = std::result::Result<T, Error>;

/// Turns a failure to write to `path` into an error.
pub fn storage<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| Error::Storage { path: path.to_owned(), cause: cause.to_string() }
}

fn refusal(path: &Path, cause: impl Into<String>, remedy: &str) -> Error {
    fairlap_task::Error::new(cause.into(), remedy).at(path, None).into()
}
