//! Presets, the `fuzzed` ranges and the space of settings.

use std::iter::successors;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::manifest::Manifest;
use super::sparse;
use crate::{Bindings, Domain, Draw, Expr, Number, Result, SizeSpace, Sizes};

const LADDER: [&str; 4] = ["S", "M", "L", "XL"];
const FUZZED: &str = "fuzzed";
const MOST_CONFIGURATIONS: usize = 10_000;

pub(super) fn number(value: &Value) -> Option<Number> {
    Number::deserialize(value).ok()
}

/// The presets that are single points. Symbols that are not numbers are dropped.
pub(super) fn points(manifest: &Manifest) -> IndexMap<&str, Bindings> {
    let presets = manifest.parameters.iter().filter(|(name, _)| *name != FUZZED);
    let numbers = |values: &IndexMap<String, Value>| {
        values.iter().filter_map(|(name, it)| Some((name.clone(), number(it)?))).collect()
    };
    presets.map(|(name, values)| (name.as_str(), numbers(values))).collect()
}

pub(super) fn read(manifest: &Manifest) -> Result<Sizes> {
    let points = points(manifest);
    let ladder: Vec<_> = LADDER.iter().filter_map(|name| points.get(name)).cloned().collect();
    let Some(largest) = ladder.last() else {
        let cause = "`parameters` has none of the presets S, M, L and XL";
        return Err(manifest.error("parameters", cause));
    };
    let mut presets: IndexMap<_, _> =
        points.iter().map(|(name, it)| (name.to_string(), fixed(it))).collect();
    let fuzzed = match manifest.parameters.get(FUZZED) {
        Some(block) => {
            let mut space = fixed(largest);
            space.retain(|name, _| !block.contains_key(name));
            space.extend(draws(block.iter(), manifest)?);
            space
        }
        None => around(largest, &points, manifest.data_dims.as_deref()),
    };
    presets.extend([(FUZZED.into(), fuzzed), ("full".into(), fixed(largest))]);
    let written = manifest.constraints.iter().chain(&manifest.fuzz.constraints).cloned();
    let constraints: Vec<_> = written.chain(sparse::constraints(manifest)).collect();
    let configurations = configurations(manifest, &constraints)?;
    Ok(Sizes { presets, domain: Domain::Ladder(ladder), configurations, constraints })
}

fn fixed(point: &Bindings) -> SizeSpace {
    point.iter().map(|(name, value)| (name.clone(), Draw::Fixed(*value))).collect()
}

/// Within 15% of the largest preset, for each integer that presets scale and that may vary.
fn around(
    largest: &Bindings,
    points: &IndexMap<&str, Bindings>,
    varying: Option<&[String]>,
) -> SizeSpace {
    let draw = |name: &String, value: Number| match value {
        _ if varying.is_some_and(|names| !names.contains(name)) => Draw::Fixed(value),
        Number::Int(size @ 2..) if points.values().any(|it| it.get(name) != Some(&value)) => {
            let [low, high] = [0.85, 1.15].map(|share| (size as f64 * share) as i64);
            Draw::Range { low, high, step: 1 }
        }
        _ => Draw::Fixed(value),
    };
    largest.iter().map(|(name, value)| (name.clone(), draw(name, *value))).collect()
}

fn draws<'a>(
    entries: impl Iterator<Item = (&'a String, &'a Value)>,
    manifest: &Manifest,
) -> Result<SizeSpace> {
    entries.map(|(name, value)| Ok((name.clone(), draw(name, value, manifest)?))).collect()
}

fn numbers(list: &Value) -> Option<Vec<Number>> {
    list.as_array().filter(|it| !it.is_empty())?.iter().map(number).collect()
}

fn draw(name: &str, value: &Value, manifest: &Manifest) -> Result<Draw> {
    const FORMULAS: [&str; 2] = ["derive", "construct"];
    if let Some(text) = FORMULAS.iter().find_map(|key| value[key].as_str()) {
        let entries = value.as_object().into_iter().flatten();
        let locals = entries.filter(|(key, _)| !FORMULAS.contains(&key.as_str()));
        let formula = Expr::parse(text).map_err(|cause| manifest.error(FUZZED, cause))?;
        return Ok(Draw::Formula { formula, locals: draws(locals, manifest)? });
    }
    let smooth = value["smooth"].as_i64().zip(numbers(&value["range"]));
    let draw = match numbers(value).as_deref() {
        None if let Some((most_factor, ends)) = smooth => smooth_numbers(most_factor, &ends),
        Some(&[Number::Int(low), Number::Int(high)]) => {
            (low <= high).then_some(Draw::Range { low, high, step: 1 })
        }
        Some(ends @ [_, _]) => Some(Draw::OneOf(ends.to_vec())),
        _ => number(value).map(Draw::Fixed).or_else(|| numbers(&value["set"]).map(Draw::OneOf)),
    };
    let cause = || format!("the fuzzed size `{name}` is not a number, range, set or formula");
    draw.ok_or_else(|| manifest.error(FUZZED, cause()))
}

/// Those between the two ends that have no prime factor above `most_factor`.
fn smooth_numbers(most_factor: i64, ends: &[Number]) -> Option<Draw> {
    let &[Number::Int(low), Number::Int(high)] = ends else { return None };
    let mut found = vec![1_i64];
    for prime in [2, 3, 5, 7, 11, 13].into_iter().filter(|&prime| prime <= most_factor) {
        let multiples = |start| {
            successors(Some(start), |it: &i64| it.checked_mul(prime).filter(|&it| it <= high))
        };
        found = found.into_iter().flat_map(multiples).collect();
    }
    let within =
        Vec::from_iter(found.into_iter().filter(|&it| it >= low).sorted().map(Number::Int));
    (!within.is_empty()).then_some(Draw::OneOf(within))
}

fn configurations(manifest: &Manifest, constraints: &[Expr]) -> Result<Vec<Bindings>> {
    let invalid = |fault: &str| manifest.error("config", format!("`config` {fault}"));
    let mut rows = vec![Bindings::new()];
    match &manifest.config {
        Value::Array(written) if !written.is_empty() => {
            rows = serde_json::from_value(manifest.config.clone())
                .map_err(|_| invalid("has a row that is not all numbers"))?;
        }
        Value::Object(knobs) => {
            for (name, knob) in knobs {
                let values =
                    number(&knob["value"]).map(|it| vec![it]).or_else(|| numbers(&knob["domain"]));
                let values = values
                    .ok_or_else(|| invalid(&format!("gives `{name}` no `value` or `domain`")))?;
                if rows.len() * values.len() > MOST_CONFIGURATIONS {
                    let fault = format!("has more than {MOST_CONFIGURATIONS} combinations");
                    return Err(invalid(&fault));
                }
                let with = |(mut row, value): (Bindings, Number)| {
                    row.insert(name.clone(), value);
                    row
                };
                rows = rows.into_iter().cartesian_product(values).map(with).collect();
            }
        }
        _ => {}
    }
    for row in &mut rows {
        row.extend(manifest.init.constants.clone());
    }
    rows.retain(|row| {
        let mut decided =
            constraints.iter().filter(|it| it.names().iter().all(|name| row.contains_key(*name)));
        decided.all(|it| it.eval(row).is_ok_and(Number::is_true))
    });
    if rows.is_empty() {
        return Err(invalid("has no combination that meets the constraints"));
    }
    Ok(rows)
}
