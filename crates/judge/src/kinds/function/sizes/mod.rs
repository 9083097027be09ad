//! The sizes of a call, and the shapes that follow from them.

mod boundaries;
mod draw;
mod ladder;
mod shapes;
mod spread;

pub(crate) use boundaries::{Boundaries, Boundary};
pub(crate) use draw::{
    bounds, draw_sizes, fixed, is_allowed, other_configurations, overlaid, small_sizes, upper_ends,
};
pub(crate) use ladder::{Grid, SMALLEST_GUESS, scaled_symbols, with};
pub(crate) use shapes::{checked_bytes, declared_bytes, extents, invalid, is_buffer};
pub(crate) use spread::spread_sizes;
