//! The tables of agents' work: episodes, with their calls and attempts.

use rusqlite::{Row, params};
use serde_json::json;

use super::{RunFolder, candidate_in, code_cell, json_in};
use crate::{Answer, Attempt, Call, Episode, Outcome, Planned, Result, Step, Tokens};

pub type EpisodeId = i64;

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
        self.write(update, params![id, json!(effort).to_string(), language, source, reason, output])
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
        let (messages, reply) =
            (json!(call.messages).to_string(), call.reply.as_ref().map(|it| json!(it).to_string()));
        self.write(
            "INSERT INTO calls (episode, seconds, status, error, tokens_input, tokens_cache_read, tokens_cache_write, tokens_output, tokens_reasoning, usage, messages, reply)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)",
            params![episode, call.seconds, call.status, call.error, input, cache_read, cache_write, output, reasoning, usage, messages, reply],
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

    /// Those of episodes that were killed or came to nothing. The provider bills them all the same.
    pub fn lost_tokens(&self, setup: &str) -> Result<u64> {
        let query = "SELECT total(tokens_input) + total(tokens_cache_read) + total(tokens_cache_write) + total(tokens_output)
                     FROM calls JOIN episodes ON episodes.id = episode
                     WHERE setup = ?1 AND (effort IS NULL OR effort ->> 'ending' IN ('outage', 'unavailable'))";
        Ok(self.last(query, [setup], |row| row.get::<_, f64>(0))?.unwrap_or(0.0) as u64)
    }
}
