//! Numbers in, numbers out. `docs/concepts/statistics.md` explains the methods.

mod agreement;
mod clustered;
mod intervals;
mod paired;
mod power;
mod sign_flip;
mod sign_test;
mod totals;

pub use agreement::{Outcomes, kappa, rank_correlation};
pub use clustered::{Cluster, clustered_mean, clustered_share, effective_count, positive_mean};
pub use intervals::{Estimate, LEVEL, median, pass_at_k, share};
pub use paired::{benjamini_hochberg, mcnemar, share_ratio};
pub use power::{
    FEWEST_CLUSTERS, detectable_mean, detectable_share, fewest_clusters, planned_mean,
    planned_share,
};
pub use sign_flip::{is_above_zero, sign_flip_mean, sign_flip_p};
pub use sign_test::{FEWEST_ROUNDS, Finding, MARGIN, MOST_ROUNDS, SignTest, running_median};
pub use totals::ratio_of_totals;
