//! Turns source code into something that a worker can load.

mod native;
mod runnable;
mod worker_source;

pub(crate) use native::{Native, remarks};
pub(crate) use runnable::{Code, Runnable, tools_identity, tools_version};
pub(crate) use worker_source::call_in_c;
