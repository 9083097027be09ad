//! Finds smaller values for a problem's constants, at which a CPU runs it in a moment.
//!
//! It only asks what sizes cost, and so runs nothing itself.

use std::cell::Cell;

use fairlap_engine::{Result, Stop};
use fairlap_task::{Bindings, Number};
use serde::{Deserialize, Serialize};

/// Smaller constants are kernel sizes, strides and the like.
const LEAST_HALVED: i64 = 32;
const BATCHES: [i64; 2] = [4, 2];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cost {
    pub(super) flops: u64,
    pub(super) peak_bytes: u64,
    pub(super) allocated_bytes: u64,
    /// How often so few numbers are normalized together that the result hardly depends on them.
    pub(super) narrow_groups: u64,
}

impl Cost {
    pub(super) const SMALL: Self = Self {
        flops: 2_000_000_000,
        peak_bytes: 64 << 20,
        allocated_bytes: 128 << 20,
        narrow_groups: 0,
    };
    pub(super) const TINY: Self = Self {
        flops: 8_000_000,
        peak_bytes: 512 << 10,
        allocated_bytes: 1 << 20,
        narrow_groups: 0,
    };

    /// An estimate, by which `SMALL` takes 20 ms.
    pub(super) fn of_call(seconds: f64) -> Self {
        let scaled = |small: u64, tiny: u64| tiny.max((small as f64 * seconds / 0.02) as u64);
        Self {
            flops: scaled(Self::SMALL.flops, Self::TINY.flops),
            peak_bytes: scaled(Self::SMALL.peak_bytes, Self::TINY.peak_bytes),
            allocated_bytes: scaled(Self::SMALL.allocated_bytes, Self::TINY.allocated_bytes),
            narrow_groups: 0,
        }
    }

    fn parts(self) -> impl Iterator<Item = u64> {
        [self.flops, self.peak_bytes, self.allocated_bytes].into_iter()
    }

    fn fits(self, budget: Self) -> bool {
        self.parts().zip(budget.parts()).all(|(part, most)| part <= most)
    }

    /// The sum of its parts, each as a share of the budget's.
    fn weight(self, budget: Self) -> f64 {
        self.parts().zip(budget.parts()).map(|(part, most)| part as f64 / most as f64).sum()
    }
}

/// `None` where the problem fails at these sizes.
pub(super) type Pricing<'a> = dyn FnMut(&Bindings) -> Result<Option<Cost>> + 'a;

pub(super) struct Search {
    pub(super) sizes: Bindings,
    /// The constants that may still change.
    free: Vec<String>,
    budget: Cost,
}

impl Search {
    pub(super) fn new(sizes: Bindings, fixed: &Bindings, budget: Cost) -> Self {
        let free = sizes.keys().filter(|it| !fixed.contains_key(*it)).cloned().collect();
        Self { sizes, free, budget }
    }

