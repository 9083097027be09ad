//! What preparing a patch task finds.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::speed::BenchFacts;

pub(super) type Ids = BTreeSet<String>;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Prepared {
    /// Passed in every run on the base.
    pub(super) stable: Ids,
    /// The base's other tests, and those of them that passed in no run.
    pub(super) unstable: Ids,
    pub(super) failing: Ids,
    /// Those of the latter that were not skipped either. The sandbox may be the cause.
    pub(super) always_failed: Ids,
    /// What no patch has to pass: unstable tests, and hidden ones that the expert fails.
    pub(super) left_out: Ids,
    /// Stable tests that `hidden.patch` may have changed or removed.
    pub(super) replaced: Ids,
    /// Those of them that no longer count as old.
    pub(super) superseded: Ids,
    /// Those of them that a right patch may fail, as the base has them.
    pub(super) outdated: Ids,
    pub(super) hidden: Ids,
    /// Without an expert, tests that cannot be imported on the base are known only by these.
    pub(super) hidden_names: Ids,
    /// Files that a failing test can go into. The first has been tried.
    pub(super) hosts: Vec<PathBuf>,
    /// Protected files that the task's own runs change.
    pub(super) rewritten: BTreeSet<PathBuf>,
    /// Whether a failing test makes the command fail.
    pub(super) has_telling_exit: bool,
    pub(super) test_time: Duration,
    pub(super) benches: Vec<BenchFacts>,
}
