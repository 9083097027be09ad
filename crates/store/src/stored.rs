//! Reads a run folder back.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use fairlap_task::{DIFF, Kind, SizeSpace};
use fairlap_verdict::{Candidate, Flag, Grade, Rules};
use rusqlite::{Connection, Row};

use crate::folder::{EpisodeId, candidate_in, json_in, trial_in};
use crate::{Call, Outcome, Reported, Result, RunFolder, Setup, Step, Trial, Waste, refusal};

pub struct StoredSetup {
    pub setup: Setup,
    /// Those that count, in the order in which their tasks were first met.
    pub trials: Vec<StoredTrial>,
}

#[derive(Clone)]
pub struct StoredTrial {
    pub trial: Trial,
    pub candidate: Option<Candidate>,
    /// The candidate's, or else the only one that it could have had.
    pub language: Option<String>,
    pub category: Option<String>,
    /// `None` for an imported table's tasks.
    pub kind: Option<Kind>,
    /// This and the next are `None` for a table's tasks, and those stored before format 8.
    pub has_speed: Option<bool>,
    pub has_expert: Option<bool>,
    /// `None` where earlier turns were not recorded.
    pub steps: Option<Vec<Step>>,
    pub task_hash: String,
    /// Of a function, how the timed sizes were drawn.
    pub timed_sizes: Option<SizeSpace>,
    pub(crate) cells: BTreeMap<String, String>,
    pub(crate) episode: Option<EpisodeId>,
    pub locator: String,
    pub suite_commit: Option<String>,
    pub suite_url: Option<String>,
}

/// A run as it was at one moment. It may still be going on.
pub struct StoredRun {
    pub path: PathBuf,
    /// Every set-up that has a trial.
    pub setups: Vec<StoredSetup>,
    pub(crate) folder: RunFolder,
}

impl StoredRun {
    /// It may have no trial yet.
    pub fn read_any(path: &Path) -> Result<Self> {
        let folder = RunFolder::snapshot(path)?;
        let setups = setups(&folder.database).map_err(|error| {
            let cause = format!("this run cannot be read: {error}");
            refusal(&folder.file, cause, "a later fairlap may read it")
        })?;
        Ok(Self { path: path.to_owned(), setups, folder })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let run = Self::read_any(path)?;
        if run.setups.is_empty() && run.damage().is_some() {
            return Err(refusal(
                path,
                "this run is damaged, and no trial can be read",
                "restore it from a copy, or run it again",
            ));
        } else if run.setups.is_empty() {
            let remedy = "finish it, or name another; `fairlap log` shows how far it has come";
            return Err(refusal(path, "this run has no trial", remedy));
        }
        Ok(run)
    }

    /// Whether a fairlap is writing to it now.
    pub fn is_running(&self) -> bool {
        let folder = File::open(self.folder.path());
        folder.is_ok_and(|it| matches!(it.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// For the user, where its file is damaged.
    pub fn damage(&self) -> Option<&str> {
        self.folder.damage.as_deref()
    }

    /// The model calls that led to a trial, each with the time at which it ended.
    pub fn calls(&self, of: &StoredTrial) -> Result<Vec<(String, Call)>> {
        Ok(of.episode.map(|it| self.folder.calls(it)).transpose()?.unwrap_or_default())
    }

    pub fn waste(&self, setup: &str) -> Result<Waste> {
        self.folder.waste(setup)
    }

    /// The code that the trial's candidate replaces.
    pub fn original(&self, of: &StoredTrial) -> Result<Option<Candidate>> {
        let query = "SELECT original_language AS language, original AS source FROM tasks WHERE (id, hash) = (?1, ?2)";
        Ok(self.folder.last(query, [&of.trial.task, &of.task_hash], candidate_in)?.flatten())
    }
}

impl StoredTrial {
    pub fn machine(&self) -> Option<&str> {
        match &self.trial.outcome {
            Outcome::Judged(verdict) => Some(&verdict.machine.cpu),
            Outcome::Imported(Reported { machine: Some(machine), .. }) => Some(machine),
            _ => self.cell("machine"),
        }
    }

    /// The verdict's, and any others that an imported row names.
    pub fn flags(&self) -> Vec<String> {
        let judged = self.trial.verdict().into_iter().flat_map(|it| &it.flags);
        judged.map(ToString::to_string).chain(self.imported_flags().map(str::to_owned)).collect()
    }

    pub fn has_flag(&self, flag: Flag) -> bool {
        self.trial.verdict().is_some_and(|it| it.flags.contains(&flag))
            || self.imported_flags().any(|it| it == flag.to_string())
    }

    fn imported_flags(&self) -> impl Iterator<Item = &str> {
        self.cell("flags").unwrap_or_default().split_whitespace()
    }

    /// Those by which its result was reached.
    pub fn rules(&self, setup: &Setup) -> Rules {
        match (self.trial.verdict(), self.cell("rules")) {
            (Some(verdict), _) => verdict.rules,
            (None, Some("strict")) => Rules::Strict,
            (None, _) => setup.options.rules,
        }
    }

    /// By the rules that it was judged under.
    pub fn grade(&self, setup: &Setup) -> Grade {
        self.trial.outcome.grade_under(self.rules(setup), &setup.options)
    }

    /// Of an imported row.
    pub fn cell(&self, column: &str) -> Option<&str> {
        self.cells.get(column).map(String::as_str)
    }
}

fn setups(database: &Connection) -> rusqlite::Result<Vec<StoredSetup>> {
    let mut setups = database
        .prepare("SELECT * FROM setups WHERE name IN (SELECT setup FROM trials) ORDER BY rowid")?;
    let mut trials = database.prepare(
        "SELECT trials.*, locator, suite_commit, suite_url, family, category, json_quote(kind) AS kind, original_language, has_speed, has_expert,
         json_extract(prepared, '$.timed') AS timed_sizes FROM trials JOIN tasks ON (tasks.id, hash) = (task, task_hash)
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
    let kind = json_in(row, "kind")?;
    let language = match (row.get("language")?, kind) {
        (None, Some(Kind::Program)) => row.get("original_language")?,
        (None, Some(Kind::Patch)) => Some(DIFF.name.to_owned()),
        (language, _) => language,
    };
    Ok(StoredTrial {
        trial: trial_in(row)?,
        candidate: candidate_in(row)?,
        language,
        kind,
        has_speed: row.get("has_speed")?,
        has_expert: row.get("has_expert")?,
        timed_sizes: json_in(row, "timed_sizes")?,
        steps: json_in(row, "steps")?,
        cells: json_in::<Option<_>>(row, "cells")?.unwrap_or_default(),
        category: row.get("category")?,
        episode: row.get("episode")?,
        task_hash: row.get("task_hash")?,
        locator: row.get("locator")?,
        suite_commit: row.get("suite_commit")?,
        suite_url: row.get("suite_url")?,
    })
}
