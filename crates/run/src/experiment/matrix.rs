//! Makes a set-up for each combination of a matrix's values.

use fairlap_task::Result;
use indexmap::IndexMap;
use toml::Value;

use crate::keys::{Keys, Place};

const MOST_SETUPS: usize = 10_000;

struct Axis {
    name: String,
    place: Place,
    /// Each with its part of a set-up's name.
    values: IndexMap<String, Keys>,
}

/// A key that means nothing to a set-up's agent does not multiply it.
pub(super) fn expand(
    mut setups: Vec<(String, Keys)>,
    given: &[(&str, &Value, Place)],
) -> Result<Vec<(String, Keys)>> {
    let mut axes = Vec::new();
    for (name, values, place) in given {
        match values.as_table().filter(|_| *name == "limits") {
            Some(limits) => limits.iter().try_for_each(|(limit, values)| {
                axis(format!("limits.{limit}"), values, place).map(|it| axes.push(it))
            })?,
            None => axes.push(axis(name.to_string(), values, place)?),
        }
    }
    // The agent decides which of the others apply.
    axes.sort_by_key(|it| it.name != "agent");
    for Axis { name: key, place, values } in axes {
        if !setups.iter().any(|it| it.1.suits(&key)) {
            let cause = format!("`{key}` means nothing to any set-up's agent");
            return Err(place.error(cause, "leave it out"));
        }
        let vary = |(name, keys): (String, Keys)| match keys.suits(&key) {
            true => values
                .iter()
                .map(|(word, change)| (format!("{name}/{key}={word}"), keys.varied(change)))
                .collect(),
            false => vec![(name, keys)],
        };
        setups = setups.into_iter().flat_map(vary).collect();
        if setups.len() > MOST_SETUPS {
            let cause = format!("the matrix gives more than {MOST_SETUPS} set-ups");
            return Err(place.error(cause, "give it fewer values"));
        }
    }
    Ok(setups)
}

fn axis(name: String, values: &Value, place: &Place) -> Result<Axis> {
    let remedy = "write one such as language = [\"c\", \"fortran\"]";
    let lack = || place.error(format!("`{name}` needs a list of values here"), remedy);
    let mut changes = IndexMap::new();
    for (value, number) in
        values.as_array().filter(|it| !it.is_empty()).ok_or_else(lack)?.iter().zip(1..)
    {
        let mut change = Keys::default();
        change.set(&name, value.clone(), place)?;
        // A set-up's name is stored and published.
        let is_hidden = ["env", "extra_body"].contains(&&name[..]) && has_secret("", value);
        let part = if is_hidden { number.to_string() } else { word(value) };
        if changes.insert(part, change).is_some() {
            return Err(place
                .error(format!("`{name}` has the value `{}` twice", word(value)), "remove one"));
        }
    }
    Ok(Axis { name, place: place.clone(), values: changes })
}

fn has_secret(name: &str, value: &Value) -> bool {
    match value {
        Value::String(text) => fairlap_store::is_secret(name, text),
        Value::Array(items) => items.iter().any(|it| has_secret(name, it)),
        Value::Table(table) => {
            table.iter().any(|(key, it)| has_secret(&format!("{name}.{key}"), it))
        }
        _ => false,
    }
}

fn word(value: &Value) -> String {
    const MOST_CHARACTERS: usize = 60;
    let whole = match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(word).collect::<Vec<_>>().join("+"),
        Value::Table(table) => {
            let entries = table.iter().map(|(name, value)| format!("{name}:{}", word(value)));
            entries.collect::<Vec<_>>().join("+")
        }
        other => other.to_string(),
    };
    match whole.chars().count() {
        0 => "none".to_owned(),
        ..=MOST_CHARACTERS if !whole.contains(char::is_control) => whole,
        _ => blake3::hash(whole.as_bytes()).to_hex()[..8].to_owned(),
    }
}
