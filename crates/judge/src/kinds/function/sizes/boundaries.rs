//! Lists the sizes at which blocked, tiled or vectorized code changes its path.
//!
//! One symbol at a time takes each value up to [`SWEPT`], and then powers of two and their
//! neighbours. The list holds nothing secret, so that a fault in it shows whatever the seed.

use std::time::Duration;

use fairlap_task::{Bindings, Domain, Kernel, Number};

use super::draw::is_allowed;
use super::ladder::{Grid, SMALLEST_GUESS, scaled_symbols, with};
use super::shapes::declared_bytes;

const SWEPT: i64 = 264;
/// The other symbols start from the first of these that is cheap. Each is a tile or more, and a tail.
const COMPANIONS: [i64; 6] = [67, 35, 19, 11, 5, 2];
/// Both in seconds, as all costs here.
const COST_OF_A_BYTE: f64 = 5e-10;
const COST_OF_A_CHECK: f64 = 1e-4;
/// The list may cost this many calls at the timed size, and this much more.
const BUDGET: (f64, f64) = (2.0, 0.05);

pub(crate) struct Boundary {
    pub(crate) sizes: Bindings,
    /// Tells which of the list's symbols is swept.
    pub(crate) axis: usize,
    /// A guess, for the baseline.
    pub(crate) cost: Duration,
    /// Whether it is the neighbour of a large power of two.
    pub(crate) is_large_and_odd: bool,
}

/// Symbols that move together, and the values that they may take.
struct Axis {
    names: Vec<String>,
    least: i64,
    most: i64,
    grid: Grid,
}

pub(crate) struct Boundaries<'a> {
    pub(crate) kernel: &'a Kernel,
    /// The upper ends of the timed sizes, and what the baseline takes there.
    pub(crate) timed: &'a Bindings,
    pub(crate) call_time: Duration,
    /// Sizes that the task is known to take, smallest first.
    pub(crate) known: &'a [Bindings],
}

/// By how much a value is less likely to show a fault than a power of two.
fn rarity(value: i64) -> f64 {
    let is_power = |value: i64| value.count_ones() == 1;
    match value {
        _ if is_power(value) => 1.0,
        _ if is_power(value - 1) || is_power(value + 1) || value % 8 == 0 => 4.0,
        _ => 16.0,
    }
}

impl Axis {
    fn values(&self) -> impl Iterator<Item = i64> {
        let powers = (SWEPT.ilog2() + 1..i64::BITS - 1).map(|exponent| 1 << exponent);
        let all = (0..=SWEPT).chain(powers.flat_map(|power| power - 1..=power + 1));
        let is_on_grid =
            |value: i64| self.grid == Grid::FREE || self.grid.snap(value as f64) == value;
        all.take_while(|&value| value <= self.most)
            .filter(move |&value| value >= self.least && is_on_grid(value))
    }

    fn set(&self, sizes: &Bindings, value: i64) -> Bindings {
        with(sizes, self.names.iter().map(|name| (name, value.clamp(self.least, self.most))))
    }
}

