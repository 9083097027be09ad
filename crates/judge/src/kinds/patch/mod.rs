//! Judges a diff by a repository's tests. `docs/guides/patches.md` describes how.

mod applying;
mod branch;
mod context;
mod functions;
mod grade;
mod hidden;
mod junit;
mod kind;
mod mirror;
mod own_tests;
mod prepare;
mod prepared;
mod printed_tests;
mod runners;
mod rust_examples;
mod slot;
mod speed;
mod task;
mod testing;
mod workspace;

pub(crate) use task::judge_branch;
