//! Times a repository: whole commands, benchmark tools and workloads.

mod calls;
mod command;
mod facts;
mod printed;
mod state;
mod study;
mod tools;
mod workload;

pub(super) use calls::BenchCalls;
pub(super) use facts::{BenchFacts, expert_speedup};
pub(super) use state::{State, with_timed_files};
pub(super) use study::study;
pub(super) use workload::as_one_line;

pub(super) const BASELINE: &str = "base";
