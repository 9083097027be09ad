//! One of a repository's benchmarks, as it compares before and after a change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Clock, Finding};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Benchmark {
    /// The workload's file, the tool's name for it, or the command.
    pub name: String,
    /// As `evidence.clock`.
    pub clock: Clock,
    /// True if its result was compared with the base's.
    pub compared: bool,
    /// As `speed.finding`.
    pub finding: Finding,
    /// The base's time over the patch's.
    pub speedup: f64,
    /// The low end of its interval. The intervals of all of a verdict's benchmarks hold together,
    /// 95 times in 100.
    pub low: Option<f64>,
    /// The high end.
    pub high: Option<f64>,
    /// How many rounds timed it.
    pub rounds: usize,
    /// The base's median time.
    pub baseline_ns: f64,
    /// The patch's median time.
    pub candidate_ns: f64,
    /// The base's peak memory. A tool's benchmarks share that of their command. Null for a command
    /// that ends too soon to be measured.
    pub baseline_bytes: Option<u64>,
    /// The patch's peak memory.
    pub candidate_bytes: Option<u64>,
    /// How much longer a workload's `setup()` takes than on the base, where that rivals the gain.
    pub extra_setup_ns: Option<f64>,
    /// The expert's speedup on it.
    pub expert_speedup: Option<f64>,
    /// Each round's speedup, in order.
    pub ratios: Vec<f32>,
}

impl Benchmark {
    /// Whether its set-up has grown by more than its call has saved.
    pub fn may_have_moved_work(&self) -> bool {
        self.extra_setup_ns.is_some_and(|extra| extra > self.baseline_ns - self.candidate_ns)
    }

    /// One that has had no round yet.
    pub fn named(name: &str, clock: Clock) -> Self {
        Self {
            name: name.to_owned(),
            clock,
            compared: false,
            finding: Finding::Inconclusive,
            speedup: 1.0,
            low: None,
            high: None,
            rounds: 0,
            baseline_ns: 0.0,
            candidate_ns: 0.0,
            baseline_bytes: None,
            candidate_bytes: None,
            extra_setup_ns: None,
            expert_speedup: None,
            ratios: Vec::new(),
        }
    }
}
