//! A manifest's `mpi` block.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;

use super::entries::Entry;
use crate::{Decomposition, Scheme};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block {
    decomposition: Split,
    arrays: IndexMap<String, Vec<String>>,
    /// The size along which each array is split, if it is.
    split: IndexMap<String, Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Split {
    axis: Vec<String>,
    scheme: Scheme,
    grid_ndim: usize,
    block_size: usize,
    work_exponent: Option<f64>,
}

impl Block {
    pub(super) fn decomposition(&self, args: &IndexMap<String, Entry>) -> Option<Decomposition> {
        let Split { axis, scheme, grid_ndim, block_size, work_exponent } = &self.decomposition;
        let has_partitioned = args.values().any(|entry| entry.partitioned);
        let whole = args.iter().filter(|(_, entry)| has_partitioned && !entry.partitioned);
        let splits = whole.map(|(name, _)| (name.clone(), None)).chain(self.split.clone());
        let dimensions = match grid_ndim {
            0 | 1 => {
                vec![axis.iter().chain(self.split.values().flatten()).unique().cloned().collect()]
            }
            _ => axis.iter().take(*grid_ndim).map(|it| vec![it.clone()]).collect(),
        };
        (!axis.is_empty()).then(|| Decomposition {
            dimensions,
            scheme: *scheme,
            block_size: (*block_size).max(1),
            work_exponent: work_exponent.filter(|it| *it > 0.0).unwrap_or(1.0),
            axes: self.arrays.clone(),
            splits: splits.collect(),
            expert: None,
        })
    }
}
