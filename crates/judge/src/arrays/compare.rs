//! Compares two outputs, element by element. `docs/concepts/tolerance.md` gives the reasons.

use std::sync::atomic::{AtomicUsize, Ordering};

use fairlap_sandbox::{all_pieces, each_piece};
use fairlap_task::{DType, Tolerance};
use serde::{Deserialize, Serialize};

use super::case::Case;
use super::distribution::{Distribution, SCALE_STEP};
use super::mismatch::Mismatch;
use super::value::Value;

/// Multiples of the rounding noise that are allowed. Double precision has room to spare before
/// single precision's error is reached; single precision has little before half's.
const DOUBLE_SLACK: f64 = 128.0;
const SINGLE_SLACK: f64 = 4.0;
/// With 16 bits, one ulp is near 1% already, and sums are expected to run in single precision.
const BFLOAT_SLACK: f64 = 2.0;
const HALF_SLACK: f64 = 4.0;
/// Every output may be a sum of this many terms.
const SHORT_SUM: usize = 64;
const ABSORBED_ULPS: f64 = 8.0;
const DRIFT_PER_TERM: f64 = 0.125;
const MOST_DRIFT: f64 = 0.02;
/// In double precision, a pair of elements and one in this many more may be off by up to this share.
const STRAYS: (usize, f64) = (256, 1e-7);
const SAMPLE: usize = 257;
const FEWEST_SAMPLED: usize = 16;
/// An output is loose where a quarter of its elements may be off by this share.
const LOOSE_SHARE: f64 = 0.03;
/// It is chaotic where they move by this share themselves.
const CHAOTIC_SHARE: f64 = 0.003;
/// With 16 bits, the same two by how many ulps the elements move.
const LOOSE_HALF_ULPS: f64 = 8.0;
const CHAOTIC_HALF_ULPS: f64 = 32.0;

/// What is kept of an output's [`Response`], to stand for all inputs of its size and distribution.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Noise {
    typical: f64,
    is_long_sum: bool,
}

/// How one output of the reference moves when the inputs move by a few ulps.
pub(crate) struct Response {
    /// Empty in the response of a sample.
    by_element: Vec<f64>,
    /// Evenly spread elements that are not zero, with their magnitudes.
    sampled: Vec<(usize, f64)>,
    by_sampled: Vec<f64>,
    /// Which elements depend on many inputs; all of them until that is measured.
    long_sums: Option<Vec<bool>>,
}

/// How much rounding alone changes an output, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stability {
    Nonfinite,
    Chaotic,
    Loose,
    Stable,
}

/// The part of the bound that follows from the case and the expected output alone.
pub(crate) struct Scale {
    epsilon: f64,
    is_reduction: bool,
    short_slack: f64,
    long_slack: f64,
    /// Terms that a large running sum swallows are all lost in one direction, so that share grows
    /// with their count and not with its root.
    drift: f64,
    typical: f64,
    floor: f64,
    /// A few ulps of the largest element, through which an equivalent formula may pass.
    absorbed: f64,
}

fn magnitude(value: &Value, element: usize) -> f64 {
    match value.parts() {
        1 => value.float(element).abs(),
        _ => value.float(2 * element).hypot(value.float(2 * element + 1)),
    }
}

/// Zero where both hold the same infinity or a NaN; NaN or infinite where only one does.
fn distance(one: &Value, other: &Value, element: usize) -> f64 {
    let apart = |index| {
        let (one, other) = (one.float(index), other.float(index));
        if one == other || one.is_nan() && other.is_nan() { 0.0 } else { (one - other).abs() }
    };
    match one.parts() {
        1 => apart(element),
        _ => apart(2 * element).hypot(apart(2 * element + 1)),
    }
}

