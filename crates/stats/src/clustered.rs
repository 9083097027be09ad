//! Means of values that come in clusters, such as the tasks of one family. Only the clusters are
//! taken to be independent.

use crate::Estimate;
use crate::intervals::{UPPER_QUANTILE, student, wilson};

/// How many clusters of the rarer outcome it takes to half believe that clusters are not all or nothing.
const DOUBT: f64 = 2.0;
/// In clusters. It keeps the coverage on a dozen log-normal costs.
const TAIL_ALLOWANCE: f64 = 5.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cluster {
    /// Of its values, each times its weight.
    pub sum: f64,
    pub weight: f64,
}

pub(crate) struct Moments {
    pub(crate) mean: f64,
    /// Of the mean. Zero for a single cluster.
    pub(crate) variance: f64,
    pub(crate) count: f64,
}

impl Moments {
    pub(crate) fn of(clusters: &[Cluster]) -> Option<Self> {
        let total: f64 = clusters.iter().map(|it| it.weight).sum();
        let mean = (total > 0.0).then(|| clusters.iter().map(|it| it.sum).sum::<f64>() / total)?;
        // A large cluster pulls the mean towards itself, which hides a part of its residual.
        let square = |it: &Cluster| (it.sum - mean * it.weight).powi(2) / (1.0 - it.weight / total);
        let squares: f64 = clusters.iter().filter(|it| it.weight < total).map(square).sum();
        Some(Self { mean, variance: squares / (total * total), count: effective_count(clusters) })
    }

    fn reach(&self) -> f64 {
        student(UPPER_QUANTILE, self.count - 1.0) * self.variance.sqrt()
    }
}

/// Kish's: as many equal clusters would say as much.
pub fn effective_count(clusters: &[Cluster]) -> f64 {
    let weights = || clusters.iter().map(|it| it.weight);
    weights().sum::<f64>().powi(2) / weights().map(|it| it * it).sum::<f64>()
}

/// The mean of values from 0 to 1, with Wilson's interval at the effective size of the sample. For
/// independent hits and misses it is [`share`](crate::share).
pub fn clustered_share(clusters: &[Cluster]) -> Option<Estimate> {
    let Moments { mean, variance, count } = Moments::of(clusters)?;
    let value = mean.clamp(0.0, 1.0);
    // From 0 where all clusters are alike, to 1 where each is all hits or all misses.
    let spread = variance * (count - 1.0) / (value * (1.0 - value)).max(f64::MIN_POSITIVE);
    let evidence = (count - 1.0).max(0.0) * value.min(1.0 - value);
    Some(wilson(value, count * (evidence + DOUBT) / (evidence * spread + DOUBT)))
}

/// With Student's interval, which takes two clusters.
pub fn clustered_mean(clusters: &[Cluster]) -> Option<Estimate> {
    let moments = Moments::of(clusters)?;
    let (value, reach) = (moments.mean, moments.reach());
    let interval = (clusters.len() > 1).then_some((value - reach, value + reach));
    Some(Estimate { value, interval })
}

/// The mean of costs. They have a long upper tail that a small sample tends to miss, so the high end
/// is that of the sample with its dearest cluster twice, and a small sample's reaches further still.
pub fn positive_mean(clusters: &[Cluster]) -> Option<Estimate> {
    let moments = Moments::of(clusters)?;
    let excess = |it: &&Cluster| it.sum - moments.mean * it.weight;
    let dearest = clusters.iter().max_by(|a, b| excess(a).total_cmp(&excess(b)))?;
    let widened = Moments::of(&[clusters, &[*dearest]].concat())?;
    let factor = |it: &Moments| (it.reach() / it.mean.max(f64::MIN_POSITIVE)).exp();
    let high = widened.mean * factor(&widened).powf(1.0 + TAIL_ALLOWANCE / moments.count);
    let interval =
        (clusters.len() > 1).then(|| (moments.mean / factor(&moments), high.max(moments.mean)));
    Some(Estimate { value: moments.mean, interval })
}
