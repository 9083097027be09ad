//! Judges a diff by a repository's tests. `docs/patches.md` describes how.

mod applying;
mod bench;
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
mod printed;
mod runners;
mod slot;
mod task;
mod testing;
mod workspace;