/// Evenly spread elements that are finite and not zero, by rising magnitude.
fn sample(value: &Value) -> Vec<(usize, f64)> {
    let counted = |element| {
        Some((element, magnitude(value, element))).filter(|it| it.1 > 0.0 && it.1.is_finite())
    };
    // A stride that shares no small factor with a row's length meets every column.
    let stride = value.len() / SAMPLE / 30 * 30 + 1;
    let mut found: Vec<_> = (0..value.len()).step_by(stride).filter_map(counted).collect();
    if found.len() < FEWEST_SAMPLED && stride > 1 {
        found = (0..value.len()).filter_map(counted).take(SAMPLE).collect();
    }
    found.sort_by(|one, other| one.1.total_cmp(&other.1));
    found
}

fn typical(sampled: &[(usize, f64)]) -> Option<f64> {
    sampled.get(sampled.len() / 2).map(|it| it.1)
}

/// A normalization sums over all axes but one, though it has an output for each input. The longest
/// is taken to be that one, which allows the least.
fn across_axes(case: &Case) -> usize {
    let slice = |value: &Value| Some(value.len() / value.shape.iter().flatten().max()?.max(&1));
    case.values.iter().filter_map(slice).max().unwrap_or(1)
}

pub(crate) fn has_single_precision(case: &Case) -> bool {
    case.values.iter().any(|value| value.dtype.float_part() == Some(DType::F32))
}

/// The coarsest type of 16 bits in the case, which then decides the bound of every output.
pub(crate) fn half_type(case: &Case) -> Option<DType> {
    [DType::BF16, DType::F16]
        .into_iter()
        .find(|&it| case.values.iter().any(|value| value.dtype == it))
}

impl Scale {
    pub(crate) fn new(case: &Case, expected: &Value) -> Self {
        let (epsilon, least) = match expected.dtype.float_part() {
            Some(DType::F32) => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            _ => (f64::EPSILON, f64::MIN_POSITIVE),
        };
        let own = sample(expected);
        // An output of zeros has no scale of its own.
        let floats = case.values.iter().filter(|value| value.dtype.float_part().is_some());
        let of_inputs = || floats.filter_map(|value| typical(&sample(value))).fold(0.0, f64::max);
        let typical = typical(&own).unwrap_or_else(of_inputs);
        let largest = own.last().map_or(0.0, |it| it.1);
        if let Some(half) = half_type(case) {
            return Self::of_half(half, typical, largest);
        }

        let longest_axis =
            case.values.iter().flat_map(|value| value.shape.iter().flatten().copied());
        let inputs_per_output = case.values.iter().map(|value| value.len() / expected.len().max(1));
        let inputs_per_output = inputs_per_output.fold(1, usize::max);
        let terms = longest_axis.fold(SHORT_SUM.max(inputs_per_output), usize::max);
        let is_single = has_single_precision(case);
        let summed = if is_single { terms } else { terms.max(across_axes(case)) };
        let slack = |terms: usize| {
            (terms as f64).sqrt() * if is_single { SINGLE_SLACK } else { DOUBLE_SLACK }
        };
        // On very small inputs, `exp(x) - 1` and `1 - cos(x)` err as they do on ordinary ones.
        let ordinary = match case.distribution {
            Distribution::Tiny => {
                (typical * SCALE_STEP.powi(if is_single { 1 } else { 2 })).min(1.0)
            }
            _ => 0.0,
        };
        Self {
            epsilon,
            is_reduction: terms == inputs_per_output,
            short_slack: slack(if is_single { SHORT_SUM } else { summed }),
            long_slack: slack(summed),
            drift: (DRIFT_PER_TERM * epsilon * terms as f64).min(MOST_DRIFT),
            typical,
            floor: (epsilon * typical).max(epsilon.powf(1.5) * largest).max(least),
            absorbed: (ABSORBED_ULPS * epsilon * largest)
                .min(epsilon.sqrt() * typical)
                .max(ABSORBED_ULPS * epsilon * ordinary),
        }
    }

