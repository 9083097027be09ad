//! The ratio of two totals, for where a few large values make a median misleading.

use crate::Estimate;

/// More than the usual two, since the values are skewed and the interval is read after every round.
const STANDARD_ERRORS: f64 = 3.0;

/// The sum of the first values over the sum of the second, with an interval by the delta method.
pub fn ratio_of_totals(pairs: &[(f64, f64)]) -> Estimate {
    let above: f64 = pairs.iter().map(|pair| pair.0).sum();
    let below: f64 = pairs.iter().map(|pair| pair.1).sum();
    let (count, value) = (pairs.len() as f64, above / below);
    let squares: f64 = pairs.iter().map(|pair| (pair.0 / above - pair.1 / below).powi(2)).sum();
    let reach = (STANDARD_ERRORS * (squares * count / (count - 1.0)).sqrt()).exp();
    Estimate { value, interval: (pairs.len() > 1).then_some((value / reach, value * reach)) }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn the_interval_holds_the_ratio_where_one_value_in_five_is_large() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let holds = |_: &i32| {
            let pair = |_| (3.0, if rng.random_range(0..5) == 0 { 46.0 } else { 1.0 });
            let (low, high) = ratio_of_totals(&Vec::from_iter((0..64).map(pair))).interval.unwrap();
            low < 0.3 && 0.3 < high
        };
        assert!((0..1000).filter(holds).count() >= 980);
    }
}
