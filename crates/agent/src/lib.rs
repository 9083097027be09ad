//! Agents: a task in, a candidate out.

mod agent;
mod agent_sandbox;
mod agent_server;
mod builtin;
mod choice;
mod code;
mod episode;
pub mod feedback;
mod folder;
mod harness;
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
mod tokens;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use agent::{Agent, Submission};
pub use choice::agent_names;
pub use limits::Limits;
pub use message::{Message, Role, ToolCall};
pub use preflight::Unready;
pub use record::{Answer, Attempt, Call, Effort, Ending, Episode, Journal, Label};
pub use session::JudgeClient;
pub use settings::{Mistake, Settings};
pub use solver::{Ready, Solver};
pub use tokens::Tokens;

type Result<T> = std::result::Result<T, fairlap_judge::Error>;

/// A panic elsewhere is reported there.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
