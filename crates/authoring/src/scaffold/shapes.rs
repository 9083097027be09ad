//! From how far a function reaches into its arrays to their shapes.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::interval::Interval;
use super::polynomial::Polynomial;
use super::usage::{ArrayUse, ELEMENT, Usage};

const LARGEST_MINIMUM: i64 = 6;
const ENTRIES_PER_ROW: i64 = 8;

pub(super) struct Shapes {
    /// Symbols that decide a length or a loop's bound, in the order of the parameters.
    pub sizes: IndexSet<String>,
    pub minimums: IndexMap<String, i64>,
    /// The largest value allowed in each array that holds indexes or loop bounds.
    pub largest: IndexMap<String, Polynomial>,
}

fn known(usage: &ArrayUse) -> impl Iterator<Item = &Interval> {
    usage.axes.iter().flatten().flatten()
}

impl Shapes {
    /// `integers` are the integer parameters, and `declared` the extents that the source states.
    pub(super) fn new(
        usage: &Usage,
        integers: &[String],
        declared: &[&Polynomial],
        first_index: i64,
    ) -> Self {
        let highs = usage.arrays.values().flat_map(known).map(|it| &it.high);
        let lengths = highs.map(Polynomial::rounded_up).chain(declared.iter().copied().cloned());
        let mut used: IndexSet<String> = usage.loop_bounds.clone();
        used.extend(lengths.flat_map(|it| it.symbols().cloned().collect::<Vec<_>>()));

        let unused = |counts_entries: bool| {
            integers.iter().find(|it| !used.contains(*it) && it.contains("nz") == counts_entries)
        };
        let main = integers.iter().find(|it| used.contains(*it)).or(integers.first());
        let main = main.map_or(Polynomial::constant(256), |it| Polynomial::symbol(it));
        let mut largest = IndexMap::new();
        for (symbol, array) in used.iter().filter_map(|it| Some((it, it.strip_prefix(ELEMENT)?))) {
            let bounds_a_loop = usage.loop_bounds.contains(symbol);
            let spare = unused(bounds_a_loop).map(|it| Polynomial::symbol(it));
            let value = if bounds_a_loop {
                spare.unwrap_or_else(|| main.times(&Polynomial::constant(ENTRIES_PER_ROW)))
            } else {
                let length = length_of_target(symbol, usage).or(spare);
                length.unwrap_or(main.clone()).shifted(first_index - 1)
            };
            largest.insert(array.to_owned(), value);
        }
        used.extend(largest.values().flat_map(Polynomial::symbols).cloned());
        let mut sizes: IndexSet<_> =
            integers.iter().filter(|it| used.contains(*it)).cloned().collect();
        if sizes.is_empty() && usage.arrays.values().any(is_opaque) {
            sizes.extend(integers.first().cloned());
        }
        Self { sizes, minimums: IndexMap::new(), largest }
    }

    /// The lengths that an axis must reach, without those that another covers.
    pub(super) fn lengths(
        &mut self,
        indexes: &[Option<Interval>],
        at_least: Option<Polynomial>,
    ) -> Vec<Polynomial> {
        let mut lengths: Vec<_> = at_least.into_iter().collect();
        for index in indexes.iter().flatten() {
            let shortfall = index.low.constant_term().saturating_neg();
            self.raise_minimum(&index.low.shifted(shortfall), shortfall);
            let resolve = |name: &str| {
                let largest = name.strip_prefix(ELEMENT).and_then(|array| self.largest.get(array));
                largest.cloned().unwrap_or_else(|| Polynomial::symbol(name))
            };
            let length = index.high.substituted(resolve).shifted(1).rounded_up();
            if length.typical() > 0 && !lengths.iter().any(|it| it.covers(&length)) {
                lengths.retain(|it| !length.covers(it));
                lengths.push(length);
            }
        }
        // `a[2]` beside `a[i]` means a minimum size, not a longer array.
        lengths.sort_by_key(|it| std::cmp::Reverse(it.degree()));
        if let [length, constant] = lengths.as_slice()
            && constant.as_constant().is_some_and(|least| self.raise_minimum(length, least))
        {
            lengths.pop();
        }
        lengths
    }

    /// Does nothing, and says so, unless `size` is a bare size and `least` is small.
    fn raise_minimum(&mut self, size: &Polynomial, least: i64) -> bool {
        let Some(([name], 1)) = size.as_product() else { return false };
        if !(2..=LARGEST_MINIMUM).contains(&least) || !self.sizes.contains(name) {
            return false;
        }
        let minimum = self.minimums.entry(name.clone()).or_default();
        *minimum = least.max(*minimum);
        true
    }
}

/// Whether the array is used in ways that say nothing of its length.
pub(super) fn is_opaque(usage: &ArrayUse) -> bool {
    let has_unknown = usage.escapes || usage.axes.iter().flatten().any(Option::is_none);
    has_unknown
        && known(usage).all(|it| it.high.as_constant().is_some_and(|last| last < LARGEST_MINIMUM))
}

/// The length of an array that is indexed by the element `symbol`, if a loop shows it.
fn length_of_target(symbol: &str, usage: &Usage) -> Option<Polynomial> {
    let axes = usage.arrays.values().flat_map(|it| &it.axes);
    let mut targets =
        axes.filter(|axis| axis.iter().flatten().any(|it| it.high.symbols().eq([symbol])));
    targets.find_map(|axis| {
        let lengths = axis.iter().flatten().map(|it| it.high.shifted(1).rounded_up());
        lengths
            .filter(|it| it.degree() > 0 && !it.symbols().any(|it| it.starts_with(ELEMENT)))
            .max_by_key(Polynomial::typical)
    })
}

pub(super) fn extent(lengths: &[Polynomial]) -> String {
    let texts = lengths.iter().join(", ");
    if lengths.len() > 1 { format!("max({texts})") } else { texts }
}

/// A flat array whose length is a product has one axis for each factor, with strides last.
pub(super) fn factored(lengths: &[Polynomial], usage: &ArrayUse) -> Vec<String> {
    let product = if let [only] = lengths { only.as_product() } else { None };
    let Some((factors @ [_, ..], count)) = product else { return vec![extent(lengths)] };
    let mut axes = factors.to_vec();
    axes.sort_by_key(|it| usage.in_indexes.get_index_of(it));
    axes.extend((count != 1).then(|| count.to_string()));
    axes
}