    fn of_half(half: DType, typical: f64, largest: f64) -> Self {
        let (epsilon, is_bfloat) = (half.epsilon(), half == DType::BF16);
        let slack = if is_bfloat { BFLOAT_SLACK } else { HALF_SLACK };
        let least_step = match is_bfloat {
            true => f32::MIN_POSITIVE.into(),
            false => half::f16::MIN_POSITIVE_SUBNORMAL.to_f64(),
        };
        Self {
            epsilon,
            is_reduction: false,
            short_slack: slack,
            long_slack: slack,
            drift: 0.0,
            typical,
            floor: (epsilon * typical).max(least_step),
            absorbed: ABSORBED_ULPS * DType::F32.epsilon() * largest,
        }
    }

    /// A bound that needs no further call. What fails it may still pass [`Self::mismatch`].
    pub(crate) fn by_noise(&self, noise: Noise) -> impl Fn(usize, f64) -> f64 {
        // The noise was measured on other inputs, which may have been far worse conditioned.
        let floor = self.floor.max(noise.typical.min(1e3 * self.epsilon * self.typical));
        move |_, magnitude| self.bound(noise.is_long_sum, magnitude, floor)
    }

    fn by_response(&self, response: &Response) -> impl Fn(usize, f64) -> f64 {
        let floor = self.floor.max(response.noise().typical);
        move |element, magnitude| {
            let is_long_sum = response.long_sums.as_ref().is_none_or(|it| it[element]);
            self.bound(is_long_sum, magnitude, floor.max(response.by_element[element]))
        }
    }

    /// What fails the full bound. At a pivot near zero, errors that cancel in the reference need not
    /// cancel in an equivalent formula. So a few elements are credited with the largest response of all.
    pub(crate) fn mismatch(
        &self,
        expected: &Value,
        actual: &Value,
        response: &Response,
    ) -> Option<Mismatch> {
        let bound = self.by_response(response);
        let found = find_mismatch(expected, actual, &bound)?;
        if self.epsilon > f64::EPSILON || found.count > 2 + expected.len() / STRAYS.0 {
            return Some(found);
        }
        let most = self.short_slack * response.by_element.iter().copied().fold(0.0, larger);
        let for_strays = |element, size: f64| {
            bound(element, size).max(most.min(STRAYS.1 * size.max(self.typical)))
        };
        find_mismatch(expected, actual, for_strays).and(Some(found))
    }

    pub(crate) fn stability(&self, response: &Response) -> Stability {
        let moves_by = |share: f64| {
            let sampled = response.sampled.iter().zip(&response.by_sampled);
            let moved = sampled.filter(|((_, size), moved)| **moved > share * size.max(self.floor));
            4 * moved.count() > response.sampled.len()
        };
        let (chaotic, loose) = match self.epsilon > DType::F32.epsilon() {
            true => (CHAOTIC_HALF_ULPS * self.epsilon, LOOSE_HALF_ULPS * self.epsilon),
            false => (CHAOTIC_SHARE, LOOSE_SHARE / self.slack(response.noise().is_long_sum)),
        };
        if moves_by(chaotic) {
            Stability::Chaotic
        } else if moves_by(loose) {
            Stability::Loose
        } else {
            Stability::Stable
        }
    }

    /// Whether an estimate from a sample of its terms could pass for this output.
    pub(crate) fn excuses_sampling(&self) -> bool {
        self.is_reduction && self.drift > 1e-3
    }

    /// Whether `other` would surely be rejected in place of `expected`.
    pub(crate) fn tells_apart(&self, expected: &Value, other: &Value, noise: Noise) -> bool {
        let margin = if self.epsilon > DType::F32.epsilon() { 2.0 } else { 10.0 };
        let bound =
            |_, magnitude| margin * self.bound(true, magnitude, self.floor.max(noise.typical));
        find_mismatch(expected, other, bound).is_some()
    }

    fn bound(&self, is_long_sum: bool, magnitude: f64, noise: f64) -> f64 {
        let drift = if is_long_sum { self.drift * magnitude } else { 0.0 };
        larger(drift, self.slack(is_long_sum) * larger(self.epsilon * magnitude, noise))
            + self.absorbed
    }

