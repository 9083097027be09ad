//! The values of a function's arguments.

mod draw;
mod nudge;
mod peak;
mod repeats;

pub(crate) use draw::{Inputs, Variation, has_distributions, is_drawn};
pub(crate) use nudge::{Jitter, halve_a_few, may_jitter, nudge_by_ulps};
pub(crate) use peak::Peak;
