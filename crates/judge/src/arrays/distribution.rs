//! The kinds of values that inputs are drawn from.

use fairlap_engine::Rng;
use fairlap_task::{DType, Number};
use rand::seq::SliceRandom;
use rand::{Rng as _, RngExt};
use serde::{Deserialize, Serialize};

use super::value::Value;

pub(super) const SCALE_STEP: f64 = 1e3;
/// As a share of the values themselves.
const CLUSTER_WIDTH: f64 = 1e-6;
const OUTLIER_SCALE: f64 = 100.0;
/// One value in this many is an outlier, one a zero and one a repeat of the last.
const RARITY: u32 = 32;
/// Of `RARITY` values.
const RARE_IN_RUNS: u32 = 6;
const SPIKES: u64 = 200;
const INTEGER_REACH: i128 = 1000;
const TINY_INTEGER_REACH: i128 = 3;
/// Ties lie this many steps apart, from one end of a range to the other.
const TIE_STEPS: f64 = 4.0;
/// Keeps values that must have a sign away from zero.
const LEAST_MAGNITUDE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Distribution {
    Mixed,
    Positive,
    Tiny,
    Large,
    Negative,
    Outliers,
    /// Almost all zeros, so that no sample of a long sum can stand for it.
    Spikes,
    /// Integers of two values, in long runs, so that strings and keys nearly match.
    Runs,
    /// A few floats whose sums are exact, so that largest values and distances tie.
    Ties,
    /// So close to 1 and -1 that a product of all neither vanishes nor overflows.
    Units,
    /// Ordinary values, among which NaN is put afterwards.
    Nans,
    /// So close together that single precision cannot tell them apart, and a sum of squares cancels.
    Clustered,
    /// One of the task's stored cases. What that leaves out is ordinary.
    Stored,
}

impl Distribution {
    /// Those that every task meets, in order of preference for timing.
    pub(crate) const ALL: [Self; 6] =
        [Self::Mixed, Self::Positive, Self::Tiny, Self::Large, Self::Negative, Self::Outliers];

