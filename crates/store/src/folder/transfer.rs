//! Rows on their way from one run folder to another.

use std::collections::{HashMap, HashSet};

use fairlap_task::Code;
use rusqlite::types::ValueRef;
use rusqlite::{Params, params, params_from_iter};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::setups::first_difference;
use super::{EpisodeId, RunFolder, code_cell, trial_in};
use crate::{Result, Trial};

/// By the names of its columns.
type Row = Map<String, Value>;

#[derive(Default, Serialize, Deserialize)]
pub struct Transfer {
    /// The definition of each set-up that it speaks of.
    setups: HashMap<String, Value>,
    episodes: Vec<EpisodeRows>,
    trial: Option<TrialRows>,
}

#[derive(Serialize, Deserialize)]
struct EpisodeRows {
    episode: Row,
    calls: Vec<Row>,
    attempts: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
struct TrialRows {
    task: Row,
    trial: Row,
}

fn number(row: &Row, column: &str) -> Option<i64> {
    row.get(column)?.as_i64()
}

fn text<'a>(row: &'a Row, column: &str) -> Option<&'a str> {
    row.get(column)?.as_str()
}

impl Transfer {
    /// Its trial's set-up, task and repeat.
    pub fn key(&self) -> Option<(String, String, u32)> {
        let row = &self.trial.as_ref()?.trial;
        let repeat = number(row, "repeat")?.try_into().ok()?;
        Some((text(row, "setup")?.to_owned(), text(row, "task")?.to_owned(), repeat))
    }

    pub fn drop_trial(&mut self) {
        self.trial = None;
    }
}

impl RunFolder {
    pub fn episode_ids(&self) -> Result<Vec<EpisodeId>> {
        self.all("SELECT id FROM episodes", [], |row| row.get(0))
    }

    pub fn pack_episodes(&self, ids: &[EpisodeId]) -> Result<Transfer> {
        let mut transfer = Transfer::default();
        for &id in ids {
            for episode in self.rows("SELECT * FROM episodes WHERE id = ?", [id])? {
                self.add_definition(&episode, &mut transfer)?;
                let calls = self.rows("SELECT * FROM calls WHERE episode = ? ORDER BY id", [id])?;
                let attempts =
                    self.rows("SELECT * FROM attempts WHERE episode = ? ORDER BY id", [id])?;
                transfer.episodes.push(EpisodeRows { episode, calls, attempts });
            }
        }
        Ok(transfer)
    }

    /// With its episode, unless that is among those `sent`.
    pub fn pack_trial(
        &self,
        setup: &str,
        task: &str,
        repeat: u32,
        sent: &mut HashSet<EpisodeId>,
    ) -> Result<Transfer> {
        let query = "SELECT * FROM trials WHERE (setup, task, repeat) = (?, ?, ?) ORDER BY id";
        let trial = self.rows(query, params![setup, task, repeat])?.pop();
        let trial = trial.unwrap_or_default();
        let episode = number(&trial, "episode").filter(|it| sent.insert(*it));
        let mut transfer = self.pack_episodes(episode.as_slice())?;
        self.add_definition(&trial, &mut transfer)?;
        let query = "SELECT * FROM tasks WHERE (id, hash) = (?, ?)";
        let task = self.rows(query, params![task, text(&trial, "task_hash")])?.pop();
        transfer.trial = task.map(|task| TrialRows { task, trial });
        Ok(transfer)
    }

    /// Adds its episodes under their own ids, which it gives.
    pub fn insert_episodes(&self, transfer: &Transfer) -> Result<HashSet<EpisodeId>> {
        let insert_episodes =
            |rows: &EpisodeRows| self.insert_episode(rows, number(&rows.episode, "id"));
        transfer.episodes.iter().map(insert_episodes).collect()
    }

    /// Whether this run's set-ups are those that it was made for.
    pub fn fits(&self, transfer: &Transfer) -> bool {
        transfer.setups.iter().all(|(name, theirs)| {
            self.definition(name).is_ok_and(|ours| first_difference("", &ours, theirs).is_none())
        })
    }

    /// Adds what fits and is not here yet, and gives its trial. For use within [`Self::at_once`].
    pub fn unpack(&self, transfer: &Transfer) -> Result<Option<Trial>> {
        let mut ids = HashMap::new();
        for rows in transfer.episodes.iter().filter(|_| self.fits(transfer)) {
            ids.insert(number(&rows.episode, "id"), self.merge_episode(rows)?);
        }
        let Some(TrialRows { task, trial }) = &transfer.trial else { return Ok(None) };
        let episode = number(trial, "episode");
        let own = [("id", None), ("episode", ids.get(&episode).copied().or(episode))];
        self.insert("OR IGNORE INTO tasks", task, &[])?;
        let known = self.duplicate("trials", trial, ["finished", "verdict"])?;
        let id = known.map_or_else(|| self.insert("INTO trials", trial, &own), Ok)?;
        let query = "SELECT *, ? AS family FROM trials WHERE id = ?";
        self.last(query, params![text(task, "family"), id], trial_in)
    }

