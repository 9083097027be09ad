//! The bound that a task's author may state.

use serde::Deserialize;

/// An element passes when `|actual - expected| <= atol + rtol * |expected|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tolerance {
    /// The relative part. Default: 0.
    pub rtol: f64,
    /// The absolute part. Default: 0.
    pub atol: f64,
}