impl Boundaries<'_> {
    /// The cheapest come first.
    pub(crate) fn list(&self) -> Vec<Boundary> {
        let axes = self.axes();
        let companions = self.companions(&axes);
        let mut ranked = Vec::new();
        for (place, axis) in axes.iter().enumerate() {
            let mut first_cheap = 0;
            for value in axis.values() {
                let is_costly = |companion| {
                    self.cost(&axes, &axis.set(companion, value)) > 2.0 * COST_OF_A_CHECK
                };
                while first_cheap + 1 < companions.len() && is_costly(&companions[first_cheap]) {
                    first_cheap += 1;
                }
                // A constraint may need the others to be larger, or equal.
                let (larger, cheap) = companions.split_at(first_cheap);
                let apart = cheap.iter().chain(larger.iter().rev()).map(|it| axis.set(it, value));
                let equal =
                    || axes.iter().fold(self.timed.clone(), |sizes, it| it.set(&sizes, value));
                let mut choices = apart.chain(std::iter::once_with(equal));
                if let Some(sizes) =
                    choices.find(|it| is_allowed(it, &self.kernel.sizes.constraints))
                {
                    let cost = self.cost(&axes, &sizes);
                    let boundary = Boundary {
                        sizes,
                        axis: place,
                        cost: Duration::from_secs_f64(cost),
                        is_large_and_odd: value > SWEPT && value % 2 == 1,
                    };
                    ranked.push((cost * rarity(value), boundary));
                }
            }
        }
        ranked.sort_by(|one, other| one.0.total_cmp(&other.0));
        let mut left = Duration::from_secs_f64(BUDGET.0 * self.cost(&axes, self.timed) + BUDGET.1);
        let mut affordable = Vec::<Boundary>::new();
        for (_, boundary) in ranked {
            let is_new = || {
                !affordable.iter().any(|it| it.cost == boundary.cost && it.sizes == boundary.sizes)
            };
            if let Some(rest) = left.checked_sub(boundary.cost).filter(|_| is_new()) {
                left = rest;
                affordable.push(boundary);
            }
        }
        affordable.sort_by_key(|boundary| boundary.cost);
        affordable
    }

    fn axes(&self) -> Vec<Axis> {
        let axis = |names: Vec<String>, least, grid| {
            let most = self.timed.get(&names[0])?.as_int()?;
            (least < most).then_some(Axis { names, least, most, grid })
        };
        let ladder = match &self.kernel.sizes.domain {
            Domain::Declared(minimums) => {
                let free =
                    |(name, &least): (&String, _)| axis(vec![name.clone()], least, Grid::FREE);
                return minimums.iter().filter_map(free).collect();
            }
            Domain::Ladder(ladder) => ladder,
        };
        // Presets do not say what else is valid, so whatever they and the known sizes share is kept.
        let mut groups = indexmap::IndexMap::<_, Vec<String>>::new();
        for (name, rungs) in scaled_symbols(ladder) {
            groups.entry(rungs).or_default().push(name);
        }
        let guessed = |(rungs, names): (Vec<i64>, Vec<String>)| {
            let known =
                Vec::from_iter(self.known.iter().filter_map(|it| it.get(&names[0])?.as_int()));
            let grid = Grid::of(&rungs);
            let is_kept = known.iter().all(|&value| grid.snap(value as f64) == value);
            known.first().and(axis(names, SMALLEST_GUESS, if is_kept { grid } else { Grid::FREE }))
        };
        groups.into_iter().filter_map(guessed).collect()
    }

    /// Values for the symbols that are not swept, largest first. Unequal ones show a mix-up of axes.
    fn companions(&self, axes: &[Axis]) -> Vec<Bindings> {
        let configuration = &self.kernel.sizes.configurations[0];
        let is_as_timed = |sizes: &&Bindings| {
            configuration.keys().all(|name| sizes.get(name) == self.timed.get(name))
        };
        if let Domain::Ladder(_) = self.kernel.sizes.domain {
            return self.known.iter().rev().filter(is_as_timed).cloned().collect();
        }
        let starting_from = |first: i64, step: usize| {
            let values = (first..).step_by(step);
            axes.iter()
                .zip(values)
                .fold(self.timed.clone(), |sizes, (axis, value)| axis.set(&sizes, value))
        };
        let mut all = Vec::from(COMPANIONS.map(|first| starting_from(first, 2)));
        // Constraints mostly ask for multiples.
        all.retain(|sizes| is_allowed(sizes, &self.kernel.sizes.constraints));
        if all.is_empty() {
            all.extend(
                [(64, 64), (32, 32), (16, 16), (8, 8)]
                    .map(|(first, step)| starting_from(first, step)),
            );
        }
        all
    }

    /// A call takes no larger a share of the timed one than its data or its sizes are of that one's.
    fn cost(&self, axes: &[Axis], sizes: &Bindings) -> f64 {
        let bytes = |sizes| declared_bytes(&self.kernel.args, sizes) as f64;
        let share = |axis: &Axis| {
            sizes.get(&axis.names[0]).map_or(1.0, |it| Number::as_f64(*it) / axis.most as f64)
        };
        let share = axes.iter().map(share).product::<f64>().min(bytes(sizes) / bytes(self.timed));
        COST_OF_A_CHECK + share * self.call_time.as_secs_f64() + COST_OF_A_BYTE * bytes(sizes)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fairlap_engine::Home;
    use fairlap_task::Expr;
    use fairlap_verdict::Options;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// For a starter task whose timed sizes are all `most`, and whose call takes 20 ms.
    fn listed(task: &str, most: i64, constraint: Option<&str>) -> Vec<Vec<i64>> {
        let folder = tempfile::tempdir().unwrap();
        let home = Home {
            config: folder.path().into(),
            data: folder.path().into(),
            state: folder.path().into(),
            cache: folder.path().into(),
        };
        let task = home.catalog().unwrap().task(task).unwrap();
        let mut kernel = Options::default().kernel_of(&task).unwrap();
        kernel.sizes.constraints.extend(constraint.map(|text| Expr::parse(text).unwrap()));
        let Domain::Declared(minimums) = &kernel.sizes.domain else { panic!("it has a ladder") };
        let timed = &with(&Bindings::new(), minimums.keys().map(|name| (name, most)));
        let boundaries =
            Boundaries { kernel: &kernel, timed, call_time: Duration::from_millis(20), known: &[] };
        let values = |it: Boundary| it.sizes.values().map(|size| size.as_int().unwrap()).collect();
        boundaries.list().into_iter().map(values).collect()
    }

    #[test]
    fn one_size_takes_every_small_value_and_every_power_of_two() {
        let met = BTreeSet::from_iter(listed("starter/ema", 3_000_000, None).concat());
        assert!(
            (1..=SWEPT).chain((9..=21).map(|exponent| 1 << exponent)).all(|it| met.contains(&it))
        );
        assert!([4095, 4097, 65_535, 65_537].iter().all(|it| met.contains(it)));
    }

    #[test]
    fn each_extent_meets_every_block_beside_others_that_differ() {
        let all = listed("starter/matmul", 500, None);
        for (axis, value) in
            (0..all[0].len()).flat_map(|axis| (8..=256).step_by(8).map(move |it| (axis, it)))
        {
            let differs = |sizes: &Vec<i64>| BTreeSet::from_iter(sizes).len() == sizes.len();
            assert!(
                all.iter().any(|sizes| sizes[axis] == value && differs(sizes)),
                "{axis} {value}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 16, ..Default::default() })]

        #[test]
        fn the_list_keeps_to_the_domain(most in 16..2000_i64, divisor in prop::sample::select(&[2, 4, 8])) {
            let all = listed("starter/matmul", most, Some(&format!("m % {divisor} == 0 and n % {divisor} == 0 and k % {divisor} == 0")));
            prop_assert!(!all.is_empty() && all.len() < 1000);
            prop_assert!(all.concat().iter().all(|size| size % divisor == 0 && *size <= most));
        }
    }
}
