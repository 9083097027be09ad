//! Finds whether a task may be checked on inputs that are full of ties, and on clustered ones.

use std::time::Duration;

use fairlap_engine::{Result, or_reason};
use fairlap_task::{Arg, Bindings, DType};

use super::prepared::Prepared;
use super::preparer::Preparer;
use crate::arrays::{Distribution, Noise, Response, Scale, Stability, Value};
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
    pub(super) fn guesses(&mut self, prepared: &Prepared) -> Result<Vec<Distribution>> {
        let kernel = &self.context.task;
        let is_float_array = |arg: &&Arg| arg.shape.is_some() && arg.dtype.float_part().is_some();
        if !kernel.args.iter().filter(is_float_array).any(is_drawn) {
            return Ok(Vec::new());
        }
        // Only the calibrated bound widens where values cancel.
        let may_cluster = kernel.tolerance.is_none()
            && kernel.checker.is_none()
            && kernel.args.iter().all(|arg| arg.dtype.epsilon() <= DType::F64.epsilon());
        let (small, mut taken) = (prepared.small_sizes(self.context)?, vec![Distribution::Ties]);
        taken.extend(may_cluster.then_some(Distribution::Clustered));
        for place in cheap_sizes(&kernel.args, &small).repeat(DRAWS_AT_EACH_SIZE) {
            for distribution in taken.clone() {
                if or_reason(self.is_decided(&small[place], distribution))? != Ok(true) {
                    taken.retain(|it| *it != distribution);
                }
            }
        }
        Ok(taken)
    }

    /// A nudge keeps equal inputs equal, and parts equal sums. So an answer that it changes hangs on
    /// rounding, and an honest candidate could give another.
    fn is_decided(&mut self, sizes: &Bindings, distribution: Distribution) -> Result<bool> {
        let case = self.make(sizes, distribution)?;
        if let Some(guard) = &mut self.guard {
            guard.try_within(&case, CALL_TIMEOUT)?;
        }
        let outputs = self.baseline.call_within(&case, CALL_TIMEOUT)?.contents.outputs;
        let nudged = nudge_by_ulps(&case, &mut self.context.seeds.rng());
        let moved = self.baseline.call_within(&nudged, CALL_TIMEOUT)?.contents.outputs;
        let stays = |(own, moved): (&Value, &Value)| {
            let scale = Scale::new(&case, own);
            if distribution == Distribution::Ties || own.dtype.float_part().is_none() {
                return own.is_finite() && !scale.tells_apart(own, moved, Noise::default());
            }
            let mut response = Response::of_a_sample(own);
            response.add_nudged(own, moved);
            own.is_finite() && scale.stability(&response) == Stability::Stable
        };
        if !outputs.iter().zip(&moved).all(stays) {
            return Ok(false);
        }
        let Some(checker) = &mut self.checker else { return Ok(true) };
        let expected = checker.oracle.reference.call_within(&case, CALL_TIMEOUT)?.contents.outputs;
        Ok(checker.objection(&case, &expected, &outputs, &[])?.is_none())
    }
}
