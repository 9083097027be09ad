//! The run folder: one SQLite file, to which each trial is committed as it ends.

mod episodes;
mod salvage;
mod setups;
mod transfer;
mod trials;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

pub use episodes::{EpisodeId, Unfinished, Waste};
use fairlap_task::{Code, Language};
use fairlap_verdict::Candidate;
use rusqlite::backup::Backup;
use rusqlite::types::{Type, ValueRef};
use rusqlite::{Connection, ErrorCode, MAIN_DB, Params, Row, TransactionBehavior, ffi};
use serde::de::DeserializeOwned;
pub use transfer::Transfer;
pub use trials::TrialDetails;
pub(crate) use trials::trial_in;

use crate::secrets::hidden_in_experiment;
use crate::{Result, refusal, storage};

const FILE: &str = "run.sqlite";
const FORMAT: i32 = 9;
/// Each raises the format by one, from 1.
const MIGRATIONS: [&str; FORMAT as usize - 1] = [
    "ALTER TABLE trials ADD COLUMN reason TEXT",
    "ALTER TABLE trials ADD COLUMN reported TEXT",
    "ALTER TABLE tasks ADD COLUMN family TEXT",
    concat!(
        include_str!("episodes.sql"),
        "ALTER TABLE tasks ADD COLUMN category TEXT;
         ALTER TABLE trials ADD COLUMN effort TEXT;
         ALTER TABLE trials ADD COLUMN episode INTEGER REFERENCES episodes (id)"
    ),
    "ALTER TABLE tasks ADD COLUMN kind TEXT;
     ALTER TABLE tasks ADD COLUMN original_language TEXT;
     ALTER TABLE tasks ADD COLUMN original TEXT;
     ALTER TABLE trials ADD COLUMN steps TEXT;
     ALTER TABLE trials ADD COLUMN cells TEXT",
    "DROP INDEX trials_by_task; CREATE INDEX trials_by_task ON trials (setup, task, repeat);
     DROP INDEX episodes_by_task; CREATE INDEX episodes_by_task ON episodes (setup, task, repeat)",
    "ALTER TABLE tasks ADD COLUMN has_speed INTEGER; ALTER TABLE tasks ADD COLUMN has_expert INTEGER",
    concat!(include_str!("calls.sql"), "ALTER TABLE tasks ADD COLUMN suite_url TEXT"),
];
/// A reader may be copying a large run.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The children of a killed run hold its lock for a moment.
const LOCK_TRIES: u32 = 40;
const LOCK_PAUSE: Duration = Duration::from_millis(50);
/// "flap", which marks the file as ours.
const APPLICATION_ID: i32 = 0x666C_6170;

const TABLES_OF_EVERY_RUN: [&str; 3] = ["setups", "tasks", "trials"];

const ELSEWHERE: &str = "choose another folder with --out";

pub struct RunFolder {
    pub file: PathBuf,
    pub(crate) database: Connection,
    /// The run into which this one's trials go, if it is a job's.
    pub part_of: Option<PathBuf>,
    /// For the user, where the file was found damaged.
    pub damage: Option<String>,
    /// Of the set-ups that were admitted. No stored text may hold one.
    secrets: RefCell<BTreeSet<String>>,
    _lock: Option<File>,
}

impl RunFolder {
    /// Makes the folder if it is not there.
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).map_err(|error| {
            refusal(folder, format!("cannot make this folder: {error}"), ELSEWHERE)
        })?;
        let (file, lock) = (folder.join(FILE), lock(folder)?);
        let damage = salvage_if_damaged(&file)?.map(|whole| replace(&file, &whole)).transpose()?;
        let mut opened =
            Self { _lock: lock, damage, ..Self::checked(connect(&file), file, ELSEWHERE)? };
        opened.seal_earlier_secrets().map(|()| opened)
    }

    /// A second connection, for reading.
    pub fn beside(&self) -> Result<Self> {
        Self::checked(connect(&self.file), self.file.clone(), ELSEWHERE)
    }

    pub fn path(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new("."))
    }

    /// A copy in memory, so that reading changes nothing and needs no right to write.
    pub(crate) fn snapshot(path: &Path) -> Result<Self> {
        const REMEDY: &str = "name a folder that `fairlap run` or `fairlap import` wrote";
        let file = if path.ends_with(FILE) { path.to_owned() } else { path.join(FILE) };
        if !file.is_file() {
            return Err(refusal(path, "there is no run here", REMEDY));
        }
        if let Some(whole) = salvage_if_damaged(&file)? {
            let remedy = "The command that made the run mends it, and does the lost trials again";
            let damage = Some(format!("{} {remedy}.", describe_damage(&file, &whole)));
            return Ok(Self { damage, ..Self::checked(Ok(whole), file, REMEDY)? });
        }
        let copy = || {
            let (stored, mut copy) = (connect(&file)?, Connection::open_in_memory()?);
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
            Ok(((APPLICATION_ID, ..=FORMAT), database)) => Ok(Self {
                file,
                database,
                part_of: None,
                damage: None,
                secrets: RefCell::default(),
                _lock: None,
            }),
            Ok(((APPLICATION_ID, format), _)) => Err(refusal(
                &file,
                format!("this run has format {format}, and this fairlap reads up to {FORMAT}"),
                "upgrade fairlap",
            )),
            Err(error) if lacks_locks(&error) => Err(refusal(
                &file,
                "this file system has no locks, which SQLite needs",
                "keep the run on another one; Lustre must be mounted with `flock`",
            )),
            Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => {
                Err(storage(&file)(error))
            }
            _ => Err(refusal(&file, "this is not a fairlap run", remedy)),
        }
    }

    /// Keeps all that `write` adds, or none of it.
    pub fn at_once<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.database.execute_batch("BEGIN IMMEDIATE").map_err(storage(&self.file))?;
        let written = write(self);
        let end = self.database.execute_batch(if written.is_ok() { "COMMIT" } else { "ROLLBACK" });
        written.and_then(|it| end.map(|()| it).map_err(storage(&self.file)))
    }

    fn write(&self, statement: &str, values: impl Params) -> Result<()> {
        let prepared = self.database.prepare_cached(statement);
        prepared.and_then(|mut it| it.execute(values)).map(drop).map_err(storage(&self.file))
    }

    pub(crate) fn all<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let prepared = self.database.prepare_cached(query);
        let rows = prepared.and_then(|mut query| query.query_map(values, read)?.collect());
        rows.map_err(storage(&self.file))
    }

    /// The last row that the query gives.
    pub(crate) fn last<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(query, values, read)?.pop())
    }

    /// Keeps the file that this start was given, unless the last start had the same.
    pub fn add_experiment(&self, name: &Path, text: &str) -> Result<()> {
        let insert = "INSERT INTO experiments (name, text) SELECT ?1, ?2
                      WHERE ?2 IS NOT (SELECT text FROM experiments ORDER BY id DESC LIMIT 1)";
        let name = name.file_name().unwrap_or_default().to_string_lossy();
        self.write(insert, [&*name, &hidden_in_experiment(text)])
    }
}

