//! Arrays: their values, their place in shared memory, and how two are compared.

mod arena;
mod case;
mod compare;
mod distribution;
mod mismatch;
mod npy;
mod value;

pub(crate) use arena::{Answer, Arena, Contents, Layout, Reading};
pub(crate) use case::Case;
pub use compare::published_tolerance;
pub(crate) use compare::{
    Noise, Response, Scale, Stability, by_tolerance, find_mismatch, has_single_precision,
};
pub(crate) use distribution::{Distribution, permute};
pub(crate) use mismatch::{Mismatch, position_in};
pub(crate) use npy::npy;
pub(crate) use value::Value;