    fn merge_episode(&self, rows: &EpisodeRows) -> Result<EpisodeId> {
        if let Some(id) = self.beginning_of(rows)? {
            self.write("DELETE FROM calls WHERE episode = ?", [id])?;
            self.write("DELETE FROM attempts WHERE episode = ?", [id])?;
            return self.insert_episode(rows, Some(id));
        }
        let known = self.duplicate("episodes", &rows.episode, ["started", "effort"])?;
        known.map_or_else(|| self.insert_episode(rows, None), Ok)
    }

    /// The episode that was cut short, and that `rows` went on from: its calls are their first ones.
    fn beginning_of(&self, rows: &EpisodeRows) -> Result<Option<EpisodeId>> {
        let query = "SELECT id FROM episodes WHERE (setup, task, repeat, started) = (?, ?, ?, ?)
                     AND EXISTS (SELECT * FROM calls WHERE episode = episodes.id AND items IS NOT NULL)";
        let key = ["setup", "task", "repeat", "started"];
        let key = key.map(|it| sql(rows.episode.get(it).unwrap_or(&Value::Null)));
        let Some(id) = self.last(query, key, |row| row.get(0))? else { return Ok(None) };
        let query = "SELECT finished FROM calls WHERE episode = ? ORDER BY id";
        let stored: Vec<String> = self.all(query, [id], |row| row.get(0))?;
        let given = rows.calls.iter().filter_map(|it| text(it, "finished"));
        Ok(given.take(stored.len()).eq(&stored).then_some(id))
    }

    /// The same row, from a merge that was cut off before it had removed its files.
    fn duplicate(&self, table: &str, row: &Row, marks: [&str; 2]) -> Result<Option<i64>> {
        let columns = ["setup", "task", "repeat", marks[0], marks[1]];
        let query = format!("SELECT id FROM {table} WHERE {} IS ?", columns.join(" IS ? AND "));
        let values = columns.map(|it| sql(row.get(it).unwrap_or(&Value::Null)));
        self.last(&query, values, |row| row.get(0))
    }

    fn add_definition(&self, of: &Row, transfer: &mut Transfer) -> Result<()> {
        let name = text(of, "setup").unwrap_or_default();
        self.definition(name).map(|it| drop(transfer.setups.insert(name.to_owned(), it)))
    }

    fn insert_episode(&self, rows: &EpisodeRows, id: Option<i64>) -> Result<EpisodeId> {
        let id = self.insert("OR REPLACE INTO episodes", &rows.episode, &[("id", id)])?;
        for (place, rows) in [("INTO calls", &rows.calls), ("INTO attempts", &rows.attempts)] {
            for row in rows {
                self.insert(place, row, &[("id", None), ("episode", Some(id))])?;
            }
        }
        Ok(id)
    }

    /// `own` values take the place of the row's. An id of `None` becomes the next free one.
    fn insert(&self, place: &str, row: &Row, own: &[(&str, Option<i64>)]) -> Result<i64> {
        let columns = Vec::from_iter(row.keys().map(|it| format!("\"{}\"", it.replace('"', ""))));
        let (columns, marks) = (columns.join(", "), vec!["?"; row.len()].join(", "));
        let texts = Vec::from_iter(row.values().map(|value| Code::deserialize(value).ok()));
        let values = row.iter().zip(&texts).map(|((column, value), text)| {
            match own.iter().find(|it| it.0 == column) {
                Some(&(_, id)) => id.map_or(ValueRef::Null, ValueRef::Integer),
                None => text.as_ref().map_or_else(|| sql(value), code_cell),
            }
        });
        let statement = format!("INSERT {place} ({columns}) VALUES ({marks})");
        self.write(&statement, params_from_iter(values))?;
        Ok(self.database.last_insert_rowid())
    }

    fn rows(&self, query: &str, values: impl Params) -> Result<Vec<Row>> {
        let read = |row: &rusqlite::Row| {
            let cell = |(index, name): (usize, &str)| {
                let value = match row.get_ref(index)? {
                    ValueRef::Integer(number) => number.into(),
                    ValueRef::Real(number) => number.into(),
                    other => serde_json::json!(other.as_bytes_or_null()?.map(Code::from)),
                };
                Ok((name.to_owned(), value))
            };
            row.as_ref().column_names().enumerate().map(cell).collect()
        };
        self.all(query, values, read)
    }
}

fn sql(value: &Value) -> ValueRef<'_> {
    let number = || value.as_i64().map(ValueRef::Integer).or(value.as_f64().map(ValueRef::Real));
    value.as_str().map(ValueRef::from).or_else(number).unwrap_or(ValueRef::Null)
}
