//! The table of trials.

use std::collections::BTreeMap;
use std::path::Path;

use fairlap_task::{Task, Work};
use fairlap_verdict::{Candidate, Status};
use rusqlite::{Connection, Row, params};
use serde::Serialize;
use serde_json::{Value, json};

use super::{EpisodeId, RunFolder, code_cell, json_in};
use crate::{Outcome, Planned, Result, Setup, Step, Submission, Trial, storage};

/// What is kept beside a trial.
#[derive(Default)]
pub struct TrialDetails {
    pub candidate: Option<Candidate>,
    pub prepared: Option<Value>,
    pub episode: Option<EpisodeId>,
    pub steps: Option<Vec<Step>>,
    /// This and the next are of an imported row, which has no candidate.
    pub language: Option<String>,
    pub cells: BTreeMap<String, String>,
}

impl RunFolder {
    /// Adds set-ups with all their trials to the run in `out`. `remedy` is for a name that is taken.
    pub(crate) fn import(
        out: &Path,
        setups: &[(Setup, Vec<(Planned, Outcome)>)],
        remedy: &str,
    ) -> Result<()> {
        Self::open(out)?.at_once(|folder| {
            for (setup, rows) in setups {
                folder.admit_new(setup, remedy)?;
                for (planned, outcome) in rows {
                    folder.add_as_planned(&setup.name, planned, &planned.trial(outcome.clone()))?;
                }
            }
            Ok(())
        })
    }

    /// For a trial that has nothing but the candidate that it was planned with.
    pub fn add_as_planned(&mut self, setup: &str, planned: &Planned, trial: &Trial) -> Result<()> {
        let candidate = planned.submission.code().cloned();
        self.add(setup, planned, trial, TrialDetails { candidate, ..TrialDetails::default() })
    }

    /// The trial that stands for this very task and candidate, unless it could not be judged.
    pub fn finished(&self, setup: &str, planned: &Planned) -> Result<Option<Trial>> {
        let query = "SELECT *, ?8 AS family FROM (SELECT * FROM trials WHERE setup = ?1 AND task = ?2 AND repeat = ?3 ORDER BY id DESC LIMIT 1)
                     WHERE task_hash = ?4 AND (language IS ?5 AND source IS ?6 OR ?7)";
        let candidate = planned.submission.code();
        let (language, source) =
            candidate.map(|it| (it.language.name, code_cell(&it.source))).unzip();
        let takes_any = matches!(planned.submission, Submission::Baseline | Submission::Unwritten);
        let Planned { task, repeat, .. } = planned;
        let key =
            params![setup, task.id, repeat, task.hash, language, source, takes_any, task.family];
        let last = self.last(query, key, trial_in)?;
        Ok(last.filter(|trial| trial.status().is_none_or(Status::is_judged)))
    }

    pub fn add(
        &mut self,
        setup: &str,
        planned: &Planned,
        trial: &Trial,
        details: TrialDetails,
    ) -> Result<()> {
        let mut trial = trial.clone();
        if let Outcome::Missing(Some(reason)) | Outcome::Aborted(reason) = &mut trial.outcome {
            *reason = self.without_secrets(reason);
        }
        let write = |database: &mut Connection| {
            let change = database.savepoint()?;
            insert_task(&change, planned)?;
            insert_trial(&change, setup, &planned.task.hash, &trial, details)?;
            change.commit()
        };
        write(&mut self.database).map_err(storage(&self.file))
    }

    /// Of a task that is only known by its name. For use within [`Self::at_once`].
    pub(crate) fn add_row(
        &self,
        setup: &str,
        category: Option<&str>,
        trial: &Trial,
        details: TrialDetails,
    ) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO tasks (id, hash, title, locator, family, category) VALUES (?1, '', ?1, ?1, ?2, ?3)";
        self.write(insert, params![trial.task, trial.family, category])?;
        insert_trial(&self.database, setup, "", trial, details).map_err(storage(&self.file))
    }
}

fn insert_task(database: &Connection, planned: &Planned) -> rusqlite::Result<usize> {
    let Planned { task, locator, suite_commit, suite_url, .. } = planned;
    let Task { id, hash, title, family, .. } = &**task;
    let (language, original) = task.original().map(|it| (it.0.name, code_cell(it.1))).unzip();
    let has_speed = task.repository().is_none_or(|repository| repository.is_timed());
    let (category, kind) = (task.tags.first(), json!(task.kind()));
    let insert = "INSERT OR IGNORE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    database.prepare_cached(insert)?.execute(params![
        id,
        hash,
        title,
        locator,
        suite_commit,
        family,
        category,
        kind.as_str(),
        language,
        original,
        has_speed,
        has_expert(task),
        suite_url
    ])
}

fn has_expert(task: &Task) -> bool {
    match &task.work {
        Work::Function(kernel) => {
            kernel.expert.is_some()
                || kernel.decomposition.as_ref().is_some_and(|ranks| ranks.expert.is_some())
        }
        Work::Program(harness) => harness.expert.is_some(),
        Work::Patch(repository) => repository.expert.is_some(),
        Work::Python(function) => function.expert.is_some(),
        Work::Module(module) => module.expert.is_some(),
    }
}

fn insert_trial(
    database: &Connection,
    setup: &str,
    task_hash: &str,
    trial: &Trial,
    TrialDetails { candidate, language, prepared, episode, steps, cells }: TrialDetails,
) -> rusqlite::Result<()> {
    fn text(value: &impl Serialize) -> Option<String> {
        serde_json::to_string(value).ok().filter(|it| it != "null")
    }
    let language = candidate.as_ref().map(|it| it.language.name).or(language.as_deref());
    let source = candidate.as_ref().map(|it| code_cell(&it.source));
    let (verdict, reported, reason) = match &trial.outcome {
        Outcome::Judged(verdict) => (text(verdict), None, None),
        Outcome::Imported(reported) => (None, text(reported), None),
        Outcome::Missing(reason) => (None, None, reason.as_ref()),
        Outcome::Aborted(reason) => (None, None, Some(reason)),
    };
    let cells = Some(cells).filter(|it| !it.is_empty());
    let statement = "INSERT INTO trials (setup, task, task_hash, repeat, status, language, source, verdict, prepared, reason, reported, effort, episode, steps, cells)
                     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    database.prepare_cached(statement)?.execute(params![
        setup,
        trial.task,
        task_hash,
        trial.repeat,
        trial.status_name(),
        language,
        source,
        verdict,
        text(&prepared),
        reason,
        reported,
        text(&trial.effort),
        episode,
        text(&steps),
        text(&cells)
    ])?;
    Ok(())
}

/// From a row of `trials`, with its task's `family`.
pub(crate) fn trial_in(row: &Row) -> rusqlite::Result<Trial> {
    let reason: Option<String> = row.get("reason")?;
    let outcome = match (json_in(row, "verdict")?, json_in(row, "reported")?) {
        (Some(verdict), _) => Outcome::Judged(verdict),
        (None, Some(reported)) => Outcome::Imported(reported),
        (None, None) if row.get_ref("status")?.as_str()? == "missing" => Outcome::Missing(reason),
        (None, None) => Outcome::Aborted(reason.unwrap_or_default()),
    };
    Ok(Trial {
        task: row.get("task")?,
        family: row.get("family")?,
        repeat: row.get("repeat")?,
        outcome,
        effort: json_in(row, "effort")?,
    })
}
