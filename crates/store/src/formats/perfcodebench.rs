//! Takes in the candidates and results that a PerfCodeBench checkout holds. Nothing is judged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fairlap_task::text::{children, file_name};
use fairlap_task::{Catalog, Entry, Error, Harness, read_code, read_text};
use fairlap_verdict::{Options, Rules, Status};
use itertools::Itertools;
use serde_json::{Value, json};

use super::select_in_checkout;
use crate::{Outcome, Planned, Reported, Result, RunFolder, Setup, Submission, refusal};

const CANDIDATES: &str = "candidate";
const LOG: &str = "eval_result.json";
const SOURCE: &str = "model_output_solution_source";
/// A failing command that starts with one of these was a build.
const BUILDERS: [&str; 5] = ["g++", "gcc", "javac", "nvcc", "go"];

#[derive(clap::Args)]
pub struct Import {
    /// The checkout, or a selector of its tasks, such as SUITE@cpu
    pub path: String,
    /// The run folder to write; it gains a set-up for each model
    #[arg(long, value_name = "RUN")]
    pub out: PathBuf,
    /// Only this model; may be repeated [default: all that have a candidate]
    #[arg(long, value_name = "NAME")]
    pub model: Vec<String>,
}

impl Import {
    /// One set-up for each model. Everything is read before anything is written.
    pub fn write(&self, catalog: &Catalog) -> Result<Vec<Setup>> {
        let entries = self.entries(catalog)?;
        let models = self.models(&entries)?;
        let (suites, mut rows) = (catalog.suites(), BTreeMap::<_, Vec<_>>::new());
        for (entry, folder) in &entries {
            let planned = Planned::load(entry, &suites)?;
            let Some(harness) = planned.task.harness() else { continue };
            for model in &models {
                let (submission, outcome) = read_candidate(&folder.join(model), harness)?;
                rows.entry(model).or_default().push((planned.answered(0, submission), outcome));
            }
        }
        let has_answered = |rows: &[(Planned, Outcome)]| {
            rows.iter().any(|it| !matches!(it.1, Outcome::Missing(_)))
        };
        rows.retain(|_, rows| !self.model.is_empty() || has_answered(rows));
        if rows.is_empty() {
            let remedy = format!("a model's are in TASK/{CANDIDATES}/MODEL/");
            let cause = "its tasks have no stored candidate";
            return Err(refusal(Path::new(&self.path), cause, &remedy));
        }
        let with_setup = |(model, rows): (&String, _)| {
            let origin = json!({ "imported": "perfcodebench", "model": model.replace("__", "/") });
            let options = Options { rules: Rules::Published, ..Options::default() };
            (Setup::new(model, &origin, options), rows)
        };
        let setups = Vec::from_iter(rows.into_iter().map(with_setup));
        RunFolder::import(&self.out, &setups, "choose another --out")?;
        Ok(setups.into_iter().map(|(setup, _)| setup).collect())
    }

    /// Each with its folder of candidates.
    fn entries(&self, catalog: &Catalog) -> Result<Vec<(Entry, PathBuf)>> {
        let with_folder = |entry: Entry| {
            entry.perfcodebench_folder().map(|it| it.join(CANDIDATES)).map(|it| (entry, it))
        };
        let entries: Vec<_> =
            select_in_checkout(catalog, &self.path)?.into_iter().filter_map(with_folder).collect();
        if entries.is_empty() {
            let remedy = "name the checkout, which has the folder executable_tasks";
            let cause = "these are not PerfCodeBench's tasks";
            return Err(refusal(Path::new(&self.path), cause, remedy));
        }
        Ok(entries)
    }

