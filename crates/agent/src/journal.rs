//! Where an agent records its work.

use crate::{Attempt, Call};

/// Keeps each step as it happens, so that a killed run has it.
pub trait Journal: Send + Sync {
    fn add_call(&self, call: &Call);
    fn add_attempt(&self, attempt: &Attempt);
    /// Whether the run is ending early.
    fn is_stopping(&self) -> bool;
}
