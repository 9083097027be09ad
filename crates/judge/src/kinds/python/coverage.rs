//! Whether inputs of our own making have been enough to prove anything.

use std::collections::{HashMap, HashSet};

/// With fewer, a table of answers would pass.
const FEWEST_INPUTS: usize = 20;
/// So many calls must have another outcome than the most usual one.
const FEWEST_UNUSUAL: usize = 5;

#[derive(Default)]
pub(super) struct Coverage {
    /// The inputs that the candidate has got right.
    pub(super) passed: HashSet<blake3::Hash>,
    /// How often the reference has had each outcome on small inputs.
    pub(super) outcomes: HashMap<i64, usize>,
}

impl Coverage {
    pub(super) fn weakness(&self) -> Option<String> {
        let (checked, counts) = (self.passed.len(), || self.outcomes.values());
        if checked < FEWEST_INPUTS {
            return Some(format!(
                "only {checked} distinct inputs could be made, which is too few to prove anything"
            ));
        }
        let unusual = counts().sum::<usize>() - counts().max().unwrap_or(&0);
        let cause = "the reference gave one answer to nearly all inputs that could be made, which proves nothing";
        (unusual < FEWEST_UNUSUAL).then(|| cause.to_owned())
    }
}
