//! `task.toml` as it is written, with the place of each value.

use std::ops::Range;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Spanned, Value};

use crate::error::listed;
use crate::text::line_at;
use crate::{DType, Error, Expr, Number, Result, Tolerance};

const NEWEST_FORMAT: i64 = 1;

pub(crate) struct Document {
    pub path: PathBuf,
    pub text: String,
}

/// What a listing needs, and what decides how the rest is read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Heading {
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
    pub cflags: Option<Spanned<Value>>,
    pub constraints: Vec<Spanned<Value>>,
    pub args: Option<Spanned<Vec<Spanned<ArgEntry>>>>,
    pub sizes: IndexMap<String, Spanned<Value>>,
    pub min_sizes: IndexMap<String, Spanned<i64>>,
    pub tolerance: Option<Spanned<Tolerance>>,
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
    pub(super) fn is_patch(&self) -> bool {
        self.kind.as_ref().is_some_and(|it| it.get_ref() == "patch")
    }
}

impl Document {
    pub(super) fn heading(&self) -> Result<Heading> {
        self.parse()
    }

    pub(crate) fn manifest(&self) -> Result<Manifest> {
        self.checked_heading().and_then(|_| self.parse())
    }

    pub(super) fn checked_heading(&self) -> Result<Heading> {
        let heading = self.heading()?;
        if let Some(format) =
            heading.format.as_ref().filter(|it| !(1..=NEWEST_FORMAT).contains(it.get_ref()))
        {
            let cause = format!(
                "the task has format {format}, and this fairlap reads format {NEWEST_FORMAT}"
            );
            return Err(self.error(format.span(), cause, "upgrade fairlap, or correct `format`"));
        }
        match &heading.kind {
            Some(kind) if kind.get_ref() != "kernel" && !heading.is_patch() => Err(self.error(
                kind.span(),
                format!("unknown kind `{kind}`"),
                "write kind = \"kernel\" or kind = \"patch\"",
            )),
            _ => Ok(heading),
        }
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error: toml::de::Error| {
            let (span, message) = (error.span().unwrap_or_default(), error.message());
            if let Some((cause, remedy)) = self.slip(&span, message) {
                return self.error(span, cause, remedy);
            }
            // serde quotes the offending name, then all that it knows.
            let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
            match quoted.split_first() {
                Some((given, known)) if message.starts_with("unknown ") => {
                    let noun = if message.starts_with("unknown field") { "key" } else { "value" };
                    let remedy = format!("use one of {}", listed(known));
                    let ours = DType::from_foreign_name(given).filter(|_| known.contains(&"f64"));
                    let is_of_patch = ["repo", "test"].contains(given) && known.contains(&"args");
                    let remedy =
                        if is_of_patch { "add kind = \"patch\"".to_owned() } else { remedy };
                    self.error(span, format!("unknown {noun} `{given}`"), remedy)
                        .suggest(&ours.map_or(given.to_string(), |it| it.to_string()), known)
                }
                Some((key, _)) if message.starts_with("missing field") => {
                    self.error(span, format!("the key `{key}` is missing"), "add it")
                }
                _ => self.error(
                    span,
                    message.replace("a sequence", "a list"),
                    "correct this line; docs/tasks.md describes each key",
                ),
            }
        })
    }

    /// The cause and remedy of a syntax error that TOML's own words would not explain.
    fn slip(&self, span: &Range<usize>, message: &str) -> Option<(String, String)> {
        if ["unknown ", "missing field", "invalid type", "duplicate"]
            .iter()
            .any(|it| message.starts_with(it))
        {
            return None;
        }
        let line = self.text.lines().nth(line_at(&self.text, span.start) - 1)?;
        let word = self.text.get(span.clone())?;
        let is_invisible = |it: &char| !it.is_ascii() && (it.is_whitespace() || *it == '\u{200b}');
        if line.trim_start().starts_with("```") || line.starts_with("~~~") {
            Some(("this line is a Markdown fence".into(), "delete it, and its partner".into()))
        } else if let Some(space) = line.chars().find(is_invisible) {
            let cause = format!(
                "this line has a no-break or other special space (U+{:04X})",
                u32::from(space)
            );
            Some((cause, "replace each with a plain space".into()))
        } else if word.starts_with(char::is_alphabetic)
            && ["quoted", "invalid float", "invalid boolean"].iter().any(|it| message.contains(it))
        {
            Some((
                format!("`{word}` is not in quotes"),
                format!("quote a name or an expression: \"{word}\""),
            ))
        } else {
            None
        }
    }

    pub(crate) fn error(
        &self,
        span: Range<usize>,
        cause: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Error {
        Error::new(cause, remedy).at(&self.path, line_at(&self.text, span.start))
    }

    /// A number, or a string that holds an expression over `sizes`.
    pub(super) fn expression<T>(
        &self,
        value: &Spanned<Value>,
        sizes: &IndexMap<String, T>,
    ) -> Result<Expr> {
        let remedy = "write a number, or an expression over the sizes in quotes, such as \"n + 1\"";
        let expr = match value.get_ref() {
            Value::Integer(number) => Number::Int(*number).into(),
            Value::Float(number) if number.is_finite() => Number::Float(*number).into(),
            Value::Boolean(truth) => Number::Bool(*truth).into(),
            Value::String(text) => {
                Expr::parse(text).map_err(|cause| self.error(value.span(), cause, remedy))?
            }
            other => {
                return Err(self.error(
                    value.span(),
                    format!("`{other}` is not a finite number"),
                    remedy,
                ));
            }
        };
        if let Some(name) = expr.names().into_iter().find(|name| !sizes.contains_key(*name)) {
            let remedy = format!("add it to [sizes], which has {}", listed(sizes.keys()));
            return Err(self
                .error(value.span(), format!("`{name}` is not a size"), remedy)
                .suggest(name, sizes.keys()));
        }
        Ok(expr)
    }
}
