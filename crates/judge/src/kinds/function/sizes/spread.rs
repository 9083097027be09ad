//! Spreads the sizes of the timed rounds, so that few rounds meet every common kind of size.

use fairlap_engine::Key;
use fairlap_stats::FEWEST_ROUNDS;
use fairlap_task::{Bindings, SizeSpace, Sizes};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::draw::{is_allowed, pick};

const BLOCK: i64 = FEWEST_ROUNDS as i64;
/// Multiples of all numbers up to 2, 3, 4, 6, 7 and 8.
const MODULI: [i64; 6] = [2, 6, 12, 60, 420, 840];
/// A remainder is worth moving a size by this much, even out of its part of the range.
const LONGEST_MOVE: i64 = 60;

/// In each block of seven turns, each size has seven remainders in a row and lies once in each
/// seventh of its range, in a secret order of its own. `None` where that breaks a constraint.
pub(crate) fn spread_sizes(
    space: &SizeSpace,
    of: &Sizes,
    key: Key,
    turn: usize,
) -> Option<Bindings> {
    let (block, place) = (turn / FEWEST_ROUNDS, turn % FEWEST_ROUNDS);
    let mut axis = 0;
    let mut choose = |count: i64| {
        axis += 1;
        let first = key.rng(axis).random_range(0..MODULI[5]);
        let mut rng = key.rng((block as u64 + 1) << 32 | axis);
        let [step, part] = [(); 2].map(|()| {
            let mut order = Vec::from_iter(0..BLOCK);
            order.shuffle(&mut rng);
            order[place]
        });
        let within = rng.random::<[f64; FEWEST_ROUNDS]>()[place];
        let index = ((part as f64 + within) / BLOCK as f64 * count as f64) as i64;
        let fits = |modulus: &i64| *modulus <= count.min(LONGEST_MOVE.max(count / BLOCK));
        let modulus = MODULI.into_iter().rfind(fits).unwrap_or(1);
        let moved = index - index % modulus + (first + block as i64 * BLOCK + step) % modulus;
        if moved < count { moved } else { moved - modulus }
    };
    pick(space, &of.configurations[0], &mut choose).filter(|it| is_allowed(it, &of.constraints))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fairlap_engine::Seeds;
    use fairlap_task::{Domain, Draw};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn seven_rounds_stay_in_range_and_meet_every_small_remainder(
            seed: u64, low in 1..100_000_i64, width in prop_oneof![0..100_i64, 100..1_000_000_i64],
        ) {
            let space = SizeSpace::from([("n".to_owned(), Draw::Range { low, high: low + width, step: 1 })]);
            let of = Sizes {
                presets: Default::default(),
                domain: Domain::Ladder(Vec::new()),
                configurations: vec![Bindings::new()],
                constraints: Vec::new(),
            };
            let key = Seeds::new(seed).fork();
            let size = |turn| spread_sizes(&space, &of, key, turn).unwrap()["n"].as_int().unwrap();
            let sizes = Vec::from_iter((0..FEWEST_ROUNDS).map(size));
            prop_assert!(sizes.iter().all(|size| (low..=low + width).contains(size)));
            for divisor in (2..=6).filter(|_| width >= LONGEST_MOVE) {
                let remainders = BTreeSet::from_iter(sizes.iter().map(|size| size % divisor));
                prop_assert_eq!(remainders.len() as i64, divisor);
            }
        }
    }
}
