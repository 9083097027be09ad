//! Changes inputs a little while keeping their structure.
//!
//! Each factor depends on the value alone, so equal values stay equal: symmetric matrices stay
//! symmetric, ties stay ties, and zeros and signs stay as they are.

use fairlap_engine::Rng;
use fairlap_task::{Convention, Kernel, Values};
use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::arrays::{Case, Value};

const MOST_ULPS: f64 = 4.0;
/// More would be a change of several percent, and no longer one of rounding.
const MOST_HALF_ULPS: f64 = 1.0;
const HALVED_SHARE: f64 = 1.0 / 64.0;
/// Zeros are stray up to one in this many.
const STRAY_ZEROS: usize = 4;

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

/// Without the filling of the outputs.
fn inputs_of(case: &mut Case) -> impl Iterator<Item = &mut Value> {
    case.values.iter_mut().filter(|value| !value.is_repeating())
}

pub(crate) fn nudge_by_ulps(case: &Case, rng: &mut Rng) -> Case {
    nudge_by(case, MOST_ULPS, rng)
}

pub(crate) fn nudge_by(case: &Case, most_ulps: f64, rng: &mut Rng) -> Case {
    let (mut nudged, salt) = (case.clone(), rng.random());
    for value in inputs_of(&mut nudged) {
        let (ulp, is_half) = (value.dtype.epsilon(), value.dtype.is_half());
        let most_ulps = if is_half { most_ulps.min(MOST_HALF_ULPS) } else { most_ulps };
        value.change_floats(|_, number| match is_whole(number) {
            true => number,
            false => number + number * ulp * most_ulps * (2.0 * share_for(number, salt) - 1.0),
        });
    }
    nudged
}

/// An output that this leaves as it was depends on few inputs, so it is no long sum.
pub(crate) fn halve_a_few(case: &Case, rng: &mut Rng) -> Case {
    let mut changed = case.clone();
    for value in inputs_of(&mut changed).filter(|value| value.shape.is_some()) {
        let salt = rng.random();
        let is_chosen = |index| share_for(index as f64, salt) < HALVED_SHARE;
        value.change_floats(|index, number| if is_chosen(index) { number / 2.0 } else { number });
    }
    changed
}

/// Values that an author's own `inputs()` chose are not ours to change, and the two formats of a
/// matrix must hold the same entries.
pub(crate) fn may_jitter(kernel: &Kernel) -> bool {
    kernel.initializer.as_ref().is_some_and(|it| !matches!(it.convention, Convention::Dict))
        && !kernel.converts_matrices()
}

/// A way to vary what an initializer made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Jitter {
    /// Scales floats, and gives stray zeros a value: behind them, an error would not show.
    ScaleAndFill,
    /// Scales floats down by up to this share.
    Scale { share: f64, whole_numbers: bool },
    /// Reorders integers, which keeps each index in its range.
    Shuffle,
}

impl Jitter {
    /// In order of preference: much change with little risk first.
    pub(crate) const ALL: [Self; 7] = [
        Self::ScaleAndFill,
        Self::Scale { share: 0.25, whole_numbers: false },
        Self::Scale { share: 1e-3, whole_numbers: false },
        Self::Scale { share: 0.25, whole_numbers: true },
        Self::Scale { share: 1e-3, whole_numbers: true },
        Self::Scale { share: 1e-6, whole_numbers: false },
        Self::Shuffle,
    ];

    pub(crate) fn apply(self, mut case: Case, kernel: &Kernel, rng: &mut Rng) -> Case {
        let salt = rng.random();
        let values = kernel.args.iter().zip(&mut case.values);
        for (_, value) in values.filter(|(arg, _)| arg.values == Values::Initialized) {
            match self {
                Self::Scale { share, whole_numbers } => scale(value, share, whole_numbers, salt),
                Self::ScaleAndFill => {
                    fill_stray_zeros(value, salt);
                    scale(value, 0.25, false, salt);
                }
                Self::Shuffle => shuffle(value, rng),
            }
        }
        case
    }
}

