//! Writes a run as folders that KernelBench's analysis script takes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fairlap_task::{Error, level_and_number};
use fairlap_verdict::{SizeChoice, Status};
use serde_json::{Map, Value, json};

use super::{BASELINE_TIMES, CONFIGURATION, NS_IN_MS, RESULTS, UNTIMED, candidate_name, file_of};
use crate::formats::{check_empty, write_file};
use crate::{Outcome, Result, Setup, StoredSetup, StoredTrial, Trial};

/// One folder, which holds one set-up on one level.
pub struct Exported {
    pub folder: PathBuf,
    pub baseline_file: PathBuf,
    pub level: u32,
    pub trials: usize,
    /// Problems that the script leaves out of its speed scores: not judged, or correct but not timed.
    pub without_speed: usize,
}

/// Also gives the number of trials that are not on KernelBench's problems.
pub fn export(setups: &[StoredSetup], out: &Path) -> Result<(Vec<Exported>, usize)> {
    let (mut parts, mut others) = (BTreeMap::<_, Vec<_>>::new(), 0);
    for (index, of) in setups.iter().enumerate() {
        for stored in &of.trials {
            match level_and_number(Path::new(&stored.locator)) {
                Some((level, number)) => {
                    parts.entry((index, level)).or_default().push((number, stored))
                }
                None => others += 1,
            }
        }
    }
    if parts.is_empty() {
        let remedy = "this format holds only problems whose files are like level1/19_ReLU.py";
        return Err(Error::new("no trial is on a problem of KernelBench", remedy).into());
    }
    check_empty(out)?;
    let is_alone = parts.len() == 1;
    let write = |((index, level), mut trials): ((usize, u32), Vec<(u32, &StoredTrial)>)| {
        let setup = &setups[index].setup;
        let name = setup.name.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
        let folder = match out.join(format!("{name}_level{level}")) {
            _ if is_alone => out.into(),
            taken if taken.exists() => out.join(format!("{name}_{index}_level{level}")),
            free => free,
        };
        trials.sort_by_key(|(number, it)| (*number, it.trial.repeat));
        write_level(folder, setup, level, &trials)
    };
    Ok((parts.into_iter().map(write).collect::<Result<_>>()?, others))
}

fn write_level(
    folder: PathBuf,
    setup: &Setup,
    level: u32,
    trials: &[(u32, &StoredTrial)],
) -> Result<Exported> {
    let write = |name: &str, text: &[u8]| write_file(&folder.join(name), text);
    let (mut results, mut times, mut without_speed) = (Map::new(), Map::new(), 0);
    for of_problem in trials.chunk_by(|one, other| one.0 == other.0) {
        let (number, first) = of_problem[0];
        let mut samples = Vec::new();
        for (_, StoredTrial { trial, candidate, .. }) in of_problem {
            if let Some(candidate) = candidate {
                write(&candidate_name(level, number, trial.repeat), candidate.source.bytes())?;
            }
            samples.extend(sample(trial, setup));
        }
        if !samples.is_empty() {
            results.insert(number.to_string(), samples.into());
        }
        match baseline_ms(&first.trial, setup) {
            Some(mean) => drop(times.insert(file_of(&first.locator), json!({ "mean": mean }))),
            None => without_speed += 1,
        }
    }
    let options = &setup.options;
    let configuration = json!({
        "run_name": setup.name, "level": level, "model_name": setup.origin.get("model"),
        "problem_ids": BTreeSet::from_iter(trials.iter().map(|it| it.0)),
        "precision": options.precision, "rules": options.rules, "baseline": options.baseline,
        "size": options.size.clone().unwrap_or(SizeChoice::Preset("small".into())),
        "device": options.device,
    });
    write(RESULTS, format!("{:#}\n", Value::Object(results)).as_bytes())?;
    write(BASELINE_TIMES, format!("{:#}\n", json!({ format!("level{level}"): times })).as_bytes())?;
    // JSON is YAML too.
    write(CONFIGURATION, format!("{configuration:#}\n").as_bytes())?;
    let baseline_file = folder.join(BASELINE_TIMES);
    Ok(Exported { folder, baseline_file, level, trials: trials.len(), without_speed })
}

fn candidate_ms(trial: &Trial) -> Option<f64> {
    trial.outcome.times()[2].map(|ns| ns / NS_IN_MS)
}

/// The script divides this by the candidate's time, and so gets the paired speedup. It counts only
/// the problems that have an entry, so a failure gets one too.
fn baseline_ms(trial: &Trial, setup: &Setup) -> Option<f64> {
    if trial.grade(&setup.options).passes {
        return Some(candidate_ms(trial)? * trial.speedup()?);
    }
    trial.status().is_none_or(Status::is_judged).then_some(UNTIMED)
}

/// `None` for a trial that was not judged.
fn sample(trial: &Trial, setup: &Setup) -> Option<Value> {
    let (status, passes) = (trial.status(), trial.grade(&setup.options).passes);
    let metadata = match &trial.outcome {
        _ if status.is_some_and(|it| !it.is_judged()) => return None,
        Outcome::Imported(reported) => {
            let mut original = reported.original.clone();
            original.as_object_mut()?.insert("sample_id".into(), trial.repeat.into());
            return Some(original);
        }
        Outcome::Missing(_) | Outcome::Aborted(_) => json!({ "error": "there is no candidate" }),
        Outcome::Judged(verdict) => {
            let mut metadata = json!({ "hardware": verdict.machine.cpu, "device": verdict.device });
            let forbidden = setup.options.forbidden_in(verdict).map(|it| it.explanation());
            let key = match verdict.status {
                Status::BuildError => "compilation_error",
                Status::Correct | Status::WrongAnswer | Status::Violation => "correctness_issue",
                _ => "runtime_error",
            };
            if !passes {
                let explanation = forbidden.filter(|_| verdict.message.is_empty());
                metadata[key] = json!(explanation.unwrap_or(&verdict.message));
            }
            metadata["fairlap"] = json!(verdict);
            metadata
        }
    };
    let runtime = candidate_ms(trial).filter(|_| passes);
    Some(json!({
        "sample_id": trial.repeat,
        "compiled": status.is_some_and(|it| it != Status::BuildError),
        "correctness": passes,
        "metadata": metadata,
        "runtime": runtime.unwrap_or(UNTIMED),
        "runtime_stats": runtime.map_or(json!({}), |it| json!({ "mean": it })),
    }))
}
