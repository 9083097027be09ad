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

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Manifest {
    #[serde(rename = "format")]
    _format: i64,
    #[serde(rename = "kind")]
    _kind: String,
    pub title: Option<String>,
    pub description: String,
    pub tags: Vec<String>,
    pub symbol: Option<Spanned<String>>,
    pub module: Option<Spanned<String>>,
    pub import_paths: Vec<Spanned<String>>,
    pub baseline: Option<Spanned<String>>,
    pub wrapper: Option<Spanned<String>>,
    pub library: Option<Spanned<Library>>,
    pub cflags: Option<Spanned<Value>>,
    pub constraints: Vec<Spanned<Value>>,
    pub args: Option<Spanned<Vec<Spanned<ArgEntry>>>>,
    pub sizes: IndexMap<String, Spanned<Value>>,
    pub min_sizes: IndexMap<String, Spanned<i64>>,
    pub tolerance: Option<Spanned<Tolerance>>,
    pub mpi: Option<super::mpi::Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { name = \"x\", type = \"f64\" }")]
pub(crate) struct ArgEntry {
    pub name: String,
    #[serde(rename = "type")]
    pub dtype: DType,
    pub shape: Option<Vec<Spanned<Value>>>,
    #[serde(default)]
    pub role: RoleEntry,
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
