//! The formats in which a kernel offers its sparse matrices, and the arguments of each.

use indexmap::IndexMap;
use serde_json::Value;

use super::entries::MatrixEntry;
use super::manifest::Manifest;
use crate::{Arg, DType, Expr, Result, Role, SparseFormat, Values};

const FORMATS: [&str; 6] = ["csr", "csc", "coo", "bsr", "dia", "ell"];
const BLOCK_EDGES: [i64; 3] = [2, 4, 8];

/// A role and a shape, in which `@` is the matrix's name.
type Buffer = (&'static str, &'static str);

/// The format's buffers, and the scalars that it adds.
fn parts(format: &str) -> Option<(&[Buffer], &[&str])> {
    Some(match format {
        "csr" => (&[("indptr", "ROWS + 1"), ("indices", "NNZ"), ("data", "NNZ")], &[]),
        "csc" => (&[("indptr", "COLUMNS + 1"), ("indices", "NNZ"), ("data", "NNZ")], &[]),
        "coo" => (&[("row", "NNZ"), ("col", "NNZ"), ("data", "NNZ")], &[]),
        "bsr" => (
            &[("indptr", "@_mb + 1"), ("indices", "@_nnzb"), ("data", "@_nnzb, @_bs, @_bs")],
            &["bs", "mb", "nnzb"],
        ),
        "dia" => (&[("data", "@_ndiag, COLUMNS"), ("offsets", "@_ndiag")], &["ndiag"]),
        "ell" => (&[("indices", "ROWS, @_width"), ("data", "ROWS, @_width")], &["width"]),
        _ => return None,
    })
}

impl MatrixEntry {
    pub(super) fn default_format(&self) -> &str {
        self.default.as_deref().unwrap_or(FORMATS[0])
    }

    fn offers(&self, format: &str) -> bool {
        self.offered.as_ref().is_none_or(|offered| offered.iter().any(|it| it == format))
    }

    /// The buffers by role, and the scalars.
    pub(super) fn args(
        &self,
        manifest: &Manifest,
        name: &str,
        format: &str,
    ) -> Result<(IndexMap<String, Arg>, Vec<Arg>)> {
        let unknown =
            || manifest.error("layouts", format!("the format `{format}` is not supported"));
        let (buffers, scalars) = parts(format).ok_or_else(unknown)?;
        let arg = |role: &str, dtype, shape| Arg {
            name: format!("{name}_{role}"),
            dtype,
            shape,
            role: Role::In,
            values: Values::Initialized,
        };
        let [rows, columns] = &self.logical_shape;
        let extent = |word: &str| match word {
            "NNZ" => self.nnz.clone(),
            _ if word.starts_with("ROWS") => word.replacen("ROWS", rows, 1),
            _ if word.starts_with("COLUMNS") => word.replacen("COLUMNS", columns, 1),
            _ => word.replace('@', name),
        };
        let mut args = IndexMap::new();
        for &(role, shape) in buffers {
            let (role, dtype) = match role {
                "data" if !self.pattern => {
                    (role, manifest.dtype(self.dtype.as_deref().unwrap_or("float64"))?)
                }
                // Blocks and diagonals hold padding too, which the indexes do not tell from entries.
                "data" if ["bsr", "dia"].contains(&format) => ("mask", DType::U8),
                "data" => continue,
                _ => (role, DType::I64),
            };
            let shape = manifest.shape(name, &Value::from_iter(shape.split(", ").map(extent)))?;
            args.insert(role.to_owned(), arg(role, dtype, Some(shape)));
        }
        Ok((args, scalars.iter().map(|role| arg(role, DType::I64, None)).collect()))
    }
}

/// As in `cg[csc]` and `cg[bsr:4]`, the default first. A bare `bsr` has the smallest blocks.
pub(super) fn offered(manifest: &Manifest) -> IndexMap<String, SparseFormat> {
    let Some(first) = manifest.layouts.values().next() else { return IndexMap::new() };
    let mut offered = IndexMap::new();
    for name in [first.default_format()].into_iter().chain(FORMATS) {
        let blocks = if name == "bsr" { BLOCK_EDGES.map(Some).into() } else { vec![None] };
        for format in blocks.into_iter().map(|block| SparseFormat { name: name.to_owned(), block })
        {
            let has_inputs = manifest.init.scenarios.is_empty()
                || !scenarios(manifest, Some(&format)).is_empty();
            if has_inputs && manifest.layouts.values().all(|matrix| matrix.offers(name)) {
                offered.entry(name.to_owned()).or_insert(format.clone());
                offered.entry(label(&format)).or_insert(format);
            }
        }
    }
    offered
}

fn label(SparseFormat { name, block }: &SparseFormat) -> String {
    block.map_or_else(|| name.clone(), |edge| format!("{name}:{edge}"))
}

/// Those whose matrices the format can hold without too much padding.
pub(super) fn scenarios(manifest: &Manifest, format: Option<&SparseFormat>) -> Vec<String> {
    let suits = |scenario: &Value| match (scenario["layouts"].as_array(), format) {
        (Some(layouts), Some(format)) => {
            layouts.iter().any(|it| *it == format.name || *it == label(format))
        }
        _ => true,
    };
    let scenarios = manifest.init.scenarios.iter().filter(|(_, scenario)| suits(scenario));
    scenarios.map(|(name, _)| name.clone()).collect()
}

/// Every edge of a block divides the extents of a matrix that is offered in blocks.
pub(super) fn constraints(manifest: &Manifest) -> Vec<Expr> {
    let blocked = manifest.layouts.values().filter(|matrix| matrix.offers("bsr"));
    let extents = blocked
        .flat_map(|matrix| &matrix.logical_shape)
        .filter(|it| crate::text::is_identifier(it));
    let largest = BLOCK_EDGES[BLOCK_EDGES.len() - 1];
    let extents = indexmap::IndexSet::<_>::from_iter(extents).into_iter();
    extents.filter_map(|name| Expr::parse(&format!("{name} % {largest} == 0")).ok()).collect()
}
