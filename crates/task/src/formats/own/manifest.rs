//! `task.toml` as it is written, with the place of each value.

use indexmap::IndexMap;
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::error::listed;
use crate::{DType, Document, Expr, Kind, Library, Number, Result, Tolerance};

const NEWEST_FORMAT: i64 = 1;

/// What a listing needs, and what decides how the rest is read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Heading {
    format: Option<Spanned<i64>>,
    kind: Option<Spanned<String>>,
    pub title: Option<String>,
    pub tags: Vec<String>,
}

/// A function on arrays needs `args`. A Python task needs `kind`, and has no `args`.
/// An unknown key is an error.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Manifest {
    /// 1, the only format so far.
    #[serde(rename = "format")]
    _format: i64,
    /// `kernel` (the default) for a function on arrays, `python` or `patch`.
    #[serde(rename = "kind")]
    _kind: String,
    /// Shown to agents and in listings. Default: the folder's name.
    pub title: Option<String>,
    /// Shown to agents.
    pub description: String,
    /// For selectors such as `SUITE@TAG`.
    pub tags: Vec<String>,
    /// The function's name, in the reference and in candidates. Default: `kernel`.
    pub symbol: Option<Spanned<String>>,
    /// For a Python task: the module of yours that defines the function. The task then runs in your
    /// environment, and cannot be sent to a server or exported.
    pub module: Option<Spanned<String>>,
    /// The folders to import that module from, relative to the task's.
    pub import_paths: Vec<Spanned<String>>,
    /// `"reference"` times the reference as it ships, with no translation, fast math or vector math
    /// library.
    pub baseline: Option<Spanned<String>>,
    /// A file that is appended to the reference and to each candidate. It defines `fairlap_call`
    /// with `args`, and calls `symbol`.
    pub wrapper: Option<Spanned<String>>,
    /// The other files that the function is built with.
    pub library: Option<Spanned<Library>>,
    /// Flags for every C, C++ and Fortran build, as a list or one string.
    pub cflags: Option<Spanned<Value>>,
    /// Expressions that all sizes must meet, such as `["k <= n"]`.
    pub constraints: Vec<Spanned<Value>>,
    /// The function's arguments, in order.
    pub args: Option<Spanned<Vec<Spanned<ArgEntry>>>>,
    /// For each size, `[low, high]` is timed within that range and checked at smaller values too.
    /// One number fixes it.
    pub sizes: IndexMap<String, Spanned<Value>>,
    /// The smallest valid value of a size. Default: 1, or 0 in a Python task.
    pub min_sizes: IndexMap<String, Spanned<i64>>,
    /// Replaces the calibrated tolerance.
    pub tolerance: Option<Spanned<Tolerance>>,
    /// How the arrays are split among MPI ranks.
    pub mpi: Option<super::mpi::Table>,
}

/// An expression is Python over the sizes, in quotes. It may use `+ - * / // % ** <<`, comparisons,
/// `and`, `or`, `not`, `a if c else b`, lists, `min`, `max`, `abs`, `round`, `len`, `int`, `float`
/// and `bool`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { name = \"x\", type = \"f64\" }")]
pub(crate) struct ArgEntry {
    /// Letters, digits and `_`, and no Python keyword.
    pub name: String,
    /// `f32`, `f64`, `c64`, `c128`, `i8` to `i64`, `u8` to `u64`, or `bool`. An array may also be
    /// `f16` or `bf16`. C gets those as `_Float16` and as the bits in a `uint16_t`; Python gets
    /// `float16` and a `float32` copy.
    #[serde(rename = "type")]
    pub dtype: DType,
    /// The extents in row-major order, each a number or an expression. Without it, the argument is
    /// a scalar.
    pub shape: Option<Vec<Spanned<Value>>>,
    /// `in` (the default); `out`, which must be written in full; `inout`; or `return`, for a scalar
    /// that the function returns.
    #[serde(default)]
    pub role: RoleEntry,
    /// The least and the greatest value, each a number or an expression. Default: any finite value
    /// of a moderate scale.
    pub range: Option<Spanned<Vec<Spanned<Value>>>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RoleEntry {
    #[default]
    In,
    Out,
    InOut,
    Return,
}

impl Heading {
    pub(crate) fn kind(&self) -> Kind {
        match self.kind.as_ref().map(|kind| kind.get_ref().as_str()) {
            Some("patch") => Kind::Patch,
            Some("python") => Kind::Python,
            _ => Kind::Kernel,
        }
    }
}

impl Document {
    pub(crate) fn heading(&self) -> Result<Heading> {
        let heading: Heading = self.parse()?;
        if let Some(format) = &heading.format
            && !(1..=NEWEST_FORMAT).contains(format.get_ref())
        {
            let cause = format!(
                "the task has format {format}, and this fairlap reads format {NEWEST_FORMAT}"
            );
            return Err(self.error(format.span(), cause, "upgrade fairlap, or correct `format`"));
        }
        let is_known = |kind: &str| ["kernel", "python", "patch"].contains(&kind);
        if let Some(kind) = heading.kind.as_ref().filter(|it| !is_known(it.get_ref())) {
            let remedy = "write kind = \"kernel\", \"python\" or \"patch\"";
            return Err(self.error(kind.span(), format!("unknown kind `{kind}`"), remedy));
        }
        Ok(heading)
    }

    /// A number, or a string that holds an expression over `sizes`.
    pub(super) fn expression<T>(
        &self,
        value: &Spanned<Value>,
        sizes: &IndexMap<String, T>,
    ) -> Result<Expr> {
        let remedy = "write a number, or an expression over the sizes in quotes, such as \"n + 1\"";
        let error = |cause| self.error(value.span(), cause, remedy);
        let expr = match value.get_ref() {
            Value::Integer(number) => Number::Int(*number).into(),
            Value::Float(number) if number.is_finite() => Number::Float(*number).into(),
            Value::Boolean(truth) => Number::Bool(*truth).into(),
            Value::String(text) => Expr::parse(text).map_err(error)?,
            other => return Err(error(format!("`{other}` is not a finite number"))),
        };
        if let Some(name) = expr.names().into_iter().find(|name| !sizes.contains_key(*name)) {
            let remedy = format!("add it to [sizes], which has {}", listed(sizes.keys()));
            let error = self.error(value.span(), format!("`{name}` is not a size"), remedy);
            return Err(error.suggest(name, sizes.keys()));
        }
        Ok(expr)
    }
}