    /// Goes down from sizes that cost `cost`, and gives the cost of where it ends.
    pub(super) fn descend(&mut self, mut cost: Cost, price: &mut Pricing) -> Result<Cost> {
        let (budget, was_narrow) = (self.budget, Cell::new(false));
        let mut step = |search: &mut Self, cost: &mut Cost, sizes: Bindings| {
            let priced = if sizes == search.sizes { None } else { price(&sizes)? };
            was_narrow.set(priced.is_some_and(|it| it.narrow_groups > cost.narrow_groups));
            let cheaper =
                priced.filter(|it| it.weight(budget) < cost.weight(budget) && !was_narrow.get());
            Ok::<_, Stop>(cheaper.map(|it| (*cost, search.sizes) = (it, sizes)).is_some())
        };
        let batch = self.batch();
        // A batch that is tied to another constant is halved along with it.
        if !cost.fits(budget) && step(self, &mut cost, self.with_batch(&batch, BATCHES[0]))? {
            self.free.retain(|it| Some(it) != batch.as_ref());
        }
        'halving: while !cost.fits(budget) && !self.largest().is_empty() {
            let largest = self.largest();
            if step(self, &mut cost, self.halved(&largest))? {
                continue;
            }
            // A smaller constant may be the number of groups, which has to go down with them.
            let is_other = |name: &&String| {
                was_narrow.get() && !largest.contains(name) && self.value(name) % 2 == 0
            };
            for other in Vec::from_iter(self.free.iter().filter(is_other).cloned()) {
                if step(self, &mut cost, self.halved(&[&largest[..], &[other]].concat()))? {
                    continue 'halving;
                }
            }
            // One of them is tied to something, so each set of equal ones is tried alone.
            let mut values: Vec<_> = largest.iter().map(|it| self.value(it)).collect();
            values.sort_unstable();
            values.dedup();
            let equal_to =
                |value| largest.iter().filter(|it| self.value(it) == value).cloned().collect();
            for group in values.into_iter().rev().map(equal_to).collect::<Vec<Vec<_>>>() {
                if !cost.fits(budget) && !step(self, &mut cost, self.halved(&group))? {
                    self.free.retain(|it| !group.contains(it));
                }
            }
        }
        if !cost.fits(budget) {
            step(self, &mut cost, self.with_batch(&batch, BATCHES[1]))?;
        }
        Ok(cost)
    }

    /// For a problem that can only be priced by running it: goes up from the smallest sizes.
    pub(super) fn climb(&mut self, price: &mut Pricing) -> Result<Option<Cost>> {
        let batch = self.batch();
        self.free.retain(|it| Some(it) != batch.as_ref());
        let mut ladder = vec![self.sizes.clone(), self.with_batch(&batch, BATCHES[0])];
        self.sizes = ladder[1].clone();
        while !self.largest().is_empty() {
            self.sizes = self.halved(&self.largest());
            ladder.push(self.sizes.clone());
        }
        // Batches can be large, so the step back to the problem's own is never tried.
        ladder.remove(0);
        let mut found = None;
        for sizes in ladder.into_iter().rev() {
            let Some(cost) = price(&sizes)? else { continue };
            if cost.fits(self.budget)
                || found.is_none_or(|it: Cost| cost.narrow_groups < it.narrow_groups)
            {
                (found, self.sizes) = (Some(cost), sizes);
            }
            if !cost.fits(self.budget) {
                break;
            }
        }
        Ok(found)
    }

    fn value(&self, name: &str) -> i64 {
        self.sizes[name].as_int().unwrap_or(0)
    }

    fn batch(&self) -> Option<String> {
        let is_batch =
            |name: &&String| matches!(&*name.to_lowercase(), "batch_size" | "batch" | "bs");
        self.free.iter().find(is_batch).cloned()
    }

    fn with_batch(&self, batch: &Option<String>, most: i64) -> Bindings {
        let mut sizes = self.sizes.clone();
        sizes.extend(batch.iter().map(|it| (it.clone(), Number::Int(self.value(it).min(most)))));
        sizes
    }

    /// The free constants that are more than half of the largest.
    fn largest(&self) -> Vec<String> {
        let top = self.free.iter().map(|it| self.value(it)).max().unwrap_or(0);
        let is_large = |name: &&String| self.value(name) >= LEAST_HALVED.max(top / 2 + 1);
        self.free.iter().filter(is_large).cloned().collect()
    }

    fn halved(&self, names: &[String]) -> Bindings {
        let mut sizes = self.sizes.clone();
        let half = |name: &str| Number::Int(self.value(name) - self.value(name) / 2);
        sizes.extend(names.iter().map(|it| (it.clone(), half(it))));
        sizes
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NAMES: [&str; 4] = ["batch_size", "width", "depth", "kernel"];

    fn sizes(values: [i64; 4]) -> Bindings {
        NAMES.into_iter().map(str::to_owned).zip(values.map(Number::Int)).collect()
    }

    fn product(sizes: &Bindings) -> Cost {
        let bytes = sizes.values().map(|it| it.as_f64() as u64).product();
        Cost { flops: 0, peak_bytes: bytes, allocated_bytes: bytes, narrow_groups: 0 }
    }

    fn descended(full: [i64; 4], fixed: &Bindings, is_valid: fn(&Bindings) -> bool) -> Bindings {
        let mut search = Search::new(sizes(full), fixed, Cost::SMALL);
        let price = &mut |it: &Bindings| Ok(is_valid(it).then(|| product(it)));
        search.descend(product(&sizes(full)), price).unwrap();
        search.sizes
    }

    #[test]
    fn the_batch_goes_first_and_then_the_largest() {
        let free = Bindings::new();
        assert_eq!(descended([64, 64, 64, 3], &free, |_| true), sizes([64, 64, 64, 3]));
        assert_eq!(descended([4096, 512, 512, 3], &free, |_| true), sizes([4, 512, 512, 3]));
        assert_eq!(descended([64, 1 << 20, 512, 3], &free, |_| true), sizes([4, 8192, 512, 3]));
    }

    #[test]
    fn a_constant_that_is_tied_or_named_stays() {
        let is_valid = |it: &Bindings| it["width"] == Number::Int(5000);
        assert_eq!(
            descended([8, 5000, 4096, 3], &Bindings::new(), is_valid),
            sizes([4, 5000, 1024, 3])
        );
        let is_square = |it: &Bindings| it["width"] == it["batch_size"];
        assert_eq!(
            descended([1 << 15, 1 << 15, 1, 1], &Bindings::new(), is_square),
            sizes([8192, 8192, 1, 1])
        );
        let fixed = [("batch_size".to_owned(), Number::Int(64))].into();
        assert_eq!(descended([64, 1024, 1024, 3], &fixed, |_| true), sizes([64, 512, 512, 3]));
    }

    #[test]
    fn no_step_leaves_too_few_numbers_in_a_group() {
        let (full, budget) = (sizes([4, 1 << 16, 1 << 16, 1 << 10]), Cost::SMALL);
        let cost = |it: &Bindings| {
            let (width, groups) = (it["width"].as_f64(), it["kernel"].as_f64());
            let peak_bytes = (4.0 * width * it["depth"].as_f64()) as u64;
            Cost { peak_bytes, narrow_groups: (width < 64.0 * groups).into(), ..Cost::default() }
        };
        let mut search = Search::new(full.clone(), &Bindings::new(), budget);
        search.descend(cost(&full), &mut |it| Ok(Some(cost(it)))).unwrap();
        assert_eq!(search.sizes, sizes([4, 4096, 4096, 64]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_ways_end_within_the_budget_and_climbing_never_runs_far_beyond_it(
            batch in 1..5000_i64, width in 1..1_000_000_i64, depth in 1..1_000_000_i64,
        ) {
            let full = [batch, width, depth, 7];
            prop_assert!(product(&descended(full, &Bindings::new(), |_| true)).fits(Cost::SMALL));
            let (mut search, mut most) = (Search::new(sizes(full), &Bindings::new(), Cost::SMALL), 0);
            let mut price = |it: &Bindings| {
                most = product(it).peak_bytes.max(most);
                Ok(Some(product(it)))
            };
            prop_assert_eq!(search.climb(&mut price).unwrap(), Some(product(&search.sizes)));
            prop_assert!(product(&search.sizes).fits(Cost::SMALL) && most <= 4 * Cost::SMALL.peak_bytes);
        }
    }
}
