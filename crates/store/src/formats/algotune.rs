//! Takes in the solutions and speedups that an AlgoTune checkout holds. Nothing is judged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fairlap_task::text::{children, file_name};
use fairlap_task::{Bundle, Catalog, Error, PYTHON, read_text};
use fairlap_verdict::{Interval, Options, Rules, Status};
use itertools::Itertools;
use serde_json::{Value, json};

use super::select_in_checkout;
use crate::{Outcome, Planned, Reported, Result, RunFolder, Setup, Submission, refusal};

const SUMMARY: &str = "reports/agent_summary.json";
const SOLUTIONS: &str = "results";
/// The one model whose folder is not named as its results are.
const RENAMED: (&str, &str) = ("deepseek-reasoner", "R1");
const DATE_DIGITS: usize = 8;

/// By task, and then by model.
type Summary = BTreeMap<String, BTreeMap<String, Value>>;

#[derive(clap::Args)]
pub struct Import {
    /// The checkout, or a selector of its tasks, such as SUITE@lite
    pub path: String,
    /// The run folder to write; it gains a set-up for each model
    #[arg(long, value_name = "RUN")]
    pub out: PathBuf,
    /// Only this model, as agent_summary.json names it; may be repeated [default: all]
    #[arg(long, value_name = "NAME")]
    pub model: Vec<String>,
}

impl Import {
    /// One set-up for each model. Everything is read before anything is written.
    pub fn write(&self, catalog: &Catalog) -> Result<Vec<Setup>> {
        let entries = select_in_checkout(catalog, &self.path)?;
        let Some(checkout) = entries.iter().find_map(|entry| entry.algotune_checkout()) else {
            let remedy = "name the checkout, which has the folder AlgoTuneTasks";
            return Err(refusal(Path::new(&self.path), "these are not AlgoTune's tasks", remedy));
        };
        let file = checkout.join(SUMMARY);
        let summary: Summary = serde_json::from_str(&read_text(&file)?).map_err(|error| {
            refusal(&file, format!("this is no summary of results: {error}"), "restore it")
        })?;
        let (suites, folders) = (catalog.suites(), children(&checkout.join(SOLUTIONS)));
        let tasks = entries.iter().filter(|entry| entry.algotune_checkout() == Some(checkout));
        let tasks = tasks.map(|entry| Planned::load(entry, &suites));
        let tasks = tasks.collect::<fairlap_task::Result<Vec<_>>>()?;

        let mut setups = Vec::new();
        for model in self.models(&summary)? {
            let wanted = comparable(if model == RENAMED.0 { RENAMED.1 } else { model });
            let folder = folders.iter().find(|folder| comparable(&file_name(folder)) == wanted);
            let row = |planned: &Planned| {
                let name = planned.task.id.rsplit('/').next().unwrap_or_default();
                let solution =
                    folder.map(|it| it.join(name)).filter(|it| it.join("solver.py").exists());
                let source = solution.map(|folder| Bundle::read(&folder, "solve")).transpose()?;
                let outcome = outcome(
                    summary.get(name).and_then(|results| results.get(model)),
                    source.is_some(),
                );
                Ok((planned.answered(0, Submission::of(&PYTHON, source)), outcome))
            };
            let rows = tasks.iter().map(row).collect::<Result<Vec<_>>>()?;
            let origin = json!({ "imported": "algotune", "model": model });
            let options = Options { rules: Rules::Published, ..Options::default() };
            setups.push((Setup::new(model, &origin, options), rows));
        }
        RunFolder::import(&self.out, &setups, "choose another --out")?;
        Ok(setups.into_iter().map(|(setup, _)| setup).collect())
    }

    fn models<'a>(&'a self, summary: &'a Summary) -> Result<BTreeSet<&'a str>> {
        let known =
            BTreeSet::from_iter(summary.values().flat_map(BTreeMap::keys).map(String::as_str));
        let wanted = BTreeSet::from_iter(self.model.iter().map(String::as_str));
        if let Some(name) = wanted.difference(&known).next() {
            let remedy = format!("choose from {}", known.iter().join(", "));
            let error = Error::new(format!("{SUMMARY} has no model `{name}`"), remedy);
            return Err(error.suggest(name, &known).into());
        }
        Ok(if wanted.is_empty() { known } else { wanted })
    }
}

/// `claude-opus-4-1-20250805` is `Claude Opus 4.1`.
fn comparable(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let is_date =
        |word: &&str| word.len() == DATE_DIGITS && word.bytes().all(|it| it.is_ascii_digit());
    words.filter(|word| !is_date(word)).collect::<String>().to_lowercase()
}

fn outcome(result: Option<&Value>, has_solution: bool) -> Outcome {
    let Some(result) = result else {
        let unjudged =
            Reported::new(Status::Unsupported, format!("{SUMMARY} has no result for it"));
        return if has_solution { Outcome::Imported(unjudged) } else { Outcome::Missing(None) };
    };
    let written = &result["final_speedup"];
    let speedup = written.as_f64().or_else(|| written.as_str()?.parse().ok());
    let reported = match speedup.filter(|it: &f64| it.is_finite() && *it > 0.0) {
        Some(value) => Reported {
            speedup: Some(Interval { value, low: None, high: None }),
            ..Reported::new(Status::Correct, "")
        },
        None => Reported::new(Status::WrongAnswer, "N/A: it failed on a problem, or did not run"),
    };
    Outcome::Imported(Reported { original: result.clone(), ..reported })
}
