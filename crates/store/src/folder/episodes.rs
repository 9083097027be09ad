//! The tables of agents' work: episodes, with their calls and attempts.

use rusqlite::{Row, params};
use serde::Serialize;
use serde_json::json;

use super::{RunFolder, candidate_in, code_cell, json_in};
use crate::{
    Answer, Attempt, Call, Episode, Outcome, Planned, Result, Step, StoredAttempt, Tokens,
};

pub type EpisodeId = i64;

/// The work so far of an episode that was cut short.
#[derive(Default)]
pub struct Unfinished {
    pub calls: Vec<Call>,
    pub attempts: Vec<StoredAttempt>,
}

/// Tokens that the provider may bill, and that are in no score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Waste {
    /// Of replies that failed on the provider's side.
    pub failed_calls: u64,
    /// Of work that was interrupted, came to nothing, or has not been judged.
    pub unscored_work: u64,
}

impl Waste {
    pub fn total(&self) -> u64 {
        self.failed_calls + self.unscored_work
    }
}

impl RunFolder {
    pub fn begin_episode(&self, setup: &str, planned: &Planned) -> Result<EpisodeId> {
        let Planned { task, repeat, .. } = planned;
        let insert =
            "INSERT INTO episodes (setup, task, task_hash, repeat) VALUES (?1, ?2, ?3, ?4)";
        self.write(insert, params![setup, task.id, task.hash, repeat])?;
        Ok(self.database.last_insert_rowid())
    }

    pub fn end_episode(&self, id: EpisodeId, episode: &Episode) -> Result<()> {
        let Episode { submission, reason, effort, output } = episode;
        let (language, source) =
            submission.as_ref().map(|it| (it.language.name, code_cell(&it.source))).unzip();
        let update = "UPDATE episodes SET effort = ?2, language = ?3, source = ?4, reason = ?5, output = ?6 WHERE id = ?1";
        let [reason, output] = [reason, output].map(|it| Some(self.without_secrets(it.as_ref()?)));
        self.write(
            update,
            params![id, json!(effort).to_string(), language, source, reason, output],
        )?;
        if effort.ending.is_void() {
            return Ok(());
        }
        self.write("UPDATE calls SET items = NULL WHERE episode = ?1 AND items IS NOT NULL", [id])
    }

    /// The last episode of this trial, if it was cut short and has replies to go on from.
    pub fn unfinished_episode(
        &self,
        setup: &str,
        Planned { task, repeat, .. }: &Planned,
    ) -> Result<Option<(EpisodeId, Unfinished)>> {
        let query = "SELECT id FROM (SELECT max(id) AS id FROM episodes WHERE (setup, task, task_hash, repeat) = (?1, ?2, ?3, ?4)) AS last
                     WHERE EXISTS (SELECT * FROM calls WHERE episode = last.id AND items IS NOT NULL)";
        let key = params![setup, task.id, task.hash, repeat];
        let Some(id) = self.last(query, key, |row| row.get(0))? else { return Ok(None) };
        let calls = self.calls(id)?.into_iter().map(|(_, call)| call).collect();
        Ok(Some((id, Unfinished { calls, attempts: self.attempts(id)? })))
    }

    /// The agent's finished work on this trial, which is then only to be judged.
    pub fn episode_for(
        &self,
        setup: &str,
        Planned { task, repeat, .. }: &Planned,
    ) -> Result<Option<(EpisodeId, Episode)>> {
        let query = "SELECT * FROM episodes WHERE (setup, task, task_hash, repeat) = (?1, ?2, ?3, ?4) AND effort IS NOT NULL ORDER BY id DESC LIMIT 1";
        let read = |row: &Row| {
            let episode = Episode {
                submission: candidate_in(row)?,
                reason: row.get("reason")?,
                effort: json_in(row, "effort")?,
                output: None,
            };
            Ok((row.get("id")?, episode))
        };
        let last = self.last(query, params![setup, task.id, task.hash, repeat], read)?;
        Ok(last.filter(|(_, episode)| !episode.effort.ending.is_void()))
    }

    pub fn add_call(&self, episode: EpisodeId, call: &Call) -> Result<()> {
        let Tokens { input, cache_read, cache_write, output, reasoning } = call.tokens;
        let [input, cache_read, cache_write, output, reasoning] =
            [input, cache_read, cache_write, output, reasoning].map(|it| i64::try_from(it?).ok());
        let usage = (!call.usage.is_null()).then(|| call.usage.to_string());
        let text = |json| self.json_without_secrets(json).to_string();
        let (messages, reply) =
            (text(json!(call.messages)), call.reply.as_ref().map(|it| text(json!(it))));
        let items = call.items.as_ref().map(|it| text(json!(it)));
        let error = call.error.as_ref().map(|it| self.without_secrets(it));
        self.write(
            "INSERT INTO calls (episode, seconds, status, error, tokens_input, tokens_cache_read, tokens_cache_write, tokens_output, tokens_reasoning, usage, messages, reply, finish, spend, items)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)",
            params![episode, call.seconds, call.status, error, input, cache_read, cache_write, output, reasoning, usage, messages, reply, call.finish, call.spend, items],
        )
    }

