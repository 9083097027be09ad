//! `[sizes]`, `[min_sizes]` and `constraints`.

use indexmap::IndexMap;
use toml::{Spanned, Value};

use super::args::check_name;
use super::manifest::Manifest;
use crate::Document;
use crate::error::listed;
use crate::{Draw, Number, Result, SizeSpace, Sizes};

const KEYS_ABOVE_TABLES: [&str; 11] = [
    "args",
    "title",
    "description",
    "tags",
    "symbol",
    "baseline",
    "cflags",
    "wrapper",
    "constraints",
    "module",
    "import_paths",
];

pub(super) fn read(manifest: &Manifest, document: &Document) -> Result<Sizes> {
    let (mut full, mut minimums) = (SizeSpace::new(), IndexMap::new());
    for (name, value) in &manifest.sizes {
        let draw = draw(name, value, document)?;
        if let Draw::Range { low, .. } = draw {
            minimums.insert(name.clone(), low.min(1));
        }
        full.insert(name.clone(), draw);
    }
    for (name, least) in &manifest.min_sizes {
        let error = |cause: String, remedy: String| document.error(least.span(), cause, remedy);
        match full.get(name) {
            Some(Draw::Range { low, .. }) if (0..=*low).contains(least.get_ref()) => {
                minimums.insert(name.clone(), *least.get_ref())
            }
            Some(Draw::Range { low, .. }) => {
                let remedy = format!("use 0 to {low}, where its timed range starts");
                return Err(error(format!("the minimum of `{name}` is {least}"), remedy));
            }
            Some(_) => {
                let cause = format!("`{name}` is fixed, so it has no minimum");
                return Err(error(cause, "remove this line".into()));
            }
            None => {
                let remedy = format!("add it to [sizes], which has {}", listed(full.keys()));
                let error = error(format!("`{name}` is not a size"), remedy);
                return Err(error.suggest(name, full.keys()));
            }
        };
    }
    let constraints = manifest.constraints.iter().map(|it| document.expression(it, &full));
    let constraints = constraints.collect::<Result<_>>()?;
    Ok(Sizes { constraints, ..Sizes::declared(full, minimums) })
}

/// TOML reads `1e4` as a float.
fn whole(value: &Value) -> Value {
    match value {
        Value::Float(it) if it.fract() == 0.0 && it.abs() < 1e18 => Value::Integer(*it as i64),
        Value::Array(items) => Value::Array(items.iter().map(whole).collect()),
        other => other.clone(),
    }
}

fn draw(name: &str, value: &Spanned<Value>, document: &Document) -> Result<Draw> {
    let error = |cause: String, remedy: &str| Err(document.error(value.span(), cause, remedy));
    check_name(name, value.span(), document)?;
    let written = whole(value.get_ref());
    match (&written, written.as_array().map(Vec::as_slice)) {
        (Value::Integer(size @ 0..), _) => Ok(Draw::Fixed(Number::Int(*size))),
        (_, Some(&[Value::Integer(low @ 0..), Value::Integer(high)])) if low <= high => {
            Ok(Draw::Range { low, high, step: 1 })
        }
        (_, Some([Value::Integer(0..), Value::Integer(0..)])) => {
            error(format!("the range of `{name}` is inverted"), "write [low, high]")
        }
        _ if KEYS_ABOVE_TABLES.contains(&name) => {
            error(format!("`{name}` is inside [sizes]"), "move it above the first [table]")
        }
        _ => error(
            format!("`{name}` is not a valid size"),
            "write a whole number that is not negative, or [low, high]",
        ),
    }
}
