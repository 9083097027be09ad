//! Plans trials and carries them out, on this machine or on a cluster.

mod budget;
mod executor;
mod experiment;
mod keys;
mod plan;
mod rejudge;
mod scheduler;
mod slurm;
mod spool;

pub use executor::{Bounds, Executed, execute};
pub use experiment::{Experiment, Given, is_an_amount};
pub use plan::{Event, Plan};
pub use rejudge::{Rejudging, Sample};
pub use scheduler::{JobError, STACK_BYTES, Scheduler};
pub use slurm::{Slurm, execute_on, work_on};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] fairlap_task::Error),
    #[error(transparent)]
    Judge(#[from] fairlap_judge::Error),
    #[error(transparent)]
    Store(#[from] fairlap_store::Error),
    /// A set-up's provider does not serve it now, though it may later.
    #[error("{0}")]
    Unserved(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