/// The side of a matrix that equals its transpose.
fn symmetric_side(value: &Value) -> Option<usize> {
    let &[side, columns] = value.shape.as_deref()? else { return None };
    let is_mirrored = |at| value.float(at) == value.float(at % side * side + at / side);
    (side == columns && value.parts() == 1 && (0..side * side).all(is_mirrored)).then_some(side)
}

/// Many zeros are structure, as in a triangular matrix, and so is a symmetric matrix's diagonal.
fn fill_stray_zeros(value: &mut Value, salt: u64) {
    let zeros = value.count_zeros();
    let are_stray = zeros > 0 && zeros * STRAY_ZEROS <= value.number_count();
    if !are_stray || value.floats().all(is_whole) || value.floats().is_sorted() {
        return;
    }
    let sum: f64 = value.floats().map(f64::abs).sum();
    let (mean, side) = (sum / value.number_count() as f64, symmetric_side(value));
    value.change_floats(|at, number| {
        if number != 0.0 {
            return number;
        }
        let mirrored = side.map(|side| at % side * side + at / side);
        match mirrored != Some(at) {
            true => mean * share_for(at.min(mirrored.unwrap_or(at)) as f64, salt),
            false => number,
        }
    });
}

/// A sorted array may be offsets, so it stays; a symmetric one may be a graph, so it stays one.
fn shuffle(value: &mut Value, rng: &mut Rng) {
    if value.dtype.float_part().is_some() || value.floats().is_sorted() {
        return;
    }
    let (side, width, before) =
        (symmetric_side(value), value.dtype.bytes(), value.bytes().to_vec());
    let places: Vec<_> =
        (0..value.len()).filter(|at| side.is_none_or(|side| at / side < at % side)).collect();
    let mut sources = places.clone();
    sources.shuffle(rng);
    let after = value.bytes_mut();
    for (place, source) in places.into_iter().zip(sources) {
        for place in [place, side.map_or(place, |side| place % side * side + place / side)] {
            after[place * width..][..width].copy_from_slice(&before[source * width..][..width]);
        }
    }
}

fn scale(value: &mut Value, share: f64, whole_numbers: bool, salt: u64) {
    if value.dtype.float_part().is_none() || value.python_type.is_some() {
        return;
    }
    if value.floats().all(is_whole) && !(whole_numbers && value.shape.is_some()) {
        return;
    }
    // A sorted vector may be a grid, so it is scaled as one.
    let is_grid =
        value.shape.as_ref().is_some_and(|it| it.len() == 1) && value.floats().is_sorted();
    value.change_floats(|_, number| {
        number * (1.0 - share * share_for(if is_grid { 1.0 } else { number }, salt))
    });
}

#[cfg(test)]
mod tests {
    use fairlap_task::DType;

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

    #[test]
    fn stray_zeros_are_filled_and_a_triangle_is_not() {
        let zeros_after = |is_zero: fn(usize) -> bool| {
            let mut value = Value::zeroed(DType::F64, Some(vec![8, 8]));
            value.map_floats(|at, _| if is_zero(at) { 0.0 } else { at as f64 + 0.5 });
            fill_stray_zeros(&mut value, 7);
            value.numbers::<f64>().iter().filter(|&&it| it == 0.0).count()
        };
        assert_eq!(zeros_after(|at| at % 8 == 7), 0);
        assert_eq!(zeros_after(|at| at % 8 > at / 8), 28);
    }

    #[test]
    fn a_shuffled_graph_stays_symmetric() {
        let (mut graph, mut places) = (Value::zeroed(DType::I32, Some(vec![8, 8])), 0..);
        graph.fill_integers(|| places.next().map_or(0, |at| at / 8 * (at % 8)));
        let before = graph.clone();
        shuffle(&mut graph, &mut fairlap_engine::Seeds::new(1).rng());
        assert!(graph != before && symmetric_side(&graph) == Some(8) && graph.float(63) == 49.0);
    }
}
