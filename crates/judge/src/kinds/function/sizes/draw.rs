//! Draws the sizes of a call.

use fairlap_engine::Rng;
use fairlap_task::{Bindings, Draw, Expr, Kernel, Number, SizeSpace};
use fairlap_verdict::Extent;
use indexmap::IndexMap;
use rand::RngExt;
use rand::seq::IndexedRandom;

const MOST_ATTEMPTS: usize = 2000;
const MOST_CONFIGURATIONS: usize = 24;

/// Each size of a small check is one of a row's values. The last row suits blocked loops.
const SMALL_ROWS: [&[i64]; 8] = [
    &[1],
    &[2, 3],
    &[3, 5, 7],
    &[1, 2, 9, 17],
    &[4, 6, 10, 12, 15],
    &[11, 13, 19, 23, 29],
    &[31, 37, 61, 67, 127, 131],
    &[8, 16, 32, 64],
];
/// Further checks lie between the small sizes and the timed ones, at this power of the latter.
const MIDDLE_POWERS: [std::ops::Range<f64>; 2] = [0.45..0.6, 0.65..0.8];

pub(crate) fn fixed(sizes: &Bindings) -> SizeSpace {
    sizes.iter().map(|(name, &value)| (name.clone(), Draw::Fixed(value))).collect()
}

pub(crate) fn overlaid(base: &Bindings, changes: &Bindings) -> Bindings {
    base.clone().into_iter().chain(changes.clone()).collect()
}

/// `base` in each configuration but the timed one, or in evenly spread ones where they are many.
pub(crate) fn other_configurations(kernel: &Kernel, base: &Bindings) -> Vec<Bindings> {
    let others = &kernel.sizes.configurations[1..];
    let stride = others.len().div_ceil(MOST_CONFIGURATIONS).max(1);
    others.iter().step_by(stride).map(|configuration| overlaid(base, configuration)).collect()
}

/// A constraint on names that are not sizes does not bind them.
pub(crate) fn is_allowed(sizes: &Bindings, constraints: &[Expr]) -> bool {
    let applies =
        |constraint: &&Expr| constraint.names().iter().all(|name| sizes.contains_key(&**name));
    constraints.iter().filter(applies).all(|it| it.eval(sizes).is_ok_and(Number::is_true))
}

/// `None` where no draw meets the constraints.
pub(crate) fn draw_sizes(
    space: &SizeSpace,
    configuration: &Bindings,
    constraints: &[Expr],
    rng: &mut Rng,
) -> Option<Bindings> {
    (0..MOST_ATTEMPTS)
        .filter_map(|_| pick(space, configuration, &mut |count| rng.random_range(0..count)))
        .find(|sizes| is_allowed(sizes, constraints))
}

/// `choose` takes a number of options, and gives the index of one.
pub(super) fn pick(
    space: &SizeSpace,
    known: &Bindings,
    choose: &mut dyn FnMut(i64) -> i64,
) -> Option<Bindings> {
    let mut sizes = known.clone();
    for (name, draw) in space {
        let value = match draw {
            Draw::Fixed(value) => *value,
            Draw::Range { low, high, step } => {
                Number::Int(low + step * choose(((high - low) / step + 1).max(1)))
            }
            Draw::OneOf(values) => *values.get(choose(values.len().max(1) as i64) as usize)?,
            Draw::Formula { formula, locals } => {
                formula.eval(&pick(locals, &sizes, choose)?).ok()?
            }
        };
        sizes.insert(name.clone(), value);
    }
    Some(sizes)
}

/// They may break a constraint.
pub(crate) fn upper_ends(space: &SizeSpace, configuration: &Bindings) -> Bindings {
    pick(space, configuration, &mut |count| count - 1).unwrap_or_default()
}

/// The ends of each symbol's draws.
pub(crate) fn bounds(space: &SizeSpace, configuration: &Bindings) -> IndexMap<String, Extent> {
    let lows = pick(space, configuration, &mut |_| 0).unwrap_or_default();
    let highs = upper_ends(space, configuration);
    let extent = |name: &String| match (*lows.get(name)?, *highs.get(name)?) {
        (low, high) if low == high => Some((name.clone(), Extent::Fixed(low))),
        (low, high) => Some((name.clone(), Extent::Range([low, high]))),
    };
    space.keys().filter_map(extent).collect()
}

/// Small, odd and prime sizes between each symbol's minimum and its value in `timed`.
pub(crate) fn small_sizes(
    timed: &Bindings,
    minimums: &IndexMap<String, i64>,
    constraints: &[Expr],
    rng: &mut Rng,
) -> Vec<Bindings> {
    let mut shrink = |size: &dyn Fn(i64, &mut Rng) -> i64| {
        (0..MOST_ATTEMPTS).find_map(|attempt| {
            let mut sizes = timed.clone();
            for (name, &least) in minimums {
                let most = timed.get(name)?.as_int()?.max(least);
                // Constraints may rule out a whole row, so later attempts look beside it.
                let shift = rng.random_range(0..=attempt as i64 / 8);
                sizes[name] =
                    Number::Int((size(most, rng) + (least - 1).max(-1) + shift).clamp(least, most));
            }
            is_allowed(&sizes, constraints).then_some(sizes)
        })
    };
    let rows = SMALL_ROWS.map(|row| shrink(&|_, rng| *row.choose(rng).unwrap_or(&1)));
    let middles = MIDDLE_POWERS.map(|powers| {
        shrink(&|most, rng| (most as f64).powf(rng.random_range(powers.clone())) as i64 | 1)
    });
    let mut distinct = Vec::new();
    for sizes in rows.into_iter().chain(middles).flatten() {
        if sizes != *timed && !distinct.contains(&sizes) {
            distinct.push(sizes);
        }
    }
    distinct
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Bindings, Expr, IndexMap, Number, small_sizes};
    use fairlap_engine::Seeds;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn small_sizes_reach_the_minimum_and_stay_in_the_domain(least in 1..20_i64, most in 40..100_000_i64, seed: u64) {
            let timed = Bindings::from([("n".to_owned(), Number::Int(most)), ("k".to_owned(), Number::Int(5))]);
            let minimums = IndexMap::from([("n".to_owned(), least)]);
            let rng = &mut Seeds::new(seed).rng();
            prop_assert_eq!(small_sizes(&timed, &minimums, &[], rng)[0]["n"], Number::Int(least));

            let constrained = small_sizes(&timed, &minimums, &[Expr::parse("n % 4 == 0").unwrap()], rng);
            prop_assert!(!constrained.is_empty());
            for sizes in constrained {
                let n = sizes["n"].as_int().unwrap();
                prop_assert!((least..=most).contains(&n) && n % 4 == 0 && sizes["k"] == Number::Int(5));
            }
        }
    }
}
