//! Estimates with 95% intervals, for samples whose size was fixed beforehand.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::statistics::Statistics;

const UPPER_QUANTILE: f64 = 0.975;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// Low and high, unless the sample is too small to give them.
    pub interval: Option<(f64, f64)>,
}

/// A share with Wilson's interval, which stays honest near 0 and 1.
pub fn share(hits: usize, trials: usize) -> Option<Estimate> {
    if trials == 0 {
        return None;
    }
    let (n, z) = (trials as f64, Normal::standard().inverse_cdf(UPPER_QUANTILE));
    let value = hits as f64 / n;
    let shrink = 1.0 + z * z / n;
    let centre = (value + z * z / (2.0 * n)) / shrink;
    let reach = z * (value * (1.0 - value) / n + z * z / (4.0 * n * n)).sqrt() / shrink;
    let interval = ((centre - reach).clamp(0.0, value), (centre + reach).clamp(value, 1.0));
    Some(Estimate { value, interval: Some(interval) })
}

/// The geometric mean, with Student's interval on the logarithms.
pub fn geometric_mean(ratios: &[f64]) -> Option<Estimate> {
    if ratios.is_empty() {
        return None;
    }
    let logs = || ratios.iter().map(|ratio| ratio.ln());
    let (n, mean) = (ratios.len() as f64, logs().mean());
    let interval = StudentsT::new(0.0, 1.0, n - 1.0).ok().map(|student| {
        let reach = student.inverse_cdf(UPPER_QUANTILE) * logs().std_dev() / n.sqrt();
        ((mean - reach).exp(), (mean + reach).exp())
    });
    Some(Estimate { value: mean.exp(), interval })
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

    fn assert_interval(estimate: Option<Estimate>, expected: (f64, f64)) {
        let (low, high) = estimate.unwrap().interval.unwrap();
        assert!((low - expected.0).abs() < 1e-4, "{low}");
        assert!((high - expected.1).abs() < 1e-4, "{high}");
    }

    #[test]
    fn shares_get_wilsons_interval() {
        assert_interval(share(8, 10), (0.4902, 0.9433));
        assert_interval(share(0, 300), (0.0, 0.01264));
        assert_eq!(share(0, 0), None);
    }

    #[test]
    fn a_geometric_mean_needs_two_values_for_an_interval() {
        assert_interval(geometric_mean(&[1.0, 2.0, 4.0]), (0.35746, 11.19004));
        assert_eq!(geometric_mean(&[3.0]).unwrap().interval, None);
    }

    #[test]
    fn the_median_of_an_even_count_lies_between_the_middle_two() {
        assert_eq!(median([4.0, 1.0, 3.0, 2.0]), Some(2.5));
        assert_eq!(median([]), None);
    }
}
