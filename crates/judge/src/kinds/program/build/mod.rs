//! Builds a harness and a solution by the task's recipe, in the sandbox, and keeps the results.
//!
//! A solution is built beside the task's headers, and sees no other file of the task.

mod builder;
mod go;
mod java;
mod native;
mod python;

use builder::Toolchain;
pub(crate) use builder::{Builder, Executable, Host};
use fairlap_engine::Result;
use fairlap_task::Driver;
pub(crate) use native::remarks;

use super::context::Context;
use crate::toolchain::Installed;

impl<'a> Builder<'a> {
    pub(super) fn new(context: &'a Context) -> Result<Self> {
        let task = context.task.harness;
        let (tools, toolchain): (_, &dyn Toolchain) = match (&task.language.compiler, &task.build) {
            (Some(compiler), Some(step)) => match compiler.driver {
                Driver::Go => (Installed::find(compiler)?, &go::Go),
                Driver::Javac => (Installed::find(compiler)?, &java::Java),
                _ => (Installed::find_as(compiler, &step.program)?, &native::Native),
            },
            _ => (python::interpreter()?, &python::Python),
        };
        Self::with_tools(context, tools, toolchain)
    }
}