    fn models(&self, entries: &[(Entry, PathBuf)]) -> Result<BTreeSet<String>> {
        let folders = entries.iter().flat_map(|it| children(&it.1)).filter(|it| it.is_dir());
        let known: BTreeSet<_> = folders.map(|it| file_name(&it)).collect();
        let wanted: BTreeSet<_> = self.model.iter().map(|it| it.replace('/', "__")).collect();
        if let Some(name) = wanted.difference(&known).next() {
            let remedy = format!("choose from {}", known.iter().join(", "));
            let error = Error::new(format!("no task has a candidate by `{name}`"), remedy);
            return Err(error.suggest(name, &known).into());
        }
        Ok(if wanted.is_empty() { known } else { wanted })
    }
}

fn read_candidate(folder: &Path, harness: &Harness) -> Result<(Submission, Outcome)> {
    let file = |name: &str| Some(folder.join(name)).filter(|it| it.exists());
    let log = file(LOG).map(|it| read_text(&it)).transpose()?;
    let log = log.map(|it| serde_json::from_str::<Value>(&it)).transpose().map_err(|error| {
        let cause = format!("this is not JSON: {error}");
        refusal(&folder.join(LOG), cause, "correct it, or move it away")
    })?;
    let mut log = log.unwrap_or_default();
    let logged = log.as_object_mut().and_then(|it| it.shift_remove(SOURCE));
    let source = file(&harness.solution_name).map(|it| read_code(&it)).transpose()?;
    let source = source.or_else(|| Some(logged?.as_str()?.into()));
    let status = status(&log["candidate"]);
    let time = |side: &str| {
        let median = log[side]["median_elapsed_ns"].as_f64();
        median.filter(|it| *it > 0.0 && log[side]["all_ok"] == true)
    };
    let reported = match status {
        Some(status) => {
            Reported::new(status, log["candidate"]["error"].as_str().unwrap_or_default())
        }
        None if source.is_none() => return Ok((Submission::Missing(None), Outcome::Missing(None))),
        None => Reported::new(Status::Unsupported, format!("{LOG} has no result for it")),
    };
    let [baseline_ns, expert_ns, candidate_ns] = ["baseline", "reference", "candidate"].map(time);
    let reported = Reported { baseline_ns, expert_ns, candidate_ns, original: log, ..reported };
    Ok((Submission::of(harness.language, source), Outcome::Imported(reported)))
}

/// `None` where the log has no result.
fn status(result: &Value) -> Option<Status> {
    let (kind, error) =
        (result["error_type"].as_str(), result["error"].as_str().unwrap_or_default());
    // Python quotes each word of the failing command.
    let command = error.split(['[', ']']).nth(1).unwrap_or_default();
    let mut words = command.split(',').map(|it| it.trim().trim_matches('\''));
    let program = words.find(|it| *it != "env" && !it.contains('='));
    Some(match result["status"].as_str()? {
        "ok" if result["all_ok"] == true => Status::Correct,
        "timeout" => Status::Timeout,
        "error" if matches!(kind, Some("OSError" | "PermissionError")) => Status::JudgeError,
        "error" if program.is_some_and(|it| BUILDERS.contains(&it)) => Status::BuildError,
        "error" if error.contains("died with") => Status::Crashed,
        "ok" | "error" => Status::WrongAnswer,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logged_error_is_told_by_the_command_that_failed_and_how() {
        let of = |kind: &str, error: &str| {
            status(&json!({ "status": "error", "error_type": kind, "error": error }))
        };
        let failed = |command: &str, how: &str| {
            of("CalledProcessError", &format!("Command '[{command}]' {how}."))
        };
        let exit = "returned non-zero exit status 1";
        assert_eq!(failed("'g++', '-O3'", exit), Some(Status::BuildError));
        assert_eq!(failed("'env', 'GOCACHE=/b', 'go', 'build'", exit), Some(Status::BuildError));
        assert_eq!(failed("'env', 'A=/go', 'python3', 'main.py'", exit), Some(Status::WrongAnswer));
        assert_eq!(failed("'/b/bench'", "died with <Signals.SIGSEGV: 11>"), Some(Status::Crashed));
        assert_eq!(of("OSError", "[Errno 26] Text file busy"), Some(Status::JudgeError));
        assert_eq!(status(&json!({ "status": "missing_candidate" })), None);
    }
}
