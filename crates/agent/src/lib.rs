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
mod journal;
mod limits;
mod meter;
mod model;
mod outside;
mod preflight;
mod prices;
mod prompts;
mod session;
mod settings;
mod skills;
mod solver;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use agent::Agent;
pub use choice::agent_names;
pub use code::code_in;
use fairlap_store::{
    Answer, Attempt, Call, Effort, Ending, Episode, Label, Message, Role, Submission, Tokens,
    ToolCall,
};
pub use journal::Journal;
pub use limits::Limits;
pub use preflight::Unready;
pub use prompts::prompt_for;
pub use session::JudgeClient;
pub use settings::{Mistake, Settings};
pub use solver::{Ready, Solver};

type Result<T, E = fairlap_judge::Error> = std::result::Result<T, E>;

/// Stands for `content` in a set-up's definition.
fn short_hash(content: impl AsRef<[u8]>) -> String {
    blake3::hash(content.as_ref()).to_hex()[..16].to_owned()
}

/// A panic elsewhere is reported there.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
