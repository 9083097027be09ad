//! Judges a source file that is linked into the task's own harness. `docs/suites/perfcodebench.md`
//! describes how.

mod build;
mod calls;
mod context;
mod harness;
mod kind;
mod prepare;
mod process;
mod steady;
mod task;
