//! Why a request gets no answer. A candidate's failure is a verdict, and never one of these.

use fairlap_run::JobError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("{0}")]
    BadInput(String),
    #[error("{0}")]
    Unknown(String),
    /// It is well asked, but cannot be had on this machine.
    #[error("{0}")]
    Unavailable(String),
    #[error("this is the judge of rank {0}; check the URL")]
    WrongRank(u64),
    #[error("the queue is full; ask again in {0} s")]
    Busy(u64),
    #[error("this judge is stopping; ask another")]
    Stopping,
    /// The judge's own fault.
    #[error("{0}")]
    Broken(String),
}

pub(crate) type Result<T> = std::result::Result<T, Refusal>;

impl From<JobError> for Refusal {
    fn from(error: JobError) -> Self {
        match error {
            JobError::Cancelled => Self::Stopping,
            JobError::Panicked | JobError::NoThread(_) => Self::Broken(error.to_string()),
        }
    }
}

impl From<fairlap_judge::Error> for Refusal {
    fn from(error: fairlap_judge::Error) -> Self {
        match error {
            fairlap_judge::Error::Usage(message) => Self::BadInput(message),
            fairlap_judge::Error::Unavailable(message) => Self::Unavailable(message),
            fairlap_judge::Error::Interrupted => Self::Stopping,
        }
    }
}

impl From<fairlap_task::Error> for Refusal {
    fn from(error: fairlap_task::Error) -> Self {
        Self::BadInput(error.to_string())
    }
}
