//! Estimates with 95% intervals, for independent samples whose size was fixed beforehand.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// A p-value up to this is significant.
pub const LEVEL: f64 = 0.05;
pub(crate) const UPPER_QUANTILE: f64 = 1.0 - LEVEL / 2.0;
/// The normal distribution's.
pub(crate) const Z: f64 = 1.959_963_984_540_054;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// Low and high, unless the sample is too small to give them.
    pub interval: Option<(f64, f64)>,
}

impl Estimate {
    /// `change` must keep the order of numbers.
    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        let interval = self.interval.map(|(low, high)| (change(low), change(high)));
        Self { value: change(self.value), interval }
    }
}

/// A share with Wilson's interval, which stays honest near 0 and 1.
pub fn share(hits: usize, trials: usize) -> Option<Estimate> {
    (trials > 0).then(|| wilson(hits as f64 / trials as f64, trials as f64))
}

pub(crate) fn wilson(value: f64, n: f64) -> Estimate {
    let shrink = 1.0 + Z * Z / n;
    let centre = (value + Z * Z / (2.0 * n)) / shrink;
    let reach = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt() / shrink;
    let low = if value == 0.0 { 0.0 } else { (centre - reach).clamp(0.0, value) };
    let high = if value == 1.0 { 1.0 } else { (centre + reach).clamp(value, 1.0) };
    Estimate { value, interval: Some((low, high)) }
}

pub(crate) fn student(quantile: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.max(1.0))
        .expect("the freedom is positive")
        .inverse_cdf(quantile)
}

/// The chance that `k` of the samples, drawn without replacement, hold a hit. With fewer samples than
/// that, all are drawn.
pub fn pass_at_k(hits: usize, samples: usize, k: usize) -> f64 {
    let miss = |drawn| (samples - hits).saturating_sub(drawn) as f64 / (samples - drawn) as f64;
    1.0 - (0..k.min(samples)).map(miss).product::<f64>()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    let below = sorted.len().checked_sub(1)? / 2;
    Some(f64::midpoint(sorted[below], sorted[sorted.len() / 2]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_get_wilsons_interval() {
        for (hits, trials, expected) in [(8, 10, (0.4902, 0.9433)), (0, 300, (0.0, 0.01264))] {
            let (low, high) = share(hits, trials).unwrap().interval.unwrap();
            assert!((low - expected.0).abs() < 1e-4 && (high - expected.1).abs() < 1e-4);
        }
        assert_eq!(share(0, 0), None);
    }

    #[test]
    fn the_median_of_an_even_count_lies_between_the_middle_two() {
        assert_eq!(median([4.0, 1.0, 3.0, 2.0]), Some(2.5));
        assert_eq!(median([]), None);
    }
}
