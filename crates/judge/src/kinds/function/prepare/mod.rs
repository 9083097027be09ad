//! Prepares a task: picks its baseline, fits its size, learns which inputs it takes and calibrates
//! the tolerance. No candidate is involved, so the result is cached.

mod fit;
mod guesses;
mod prepared;
mod preparer;
mod race;
mod searches;
mod selection;
mod shortcuts;
mod steps;
mod stored;
mod study;
mod timed_size;

pub(crate) use guesses::cheap_sizes;
pub(crate) use prepared::Prepared;
pub(crate) use selection::Selection;
pub(crate) use stored::PreparedTask;
pub(crate) use timed_size::requested;
