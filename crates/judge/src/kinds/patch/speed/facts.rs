//! What studying the base has shown of each thing that a task times.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::printed::Compared;

#[derive(Serialize, Deserialize)]
pub(crate) struct BenchFacts {
    pub(super) subject: Subject,
    /// Of a call on the base.
    pub(super) time: Duration,
    pub(crate) follows_seed: bool,
    /// From a single call.
    pub(super) expert_speedup: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Subject {
    /// It is timed as a whole.
    Command {
        line: String,
        /// What one seed always gives, with the expert's patch too. `None` where that is nothing.
        compared: Option<Compared>,
        has_fixed_time: bool,
    },
    /// It times these benchmarks itself.
    Tool {
        line: String,
        names: Vec<String>,
        /// Whether others of its benchmarks fail on the base.
        has_failures: bool,
    },
    Workload(WorkloadFacts),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct WorkloadFacts {
    pub(super) path: PathBuf,
    pub(super) setup_time: Duration,
    /// Its own `rtol` and `atol`.
    pub(super) tolerance: Option<[f64; 2]>,
    /// Without one, its state stands for it.
    pub(super) has_result: bool,
    pub(super) has_nested_iterators: bool,
}

impl BenchFacts {
    pub(crate) fn times_itself(&self) -> bool {
        matches!(self.subject, Subject::Tool { .. })
    }
}

/// The geometric mean over all that the judge times.
pub(crate) fn expert_speedup(benches: &[BenchFacts]) -> Option<f64> {
    let timed = benches.iter().filter(|it| !it.times_itself());
    let logs = timed.map(|it| Some(it.expert_speedup?.ln())).collect::<Option<Vec<_>>>()?;
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}
