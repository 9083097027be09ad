//! Reads a run folder back.

use std::path::Path;

use fairlap_judge::Candidate;
use rusqlite::{Connection, Row};

use crate::folder::{EpisodeId, candidate_in, json_in, refusal, trial_in};
use crate::{Result, RunFolder, Setup, Trial};

pub struct StoredSetup {
    pub setup: Setup,
    /// Those that count, in the order in which their tasks were first met.
    pub trials: Vec<StoredTrial>,
}

#[derive(Clone)]
pub struct StoredTrial {
    pub trial: Trial,
    pub candidate: Option<Candidate>,
    pub family: Option<String>,
    pub category: Option<String>,
    pub(crate) episode: Option<EpisodeId>,
    pub(crate) task_hash: String,
    pub(crate) locator: String,
    pub(crate) suite_commit: Option<String>,
}

/// Every set-up that has a trial. The run may still be going on.
pub fn read_run(path: &Path) -> Result<Vec<StoredSetup>> {
    read_folder(&RunFolder::snapshot(path)?, path)
}

pub(crate) fn read_folder(folder: &RunFolder, path: &Path) -> Result<Vec<StoredSetup>> {
    let setups = setups(&folder.database).map_err(|error| {
        refusal(
            &folder.file,
            format!("this run cannot be read: {error}"),
            "a later fairlap may read it",
        )
    })?;
    if setups.is_empty() {
        return Err(refusal(path, "this run has no trial", "finish it, or name another"));
    }
    Ok(setups)
}

fn setups(database: &Connection) -> rusqlite::Result<Vec<StoredSetup>> {
    let mut setups = database
        .prepare("SELECT * FROM setups WHERE name IN (SELECT setup FROM trials) ORDER BY rowid")?;
    let mut trials = database.prepare(
        "SELECT trials.*, locator, suite_commit, family, category FROM trials JOIN tasks ON (tasks.id, hash) = (task, task_hash)
         WHERE trials.id IN (SELECT max(id) FROM trials WHERE setup = ?1 GROUP BY task, repeat)
         ORDER BY tasks.rowid, repeat",
    )?;
    let with_trials = |row: &Row| {
        let setup = Setup { name: row.get("name")?, ..json_in(row, "definition")? };
        let trials =
            trials.query_map([&setup.name], stored_in)?.collect::<rusqlite::Result<_>>()?;
        Ok(StoredSetup { setup, trials })
    };
    setups.query_map([], with_trials)?.collect()
}

fn stored_in(row: &Row) -> rusqlite::Result<StoredTrial> {
    Ok(StoredTrial {
        trial: trial_in(row)?,
        candidate: candidate_in(row)?,
        family: row.get("family")?,
        category: row.get("category")?,
        episode: row.get("episode")?,
        task_hash: row.get("task_hash")?,
        locator: row.get("locator")?,
        suite_commit: row.get("suite_commit")?,
    })
}