    /// Whether the task may well refuse such values, or give no numbers for them.
    pub(crate) fn is_guess(self) -> bool {
        matches!(self, Self::Ties | Self::Nans | Self::Clustered)
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Mixed => "ordinary values",
            Self::Positive => "values from the upper half of their range",
            Self::Tiny => "very small values",
            Self::Large => "large values",
            Self::Negative => "values from the lower half of their range",
            Self::Outliers => "values with outliers, zeros and ties",
            Self::Spikes => "a few values among zeros",
            Self::Runs => "runs of two values",
            Self::Ties => "a few values, with many ties",
            Self::Nans => "values with some NaN",
            Self::Clustered => "values with a large mean and a small spread",
            Self::Stored => "a case of the task's own",
            Self::Units => "values close to 1 and -1",
        }
    }

    /// For an argument without a range; `sign` is the one that it must have. `value` is a piece of
    /// an array of `whole` elements.
    pub(crate) fn fill(self, value: &mut Value, whole: usize, sign: Option<f64>, rng: &mut Rng) {
        if let Some((least, most)) = value.dtype.integer_limits() {
            let reach = if self == Self::Large { large_reach(value.dtype) } else { INTEGER_REACH };
            let low = if sign == Some(1.0) { 1 } else { least.max(-reach) };
            let high = if sign == Some(-1.0) { -1 } else { most.min(reach) };
            return self.fill_integers(value, low, high.max(low), rng);
        }
        let (low, high) = match self {
            Self::Clustered if value.shape.is_some() => {
                (SCALE_STEP * (1.0 - CLUSTER_WIDTH), SCALE_STEP)
            }
            Self::Mixed
            | Self::Outliers
            | Self::Spikes
            | Self::Runs
            | Self::Units
            | Self::Nans
            | Self::Clustered
            | Self::Stored => (-1.0, 1.0),
            Self::Tiny => (-1.0 / SCALE_STEP, 1.0 / SCALE_STEP),
            Self::Large => (-SCALE_STEP, SCALE_STEP),
            Self::Positive => (LEAST_MAGNITUDE, 1.0),
            Self::Negative => (-1.0, -LEAST_MAGNITUDE),
            // No whole numbers but zero, since those are never nudged.
            Self::Ties => (-0.5, 0.5),
        };
        self.draw_floats(value, low, high, rng);
        if self == Self::Units {
            let spread = 1.0 / (whole as f64).sqrt();
            let unit =
                |drawn: f64| sign.unwrap_or(drawn.signum()) * (1.0 + spread * (drawn.abs() - 0.5));
            return value.map_floats(|_, drawn| unit(drawn));
        }
        // A scalar is often a divisor, so it is never made zero.
        if value.shape.is_some() {
            self.sprinkle(value, whole, rng, |_, drawn| drawn * OUTLIER_SCALE, 0.0);
        } else {
            value.map_floats(|_, drawn| if drawn == 0.0 { high } else { drawn });
        }
        if let Some(sign) = sign {
            let least =
                if self == Self::Ties { high / TIE_STEPS } else { LEAST_MAGNITUDE * high.abs() };
            value.map_floats(|_, drawn| sign * (drawn.abs() + least));
        }
    }

    pub(crate) fn fill_range(
        self,
        value: &mut Value,
        whole: usize,
        [low, high]: [Number; 2],
        rng: &mut Rng,
    ) {
        if let Some((least, most)) = value.dtype.integer_limits() {
            let cut = |end: Number| {
                end.as_int().map_or(end.as_f64() as i128, i128::from).clamp(least, most)
            };
            return self.fill_integers(value, cut(low), cut(high), rng);
        }
        let (least, most) = (low.as_f64(), high.as_f64());
        let (middle, nearest_zero) = (least.midpoint(most), 0.0_f64.clamp(least, most));
        let (low, high) = match self {
            Self::Positive => (middle, most),
            Self::Negative => (least, middle),
            Self::Clustered if value.shape.is_none() => (least, most),
            Self::Clustered if most > -least => (least.max(most * (1.0 - CLUSTER_WIDTH)), most),
            Self::Clustered => (least, most.min(least * (1.0 - CLUSTER_WIDTH))),
            Self::Tiny if nearest_zero == 0.0 => (least / SCALE_STEP, most / SCALE_STEP),
            _ => (least, most),
        };
        self.draw_floats(value, low, high, rng);
        let either_end = |rng: &mut Rng, _| if rng.random() { least } else { most };
        self.sprinkle(value, whole, rng, either_end, nearest_zero);
    }

    fn draw_floats(self, value: &mut Value, low: f64, high: f64, rng: &mut Rng) {
        if self != Self::Ties {
            return value.draw_floats(low, high, rng);
        }
        value.draw_floats(0.0, TIE_STEPS + 1.0, rng);
        value.map_floats(|_, step| (low + (high - low) * step.floor() / TIE_STEPS).min(high));
    }

    fn sprinkle(
        self,
        value: &mut Value,
        whole: usize,
        rng: &mut Rng,
        outlier: impl Fn(&mut Rng, f64) -> f64,
        zero: f64,
    ) {
        let (mut last, count) = (zero, (whole * value.parts()) as u64);
        match self {
            Self::Spikes => {
                value.map_floats(
                    |_, drawn| if rng.random_range(0..count) < SPIKES { drawn } else { zero },
                )
            }
            Self::Outliers => value.map_floats(|_, drawn| {
                last = match rng.next_u32() % RARITY {
                    0 => outlier(rng, drawn),
                    1 => zero,
                    2 => last,
                    _ => drawn,
                };
                last
            }),
            _ => {}
        }
    }

    fn fill_integers(self, value: &mut Value, least: i128, most: i128, rng: &mut Rng) {
        let (middle, nearest_zero) = (least.midpoint(most), 0.clamp(least, most));
        let (low, high) = match self {
            Self::Positive => (middle, most),
            Self::Negative => (least, middle),
            Self::Tiny | Self::Ties => (
                least.max(nearest_zero - TINY_INTEGER_REACH),
                most.min(nearest_zero + TINY_INTEGER_REACH),
            ),
            _ => (least, most),
        };
        if !matches!(self, Self::Runs | Self::Outliers) {
            return value.draw_integers(low, high, rng);
        }
        let common = 1.clamp(least, most);
        let rare = if common < most { common + 1 } else { least.max(common - 1) };
        let (count, mut last) = ((high - low + 1) as u128, low);
        value.fill_integers(|| {
            let bits = rng.next_u64();
            last = match (self, bits as u32 % RARITY) {
                (Self::Runs, ..RARE_IN_RUNS) => rare,
                (Self::Runs, _) => common,
                (Self::Outliers, 0) => least,
                (Self::Outliers, 1) => most,
                (Self::Outliers, 2) => nearest_zero,
                (Self::Outliers, 3) => last,
                _ => low + ((u128::from(bits) * count) >> 64) as i128,
            };
            last
        });
    }
}

/// Past 16 bits, but short of where a signed product would overflow. Unsigned types wrap.
fn large_reach(dtype: DType) -> i128 {
    match dtype {
        DType::I32 => 40_000,
        DType::I64 => 1_000_000,
        _ => u64::MAX.into(),
    }
}

pub(crate) fn permute(value: &mut Value, rng: &mut Rng) {
    let mut order: Vec<usize> = (0..value.len()).collect();
    order.shuffle(rng);
    value.fill_integers(|| order.pop().unwrap_or(0) as i128);
}

#[cfg(test)]
mod tests {
    use fairlap_task::DType;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::{Distribution, Number, Value};
    use fairlap_engine::Seeds;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_distribution_keeps_to_a_declared_range(
            distribution in select([&Distribution::ALL[..], &[Distribution::Ties, Distribution::Units, Distribution::Clustered]].concat()),
            dtype in select(&[DType::F32, DType::F64, DType::C128, DType::I8, DType::I64]),
            low in -60..60_i64,
            width in 0..60_i64,
            seed: u64,
        ) {
            let mut value = Value::zeroed(dtype, Some(vec![200]));
            distribution.fill_range(&mut value, 200, [low, low + width].map(Number::Int), &mut Seeds::new(seed).rng());
            let range = low as f64..=(low + width) as f64;
            prop_assert!((0..value.number_count()).all(|index| range.contains(&value.float(index))));
        }

        #[test]
        fn every_distribution_keeps_a_required_sign(distribution in select([&Distribution::ALL[..], &[Distribution::Ties, Distribution::Units, Distribution::Clustered]].concat()), sign in select(&[1.0, -1.0]), seed: u64) {
            let mut value = Value::zeroed(DType::F64, Some(vec![200]));
            distribution.fill(&mut value, 200, Some(sign), &mut Seeds::new(seed).rng());
            prop_assert!(value.numbers::<f64>().iter().all(|it| it * sign > 0.0));
        }
    }
}
