//! A manifest's `mpi` block.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::{Decomposition, Scheme};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block {
    decomposition: Split,
    arrays: IndexMap<String, Vec<String>>,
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
    pub(super) fn decomposition(&self) -> Option<Decomposition> {
        let Split { axis, scheme, grid_ndim, block_size, work_exponent } = &self.decomposition;
        let dimensions = match grid_ndim {
            0 | 1 => vec![axis.clone()],
            _ => axis.iter().take(*grid_ndim).map(|it| vec![it.clone()]).collect(),
        };
        (!axis.is_empty()).then(|| Decomposition {
            dimensions,
            scheme: *scheme,
            block_size: (*block_size).max(1),
            work_exponent: work_exponent.filter(|it| *it > 0.0).unwrap_or(1.0),
            axes: self.arrays.clone(),
            expert: None,
        })
    }
}
