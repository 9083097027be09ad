//! How a kernel's arrays are dealt out to MPI ranks.

use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Arg, Decomposition, Kernel, Scheme, listed};

/// In the form that HPCAgent-Bench's submissions have. An array that is left out is replicated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Distribution {
    /// Ranks lie on it in row-major order.
    pub grid: Vec<usize>,
    #[serde(default)]
    pub arrays: IndexMap<String, ArrayLayout>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArrayLayout {
    axes: Vec<Axis>,
    #[serde(skip_serializing)]
    replicated: bool,
    #[serde(skip_serializing)]
    location: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Axis {
    /// `None` for an axis that every rank has whole.
    grid_dim: Option<usize>,
    scheme: Scheme,
    #[serde(skip_serializing_if = "Option::is_none")]
    block_size: Option<usize>,
}

impl Kernel {
    /// The size that each of an array's axes is, where it is one.
    fn axis_names(&self, arg: &Arg) -> Vec<Option<String>> {
        match self.decomposition.as_ref().and_then(|it| it.axes.get(&arg.name)) {
            Some(names) => names.iter().cloned().map(Some).collect(),
            None => arg.shape.iter().flatten().map(|it| it.as_name().map(str::to_owned)).collect(),
        }
    }

    /// The task's own, if it has one.
    pub fn distribution(&self, ranks: usize) -> Option<Distribution> {
        let Decomposition { dimensions, scheme, block_size, splits, .. } =
            self.decomposition.as_ref()?;
        let block_size = (*scheme == Scheme::BlockCyclic).then_some(*block_size);
        let mut arrays = IndexMap::new();
        for arg in &self.args {
            let names = self.axis_names(arg);
            let mut axes = vec![Axis::default(); names.len()];
            for (dimension, sizes) in dimensions.iter().enumerate() {
                let is_split = |name: &Option<String>| {
                    name.as_ref().is_some_and(|name| sizes.contains(name))
                        && splits.get(&arg.name).is_none_or(|own| own == name)
                };
                if let Some(axis) = names.iter().position(is_split) {
                    axes[axis] = Axis { grid_dim: Some(dimension), scheme: *scheme, block_size };
                }
            }
            if axes.iter().any(|it| it.grid_dim.is_some()) {
                arrays.insert(arg.name.clone(), ArrayLayout { axes, ..ArrayLayout::default() });
            }
        }
        Some(Distribution { grid: even_grid(ranks, dimensions.len()), arrays })
    }
}

/// With its longer sides first.
fn even_grid(ranks: usize, dimensions: usize) -> Vec<usize> {
    if dimensions <= 1 {
        return vec![ranks];
    }
    let is_long_enough = |side: &usize| side.saturating_pow(dimensions as u32) >= ranks;
    let side = (1..=ranks).filter(is_long_enough).find(|it| ranks.is_multiple_of(*it)).unwrap_or(1);
    [vec![side], even_grid(ranks / side, dimensions - 1)].concat()
}

impl Distribution {
    /// Says why it does not suit the kernel on so many ranks.
    pub fn check(&self, kernel: &Kernel, ranks: usize) -> Result<(), String> {
        let size = self.grid.iter().try_fold(1_usize, |all, it| all.checked_mul(*it));
        if size != Some(ranks) || self.grid.is_empty() || self.grid.len() > MOST_DIMENSIONS {
            return Err(format!("the grid {:?} must hold {ranks} ranks", self.grid));
        }
        let arrays = || kernel.args.iter().filter(|it| it.shape.is_some());
        for (name, layout) in &self.arrays {
            let Some(arg) = arrays().find(|it| it.name == *name) else {
                let known = listed(arrays().map(|it| &it.name));
                return Err(format!("there is no array `{name}`; the task has {known}"));
            };
            let (axes, rank) = (self.axes(name), kernel.axis_names(arg).len());
            let used = axes.iter().filter_map(|it| it.grid_dim).collect_vec();
            if layout.location.as_ref().is_some_and(|it| it != "host") {
                return Err(format!("`{name}` must be on the host: ranks have no device"));
            } else if !axes.is_empty() && rank > 0 && axes.len() != rank {
                return Err(format!("`{name}` has {rank} axes, not {}", axes.len()));
            } else if used.iter().any(|it| *it >= self.grid.len()) || !used.iter().all_unique() {
                let need = "a dimension of the grid to itself";
                return Err(format!("each split axis of `{name}` needs {need}"));
            } else if axes.iter().any(|it| it.block_size == Some(0)) {
                return Err(format!("the `block_size` of `{name}` must be at least 1"));
            }
        }
        Ok(())
    }

    fn axes(&self, array: &str) -> &[Axis] {
        self.arrays.get(array).filter(|it| !it.replicated).map_or(&[], |it| &it.axes)
    }

    pub fn ranks(&self) -> usize {
        self.grid.iter().product()
    }

    /// Whether no two ranks have the same element.
    pub fn is_partition(&self, array: &str) -> bool {
        let parts = self.axes(array).iter().filter_map(|it| Some(self.grid[it.grid_dim?]));
        parts.product::<usize>() == self.ranks()
    }

    /// Whether each axis is at least as long as the ranks that share it.
    pub fn could_reach_all(&self, array: &str, shape: &[usize]) -> bool {
        let fits = |(axis, &length): (&Axis, &usize)| {
            axis.grid_dim.is_none_or(|it| length >= self.grid[it])
        };
        self.axes(array).iter().zip(shape).all(fits)
    }

    /// The indices along one axis that a rank holds, in order.
    pub fn owned(&self, array: &str, axis: usize, length: usize, rank: usize) -> Vec<Range<usize>> {
        self.owned_along(self.axes(array).get(axis).copied().unwrap_or_default(), length, rank)
    }

    fn owned_along(&self, axis: Axis, length: usize, rank: usize) -> Vec<Range<usize>> {
        let (parts, place) = axis.grid_dim.map_or((1, 0), |dimension| {
            let step: usize = self.grid[dimension + 1..].iter().product();
            (self.grid[dimension], rank / step % self.grid[dimension])
        });
        let Some(block) = axis.block().filter(|_| parts > 1) else {
            let start = |place: usize| place * (length / parts) + place.min(length % parts);
            return std::iter::once(start(place)..start(place + 1)).collect();
        };
        let block = block.min(length.max(1));
        let starts = (place * block..length).step_by(parts * block);
        starts.map(|start| start..length.min(start + block)).collect()
    }

    /// A size is a rank's own extent if all its axes are split alike. Otherwise it stays whole.
    fn split_of(&self, kernel: &Kernel, size: &str) -> Option<Axis> {
        let mut axes = kernel.args.iter().flat_map(|arg| {
            let named = kernel.axis_names(arg).into_iter().enumerate();
            let sized = named.filter(|it| it.1.as_deref() == Some(size));
            sized.map(|(at, _)| self.axes(&arg.name).get(at).copied().unwrap_or_default())
        });
        let first = axes.next().filter(|it| it.grid_dim.is_some())?;
        axes.all(|it| (it.grid_dim, it.block()) == (first.grid_dim, first.block())).then_some(first)
    }

    pub fn is_local(&self, kernel: &Kernel, size: &str) -> bool {
        self.split_of(kernel, size).is_some()
    }

    /// What a rank is given for a size whose whole value is `length`.
    pub fn local_size(&self, kernel: &Kernel, size: &str, length: usize, rank: usize) -> usize {
        let axis = self.split_of(kernel, size).unwrap_or_default();
        self.owned_along(axis, length, rank).iter().map(Range::len).sum()
    }

    /// For a statement: one line for each array.
    pub(crate) fn describe(&self, array: &str) -> String {
        let describe = |(at, axis): (usize, &Axis)| {
            let how = match axis.block() {
                None => "in one block for each rank (the first ones get any remainder)".to_owned(),
                Some(1) => "cyclically".to_owned(),
                Some(size) => {
                    format!("cyclically in blocks of {size} (at small sizes, a rank may get none)")
                }
            };
            let dimension = axis.grid_dim?;
            Some(format!("axis {at} is dealt out {how} along dimension {dimension} of the grid"))
        };
        let splits: Vec<_> = self.axes(array).iter().enumerate().filter_map(describe).collect();
        if splits.is_empty() { "every rank has all of it".to_owned() } else { splits.join("; ") }
    }
}

const MOST_DIMENSIONS: usize = 8;

impl Axis {
    /// `None` for one block a rank.
    fn block(self) -> Option<usize> {
        match self.scheme {
            Scheme::Block => None,
            Scheme::Cyclic => Some(1),
            Scheme::BlockCyclic => Some(self.block_size.unwrap_or(1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn owned(scheme: Scheme, block: usize, parts: usize, length: usize) -> Vec<Vec<usize>> {
        let axis = Axis { grid_dim: Some(0), scheme, block_size: Some(block) };
        let distribution = Distribution { grid: vec![parts], arrays: IndexMap::new() };
        let of =
            |rank| distribution.owned_along(axis, length, rank).into_iter().flatten().collect();
        (0..parts).map(of).collect()
    }

    #[test]
    fn indices_and_grids_are_dealt_as_scalapack_and_mpi_deal_them() {
        assert_eq!(owned(Scheme::Block, 2, 3, 7), [vec![0, 1, 2], vec![3, 4], vec![5, 6]]);
        assert_eq!(owned(Scheme::Cyclic, 2, 3, 7), [vec![0, 3, 6], vec![1, 4], vec![2, 5]]);
        assert_eq!(owned(Scheme::BlockCyclic, 2, 3, 7), [vec![0, 1, 6], vec![2, 3], vec![4, 5]]);
        assert_eq!([4, 6, 7].map(|it| even_grid(it, 2)), [[2, 2], [3, 2], [7, 1]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), ..Default::default() })]
        #[test]
        fn every_index_has_one_owner(scheme in 0..3_usize, block in 1..9_usize, parts in 1..9_usize, length in 0..99_usize) {
            let scheme = [Scheme::Block, Scheme::Cyclic, Scheme::BlockCyclic][scheme];
            let mut all = owned(scheme, block, parts, length).concat();
            all.sort_unstable();
            prop_assert_eq!(all, Vec::from_iter(0..length));
        }
    }
}
