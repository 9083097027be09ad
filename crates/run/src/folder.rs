//! The run folder: one SQLite file, to which each trial is committed as it ends.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fairlap_agent::Submission;
use fairlap_judge::{Candidate, Status};
use rusqlite::backup::Backup;
use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, TransactionBehavior, params};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Error, Outcome, Planned, Result, Setup, Trial};

const FILE: &str = "run.sqlite";
const FORMAT: i32 = 4;
/// Each raises the format by one, from 1.
const MIGRATIONS: [&str; FORMAT as usize - 1] = [
    "ALTER TABLE trials ADD COLUMN reason TEXT",
    "ALTER TABLE trials ADD COLUMN reported TEXT",
    "ALTER TABLE tasks ADD COLUMN family TEXT",
];
/// "flap", which marks the file as ours.
const APPLICATION_ID: i32 = 0x666C_6170;

const ELSEWHERE: &str = "choose another folder with --out";

pub struct RunFolder {
    pub(crate) file: PathBuf,
    pub(crate) database: Connection,
}

fn storage<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| Error::Storage { path: path.to_owned(), cause: cause.to_string() }
}

pub(crate) fn refusal(path: &Path, cause: impl Into<String>, remedy: &str) -> Error {
    fairlap_task::Error::new(cause.into(), remedy).at(path, None).into()
}