    /// Each with the time at which it ended.
    pub(crate) fn calls(&self, episode: EpisodeId) -> Result<Vec<(String, Call)>> {
        let read = |row: &Row| {
            let count = |name| row.get::<_, Option<i64>>(name).map(|it| u64::try_from(it?).ok());
            let tokens = Tokens {
                input: count("tokens_input")?,
                cache_read: count("tokens_cache_read")?,
                cache_write: count("tokens_cache_write")?,
                output: count("tokens_output")?,
                reasoning: count("tokens_reasoning")?,
            };
            let call = Call {
                status: row.get("status")?,
                error: row.get("error")?,
                seconds: row.get("seconds")?,
                tokens,
                usage: json_in(row, "usage")?,
                messages: json_in(row, "messages")?,
                reply: json_in(row, "reply")?,
                finish: row.get("finish")?,
                spend: row.get("spend")?,
                items: json_in(row, "items")?,
            };
            Ok((row.get("finished")?, call))
        };
        self.all("SELECT * FROM calls WHERE episode = ?1 ORDER BY id", [episode], read)
    }

    pub fn add_attempt(&self, episode: EpisodeId, attempt: &Attempt) -> Result<()> {
        let Attempt { turn, candidate, answer } = attempt;
        let (verdict, tool, report) = match answer {
            Answer::Verdict(verdict) => (Some(json!(verdict).to_string()), None, None),
            Answer::Report(tool, report) => (None, Some(tool), Some(report)),
        };
        self.write(
            "INSERT INTO attempts (episode, turn, language, source, verdict, tool, report) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![episode, turn, candidate.language.name, code_cell(&candidate.source), verdict, tool, report],
        )
    }

    /// Each candidate that got a verdict as feedback, in order.
    pub fn checked_attempts(&self, episode: EpisodeId) -> Result<Vec<Step>> {
        let read = |row: &Row| {
            Ok(Step {
                turn: row.get("turn")?,
                code: candidate_in(row)?,
                feedback: Outcome::Judged(json_in(row, "verdict")?),
                rejudged: None,
            })
        };
        let query = "SELECT * FROM attempts WHERE episode = ?1 AND verdict IS NOT NULL ORDER BY id";
        self.all(query, [episode], read)
    }

    pub(crate) fn attempts(&self, episode: EpisodeId) -> Result<Vec<StoredAttempt>> {
        let read = |row: &Row| {
            let report = row.get::<_, Option<String>>("tool")?.zip(row.get("report")?);
            let (candidate, verdict) = (candidate_in(row)?, json_in(row, "verdict")?);
            Ok(StoredAttempt { turn: row.get("turn")?, candidate, verdict, report })
        };
        self.all("SELECT * FROM attempts WHERE episode = ?1 ORDER BY id", [episode], read)
    }

    pub fn waste(&self, setup: &str) -> Result<Waste> {
        let query = "SELECT total(tokens) FILTER (WHERE has_failed), total(tokens) FILTER (WHERE NOT has_failed AND NOT is_scored)
                     FROM (SELECT error IS NOT NULL AS has_failed,
                           ifnull(tokens_input, 0) + ifnull(tokens_cache_read, 0) + ifnull(tokens_cache_write, 0) + ifnull(tokens_output, 0) AS tokens,
                           episode IN (SELECT episode FROM trials WHERE episode IS NOT NULL AND status != 'judge_error'
                                       AND id IN (SELECT max(id) FROM trials WHERE setup = ?1 GROUP BY task, repeat)) AS is_scored
                           FROM calls JOIN episodes ON episodes.id = episode WHERE setup = ?1)";
        let read = |row: &Row| {
            let count = |index| row.get::<_, f64>(index).map(|it| it as u64);
            Ok(Waste { failed_calls: count(0)?, unscored_work: count(1)? })
        };
        Ok(self.last(query, [setup], read)?.unwrap_or_default())
    }

    /// Of every call of the run, whatever became of it.
    pub fn spend(&self) -> Result<f64> {
        Ok(self.last("SELECT total(spend) FROM calls", [], |row| row.get(0))?.unwrap_or(0.0))
    }
}