    fn slack(&self, is_long_sum: bool) -> f64 {
        if is_long_sum { self.long_slack } else { self.short_slack }
    }
}

impl Response {
    pub(crate) fn new(expected: &Value) -> Self {
        Self { by_element: vec![0.0; expected.len()], ..Self::of_a_sample(expected) }
    }

    /// Enough for its noise and its stability, but not for a bound.
    pub(crate) fn of_a_sample(expected: &Value) -> Self {
        let sampled = sample(expected);
        Self {
            by_element: Vec::new(),
            by_sampled: vec![0.0; sampled.len()],
            sampled,
            long_sums: None,
        }
    }

    pub(crate) fn add_nudged(&mut self, expected: &Value, nudged: &Value) {
        let note = |most: &mut f64, element| {
            let moved = distance(expected, nudged, element);
            if moved.is_finite() {
                *most = most.max(moved);
            }
        };
        for (most, &(element, _)) in self.by_sampled.iter_mut().zip(&self.sampled) {
            note(most, element);
        }
        each_piece(bytemuck::cast_slice_mut(&mut self.by_element), |offset, piece| {
            let (first, piece) = (offset / size_of::<f64>(), bytemuck::cast_slice_mut(piece));
            match expected.dtype {
                DType::F32 => note_moves::<f32>(piece, [expected, nudged], first),
                DType::F64 => note_moves::<f64>(piece, [expected, nudged], first),
                _ => piece.iter_mut().zip(first..).for_each(|(most, element)| note(most, element)),
            }
        });
    }

    /// `probed` is the output after a few inputs were changed much.
    pub(crate) fn mark_long_sums(&mut self, expected: &Value, probed: &Value) {
        self.long_sums =
            Some((0..expected.len()).map(|it| distance(expected, probed, it) != 0.0).collect());
    }

    pub(crate) fn noise(&self) -> Noise {
        let mostly = |marks: &Vec<bool>| 2 * marks.iter().filter(|&&it| it).count() > marks.len();
        Noise {
            typical: fairlap_stats::median(self.by_sampled.iter().copied()).unwrap_or(0.0),
            is_long_sum: self.long_sums.as_ref().is_none_or(mostly),
        }
    }
}

/// For real numbers, from the element `first` on. Without branches, so that it is vectorized.
fn note_moves<T: bytemuck::Pod + Into<f64>>(most: &mut [f64], outputs: [&Value; 2], first: usize) {
    let [before, after] = outputs.map(|output| &output.numbers::<T>()[first..]);
    for ((most, &before), &after) in most.iter_mut().zip(before).zip(after) {
        let moved = (before.into() - after.into()).abs();
        *most = larger(if moved <= f64::MAX { moved } else { 0.0 }, *most);
    }
}

pub fn published_tolerance(of: DType) -> Tolerance {
    let (rtol, atol) = match of.float_part() {
        Some(DType::F32) => (1e-3, 1e-5),
        Some(DType::F16) => (1e-2, 1e-3),
        Some(DType::BF16) => (3e-2, 1e-2),
        _ => (1e-9, 1e-11),
    };
    Tolerance { rtol, atol }
}

pub(crate) fn by_tolerance(Tolerance { rtol, atol }: Tolerance) -> impl Fn(usize, f64) -> f64 {
    move |_, magnitude| atol + rtol * magnitude
}

/// NaN and infinity match only themselves. Without branches, so that it is vectorized.
fn count_apart<T: bytemuck::Pod + Into<f64>>(
    pieces: [&[u8]; 2],
    bound: impl Fn(usize, f64) -> f64,
) -> usize {
    let [expected, actual] = pieces.map(bytemuck::cast_slice::<u8, T>);
    let is_apart = |(at, (&one, &other)): (usize, (&T, &T))| {
        let (one, other): (f64, f64) = (one.into(), other.into());
        let apart = (one - other).abs();
        let is_close = (apart <= bound(at, one.abs())) & (apart <= f64::MAX);
        usize::from(!(is_close | (one == other) | (one.is_nan() & other.is_nan())))
    };
    expected.iter().zip(actual).enumerate().map(is_apart).sum()
}

