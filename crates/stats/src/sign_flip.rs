//! The sign-flip permutation test of paired differences. A cluster's differences flip together.
//!
//! Flipping a subset lowers the total exactly when that subset's sum is positive. So the p-value counts
//! subsets by their sign, and the interval's ends are order statistics of their means (Hartigan, 1969).

use std::ops::Range;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use crate::clustered::Moments;
use crate::{Cluster, Estimate, LEVEL, mcnemar};

const MOST_FOR_ALL_FLIPS: usize = 16;
pub(crate) const DRAWN_FLIPS: usize = 19_999;
/// Of the total, in standard deviations of the flipped one. Below these, the p-value is above the level.
/// Above, it is not: such a tail is at most 3.18 times the normal one (Bentkus and Dzindzalieta, 2015).
const DOUBTFUL_SCORES: Range<f64> = 1.0..2.42;
/// Sums that differ by less than this share of their terms are equal but for rounding.
const TIE: f64 = 1e-12;

/// Two-sided, against differences that lie symmetrically around zero.
pub fn sign_flip_p(differences: &[Cluster]) -> f64 {
    let (sums, tie) = moving(differences);
    if are_alike(&sums, tie) {
        let gains = sums.iter().filter(|it| **it > 0.0).count();
        return mcnemar(gains, sums.len() - gains);
    }
    let subsets = subset_sums(&sums);
    let (at_most, at_least) =
        (subsets.iter().filter(|it| **it <= tie), subsets.iter().filter(|it| **it >= -tie));
    let rarer = at_most.count().min(at_least.count());
    (2.0 * (rarer + 1) as f64 / (subsets.len() + 1) as f64).min(1.0)
}

/// Whether the differences are positive, by [`sign_flip_p`]. A plain case needs no flips.
pub fn is_above_zero(differences: &[Cluster]) -> bool {
    let (sums, tie) = moving(differences);
    let score = sums.iter().sum::<f64>() / sums.iter().map(|it| it * it).sum::<f64>().sqrt();
    if !DOUBTFUL_SCORES.contains(&score) {
        return score >= DOUBTFUL_SCORES.end;
    }
    if sums.len() <= MOST_FOR_ALL_FLIPS || are_alike(&sums, tie) {
        return sign_flip_p(differences) <= LEVEL;
    }
    // The same flips, but only until enough of them speak against it.
    let enough = (LEVEL / 2.0 * (DRAWN_FLIPS + 1) as f64) as usize;
    drawn_sums(&sums).filter(|it| *it <= tie).nth(enough - 1).is_none()
}

fn are_alike(sums: &[f64], tie: f64) -> bool {
    sums.iter().all(|it| (it.abs() - sums[0].abs()).abs() <= tie)
}

/// The mean difference. Its interval holds the shifts that the test does not reject.
pub fn sign_flip_mean(differences: &[Cluster]) -> Option<Estimate> {
    let value = Moments::of(differences)?.mean;
    let of_subsets =
        |part: fn(&Cluster) -> f64| subset_sums(&Vec::from_iter(differences.iter().map(part)));
    let (sums, weights) = (of_subsets(|it| it.sum), of_subsets(|it| it.weight));
    let mut means: Vec<_> = sums.iter().zip(weights).map(|(sum, weight)| sum / weight).collect();
    let (last, beyond) = (means.len() - 1, (LEVEL / 2.0 * (means.len() + 1) as f64) as usize);
    let mut nth = |index| *means.select_nth_unstable_by(index, f64::total_cmp).1;
    let interval = beyond.checked_sub(1).map(|it| (nth(it).min(value), nth(last - it).max(value)));
    Some(Estimate { value, interval })
}

/// The sums that are not zero, and how near to zero counts as that.
fn moving(differences: &[Cluster]) -> (Vec<f64>, f64) {
    let tie = TIE * differences.iter().map(|it| it.sum.abs() + it.weight).sum::<f64>();
    (differences.iter().map(|it| it.sum).filter(|it| it.abs() > tie).collect(), tie)
}

/// Of all subsets but the empty one, or of drawn ones. One length always gets the same subsets.
fn subset_sums(values: &[f64]) -> Vec<f64> {
    if values.len() <= MOST_FOR_ALL_FLIPS {
        return all_sums(values).split_off(1);
    }
    drawn_sums(values).collect()
}

fn drawn_sums(values: &[f64]) -> impl Iterator<Item = f64> {
    // One random byte chooses among eight values.
    let tables: Vec<_> = values.chunks(8).map(all_sums).collect();
    let (mut rng, mut bytes) = (Xoshiro256PlusPlus::seed_from_u64(0), vec![0; tables.len()]);
    let draw = move || {
        rng.fill_bytes(&mut bytes);
        let choices =
            || tables.iter().zip(&bytes).map(|(it, &byte)| (it, byte as usize & (it.len() - 1)));
        let is_nonempty = choices().any(|it| it.1 > 0);
        is_nonempty.then(|| choices().map(|(table, at)| table[at]).sum::<f64>())
    };
    std::iter::repeat_with(draw).flatten().take(DRAWN_FLIPS)
}

fn all_sums(values: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0];
    for value in values {
        let without = sums.len();
        sums.extend_from_within(..);
        sums[without..].iter_mut().for_each(|it| *it += value);
    }
    sums
}
