//! What preparing finds.

use std::collections::BTreeSet;
use std::time::Duration;

use fairlap_engine::Result;
use fairlap_task::{Bindings, Domain, Kernel, SizeSpace};
use fairlap_verdict::{Baseline, Flag, Weakness};
use serde::{Deserialize, Serialize};

use crate::arrays::{Distribution, Noise};
use crate::kinds::function::context::{Context, DrawSizes};
use crate::kinds::function::inputs::Variation;
use crate::kinds::function::oracle::Reach;
use crate::kinds::function::sizes::{self, Boundaries, Boundary, declared_bytes};

/// Raised whenever preparing comes to give another result.
pub(super) const FORMAT: u32 = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Prepared {
    pub(crate) format: u32,
    pub(crate) baseline: Baseline,
    /// Its place in the baselines.
    pub(crate) choice: usize,
    /// Where the translation stands in for the reference.
    pub(crate) reach: Option<Reach>,
    pub(crate) timed: SizeSpace,
    /// Smaller sizes, each with a configuration, that a task without a declared domain accepted.
    pub(crate) known_sizes: Vec<Bindings>,
    /// Those on which the reference is sound. The first is timed.
    pub(crate) distributions: Vec<Calibration>,
    pub(crate) variation: Variation,
    /// Whether a verdict times one input in all of its rounds.
    pub(crate) one_input: bool,
    /// Inputs that the task's own code overwrites, so that a candidate may too.
    pub(crate) scratch_inputs: BTreeSet<String>,
    /// For planning rounds and timeouts; never compared with a candidate's time.
    pub(crate) baseline_time: Duration,
    /// Zero where the timed size is beyond its reach.
    pub(crate) reference_time: Duration,
    pub(crate) bytes: usize,
    pub(crate) flags: Vec<Flag>,
    pub(crate) weaknesses: Vec<Weakness>,
    /// Further distributions, for small sizes only.
    pub(crate) guesses: Vec<Distribution>,
    /// Whether an element that a candidate loses would mostly not show.
    pub(crate) is_search: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub(crate) distribution: Distribution,
    /// For each output, at the timed size.
    pub(crate) noise: Vec<Noise>,
}

impl Prepared {
    /// Sizes below the timed ones, smallest first: drawn anew where the domain is declared.
    pub(crate) fn small_sizes(&self, context: &Context) -> Result<Vec<Bindings>> {
        let sizes = &context.task.sizes;
        let Domain::Declared(minimums) = &sizes.domain else { return Ok(self.known_sizes.clone()) };
        let timed = context.draw_sizes(&self.timed)?;
        Ok(sizes::small_sizes(&timed, minimums, &sizes.constraints, &mut context.seeds.rng()))
    }

    /// At the upper ends of the timed sizes, as far as their shapes tell.
    pub(crate) fn most_bytes(&self, kernel: &Kernel) -> usize {
        let sizes = sizes::upper_ends(&self.timed, &kernel.sizes.configurations[0]);
        // Constraints may keep the ends from meeting.
        declared_bytes(&kernel.args, &sizes).clamp(self.bytes, 2 * self.bytes)
    }

    pub(crate) fn boundaries(&self, kernel: &Kernel) -> Vec<Boundary> {
        let timed = &sizes::upper_ends(&self.timed, &kernel.sizes.configurations[0]);
        Boundaries { kernel, timed, call_time: self.baseline_time, known: &self.known_sizes }.list()
    }

    pub(crate) fn noise(&self, distribution: Distribution) -> &[Noise] {
        let found = self.distributions.iter().find(|it| it.distribution == distribution);
        found.map_or(&[], |it| &it.noise)
    }

    pub(crate) fn all_distributions(&self) -> impl Iterator<Item = Distribution> {
        self.distributions.iter().map(|it| it.distribution)
    }

    pub(crate) fn timed_distribution(&self) -> Distribution {
        self.distributions[0].distribution
    }
}
