//! What a run is to do. All bad input shows here, before the first trial.

use std::path::PathBuf;

use fairlap_agent::{Agent, Solver};
use fairlap_judge::Progress;
use fairlap_store::{Planned, Setup, Trial};

use crate::keys::Keys;

/// One set-up's part of a run.
pub struct Plan {
    pub setup: Setup,
    pub trials: Vec<Planned>,
    /// `None` where the candidates come from another run.
    pub agent: Option<Agent>,
    /// As they were written, for a mistake that only a preflight finds.
    pub(crate) keys: Keys,
    /// Where their paths start.
    pub(crate) folder: PathBuf,
}

/// What happens as plans are carried out.
pub enum Event<'a> {
    /// The run folder had this many of the trials already.
    Resumed(usize),
    Progress {
        task: &'a str,
        progress: Progress<'a>,
    },
    /// All since this start.
    Tokens(u64),
    Finished(&'a Plan, &'a Trial),
}

pub(crate) type Observer<'a> = &'a (dyn Fn(Event) + Sync);

impl Plan {
    pub fn solver(&self) -> Option<&Solver> {
        match &self.agent {
            Some(Agent::Solver(solver)) => Some(solver),
            _ => None,
        }
    }

    /// Fails if a setting would silently change what the agent does.
    pub fn check_settings(&self) -> crate::Result<()> {
        Ok(self
            .solver()
            .map_or(Ok(()), Solver::check_settings)
            .map_err(|it| self.keys.locate(it))?)
    }

    /// Fails if the model's API key is missing.
    pub fn check_key(&self) -> crate::Result<()> {
        Ok(self.solver().map_or(Ok(()), Solver::check_key).map_err(|it| self.keys.locate(it))?)
    }
}
