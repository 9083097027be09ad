//! Two set-ups on the same tasks: shares, and many tests at once.

use statrs::distribution::{Binomial, DiscreteCDF};

use crate::clustered::Moments;
use crate::intervals::Z;
use crate::{Cluster, Estimate, clustered_share};

/// Exact and two-sided, from the pairs on which the two differ.
pub fn mcnemar(gains: usize, losses: usize) -> f64 {
    let coin = Binomial::new(0.5, (gains + losses) as u64).expect("a half is a probability");
    (2.0 * coin.cdf(gains.min(losses) as u64)).min(1.0)
}

/// The second share over the first, from the same clusters in the same order. The interval is
/// recovered from the two Wilson intervals (MOVER; Donner and Zou, 2012). Where the first share is
/// zero, the value and the high end are infinite; where both are, there is no ratio.
pub fn share_ratio(before: &[Cluster], after: &[Cluster]) -> Option<Estimate> {
    let (first, second) = (clustered_share(before)?, clustered_share(after)?);
    let (p1, (l1, u1), p2, (l2, u2)) =
        (first.value, first.interval?, second.value, second.interval?);
    let r = correlation(before, after)?;
    // The least ratio x/y that the low end of x and the high end of y allow.
    let least = |x: f64, low: f64, y: f64, high: f64| {
        let (cross, of_x) = (x * y - r * (x - low) * (high - y), low * (2.0 * x - low));
        let root = (cross * cross - of_x * high * (2.0 * y - high)).max(0.0).sqrt();
        if x == 0.0 { 0.0 } else { of_x / (cross + root) }
    };
    let interval = (least(p2, l2, p1, u1), 1.0 / least(p1, l1, p2, u2));
    (p1 + p2 > 0.0).then_some(Estimate { value: p2 / p1, interval: Some(interval) })
}

/// Shrunk towards zero, since a few clusters that all agree do not show that the rest would.
fn correlation(first: &[Cluster], second: &[Cluster]) -> Option<f64> {
    let (a, b) = (Moments::of(first)?, Moments::of(second)?);
    let of_difference = Moments::of(&differences(first, second))?.variance;
    let scale = 2.0 * (a.variance * b.variance).sqrt();
    let plain = if scale > 0.0 { (a.variance + b.variance - of_difference) / scale } else { 0.0 };
    Some(plain.clamp(-1.0, 1.0) * a.count / (a.count + Z * Z))
}

fn differences(before: &[Cluster], after: &[Cluster]) -> Vec<Cluster> {
    before.iter().zip(after).map(|(old, new)| Cluster { sum: new.sum - old.sum, ..*new }).collect()
}

/// Each p-value's q: the least false discovery rate at which it is a discovery.
pub fn benjamini_hochberg(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut adjusted, mut least) = (p_values.to_vec(), 1.0_f64);
    for (rank, &index) in order.iter().enumerate().rev() {
        least = least.min(p_values[index] * p_values.len() as f64 / (rank + 1) as f64);
        adjusted[index] = least;
    }
    adjusted
}
