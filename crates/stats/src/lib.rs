//! Numbers in, numbers out. `docs/statistics.md` explains the methods.

mod intervals;
mod sign_test;

pub use intervals::{Estimate, geometric_mean, median, share};
pub use sign_test::{
    FEWEST_ROUNDS, Finding, MARGIN, MOST_ROUNDS, SignTest, StoppingRule, running_median,
};