fn connect(file: &Path) -> rusqlite::Result<Connection> {
    let database = Connection::open(file)?;
    database.busy_timeout(LONGEST_WAIT).map(|()| database)
}

fn lacks_locks(error: &rusqlite::Error) -> bool {
    let codes =
        [ffi::SQLITE_IOERR_LOCK, ffi::SQLITE_IOERR_RDLOCK, ffi::SQLITE_IOERR_CHECKRESERVEDLOCK];
    error.sqlite_error().is_some_and(|it| codes.contains(&it.extended_code.get()))
}

/// What can be read of a damaged file. Any other trouble is left for opening it to report.
fn salvage_if_damaged(file: &Path) -> Result<Option<Connection>> {
    if !connect(file).and_then(|database| salvage::is_damaged(&database, file)).unwrap_or(false) {
        return Ok(None);
    }
    let remedy = format!("restore it from a copy, or {ELSEWHERE}");
    let lost = |cause: &dyn Display| {
        refusal(
            file,
            format!("this file is damaged, and nothing can be read of it ({cause})"),
            &remedy,
        )
    };
    let whole = salvage::salvaged(file).map_err(|error| lost(&error))?;
    let is_ours =
        whole.pragma_query_value(None, "application_id", |row| row.get(0)) == Ok(APPLICATION_ID);
    if !is_ours || !TABLES_OF_EVERY_RUN.iter().all(|it| whole.table_exists(None, *it) == Ok(true)) {
        return Err(lost(&"its list of tables is lost"));
    }
    Ok(Some(whole))
}

fn describe_damage(file: &Path, whole: &Connection) -> String {
    let trials: i64 =
        whole.query_row("SELECT count(*) FROM trials", [], |row| row.get(0)).unwrap_or(0);
    format!("{} is damaged, and trials may be lost; {trials} could be read.", file.display())
}

/// Puts `whole` in the place of the damaged file, which is kept. Says what it has done.
fn replace(file: &Path, whole: &Connection) -> Result<String> {
    let mut names = (1..).map(|number| file.with_extension(format!("damaged-{number}.sqlite")));
    let kept = names.find(|it| !it.exists()).expect("there is no end to the names");
    let draft = file.with_extension("salvaged");
    let _ = fs::remove_file(&draft);
    whole.backup(MAIN_DB, &draft, None::<fn(_)>).map_err(storage(&draft))?;
    fs::copy(file, &kept).and_then(|_| fs::rename(&draft, file)).map_err(storage(&kept))?;
    Ok(format!(
        "{} Going on with those; the damaged file is kept as {}.",
        describe_damage(file, whole),
        kept.display()
    ))
}

/// Two writers would run the same trials. Gives `None` on a file system without locks.
fn lock(folder: &Path) -> Result<Option<File>> {
    let Ok(handle) = File::open(folder) else { return Ok(None) };
    for _ in 0..LOCK_TRIES {
        match handle.try_lock() {
            Err(TryLockError::WouldBlock) => thread::sleep(LOCK_PAUSE),
            outcome => return Ok(outcome.is_ok().then_some(handle)),
        }
    }
    let remedy = format!("wait for it, or {ELSEWHERE}");
    Err(refusal(folder, "another fairlap is writing to this run", &remedy))
}

/// SQLite keeps the bytes of a text as they are, whether or not they are UTF-8.
fn code_cell(code: &Code) -> ValueRef<'_> {
    ValueRef::Text(code.bytes())
}

/// From a row with a `language` and a `source`.
pub(crate) fn candidate_in(row: &Row) -> rusqlite::Result<Option<Candidate>> {
    let language = row.get::<_, Option<String>>("language")?.and_then(|it| Language::named(&it));
    let source = row.get_ref("source")?.as_bytes_or_null()?.map(Code::from);
    Ok(language.zip(source).map(|(language, source)| Candidate { language, source }))
}

/// NULL reads as JSON's null.
pub(crate) fn json_in<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    let index = row.as_ref().column_index(column)?;
    serde_json::from_str(row.get_ref(index)?.as_str_or_null()?.unwrap_or("null"))
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, error.into()))
}

/// Gives an empty file its tables, and updates older ones. Returns the file's application id and format.
fn set_up(database: &mut Connection) -> rusqlite::Result<(i32, i32)> {
    let change = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if change.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
        change.execute_batch(concat!(
            include_str!("schema.sql"),
            include_str!("episodes.sql"),
            include_str!("calls.sql")
        ))?;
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
