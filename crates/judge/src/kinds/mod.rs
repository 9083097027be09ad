//! The kinds of task. This is the one place that tells them apart.

pub(crate) mod function;
pub(crate) mod module;
pub(crate) mod patch;
mod program;
pub(crate) mod python;
mod task_kind;

use fairlap_task::{Task, Work};
use task_kind::TaskKind;
pub(crate) use task_kind::{AgentFiles, Request};
pub use task_kind::{Brief, Site, Tool};

pub(crate) fn kind_of(task: &Task) -> &dyn TaskKind {
    match &task.work {
        Work::Function(kernel) => &**kernel,
        Work::Python(function) => &**function,
        Work::Module(module) => &**module,
        Work::Program(harness) => &**harness,
        Work::Patch(repository) => &**repository,
    }
}
