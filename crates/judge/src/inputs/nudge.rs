//! Changes inputs a little while keeping their structure.
//!
//! Each factor depends on the value alone, so equal values stay equal: symmetric matrices stay
//! symmetric, ties stay ties, and zeros and signs stay as they are.

use fairlap_task::{DType, Kernel, Values};
use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::case::{Case, Value};
use crate::seeds::Rng;

const MOST_ULPS: f64 = 4.0;
/// `halve_a_few` changes one element in this many.
const SPARSENESS: u32 = 64;

/// In [0, 1), by the finalizer of SplitMix64.
fn share_for(number: f64, salt: u64) -> f64 {
    let mut bits = number.abs().to_bits() ^ salt;
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    ((bits ^ (bits >> 31)) >> 11) as i64 as f64 / (1_u64 << 53) as f64
}

/// A float that holds a whole number may be an index, a count or a mask.
fn is_whole(number: f64) -> bool {
    number as i64 as f64 == number
}

pub(crate) fn nudge_by_ulps(case: &Case, rng: &mut Rng) -> Case {
    let (mut nudged, salt) = (case.clone(), rng.random());
    for value in &mut nudged.values {
        let ulp = if value.dtype.float_part() == Some(DType::F32) {
            f32::EPSILON.into()
        } else {
            f64::EPSILON
        };
        value.map_floats(|_, number| match is_whole(number) {
            true => number,
            false => number + number * ulp * MOST_ULPS * (2.0 * share_for(number, salt) - 1.0),
        });
    }
    nudged
}

/// An output that this leaves as it was depends on few inputs, so it is no long sum.
pub(crate) fn halve_a_few(case: &Case, rng: &mut Rng) -> Case {
    let mut changed = case.clone();
    for value in changed.values.iter_mut().filter(|value| value.shape.is_some()) {
        value.map_floats(
            |_, number| if rng.random_ratio(1, SPARSENESS) { number / 2.0 } else { number },
        );
    }
    changed
}

/// A way to vary what an initializer made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Jitter {
    /// Scales floats down by up to this share.
    Scale { share: f64, whole_numbers: bool },
    /// Reorders integers, which keeps each index in its range.
    Shuffle,
}

impl Jitter {
    /// In order of preference: much change with little risk first.
    pub(crate) const ALL: [Self; 6] = [
        Self::Scale { share: 0.25, whole_numbers: false },
        Self::Scale { share: 1e-3, whole_numbers: false },
        Self::Scale { share: 0.25, whole_numbers: true },
        Self::Scale { share: 1e-3, whole_numbers: true },
        Self::Scale { share: 1e-6, whole_numbers: false },
        Self::Shuffle,
    ];

    pub(crate) fn apply(self, case: &Case, kernel: &Kernel, rng: &mut Rng) -> Case {
        let (mut changed, salt) = (case.clone(), rng.random());
        let made = kernel
            .args
            .iter()
            .zip(&mut changed.values)
            .filter(|(arg, _)| arg.values == Values::Initialized);
        for (_, value) in made {
            match self {
                Self::Scale { share, whole_numbers } => scale(value, share, whole_numbers, salt),
                Self::Shuffle => shuffle(value, rng),
            }
        }
        changed
    }
}

/// Sorted arrays may be offsets and symmetric ones graphs, so those stay as they are.
fn shuffle(value: &mut Value, rng: &mut Rng) {
    let is_symmetric = match value.shape.as_deref() {
        Some(&[n, columns]) if n == columns => {
            (0..n * n).all(|at| value.float(at) == value.float(at % n * n + at / n))
        }
        _ => false,
    };
    if value.dtype.float_part().is_none()
        && !is_symmetric
        && !(0..value.len()).map(|at| value.float(at)).is_sorted()
    {
        let width = value.dtype.bytes();
        let mut elements: Vec<_> = value.bytes().chunks(width).collect();
        elements.shuffle(rng);
        let shuffled = elements.concat();
        value.bytes_mut().copy_from_slice(&shuffled);
    }
}

fn scale(value: &mut Value, share: f64, whole_numbers: bool, salt: u64) {
    let numbers = || (0..value.number_count()).map(|index| value.float(index));
    if value.dtype.float_part().is_none() || value.python_type.is_some() {
        return;
    }
    if numbers().all(is_whole) && !(whole_numbers && value.shape.is_some()) {
        return;
    }
    // A sorted vector may be a grid, so it is scaled as one.
    let is_grid = value.shape.as_ref().is_some_and(|it| it.len() == 1) && numbers().is_sorted();
    value.map_floats(|_, number| {
        number * (1.0 - share * share_for(if is_grid { 1.0 } else { number }, salt))
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jittered(shape: &[usize], numbers: &[f64], whole_numbers: bool) -> Vec<f64> {
        let mut value = Value::zeroed(DType::F64, Some(shape.to_vec()));
        value.map_floats(|index, _| numbers[index]);
        scale(&mut value, 0.25, whole_numbers, 7);
        value.numbers().to_vec()
    }

    #[test]
    fn jitter_keeps_symmetry_zeros_order_and_indices() {
        let matrix = jittered(&[2, 2], &[1.5, -0.3, -0.3, 0.0], false);
        assert!(matrix[0] != 1.5 && matrix[1] == matrix[2] && matrix[1] < 0.0 && matrix[3] == 0.0);

        let grid: Vec<f64> = (0..100).map(|index| 5.0 + f64::from(index) / 100.0).collect();
        assert!(jittered(&[100], &grid, false).is_sorted());

        assert_eq!(jittered(&[3], &[2.0, 0.0, 1.0], false), [2.0, 0.0, 1.0]);
        assert_ne!(jittered(&[3], &[2.0, 0.0, 1.0], true), [2.0, 0.0, 1.0]);
    }
}