/// `f64::max` without its care for NaN, which takes several instructions.
fn larger(one: f64, other: f64) -> f64 {
    if one > other { one } else { other }
}

/// `bound` takes an element's index and expected magnitude. Integers must be equal.
pub(crate) fn find_mismatch(
    expected: &Value,
    actual: &Value,
    bound: impl Fn(usize, f64) -> f64 + Sync,
) -> Option<Mismatch> {
    let (width, is_float) = (expected.dtype.bytes(), expected.dtype.float_part().is_some());
    let allowed = |element| match magnitude(expected, element) {
        size if is_float && size.is_finite() => bound(element, size),
        _ => 0.0,
    };
    let is_wrong = |&element: &usize| {
        if !is_float {
            let [one, other] = [expected, actual].map(|it| &it.bytes()[element * width..][..width]);
            return one != other;
        }
        let apart = distance(expected, actual, element);
        apart != 0.0 && (!apart.is_finite() || apart > allowed(element))
    };
    let (count, first_piece) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
    all_pieces(
        &expected.bytes()[..expected.byte_count().min(actual.byte_count())],
        |offset, piece| {
            let (other, first) = (&actual.piece(offset)[..piece.len()], offset / width);
            let wrong = match expected.dtype {
                _ if piece == other => 0,
                DType::F32 => {
                    count_apart::<f32>([piece, other], |at, size| bound(first + at, size))
                }
                DType::F64 => {
                    count_apart::<f64>([piece, other], |at, size| bound(first + at, size))
                }
                _ => (first..first + piece.len() / width).filter(is_wrong).count(),
            };
            if wrong > 0 {
                count.fetch_add(wrong, Ordering::Relaxed);
                first_piece.fetch_min(first, Ordering::Relaxed);
            }
            true
        },
    );
    let first = (first_piece.into_inner()..expected.len()).find(is_wrong)?;
    Some(Mismatch { first, allowed: allowed(first), count: count.into_inner() })
}

#[cfg(test)]
mod tests {
    use fairlap_task::Bindings;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn doubles(numbers: &[f64]) -> Value {
        let mut value = Value::zeroed(DType::F64, Some(vec![numbers.len()]));
        value.map_floats(|index, _| numbers[index]);
        value
    }

    fn first_wrong(expected: &[f64], actual: &[f64]) -> Option<usize> {
        let (expected, actual) = (doubles(expected), doubles(actual));
        let case = Case {
            sizes: Bindings::new(),
            distribution: Distribution::Mixed,
            values: vec![expected.clone()],
        };
        let scale = Scale::new(&case, &expected);
        find_mismatch(&expected, &actual, scale.by_noise(Noise::default())).map(|it| it.first)
    }

    #[test]
    fn nan_and_infinity_match_only_themselves() {
        let (nan, infinity) = (f64::NAN, f64::INFINITY);
        assert_eq!(first_wrong(&[nan, infinity, 0.0], &[-nan, infinity, -0.0]), None);
        for (expected, actual) in
            [(1.0, nan), (nan, 1.0), (infinity, -infinity), (infinity, 1e308), (1e308, infinity)]
        {
            assert_eq!(first_wrong(&[1.0, expected], &[1.0, actual]), Some(1));
        }
    }

    #[test]
    fn wrong_elements_are_counted_and_the_first_is_named_in_any_piece() {
        let (length, places) = (300_000, [70_001, 70_002, 299_999]);
        let numbers = |wrong: f64| {
            doubles(&Vec::from_iter(
                (0..length)
                    .map(|at| if places.contains(&at) { wrong } else { [1.0, f64::NAN][at % 2] }),
            ))
        };
        let (expected, actual) = (numbers(1.0), numbers(1.5));
        let found = find_mismatch(&expected, &actual, |_, _| 0.25).unwrap();
        assert_eq!((found.first, found.count), (places[0], 3));
        let mut response = Response::new(&expected);
        response.add_nudged(&expected, &actual);
        assert!(find_mismatch(&expected, &actual, |at, _| response.by_element[at]).is_none());
        assert_eq!(response.by_element.iter().sum::<f64>(), 1.5);
    }

