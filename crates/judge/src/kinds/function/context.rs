//! What the steps of a function's verdict share.

use fairlap_engine::{Result, Stop};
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
        let sizes = &self.task.sizes;
        let rng = &mut self.seeds.rng();
        draw_sizes(space, &sizes.configurations[0], &sizes.constraints, rng).ok_or_else(|| {
            Stop::JudgeError("no size in the task's ranges meets its constraints".to_owned())
        })
    }

    fn has_declared_domain(&self) -> bool {
        matches!(self.task.sizes.domain, Domain::Declared(_))
    }
}
