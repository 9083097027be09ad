//! Takes in patches from a predictions file in SWE-bench's format. Nothing is judged.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use fairlap_task::{Catalog, DIFF, Entry, Error, Kind, read_data};
use fairlap_verdict::{Options, Status};
use serde_json::{Value, json};

use crate::{Outcome, Planned, Reported, Result, RunFolder, Setup, Submission, refusal};

const ID: &str = "instance_id";
const MODEL: &str = "model_name_or_path";
const PATCH: &str = "model_patch";

#[derive(clap::Args)]
pub struct Import {
    /// JSON lines, a JSON array, or a JSON object of predictions
    pub path: PathBuf,
    /// The run folder to write; it gains a set-up for each model
    #[arg(long, value_name = "RUN")]
    pub out: PathBuf,
    /// The tasks that it was to answer [default: those that it names, in any added suite]
    #[arg(long, value_name = "SELECTOR")]
    pub tasks: Option<String>,
}

pub struct Imported {
    /// One for each model.
    pub setups: Vec<(Setup, Vec<(Planned, Outcome)>)>,
    /// Ids that name none of the tasks.
    pub left_out: BTreeSet<String>,
}

struct Prediction {
    id: String,
    model: String,
    patch: Option<String>,
}

impl Import {
    pub fn write(&self, catalog: &Catalog) -> Result<Imported> {
        let mut entries =
            self.tasks.as_deref().map_or_else(|| Ok(catalog.all()), |it| catalog.select(it))?;
        entries.retain(|it| it.kind == Kind::Patch);
        let (mut models, mut left_out) =
            (BTreeMap::<_, HashMap<_, Vec<_>>>::new(), BTreeSet::new());
        for Prediction { id, model, patch } in self.predictions()? {
            match self.task_named(&entries, &id)? {
                Some(at) => models.entry(model).or_default().entry(at).or_default().push(patch),
                None => _ = left_out.insert(id),
            }
        }
        if models.is_empty() {
            let id = left_out.first().map_or("", String::as_str);
            let remedy = "add their suite with `fairlap suite add`, or name it in --tasks";
            let error =
                Error::new(format!("no `{ID}`, such as `{id}`, names a patch task"), remedy);
            let names = entries.iter().filter_map(|it| it.id.rsplit('/').next());
            return Err(error.suggest(id, names).at(&self.path, None).into());
        }

        let (suites, mut tasks) = (catalog.suites(), Vec::new());
        for (at, entry) in entries.iter().enumerate() {
            if self.tasks.is_some() || models.values().any(|answers| answers.contains_key(&at)) {
                tasks.push((at, Planned::load(entry, &suites)?));
            }
        }
        let mut setups = Vec::new();
        for (model, mut answers) in models {
            let mut rows = Vec::new();
            for (at, task) in &tasks {
                let patches = answers.remove(at).unwrap_or(vec![None]);
                rows.extend(
                    (0..).zip(patches).map(|(repeat, patch)| unjudged(task, repeat, patch)),
                );
            }
            let origin = json!({ "imported": "swebench", "model": model });
            setups.push((Setup::new(&model, &origin, Options::default()), rows));
        }
        RunFolder::import(&self.out, &setups, "choose another --out")?;
        Ok(Imported { setups, left_out })
    }

    /// By its id, or by the last parts of that.
    fn task_named(&self, entries: &[Entry], id: &str) -> Result<Option<usize>> {
        let named: Vec<_> =
            (0..entries.len()).filter(|&at| Path::new(&entries[at].id).ends_with(id)).collect();
        if let [one, other, ..] = named[..] {
            let cause = format!("`{id}` may be `{}` or `{}`", entries[one].id, entries[other].id);
            return Err(refusal(&self.path, cause, "choose the suite with --tasks"));
        }
        Ok(named.first().copied())
    }

    /// From JSON lines, an array, or an object whose values are the records.
    fn predictions(&self) -> Result<Vec<Prediction>> {
        let (text, mut records) = (read_data(&self.path)?, Vec::new());
        let remedy =
            format!("give each prediction as an object with `{ID}`, `{MODEL}` and `{PATCH}`");
        let refuse =
            |cause: String, line: Option<usize>| Error::new(cause, &remedy).at(&self.path, line);
        let not_json = |error: serde_json::Error| {
            refuse(format!("this is not JSON: {error}"), Some(error.line()))
        };
        for value in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
            match value.map_err(not_json)? {
                Value::Array(all) => records.extend(all.into_iter().map(|it| (None, it))),
                Value::Object(all) if all.values().all(Value::is_object) => {
                    records.extend(all.into_iter().map(|(key, it)| (Some(key), it)))
                }
                one => records.push((None, one)),
            }
        }
        let unnamed = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let read = |(number, (key, record)): (usize, (Option<String>, Value))| {
            let text = |name: &str| {
                record[name].as_str().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned)
            };
            let lacks =
                |name| refuse(format!("prediction {number} has no `{name}` that is text"), None);
            let patch = record.get(PATCH).filter(|it| it.is_string() || it.is_null());
            let patch = patch.ok_or_else(|| lacks(PATCH))?;
            Ok(Prediction {
                id: text(ID).or(key).ok_or_else(|| lacks(ID))?,
                model: text(MODEL).unwrap_or_else(|| unnamed.to_string()),
                patch: patch.as_str().filter(|it| !it.trim().is_empty()).map(str::to_owned),
            })
        };
        if records.is_empty() {
            return Err(refuse("there is no prediction in it".to_owned(), None).into());
        }
        (1..).zip(records).map(read).collect()
    }
}

fn unjudged(task: &Planned, repeat: u32, patch: Option<String>) -> (Planned, Outcome) {
    let reported = Reported::new(Status::Unsupported, "a prediction comes without a result");
    let outcome =
        if patch.is_some() { Outcome::Imported(reported) } else { Outcome::Missing(None) };
    (task.answered(repeat, Submission::of(&DIFF, patch.map(Into::into))), outcome)
}
