//! Writes a run as the results table.

use std::collections::BTreeSet;
use std::io::{self, Write};

use itertools::Itertools;
use serde_json::{Map, Number, Value, json};

use super::FORMULA_STARTS;
use super::columns::is_ours;
use crate::{Setup, StoredSetup, StoredTrial};

pub fn write_csv(setups: &[StoredSetup], out: impl Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let as_io = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    for (index, row) in rows(setups).enumerate() {
        if index == 0 {
            writer.write_record(row.keys().map(|name| cell(&json!(name)))).map_err(as_io)?;
        }
        writer.write_record(row.values().map(cell)).map_err(as_io)?;
    }
    writer.flush()
}

pub fn write_json_lines(setups: &[StoredSetup], mut out: impl Write) -> io::Result<()> {
    rows(setups).try_for_each(|row| writeln!(out, "{}", Value::Object(row)))?;
    out.flush()
}

/// As a spreadsheet must get it, to take no text for a formula.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.starts_with(FORMULA_STARTS) => format!("'{text}"),
        Value::String(text) => text.clone(),
        Value::Array(words) => cell(&words.iter().filter_map(Value::as_str).join(" ").into()),
        other => other.to_string(),
    }
}

fn rows(setups: &[StoredSetup]) -> impl Iterator<Item = Map<String, Value>> {
    let trials = || setups.iter().flat_map(|of| of.trials.iter().map(|it| (&of.setup, it)));
    // The columns that an import kept. Every row gets all of them.
    let kept = trials().flat_map(|(_, stored)| stored.cells.keys()).filter(|it| !is_ours(it));
    let kept = BTreeSet::from_iter(kept);
    trials().map(move |(setup, stored)| {
        let mut row = row(setup, stored);
        row.extend(kept.iter().map(|name| (name.to_string(), json!(stored.cell(name)))));
        row
    })
}

pub(crate) fn row(setup: &Setup, stored: &StoredTrial) -> Map<String, Value> {
    let (trial, model) = (&stored.trial, setup.setting("model").as_str());
    let (verdict, effort) = (trial.verdict(), trial.effort.as_ref());
    let (speedup, tokens) =
        (trial.outcome.speedup_with_interval(), effort.map(|it| it.tokens).unwrap_or_default());
    let times = trial.outcome.times().map(|it| match it {
        Some(time) if time.fract() == 0.0 && time < u64::MAX as f64 => json!(time as u64),
        other => json!(other),
    });
    // Only an agent's model is known to start with its provider.
    let (provider, name) = model
        .filter(|_| !setup.setting("prompt_hash").is_null())
        .and_then(|it| it.split_once('/'))
        .unzip();
    let size = verdict.map(|verdict| verdict.size_assignments().join(","));
    let used =
        effort.map(|it| it.used.iter().filter(|it| *it.1).map(|it| it.0).collect::<Vec<_>>());
    let columns = [
        ("setup", json!(setup.name)),
        ("task", json!(trial.task)),
        ("status", json!(trial.status_name())),
        ("repeat", json!(trial.repeat)),
        ("turn", json!(effort.and_then(|it| it.turns))),
        ("family", json!(trial.family)),
        ("category", json!(stored.category)),
        (
            "language",
            stored.language.as_ref().map_or(setup.setting("language").clone(), |it| json!(it)),
        ),
        ("model", json!(name.or(model))),
        ("provider", json!(provider)),
        ("device", json!(verdict.map_or(setup.options.device, |it| it.device))),
        ("rules", json!(stored.rules(setup))),
        ("size", json!(size.filter(|it| !it.is_empty()))),
        ("machine", json!(stored.machine())),
        ("flags", json!(stored.flags())),
        ("baseline_ns", times[0].clone()),
        ("expert_ns", times[1].clone()),
        ("candidate_ns", times[2].clone()),
        ("speedup", json!(trial.speedup())),
        ("low", json!(speedup.and_then(|it| it.low))),
        ("high", json!(speedup.and_then(|it| it.high))),
        ("finding", json!(trial.outcome.finding())),
        ("tokens_input", json!(tokens.input)),
        ("tokens_cache_read", json!(tokens.cache_read)),
        ("tokens_cache_write", json!(tokens.cache_write)),
        ("tokens_output", json!(tokens.output)),
        ("tokens_ideally_cached", json!(effort.and_then(|it| it.ideally_cached))),
        ("spend", json!(effort.and_then(|it| it.spend))),
        ("agent_seconds", json!(effort.and_then(|it| it.seconds))),
        ("ending", json!(effort.map(|it| it.ending))),
        ("labels", json!(effort.map(|it| &it.labels))),
        ("used", json!(used)),
        ("message", json!(Some(trial.outcome.message()).filter(|it| !it.is_empty()))),
    ];
    let is_from_table = setup.setting("imported") == "csv";
    let as_imported = |(name, value): (&str, Value)| match name {
        "model" | "provider" | "device" | "size" | "ending" if is_from_table => {
            (name.to_owned(), json!(stored.cell(name)))
        }
        // A row without a candidate has no other place for its times.
        "baseline_ns" | "expert_ns" | "candidate_ns" if let Some(text) = stored.cell(name) => {
            (name.to_owned(), text.parse::<Number>().map_or(json!(text), Value::Number))
        }
        "labels" | "used" if is_from_table => (
            name.to_owned(),
            json!(stored.cell(name).map(|it| Vec::from_iter(it.split_whitespace()))),
        ),
        _ => (name.to_owned(), value),
    };
    columns.into_iter().map(as_imported).collect()
}