    #[test]
    fn a_large_element_loosens_the_bound_of_the_rest_only_a_little() {
        assert_eq!(first_wrong(&[1e12, 1.0, 2.0], &[1e12, 1.0 + 1e-7, 2.0]), Some(1));
        assert_eq!(first_wrong(&[1.0, 1e-6, 2e-6], &[1.0, (1.0 + 1e-6) - 1.0, 2e-6]), None);
    }

    #[test]
    fn a_few_elements_may_err_as_the_worst_conditioned_one_could() {
        let with = |count: usize, error: f64| {
            doubles(&Vec::from_iter(
                (0..1000).map(|at| if (1..=count).contains(&at) { 1.0 + error } else { 1.0 }),
            ))
        };
        let passes = |worst_response: f64, actual: Value| {
            let (expected, mut nudged) = (with(0, 0.0), with(0, 0.0));
            nudged.map_floats(|at, it| if at == 0 { it + worst_response } else { it });
            let mut response = Response::new(&expected);
            response.add_nudged(&expected, &nudged);
            let case = Case {
                sizes: Bindings::new(),
                distribution: Distribution::Mixed,
                values: vec![expected.clone()],
            };
            Scale::new(&case, &expected).mismatch(&expected, &actual, &response).is_none()
        };
        assert!(passes(1e-12, with(3, 1e-10)));
        assert!(
            !passes(0.0, with(3, 1e-10))
                && !passes(1e-12, with(30, 1e-10))
                && !passes(1.0, with(3, 1e-6))
        );
    }

    #[test]
    fn a_sum_over_several_short_axes_may_round_like_one_over_a_long_axis() {
        let passes = |shape: &[usize], error: f64| {
            let mut expected = Value::zeroed(DType::F64, Some(shape.to_vec()));
            expected.map_floats(|_, _| 1.0);
            let mut actual = expected.clone();
            actual.map_floats(|_, it| it + error);
            let case = Case {
                sizes: Bindings::new(),
                distribution: Distribution::Mixed,
                values: vec![expected],
            };
            let scale = Scale::new(&case, &case.values[0]);
            find_mismatch(&case.values[0], &actual, scale.by_noise(Noise::default())).is_none()
        };
        assert!(passes(&[16, 16, 16, 16], 1e-12) && !passes(&[16, 16, 16, 16], 1e-11));
        assert!(!passes(&[64, 64], 1e-12));
    }

    #[test]
    fn integers_beyond_a_doubles_reach_must_be_equal() {
        let [mut expected, mut actual] = [(); 2].map(|()| Value::zeroed(DType::I64, Some(vec![1])));
        expected.fill_integers(|| 1 << 60);
        actual.fill_integers(|| (1 << 60) + 1);
        assert!(find_mismatch(&expected, &actual, |_, _| 1e9).is_some());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_bound_follows_the_outputs_scale(
            numbers in prop::collection::vec(0.5..1.0_f64, 8..100),
            exponent in -30..30_i32,
        ) {
            let changed = |change: &dyn Fn(f64) -> f64| -> Vec<f64> {
                numbers.iter().map(|it| change(it * 10_f64.powi(exponent))).collect()
            };
            let expected = changed(&|it| it);
            prop_assert_eq!(first_wrong(&expected, &changed(&|it| it.next_up().next_up())), None);
            prop_assert_eq!(first_wrong(&expected, &changed(&|_| 0.0)), Some(0));
            prop_assert!(first_wrong(&expected, &changed(&|it| f64::from(it as f32))).is_some());
        }
    }
}
