//! How far two sets of results on the same tasks agree.

use statrs::statistics::Statistics;

use crate::Estimate;
use crate::intervals::Z;

/// Added to each cell of the table for the interval, which an empty cell would otherwise collapse.
const PSEUDO_COUNT: f64 = 0.75;

/// One cluster's tasks, and how many of them the first, the second and both have solved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcomes {
    pub tasks: f64,
    pub first: f64,
    pub second: f64,
    pub both: f64,
}

/// Cohen's. There is none where both solve all tasks, or both solve none.
pub fn kappa(clusters: &[Outcomes]) -> Option<Estimate> {
    let value = Some(kappa_and_error(clusters.iter().copied()).0).filter(|it| it.is_finite())?;
    let cells = [(0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0)].map(|(a, b)| {
        let tasks = PSEUDO_COUNT;
        Outcomes { tasks, first: a * tasks, second: b * tasks, both: a * b * tasks }
    });
    let (centre, error) = kappa_and_error(clusters.iter().copied().chain(cells));
    let sum = |part: fn(f64) -> f64| clusters.iter().map(|it| part(it.tasks)).sum::<f64>();
    let count = sum(|it| it).powi(2) / sum(|it| it * it);
    // Near enough to Student's quantile, which would take most of the time of a large matrix.
    let reach = (Z + 2.5 / (count - 1.0).max(0.25)) * error * (1.0 + 2.0 / count);
    let interval = ((centre - reach).clamp(-1.0, value), (centre + reach).clamp(value, 1.0));
    Some(Estimate { value, interval: (clusters.len() > 1).then_some(interval) })
}

/// The error is by the delta method: for single tasks, that of Fleiss, Cohen and Everitt (1969).
fn kappa_and_error(clusters: impl Iterator<Item = Outcomes> + Clone) -> (f64, f64) {
    let [n, a, b, both] = clusters.clone().fold([0.0; 4], |[n, a, b, both], it| {
        [n + it.tasks, a + it.first, b + it.second, both + it.both]
    });
    let (a, b, both) = (a / n, b / n, both / n);
    let by_chance = a + b - 2.0 * a * b;
    let value = (2.0 * (both - a * b) / by_chance).clamp(-1.0, 1.0);
    let slope = |other: f64| -2.0 * other - value * (1.0 - 2.0 * other);
    let influence = |it: Outcomes| {
        2.0 * (it.both - both * it.tasks)
            + slope(b) * (it.first - a * it.tasks)
            + slope(a) * (it.second - b * it.tasks)
    };
    (value, clusters.map(|it| influence(it).powi(2)).sum::<f64>().sqrt() / (n * by_chance))
}

/// Spearman's, with the interval of Bonett and Wright (2000) for a sample of `independent` pairs.
pub fn rank_correlation(pairs: &[(f64, f64)], independent: f64) -> Option<Estimate> {
    let (first, second): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    let [first, second] = [first, second].map(|it| ranks(&it));
    let plain =
        first.iter().covariance(second.iter()) / (first.iter().std_dev() * second.iter().std_dev());
    let value = Some(plain.clamp(-1.0, 1.0)).filter(|it| it.is_finite())?;
    // A perfect order is taken to be half a swap short of that, or its interval would be a point.
    let n = pairs.len() as f64;
    let nearest = 1.0 - 6.0 / (n * (n * n - 1.0));
    let centre = value.clamp(-nearest, nearest).atanh();
    let reach = Z * ((1.0 + value * value / 2.0) / (independent - 3.0)).sqrt();
    let interval = ((centre - reach).tanh().min(value), (centre + reach).tanh().max(value));
    Some(Estimate { value, interval: (independent > 3.0).then_some(interval) })
}

/// Equal values share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank =
        |value| sorted.partition_point(|it| it < value) + sorted.partition_point(|it| it <= value);
    values.iter().map(|it| rank(it) as f64 / 2.0).collect()
}
