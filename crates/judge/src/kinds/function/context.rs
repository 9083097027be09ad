//! What the steps of a function's verdict share.

use fairlap_engine::{Result, Rng, Stop};
use fairlap_task::{Bindings, Domain, SizeSpace};

use super::sizes::draw_sizes;
use crate::toolchain::KernelContext;

pub(crate) type Context<'a> = KernelContext<'a>;

pub(super) trait DrawSizes {
    /// In the timed configuration, unless the space says otherwise.
    fn draw_sizes(&self, space: &SizeSpace) -> Result<Bindings>;
    /// Otherwise sizes and values are our guesses, which the task's own code may refuse.
    fn has_declared_domain(&self) -> bool;
}

impl DrawSizes for Context<'_> {
    fn draw_sizes(&self, space: &SizeSpace) -> Result<Bindings> {
        sizes_from(self, space, &mut self.seeds.rng())
    }

    fn has_declared_domain(&self) -> bool {
        matches!(self.task.sizes.domain, Domain::Declared(_))
    }
}

pub(super) fn sizes_from(context: &Context, space: &SizeSpace, rng: &mut Rng) -> Result<Bindings> {
    let sizes = &context.task.sizes;
    draw_sizes(space, &sizes.configurations[0], &sizes.constraints, rng).ok_or_else(|| {
        Stop::JudgeError("no size in the task's ranges meets its constraints".to_owned())
    })
}

/// Whatever was found with a changed file would be kept under the task's old hash.
pub(super) fn check_unchanged(context: &Context) -> Result<()> {
    match context.task.python.files_in_place.iter().find(|file| file.has_changed()) {
        Some(file) => Err(Stop::JudgeError(format!(
            "{} has changed since the task was read; give the same command again",
            file.path.display()
        ))),
        None => Ok(()),
    }
}
