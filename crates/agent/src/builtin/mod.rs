//! fairlap's own agents.

mod conversation;
mod replies;
mod repository;
mod tools;

pub(crate) use replies::{refine, sample};
pub(crate) use tools::use_tools;
