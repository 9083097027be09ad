//! The table of trials.

use fairlap_agent::Submission;
use fairlap_judge::{Candidate, Status};
use rusqlite::{OptionalExtension, Row, params};
use serde_json::{Value, json};

use super::{EpisodeId, RunFolder, json_in, refusal, storage};
use crate::{Outcome, Planned, Result, Setup, Trial};

/// What is kept beside a trial.
#[derive(Default)]
pub(crate) struct Evidence {
    pub(crate) candidate: Option<Candidate>,
    pub(crate) prepared: Option<Value>,
    pub(crate) episode: Option<EpisodeId>,
}

impl RunFolder {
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
            let (trial, candidate) = (planned.trial(outcome), planned.submission.code().cloned());
            self.add(&setup.name, &planned, &trial, Evidence { candidate, ..Evidence::default() })
                .map(|()| trial)
        };
        rows.into_iter().map(add).collect()
    }

    /// The trial that stands for this very task and candidate, unless it could not be judged.
    pub(crate) fn finished(&self, setup: &str, planned: &Planned) -> Result<Option<Trial>> {
        let query = "SELECT * FROM (SELECT * FROM trials WHERE setup = ?1 AND task = ?2 AND repeat = ?3 ORDER BY id DESC LIMIT 1)
                     WHERE task_hash = ?4 AND (language IS ?5 AND source IS ?6 OR ?7)";
        let candidate = planned.submission.code();
        let (language, source) = candidate.map(|it| (it.language.name, &it.source)).unzip();
        let takes_any = matches!(planned.submission, Submission::Baseline | Submission::Unwritten);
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
        trial: &Trial,
        evidence: Evidence,
    ) -> Result<()> {
        let (
            Planned { task, locator, suite_commit, .. },
            Evidence { candidate, prepared, episode },
        ) = (planned, evidence);
        let (language, source) = candidate.map(|it| (it.language.name, it.source)).unzip();
        let (verdict, reported, reason) = match &trial.outcome {
            Outcome::Judged(verdict) => (Some(json!(verdict)), None, None),
            Outcome::Imported(reported) => (None, Some(json!(reported)), None),
            Outcome::Missing(reason) => (None, None, reason.as_ref()),
            Outcome::Aborted(reason) => (None, None, Some(reason)),
        };
        let effort = trial.effort.as_ref().map(|it| json!(it));
        let [verdict, reported, prepared, effort] =
            [verdict, reported, prepared, effort].map(|json| json.map(|it| it.to_string()));
        let mut write = || {
            let change = self.database.savepoint()?;
            change.execute(
                "INSERT OR IGNORE INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
                params![
                    task.id,
                    task.hash,
                    task.title,
                    locator,
                    suite_commit,
                    task.family,
                    task.tags.first()
                ],
            )?;
            change.execute(
                "INSERT INTO trials (setup, task, task_hash, repeat, status, language, source, verdict, prepared, reason, reported, effort, episode)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)",
                params![setup, task.id, task.hash, trial.repeat, trial.status_name(), language, source, verdict, prepared, reason, reported, effort, episode],
            )?;
            change.commit()
        };
        write().map_err(storage(&self.file))
    }
}

/// From a row of `trials`.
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
        repeat: row.get("repeat")?,
        outcome,
        effort: json_in(row, "effort")?,
    })
}
