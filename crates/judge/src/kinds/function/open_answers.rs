//! Whole numbers that hang on a tie or on rounding, so that the reference's are not the only right ones.

use std::time::Duration;

use fairlap_engine::{Result, Stopwatch};
use fairlap_task::{Kernel, PYTHON};
use itertools::Itertools;

use super::context::Context;
use super::inputs::nudge_by;
use super::worker::Runner;
use crate::arrays::{Case, Value};

const SELECTORS: [&str; 4] = ["argsort", "argpartition", "argmin", "argmax"];
/// Rounding decides at most one element in this many, and a pair.
const RARITY: usize = 16;
/// The nudges grow from the first to the second, since a long sum errs more than one input does.
const ULPS: (f64, f64) = (4.0, 128.0);
/// The search ends after this many nudges in a row that explain nothing, or after this time.
const PATIENCE: (usize, Duration) = (12, Duration::from_secs(10));

/// Whether the reference picks indices by values that we can get to see.
pub(super) fn selects_by_name(kernel: &Kernel) -> bool {
    *kernel.reference.language == PYTHON
        && SELECTORS.iter().any(|it| kernel.reference.text.contains(it))
}

/// Whether the reference itself gives each differing element, for inputs that differ by rounding.
pub(super) fn comes_of_rounding(
    context: &Context,
    reference: &mut Runner,
    case: &Case,
    output: usize,
    [expected, actual]: [&Value; 2],
) -> Result<bool> {
    let has_floats =
        case.values.iter().any(|it| it.dtype.float_part().is_some() && !it.is_repeating());
    let differs = |at: &usize| expected.element(*at) != actual.element(*at);
    let most = 2 + expected.len() / RARITY;
    let mut unexplained = Vec::from_iter((0..expected.len()).filter(differs).take(most + 1));
    if !has_floats || unexplained.len() > most || repeats_an_index(expected, actual) {
        return Ok(false);
    }
    let (started, mut ulps, mut idle) = (Stopwatch::start(), ULPS.0, 0);
    while !unexplained.is_empty() && idle < PATIENCE.0 && started.elapsed() < PATIENCE.1 {
        let (nudged, before) = (nudge_by(case, ulps, &mut context.seeds.rng()), unexplained.len());
        if let Some(outputs) = reference.outputs_unless_fault(&nudged)? {
            unexplained.retain(|&at| outputs[output].element(at) != actual.element(at));
        }
        idle = if unexplained.len() < before { 0 } else { idle + 1 };
        ulps = ULPS.1.min(2.0 * ulps);
    }
    Ok(unexplained.is_empty())
}

/// In a row that has no repeat in `expected`.
fn repeats_an_index(expected: &Value, actual: &Value) -> bool {
    let length = expected.shape.iter().flatten().last().map_or(1, |it| 1.max(*it));
    let is_unique =
        |value: &Value, start| (start..start + length).map(|at| value.element(at)).all_unique();
    (0..expected.len())
        .step_by(length)
        .any(|start| is_unique(expected, start) && !is_unique(actual, start))
}
