//! Exit statuses, and which error gets which.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// It is done. A candidate is correct, and meets `--require`.
    Done = 0,
    /// The candidate failed, missed `--require`, or has a flag that `--forbid` names.
    Failed = 1,
    /// The usage or the input is wrong.
    BadInput = 2,
    /// Something could not be judged on this machine, or `--require` stayed undecided.
    Undecided = 3,
    /// It was interrupted.
    Interrupted = 130,
}

pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) message: String,
}

pub(crate) type Result<T = Exit> = std::result::Result<T, Failure>;

impl Failure {
    pub(crate) fn bad_input(message: impl Into<String>) -> Self {
        Self { exit: Exit::BadInput, message: message.into() }
    }

    pub(crate) fn undecided(message: impl Into<String>) -> Self {
        Self { exit: Exit::Undecided, message: message.into() }
    }
}

impl From<fairlap_task::Error> for Failure {
    fn from(error: fairlap_task::Error) -> Self {
        Self::bad_input(error.to_string())
    }
}

impl From<fairlap_judge::Error> for Failure {
    fn from(error: fairlap_judge::Error) -> Self {
        match error {
            fairlap_judge::Error::Usage(message) => Self::bad_input(message),
            fairlap_judge::Error::Unavailable(message) => Self::undecided(message),
            fairlap_judge::Error::Interrupted => {
                Self { exit: Exit::Interrupted, message: error.to_string() }
            }
        }
    }
}

impl From<fairlap_run::JobError> for Failure {
    fn from(error: fairlap_run::JobError) -> Self {
        fairlap_judge::Error::from(error).into()
    }
}

impl From<fairlap_run::Error> for Failure {
    fn from(error: fairlap_run::Error) -> Self {
        match error {
            fairlap_run::Error::Input(error) => error.into(),
            fairlap_run::Error::Judge(error) => error.into(),
            fairlap_run::Error::Store(error) => error.into(),
            fairlap_run::Error::Unserved(message) => Self::undecided(message),
        }
    }
}

impl From<fairlap_store::Error> for Failure {
    fn from(error: fairlap_store::Error) -> Self {
        match error {
            fairlap_store::Error::Input(error) => error.into(),
            fairlap_store::Error::Storage { .. } => Self::undecided(error.to_string()),
        }
    }
}
