//! Compilers, interpreters and profilers: finding them, and running them in the sandbox.

mod autopar;
mod compiler;
mod fork_servers;
mod form;
pub(crate) mod gpu;
pub(crate) mod linking;
mod mpi;
mod package;
mod perf;
mod python;
mod python_install;
pub(crate) mod python_packages;
mod recipe;
mod shell;
mod sources;
mod system;
pub(crate) mod vectorization;

pub(crate) use autopar::polly;
pub(crate) use compiler::{BUILD_TIMEOUT, Installed, SYSTEM_TOOLS};
pub(crate) use fork_servers::WarmPython;
pub(crate) use form::{
    Author, FAST_MATH_HANDICAP, FAST_MATH_PRAGMA, Form, USUAL_ENTRY, Variant, is_built_by_gcc,
};
pub(crate) use mpi::Mpi;
pub(crate) use package::{PACKAGE_FILES, package, package_hash, python_arguments};
pub(crate) use perf::{Perf, Recording};
pub use python::python_with_matplotlib;
pub(crate) use python::{PYTORCH, Python};
pub(crate) use recipe::{
    AS_LIBRARY, BINARY, Built, KernelContext, Recipe, build_tool, compiler_of, strings,
};
pub(crate) use shell::{Tools, network_variables, readable_by_request};
pub(crate) use system::{SYSTEM_LIBRARIES, ask, entries, file_identity};

/// C, for a process that loads a solution: it puts process-wide settings back.
pub(crate) const SETTINGS_IN_C: &str = include_str!("settings.c");
