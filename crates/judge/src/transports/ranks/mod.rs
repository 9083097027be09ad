//! A candidate on MPI ranks. The judge scatters, gathers and holds the clock; `docs/guides/cluster.md` says how.

mod group;
mod node;
mod pmi;
mod remote;
mod tiles;

pub(crate) use group::{Ranks, Spread};
pub use remote::serve_ranks;