impl RunFolder {
    /// Makes the folder if it is not there.
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).map_err(|error| {
            refusal(folder, format!("cannot make this folder: {error}"), ELSEWHERE)
        })?;
        let file = folder.join(FILE);
        Self::checked(Connection::open(&file), file, ELSEWHERE)
    }

    /// A copy in memory, so that reading changes nothing and needs no right to write.
    pub(crate) fn snapshot(path: &Path) -> Result<Self> {
        const REMEDY: &str = "name a folder that `fairlap run` or `fairlap import` wrote";
        let file = if path.ends_with(FILE) { path.to_owned() } else { path.join(FILE) };
        if !file.is_file() {
            return Err(refusal(path, "there is no run here", REMEDY));
        }
        let copy = || {
            let (stored, mut copy) = (Connection::open(&file)?, Connection::open_in_memory()?);
            let pause = Duration::from_millis(10);
            // This says so if the file is no database; a backup would not.
            stored.pragma_query_value(None, "user_version", |_| Ok(()))?;
            Backup::new(&stored, &mut copy)?.run_to_completion(i32::MAX, pause, None)?;
            Ok(copy)
        };
        Self::checked(copy(), file.clone(), REMEDY)
    }

    fn checked(opened: rusqlite::Result<Connection>, file: PathBuf, remedy: &str) -> Result<Self> {
        match opened.and_then(|mut database| Ok((set_up(&mut database)?, database))) {
            Ok(((APPLICATION_ID, ..=FORMAT), database)) => Ok(Self { file, database }),
            Ok(((APPLICATION_ID, format), _)) => Err(refusal(
                &file,
                format!("this run has format {format}, and this fairlap reads up to {FORMAT}"),
                "upgrade fairlap",
            )),
            Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => {
                Err(storage(&file)(error))
            }
            _ => Err(refusal(&file, "this is not a fairlap run", remedy)),
        }
    }

    /// Keeps all that `write` adds, or none of it.
    pub(crate) fn at_once<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.database.execute_batch("BEGIN IMMEDIATE").map_err(storage(&self.file))?;
        let written = write(self);
        let end = self.database.execute_batch(if written.is_ok() { "COMMIT" } else { "ROLLBACK" });
        written.and_then(|it| end.map(|()| it).map_err(storage(&self.file)))
    }

    /// Adds a set-up with all its trials. `remedy` is for a name that is taken.
    pub(crate) fn import(
        &mut self,
        setup: &Setup,
        rows: Vec<(Planned, Outcome)>,
        remedy: &str,
    ) -> Result<Vec<Trial>> {
        let query = "SELECT EXISTS (SELECT * FROM trials WHERE setup = ?1)";
        if self
            .database
            .query_row(query, [&setup.name], |row| row.get(0))
            .map_err(storage(&self.file))?
        {
            let cause = format!("this run already has a set-up called `{}`", setup.name);
            return Err(refusal(&self.file, cause, remedy));
        }
        self.admit(setup)?;
        let add = |(planned, outcome): (Planned, _)| {
            let (trial, candidate) = (planned.trial(outcome), planned.submission.code());
            self.add(&setup.name, &planned, candidate, &trial, None).map(|()| trial)
        };
        rows.into_iter().map(add).collect()
    }

    /// Refuses a set-up that the run knows with other settings, so that no score mixes the two.
    pub(crate) fn admit(&self, setup: &Setup) -> Result<()> {
        let (name, definition) = (&*setup.name, json!(setup));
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
        let query = "SELECT * FROM (SELECT * FROM trials WHERE setup = ?1 AND task = ?2 AND repeat = ?3 ORDER BY id DESC LIMIT 1)
                     WHERE task_hash = ?4 AND (language IS ?5 AND source IS ?6 OR ?7)";
        let candidate = planned.submission.code();
        let (language, source) = candidate.map(|it| (it.language.name, &it.source)).unzip();
        let takes_any = matches!(planned.submission, Submission::Baseline);
        let Planned { task, repeat, .. } = planned;
        let key = params![setup, task.id, repeat, task.hash, language, source, takes_any];
        let stored = self.database.query_row(query, key, trial_in).optional();
        Ok(stored
            .map_err(storage(&self.file))?
            .filter(|it| it.status().is_none_or(Status::is_judged)))
    }

    pub(crate) fn add(
        &mut self,
        setup: &str,
        planned: &Planned,
        candidate: Option<&Candidate>,
        trial: &Trial,
        prepared: Option<Value>,
    ) -> Result<()> {
        let Planned { task, locator, suite_commit, .. } = planned;
        let (language, source) = candidate.map(|it| (it.language.name, &it.source)).unzip();
        let (verdict, reported, reason) = match &trial.outcome {
            Outcome::Judged(verdict) => (Some(json!(verdict)), None, None),
            Outcome::Imported(reported) => (None, Some(json!(reported)), None),
            Outcome::Missing(reason) => (None, None, reason.as_ref()),
        };
        let [verdict, reported, prepared] =
            [verdict, reported, prepared].map(|json| json.map(|it| it.to_string()));
        let status = trial.status().map_or("missing".to_owned(), |it| it.to_string());
        let mut write = || {
            let change = self.database.savepoint()?;
            change.execute(
                "INSERT OR IGNORE INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                params![task.id, task.hash, task.title, locator, suite_commit, task.family],
            )?;
            change.execute(
                "INSERT INTO trials (setup, task, task_hash, repeat, status, language, source, verdict, prepared, reason, reported)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
                params![setup, task.id, task.hash, trial.repeat, status, language, source, verdict, prepared, reason, reported],
            )?;
            change.commit()
        };
        write().map_err(storage(&self.file))
    }
}

/// From a row of `trials`.
pub(crate) fn trial_in(row: &Row) -> rusqlite::Result<Trial> {
    let outcome = match (json_in(row, "verdict")?, json_in(row, "reported")?) {
        (Some(verdict), _) => Outcome::Judged(verdict),
        (None, Some(reported)) => Outcome::Imported(reported),
        (None, None) => Outcome::Missing(row.get("reason")?),
    };
    Ok(Trial { task: row.get("task")?, repeat: row.get("repeat")?, outcome })
}

/// NULL reads as JSON's null.
pub(crate) fn json_in<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    let index = row.as_ref().column_index(column)?;
    serde_json::from_str(row.get_ref(index)?.as_str_or_null()?.unwrap_or("null"))
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, error.into()))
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
