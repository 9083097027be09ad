//! Takes in patches from a predictions file in SWE-bench's format. Nothing is judged.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use fairlap_task::{Catalog, DIFF, Entry, Error, Kind, read_data};
use fairlap_verdict::{Candidate, Options, Status};
use serde_json::{Value, json};

use crate::{Outcome, Planned, Reported, Result, RunFolder, Setup, Submission, Trial};

const ID: &str = "instance_id";
const MODEL: &str = "model_name_or_path";
const PATCH: &str = "model_patch";

pub struct Import<'a> {
    pub path: &'a Path,
    /// The tasks that were to be answered. Without it, those that the file names, among all suites.
    pub tasks: Option<&'a str>,
}

pub struct Imported {
    /// One for each model.
    pub setups: Vec<(Setup, Vec<Trial>)>,
    /// Ids that name none of the tasks.
    pub left_out: BTreeSet<String>,
}

struct Prediction {
    id: String,
    model: String,
    patch: Option<String>,
}

impl Import<'_> {
    pub fn write_to(&self, out: &Path, catalog: &Catalog) -> Result<Imported> {
        let mut entries = self.tasks.map_or_else(|| Ok(catalog.all()), |it| catalog.select(it))?;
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
            return Err(error
                .suggest(id, entries.iter().filter_map(|it| it.id.rsplit('/').next()))
                .at(self.path, None)
                .into());
        }

        let is_wanted = |(at, _): &(usize, _)| {
            self.tasks.is_some() || models.values().any(|it| it.contains_key(at))
        };
        let tasks = entries
            .iter()
            .enumerate()
            .filter(is_wanted)
            .map(|(at, entry)| Ok((at, entry, entry.load()?)));
        let (tasks, suites) = (tasks.collect::<Result<Vec<_>>>()?, catalog.suites());
        let setups = RunFolder::open(out)?.at_once(|folder| {
            let add = |(model, answers): (&String, &HashMap<_, Vec<Option<String>>>)| {
                let mut rows = Vec::new();
                for (at, entry, task) in &tasks {
                    for (repeat, patch) in
                        (0..).zip(answers.get(at).map_or(&[None][..], Vec::as_slice))
                    {
                        let (submission, outcome) = unjudged(patch.clone());
                        rows.push((
                            Planned {
                                repeat,
                                ..Planned::new(entry, task.clone(), submission, &suites)
                            },
                            outcome,
                        ));
                    }
                }
                let setup = Setup::new(
                    model,
                    &json!({ "imported": "swebench", "model": model }),
                    Options::default(),
                );
                folder.import(&setup, rows, "choose another --out").map(|trials| (setup, trials))
            };
            models.iter().map(add).collect()
        })?;
        Ok(Imported { setups, left_out })
    }

    /// By its id, or by the last parts of that.
    fn task_named(&self, entries: &[Entry], id: &str) -> Result<Option<usize>> {
        let named: Vec<_> =
            (0..entries.len()).filter(|&at| Path::new(&entries[at].id).ends_with(id)).collect();
        if let [one, other, ..] = named[..] {
            let cause = format!("`{id}` may be `{}` or `{}`", entries[one].id, entries[other].id);
            return Err(Error::new(cause, "choose the suite with --tasks")
                .at(self.path, None)
                .into());
        }
        Ok(named.first().copied())
    }

    /// From JSON lines, an array, or an object whose values are the records.
    fn predictions(&self) -> Result<Vec<Prediction>> {
        let (text, mut records) = (read_data(self.path)?, Vec::new());
        let remedy =
            format!("give each prediction as an object with `{ID}`, `{MODEL}` and `{PATCH}`");
        let refuse =
            |cause: String, line: Option<usize>| Error::new(cause, &remedy).at(self.path, line);
        for value in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
            match value
                .map_err(|error| refuse(format!("this is not JSON: {error}"), Some(error.line())))?
            {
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
            let patch = record
                .get(PATCH)
                .filter(|it| it.is_string() || it.is_null())
                .ok_or_else(|| lacks(PATCH))?;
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

fn unjudged(patch: Option<String>) -> (Submission, Outcome) {
    let Some(source) = patch else { return (Submission::Missing(None), Outcome::Missing(None)) };
    let reported = Reported::new(Status::Unsupported, "a prediction comes without a result");
    (
        Submission::Code(Candidate { language: &DIFF, source: source.into() }),
        Outcome::Imported(reported),
    )
}
