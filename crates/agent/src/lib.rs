//! Agents: a task in, a candidate out.

mod agent;
mod builtin;
mod code;
mod door;
pub mod feedback;
mod folder;
mod limits;
mod message;
mod meter;
mod model;
mod outside;
mod preflight;
mod prompts;
mod record;
mod session;
mod settings;
mod skills;
mod solver;
mod studio;
mod tokens;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use agent::{Agent, Submission};
pub use limits::Limits;
pub use message::{Message, Role, ToolCall};
pub use preflight::Unready;
pub use record::{Answer, Attempt, Call, Effort, Ending, Episode, Journal, Label};
pub use session::Coach;
pub use settings::{Mistake, Settings, agent_names};
pub use solver::{Ready, Solver};
pub use tokens::Tokens;

type Result<T> = std::result::Result<T, fairlap_judge::Error>;

/// A panic elsewhere is reported there.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
