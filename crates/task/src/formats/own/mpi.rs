//! The table `[mpi]`.

use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use crate::{Arg, Decomposition, Document, Program, Result, Scheme, listed};

/// An array is split along its first axis that has one of the split sizes. The first blocks get the
/// remainder.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    /// One size for each dimension of the grid of ranks.
    split: Spanned<Vec<String>>,
    /// `block` (the default), `cyclic` or `block_cyclic`.
    #[serde(default)]
    scheme: Scheme,
    /// The block of `block_cyclic`.
    block_size: Option<std::num::NonZero<usize>>,
    /// For weak scaling: 2 says that twice the split sizes take four times the work. Default: the
    /// number of split sizes.
    work_exponent: Option<Spanned<f64>>,
}

pub(super) fn read(
    table: &Table,
    args: &[Arg],
    expert: Option<Program>,
    document: &Document,
) -> Result<Decomposition> {
    let extents = args.iter().flat_map(|it| it.shape.iter().flatten());
    let axes = extents.filter_map(|it| it.as_name()).sorted().dedup().collect_vec();
    let split = table.split.get_ref();
    let are_axes = split.iter().all(|name| axes.contains(&name.as_str()));
    if split.is_empty() || !are_axes || !split.iter().all_unique() {
        let cause = "`split` needs sizes that are axes";
        let remedy =
            format!("name one for each dimension of the grid of ranks, from {}", listed(axes));
        return Err(document.error(table.split.span(), cause, remedy));
    }
    if let Some(exponent) = &table.work_exponent
        && !(0.1..100.0).contains(exponent.get_ref())
    {
        let remedy = "write 2 if twice the sizes take four times the work";
        return Err(document.error(exponent.span(), "`work_exponent` is out of range", remedy));
    }
    Ok(Decomposition {
        dimensions: split.iter().map(|it| vec![it.clone()]).collect(),
        scheme: table.scheme,
        block_size: table.block_size.map_or(1, usize::from),
        work_exponent: table.work_exponent.as_ref().map_or(split.len() as f64, |it| *it.get_ref()),
        expert,
        ..Decomposition::default()
    })
}
