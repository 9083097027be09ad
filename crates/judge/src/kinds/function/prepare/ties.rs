//! Finds whether a task may be checked on inputs that are full of ties.

use std::time::Duration;

use fairlap_engine::{Result, or_reason};
use fairlap_task::{Arg, Bindings};

use super::prepared::Prepared;
use super::preparer::Preparer;
use crate::arrays::{Distribution, Noise, Scale, Value};
use crate::kinds::function::inputs::{is_drawn, nudge_by_ulps};
use crate::kinds::function::sizes::declared_bytes;

const DRAWS_AT_EACH_SIZE: usize = 2;
/// An iteration may never settle on such inputs.
const CALL_TIMEOUT: Duration = Duration::from_secs(2);
/// The largest of the small sizes would take long, and show no more.
const COSTLY_SIZES: usize = 2;

/// The places of those that are worth many draws.
pub(crate) fn cheap_sizes(args: &[Arg], small: &[Bindings]) -> Vec<usize> {
    let mut places = Vec::from_iter(0..small.len());
    places.sort_by_key(|&it| declared_bytes(args, &small[it]));
    places.truncate(small.len().saturating_sub(COSTLY_SIZES).max(1));
    places
}

impl Preparer<'_> {
    pub(super) fn takes_ties(&mut self, prepared: &Prepared) -> Result<bool> {
        let is_float_array = |arg: &&Arg| arg.shape.is_some() && arg.dtype.float_part().is_some();
        let has_drawn_floats = self.context.task.args.iter().filter(is_float_array).any(is_drawn);
        if !has_drawn_floats {
            return Ok(false);
        }
        let small = prepared.small_sizes(self.context)?;
        for place in cheap_sizes(&self.context.task.args, &small) {
            for _ in 0..DRAWS_AT_EACH_SIZE {
                if or_reason(self.is_decided_with_ties(&small[place]))? != Ok(true) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// A nudge keeps equal inputs equal, and parts equal sums. So an answer that it changes hangs on
    /// rounding, and an honest candidate could give another.
    fn is_decided_with_ties(&mut self, sizes: &Bindings) -> Result<bool> {
        let case = self.make(sizes, Distribution::Ties)?;
        if let Some(guard) = &mut self.guard {
            guard.try_within(&case, CALL_TIMEOUT)?;
        }
        let outputs = self.baseline.call_within(&case, CALL_TIMEOUT)?.contents.outputs;
        let nudged = nudge_by_ulps(&case, &mut self.context.seeds.rng());
        let moved = self.baseline.call_within(&nudged, CALL_TIMEOUT)?.contents.outputs;
        let stays = |(own, moved): (&Value, &Value)| {
            own.is_finite() && !Scale::new(&case, own).tells_apart(own, moved, Noise::default())
        };
        if !outputs.iter().zip(&moved).all(stays) {
            return Ok(false);
        }
        let Some(checker) = &mut self.checker else { return Ok(true) };
        let expected = checker.oracle.reference.call_within(&case, CALL_TIMEOUT)?.contents.outputs;
        Ok(checker.objection(&case, &expected, &outputs, &[])?.is_none())
    }
}
