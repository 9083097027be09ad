//! Reads `eval_results.json`, and files of baseline times.

use std::collections::BTreeMap;
use std::path::Path;

use fairlap_task::{Error, Result, read_data};
use fairlap_verdict::Status;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::NS_IN_MS;
use crate::Reported;

/// The keys of `metadata` that say why a sample failed, with the most telling first.
const CAUSES: [&str; 7] = [
    "compilation_error",
    "runtime_error",
    "correctness_issue",
    "cuda_error",
    "other_error",
    "error_message",
    "error",
];

#[derive(Deserialize)]
struct Sample {
    #[serde(default)]
    sample_id: u32,
    compiled: bool,
    correctness: bool,
    #[serde(default)]
    metadata: Value,
    runtime: Option<f64>,
}

/// By problem and sample.
pub(super) fn results(file: &Path) -> Result<BTreeMap<(u32, u32), Reported>> {
    const REMEDY: &str = "it should be as KernelBench's eval_from_generations.py writes it";
    let refuse = |cause: String| Error::new(cause, REMEDY).at(file, None);
    let mut found = BTreeMap::new();
    for (key, samples) in object(file, REMEDY)? {
        let problem =
            key.trim().parse().map_err(|_| refuse(format!("`{key}` is no problem's number")))?;
        // Before it had samples, each problem had one object.
        let samples = if let Value::Array(samples) = samples { samples } else { vec![samples] };
        for original in samples {
            let sample = Sample::deserialize(&original)
                .map_err(|error| refuse(format!("problem {problem}: {error}")))?;
            if found.insert((problem, sample.sample_id), sample.reported(original)).is_some() {
                let cause = format!("problem {problem} has sample {} twice", sample.sample_id);
                let remedy = "remove the one that should not count";
                return Err(Error::new(cause, remedy).at(file, None));
            }
        }
    }
    Ok(found)
}

/// By the name of a problem's file.
pub(super) fn baseline_ns(file: &Path, level: u32) -> Result<BTreeMap<String, f64>> {
    const REMEDY: &str = "name a file such as results/timing/HARDWARE/baseline_time_torch.json";
    let levels = object(file, REMEDY)?;
    let problems =
        levels.get(&format!("level{level}")).and_then(Value::as_object).ok_or_else(|| {
            Error::new(format!("it has no times for level {level}"), REMEDY).at(file, None)
        })?;
    let timed = |(name, it): (&String, &Value)| Some((name.clone(), ns(it["mean"].as_f64())?));
    Ok(problems.iter().filter_map(timed).collect())
}

impl Sample {
    fn reported(&self, original: Value) -> Reported {
        let text = |key: &str| self.metadata[key].as_str().map(str::to_owned);
        let message = CAUSES.into_iter().find_map(text).unwrap_or_default();
        let status = match (self.compiled, self.correctness) {
            (true, true) => Status::Correct,
            (true, false) if text("runtime_error").is_some() => Status::Crashed,
            (true, false) => Status::WrongAnswer,
            (false, _) if text("error").is_some_and(|it| it.contains("timed out")) => {
                Status::Timeout
            }
            (false, _) => Status::BuildError,
        };
        Reported {
            candidate_ns: ns(self.runtime).filter(|_| status == Status::Correct),
            machine: text("hardware"),
            original,
            ..Reported::new(status, message)
        }
    }
}

fn ns(milliseconds: Option<f64>) -> Option<f64> {
    milliseconds.filter(|it| *it > 0.0).map(|it| it * NS_IN_MS)
}

fn object(file: &Path, remedy: &str) -> Result<Map<String, Value>> {
    serde_json::from_str(&standard(&read_data(file)?))
        .map_err(|error| Error::new(error.to_string(), remedy).at(file, error.line()))
}

/// Python writes numbers that are not finite as words, which JSON lacks. They become null.
fn standard(json: &str) -> String {
    let (mut text, mut rest) = (String::with_capacity(json.len()), json);
    let (mut is_quoted, mut is_escaped) = (false, false);
    while let Some(next) = rest.chars().next() {
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(|it| rest.starts_with(it));
        if let Some(word) = word.filter(|_| !is_quoted) {
            text += "null";
            rest = &rest[word.len()..];
            continue;
        }
        is_quoted ^= next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
        text.push(next);
        rest = &rest[next.len_utf8()..];
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pythons_words_for_numbers_become_null_outside_strings_only() {
        assert_eq!(
            standard(r#"["é\" NaN\\", NaN, -Infinity, "Infinity", -1]"#),
            r#"["é\" NaN\\", null, null, "Infinity", -1]"#
        );
    }
}
