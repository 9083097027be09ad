//! Holds the statistics against SciPy and statsmodels, and against known truths.

mod coverage;
mod properties;
mod reference;

use fairlap_stats::Cluster;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

struct Dice(Xoshiro256PlusPlus);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low..high)
    }

    fn hit(&mut self, chance: f64) -> f64 {
        f64::from(self.between(0.0, 1.0) < chance)
    }

    fn normal(&mut self) -> f64 {
        let radius = (-2.0 * (1.0 - self.between(0.0, 1.0)).ln()).sqrt();
        radius * self.between(0.0, std::f64::consts::TAU).cos()
    }
}

fn singles(values: &[f64]) -> Vec<Cluster> {
    values.iter().map(|&sum| Cluster { sum, weight: 1.0 }).collect()
}
