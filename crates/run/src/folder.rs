//! The run folder: one SQLite file, to which each trial is committed as it ends.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use fairlap_agent::Submission;
use fairlap_judge::{Candidate, Judgement, Verdict};
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, params};
use serde_json::{Value, json};

use crate::{Error, Plan, Planned, Result, Trial};

const FILE: &str = "run.sqlite";
const FORMAT: i32 = 2;
/// Each raises the format by one, from 1.
const MIGRATIONS: [&str; FORMAT as usize - 1] = ["ALTER TABLE trials ADD COLUMN reason TEXT"];
/// "flap", which marks the file as ours.
const APPLICATION_ID: i32 = 0x666C_6170;

pub struct RunFolder {
    file: PathBuf,
    database: Connection,
}

fn storage<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| Error::Storage { path: path.to_owned(), cause: cause.to_string() }
}

fn refusal(path: &Path, cause: impl Into<String>, remedy: &str) -> Error {
    fairlap_task::Error::new(cause.into(), remedy).at(path, None).into()
}

impl RunFolder {
    /// Makes the folder if it is not there.
    pub fn open(folder: &Path) -> Result<Self> {
        const ELSEWHERE: &str = "choose another folder with --out";
        fs::create_dir_all(folder).map_err(|error| {
            refusal(folder, format!("cannot make this folder: {error}"), ELSEWHERE)
        })?;
        let file = folder.join(FILE);
        let mut database = Connection::open(&file).map_err(storage(&file))?;
        match set_up(&mut database) {
            Ok((APPLICATION_ID, ..=FORMAT)) => Ok(Self { file, database }),
            Ok((APPLICATION_ID, format)) => Err(refusal(
                &file,
                format!("this run has format {format}, and this fairlap reads up to {FORMAT}"),
                "upgrade fairlap",
            )),
            Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => {
                Err(storage(&file)(error))
            }
            _ => Err(refusal(&file, "this is not a fairlap run", ELSEWHERE)),
        }
    }

    /// Refuses a set-up that the run knows with other settings, so that no score mixes the two.
    pub(crate) fn admit(&self, plan: &Plan) -> Result<()> {
        let (name, mut definition) = (plan.agent.name(), json!(plan.agent));
        definition["judge"] = json!(plan.options);
        let failed = storage(&self.file);
        // A set-up without trials has nothing to be mixed with.
        let unused =
            "DELETE FROM setups WHERE name = ?1 AND name NOT IN (SELECT setup FROM trials)";
        self.database.execute(unused, [name]).map_err(&failed)?;
        self.database
            .execute(
                "INSERT OR IGNORE INTO setups VALUES (?1, ?2)",
                [name, &definition.to_string()],
            )
            .map_err(&failed)?;
        let stored: String = self
            .database
            .query_row("SELECT definition FROM setups WHERE name = ?1", [name], |row| row.get(0))
            .map_err(&failed)?;
        let stored = serde_json::from_str(&stored).map_err(storage(&self.file))?;
        if let Some(difference) = first_difference("the set-up", &stored, &definition) {
            let cause = format!("this run has `{name}` with other settings: {difference}");
            return Err(refusal(
                &self.file,
                cause,
                "repeat those, or choose another folder with --out",
            ));
        }
        Ok(())
    }

    /// The trial that stands for this very task and candidate, unless it could not be judged.
    pub(crate) fn finished(&self, setup: &str, planned: &Planned) -> Result<Option<Trial>> {
        let query = "SELECT verdict FROM (SELECT * FROM trials WHERE setup = ?1 AND task = ?2 ORDER BY id DESC LIMIT 1)
                     WHERE task_hash = ?3 AND (language IS ?4 AND source IS ?5 OR ?6)";
        let (language, source) = match &planned.submission {
            Submission::Code(candidate) => (Some(candidate.language.name), Some(&candidate.source)),
            Submission::Baseline | Submission::Missing(_) => (None, None),
        };
        let takes_any = matches!(planned.submission, Submission::Baseline);
        let key = params![setup, planned.task.id, planned.task.hash, language, source, takes_any];
        let stored: Option<Option<String>> = self
            .database
            .query_row(query, key, |row| row.get(0))
            .optional()
            .map_err(storage(&self.file))?;
        let Some(text) = stored else { return Ok(None) };
        let verdict = text
            .map(|it| serde_json::from_str::<Verdict>(&it))
            .transpose()
            .map_err(storage(&self.file))?;
        let stands = verdict.as_ref().is_none_or(|it| it.status.is_judged());
        Ok(stands.then(|| planned.trial(verdict)))
    }

    pub(crate) fn add(
        &mut self,
        setup: &str,
        planned: &Planned,
        candidate: Option<&Candidate>,
        judgement: Option<Judgement>,
    ) -> Result<Trial> {
        let Planned { task, locator, suite_commit, .. } = planned;
        let (verdict, prepared) = judgement.map(|it| (it.verdict, it.prepared)).unzip();
        let trial = planned.trial(verdict);
        let (language, source) = candidate.map(|it| (it.language.name, &it.source)).unzip();
        let verdict = trial.verdict.as_ref().map(|it| json!(it).to_string());
        let prepared = prepared.flatten().map(|it| it.to_string());
        let mut write = || {
            let change = self.database.transaction()?;
            change.execute(
                "INSERT OR IGNORE INTO tasks VALUES (?1, ?2, ?3, ?4, ?5)",
                params![task.id, task.hash, task.title, locator, suite_commit],
            )?;
            change.execute(
                "INSERT INTO trials (setup, task, task_hash, status, language, source, verdict, prepared, reason)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
                params![setup, task.id, task.hash, trial.status(), language, source, verdict, prepared, trial.reason],
            )?;
            change.commit()
        };
        write().map_err(storage(&self.file))?;
        Ok(trial)
    }
}

/// A key that is missing on one side counts as null, so that new options fit older runs.
fn first_difference(name: &str, stored: &Value, given: &Value) -> Option<String> {
    let (Some(before), Some(now)) = (stored.as_object(), given.as_object()) else {
        let show = |value: &Value| {
            if value.is_null() { "the default".to_owned() } else { value.to_string() }
        };
        return (stored != given)
            .then(|| format!("{name} was {}, and is now {}", show(stored), show(given)));
    };
    before.keys().chain(now.keys()).find_map(|key| first_difference(key, &stored[key], &given[key]))
}

/// Gives an empty file its tables, and updates older ones. Returns the file's application id and format.
fn set_up(database: &mut Connection) -> rusqlite::Result<(i32, i32)> {
    let change = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if change.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
        change.execute_batch(include_str!("schema.sql"))?;
        change.pragma_update(None, "application_id", APPLICATION_ID)?;
        change.pragma_update(None, "user_version", FORMAT)?;
    }
    let read = |name| change.pragma_query_value(None, name, |row| row.get(0));
    let marks = (read("application_id")?, read("user_version")?);
    if let (APPLICATION_ID, format @ 1..FORMAT) = marks {
        MIGRATIONS[format as usize - 1..].iter().try_for_each(|it| change.execute_batch(it))?;
        change.pragma_update(None, "user_version", FORMAT)?;
    }
    change.commit().map(|()| marks)
}
