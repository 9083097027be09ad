//! Why a request gets no answer. A candidate's failure is a verdict, and never one of these.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    BadInput(String),
    Unknown(String),
    /// It is well asked, but cannot be had on this machine.
    Unavailable(String),
    /// With the seconds after which there should be room.
    Busy(u64),
    Stopping,
    /// The judge's own fault.
    Broken(String),
}

pub(crate) type Result<T> = std::result::Result<T, Refusal>;

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BadInput(text)
            | Self::Unknown(text)
            | Self::Unavailable(text)
            | Self::Broken(text) => formatter.write_str(text),
            Self::Busy(seconds) => write!(formatter, "the queue is full; ask again in {seconds} s"),
            Self::Stopping => formatter.write_str("this judge is stopping; ask another"),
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
