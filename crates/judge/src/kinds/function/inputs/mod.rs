//! The values of a function's arguments.

mod draw;
mod nans;
mod nudge;
mod peak;
mod repeats;

pub(crate) use draw::{Inputs, Variation, has_distributions, is_drawn};
pub(crate) use nans::{arrays_with_nan, handles_nan, sprinkle_nans};
pub(crate) use nudge::{Jitter, halve_a_few, may_jitter, nudge_by, nudge_by_ulps};
pub(crate) use peak::Peak;
