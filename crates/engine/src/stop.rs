//! The ways in which judging ends early, by whose fault it is.

use std::io;
use std::path::Path;

use fairlap_verdict::Status;

/// No verdict can be given at all.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Bad options or settings; the text names the cause and the remedy.
    #[error("{0}")]
    Usage(String),
    /// What was asked for cannot be had on this machine.
    #[error("{0}")]
    Unavailable(String),
    #[error("interrupted")]
    Interrupted,
}

#[derive(Clone, Debug)]
pub enum Stop {
    /// The program that was being built or run is at fault. Unless that program is the
    /// candidate, the caller turns this into a judge's error with [`Stop::blame`].
    Fault(Status, String),
    /// The candidate's fault, though found while inputs were being made.
    BadRequest(Status, String),
    Unsupported(String),
    /// Unsupported for what the candidate chose to need, which must not take it out of a score.
    OwnChoice(String),
    JudgeError(String),
    NoVerdict(Error),
}

pub type Result<T> = std::result::Result<T, Stop>;

impl Stop {
    pub fn usage(message: impl Into<String>) -> Self {
        Self::NoVerdict(Error::Usage(message.into()))
    }

    /// A fault of the task's own code is never the candidate's.
    pub fn blame(self, culprit: &str) -> Self {
        match self {
            Self::Fault(_, message) => Self::JudgeError(format!("{culprit} failed: {message}")),
            Self::OwnChoice(message) => Self::Unsupported(message),
            other => other,
        }
    }

    /// For a step in which only the candidate can have asked for what is missing.
    pub fn by_own_choice(self) -> Self {
        match self {
            Self::Unsupported(message) => Self::OwnChoice(message),
            other => other,
        }
    }

    pub fn into_status(self) -> std::result::Result<(Status, String), Error> {
        match self {
            Self::Fault(status, message) | Self::BadRequest(status, message) => {
                Ok((status, message))
            }
            Self::Unsupported(message) | Self::OwnChoice(message) => {
                Ok((Status::Unsupported, message))
            }
            Self::JudgeError(message) => Ok((Status::JudgeError, message)),
            Self::NoVerdict(error) => Err(error),
        }
    }

    /// Where no verdict was asked for.
    pub fn into_error(self) -> Error {
        self.into_status().map_or_else(|error| error, |it| Error::Unavailable(it.1))
    }

    /// Says which call went wrong.
    pub fn during(self, call: &str) -> Self {
        self.reworded(|message| format!("{call}: {message}"))
    }

    /// Changes the message of a fault.
    pub fn reworded(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Fault(status, message) => Self::Fault(status, reword(message)),
            other => other,
        }
    }

    pub fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        let start = format!("cannot {action} {}", path.display());
        move |error| Self::JudgeError(format!("{start}: {error}"))
    }
}

/// For a step that judging can do without: its result, or why it failed.
pub fn or_reason<T>(result: Result<T>) -> Result<std::result::Result<T, String>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(stop) => stop.into_status().map(|it| Err(it.1)).map_err(Stop::NoVerdict),
    }
}

/// `None` where the program failed; any other stop goes on up.
pub fn unless_fault<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Stop::Fault(..)) => Ok(None),
        other => other.map(Some),
    }
}

impl From<fairlap_sandbox::Error> for Error {
    fn from(error: fairlap_sandbox::Error) -> Self {
        Stop::from(error).into_error()
    }
}

impl From<fairlap_sandbox::Error> for Stop {
    fn from(error: fairlap_sandbox::Error) -> Self {
        use fairlap_sandbox::{Ending, Error as Sandbox};
        let status = match &error {
            Sandbox::Interrupted => return Self::NoVerdict(Error::Interrupted),
            Sandbox::System { .. } => return Self::JudgeError(error.to_string()),
            Sandbox::Ended(Ending::Exited(_) | Ending::Signalled(_)) => Status::Crashed,
            Sandbox::Ended(Ending::TimedOut) => Status::Timeout,
            Sandbox::Ended(Ending::OverLimit(_)) => Status::OverLimit,
            Sandbox::Ended(Ending::Violation(_)) => Status::Violation,
        };
        Self::Fault(status, format!("it {error}"))
    }
}
