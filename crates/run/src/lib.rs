//! Plans trials, runs them, and keeps them in a run folder.

pub mod atif;
mod executor;
mod experiment;
mod folder;
pub mod kernelbench;
pub mod perfcodebench;
mod plan;
mod rejudge;
mod slurm;
mod stored;
pub mod swebench;
pub mod table;
mod trial;

use std::path::PathBuf;

pub use executor::{Event, Executed, execute};
pub use experiment::{Experiment, Given};
pub use folder::RunFolder;
pub use plan::{Plan, Planned, Setup};
pub use rejudge::{Rejudging, Sample, is_overturned};
pub use slurm::{Slurm, execute_on, work_on};
pub use stored::{StoredRun, StoredSetup, StoredTrial, read_run};
pub use trial::{Outcome, Reported, Step, Trial};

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
