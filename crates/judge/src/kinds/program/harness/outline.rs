//! The parts of a harness that its rewrites start from.

use crate::syntax::{Call, Function, Source};

pub(super) struct Outline<'a> {
    pub(super) source: &'a Source<'a>,
    pub(super) baseline: &'a Source<'a>,
    pub(super) functions: Vec<Function<'a>>,
    pub(super) main: Function<'a>,
    /// Calls of the solution, each with the baseline's function.
    pub(super) calls: Vec<(Call<'a>, Function<'a>)>,
}
