//! Finds whether a task is a search, such as for a maximum, whose answer most elements do not move.

use fairlap_engine::Result;
use rand::RngExt;

use super::prepared::Prepared;
use super::preparer::Preparer;
use crate::kinds::function::inputs::is_drawn;

const TRIES: usize = 4;

impl Preparer<'_> {
    /// Each try overwrites one element of every drawn array with another of its values.
    pub(super) fn is_search(&mut self, prepared: &Prepared) -> Result<bool> {
        let (kernel, small) = (&self.context.task, prepared.small_sizes(self.context)?);
        let Some(sizes) = small.last().filter(|_| kernel.initializer.is_none()) else {
            return Ok(false);
        };
        let case = self.make(sizes, prepared.timed_distribution())?;
        let (outputs, rng) =
            (self.baseline.outputs_unless_fault(&case)?, &mut self.context.seeds.rng());
        for _ in 0..TRIES {
            let mut changed = case.clone();
            let drawn = kernel
                .args
                .iter()
                .zip(&mut changed.values)
                .filter(|(arg, value)| is_drawn(arg) && value.len() > 1);
            for (_, value) in drawn {
                let (place, width) = (rng.random_range(0..value.len()), value.dtype.bytes());
                let mut others = (place..value.len()).chain(0..place);
                let other =
                    others.find(|&at| value.element(at) != value.element(place)).unwrap_or(place);
                value.bytes_mut().copy_within(other * width..(other + 1) * width, place * width);
            }
            if changed.values != case.values
                && self.baseline.outputs_unless_fault(&changed)? == outputs
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
