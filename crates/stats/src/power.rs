//! The effect that a paired study finds four times in five.
//!
//! `tests` is how many comparisons share the false discovery rate. An effect that is alone among
//! them must pass the level divided by their number.

use statrs::distribution::{ChiSquared, ContinuousCDF, Gamma, StudentsT};

use crate::clustered::Moments;
use crate::intervals::student;
use crate::sign_flip::DRAWN_FLIPS;
use crate::{Cluster, LEVEL};

/// With fewer, even unanimous signs have a p-value above the level.
pub const FEWEST_CLUSTERS: usize = 6;
const POWER: f64 = 0.8;
/// Where only unanimous signs are significant, the effect must be this much above Student's.
const LOSS_OF_UNANIMITY: f64 = 0.27;
/// With this many significant patterns of signs, the test is as good as Student's.
const MANY_PATTERNS: f64 = 5.0;
/// Of the spreads that a pilot may have come from.
const SPREADS: usize = 50;

/// As [`FEWEST_CLUSTERS`], for one of several tests.
pub fn fewest_clusters(tests: usize) -> usize {
    (2.0 * tests.max(1) as f64 / LEVEL).log2().ceil() as usize
}

/// The sign-flip test of so many clusters, in terms of Student's.
struct Test {
    /// In standard errors.
    critical: f64,
    freedom: f64,
    /// By which an effect must be larger, since few clusters allow few p-values.
    loss: f64,
}

impl Test {
    /// `None` if nothing can be significant. `effective` is as many equal clusters as would say as much.
    fn of(clusters: usize, effective: f64, tests: usize) -> Option<Self> {
        let level = LEVEL / tests.max(1) as f64;
        let least_p = 2.0 / 2_f64.powi(clusters.min(64) as i32).min(DRAWN_FLIPS as f64 + 1.0);
        let patterns = (level / least_p).floor();
        let (level, loss) = match patterns {
            0.0 => return None,
            ..MANY_PATTERNS => (patterns * least_p, 1.0 + LOSS_OF_UNANIMITY / patterns),
            _ => (level, 1.0),
        };
        let freedom = (effective - 1.0).max(1.0);
        Some(Self { critical: student(1.0 - level / 2.0, freedom), freedom, loss })
    }

    /// The detectable effect, in standard errors.
    fn errors(&self) -> f64 {
        (self.critical + student(POWER, self.freedom)) * self.loss
    }

    /// The same, in errors as a pilot has estimated them. Its power is the mean over all pilots, the
    /// lucky ones with too small a spread too.
    fn estimated_errors(&self, pilots_freedom: f64) -> f64 {
        let squares = ChiSquared::new(pilots_freedom).expect("the freedom is positive");
        let noise = StudentsT::new(0.0, 1.0, self.freedom).expect("the freedom is positive");
        let spread = |step| {
            (squares.inverse_cdf((step as f64 + 0.5) / SPREADS as f64) / pilots_freedom).sqrt()
        };
        let spreads = Vec::from_iter((0..SPREADS).map(spread));
        let power = |errors: f64| {
            spreads.iter().map(|it| noise.cdf(errors * it - self.critical)).sum::<f64>()
                / SPREADS as f64
        };
        let (mut low, mut high) = (0.0, 20.0 * self.errors());
        for _ in 0..30 {
            let middle = f64::midpoint(low, high);
            *(if power(middle) < POWER { &mut low } else { &mut high }) = middle;
        }
        high * self.loss
    }
}

/// The mean difference, at the spread that was seen.
pub fn detectable_mean(differences: &[Cluster], tests: usize) -> Option<f64> {
    let Moments { variance, count, .. } = Moments::of(differences)?;
    Some(Test::of(differences.len(), count, tests)?.errors() * variance.sqrt())
}

/// The difference of shares. Shares that never differed still have a limit.
pub fn detectable_share(differences: &[Cluster], tests: usize) -> Option<f64> {
    let count = Moments::of(differences)?.count;
    // Under the null hypothesis, the spread is around zero.
    let total: f64 = differences.iter().map(|it| it.weight).sum();
    let error = differences.iter().map(|it| (it.sum / total).powi(2)).sum::<f64>().sqrt();
    let by_spread = Test::of(differences.len(), count, tests)?.errors() * error;
    Some(by_spread.max(fewest_expected_changes(tests) / count).min(1.0))
}

/// With this Poisson mean, enough clusters change four times in five.
fn fewest_expected_changes(tests: usize) -> f64 {
    Gamma::new(fewest_clusters(tests) as f64, 1.0)
        .expect("the shape is positive")
        .inverse_cdf(POWER)
}

/// The mean difference, for a study of so many `clusters` like the pilot's. That takes two of them.
pub fn planned_mean(pilot: &[Cluster], clusters: usize, tests: usize) -> Option<f64> {
    let Moments { variance, count, .. } = Moments::of(pilot).filter(|_| pilot.len() > 1)?;
    let growth = clusters as f64 / pilot.len() as f64;
    let test = Test::of(clusters, count * growth, tests)?;
    Some(test.estimated_errors((count - 1.0).max(1.0)) * (variance / growth).sqrt())
}

/// Likewise, the difference of shares. An empty pilot gives the least that any study could detect.
pub fn planned_share(pilot: &[Cluster], clusters: usize, tests: usize) -> Option<f64> {
    let count =
        Moments::of(pilot).map_or(1.0, |it| it.count / pilot.len() as f64) * clusters as f64;
    let scale = Test::of(clusters, count, tests)?.errors().powi(2) / count;
    // One more change than was seen, since a small pilot often sees none.
    let squares: f64 = pilot.iter().map(|it| (it.sum / it.weight).powi(2)).sum();
    let noise = if pilot.is_empty() { 0.0 } else { (squares + 1.0) / (pilot.len() + 1) as f64 };
    // The effect adds changes of its own: effect² = scale × (noise + effect).
    let effect = scale / 2.0 + (scale * scale / 4.0 + scale * noise).sqrt();
    let least = fewest_expected_changes(tests) / count;
    Some(if pilot.is_empty() { least } else { effect.max(least) }.min(1.0))
}
