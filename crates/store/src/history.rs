//! What agents did in a run, whether or not it has led to a trial yet.

use rusqlite::Row;

use crate::folder::{EpisodeId, candidate_in, json_in};
use crate::{Call, Episode, Result, StoredAttempt, StoredRun};

/// The last episode of a set-up, task and repeat.
pub struct EpisodeEntry {
    id: EpisodeId,
    pub setup: String,
    pub task: String,
    pub repeat: u32,
    /// False for one that is under way, or was interrupted.
    pub has_ended: bool,
}

pub struct History {
    pub calls: Vec<Call>,
    pub attempts: Vec<StoredAttempt>,
    /// `None` until it has ended.
    pub end: Option<Episode>,
}

impl StoredRun {
    /// Those without a trial too.
    pub fn setup_names(&self) -> Result<Vec<String>> {
        self.folder.all("SELECT name FROM setups ORDER BY rowid", [], |row| row.get(0))
    }

    pub fn episodes(&self) -> Result<Vec<EpisodeEntry>> {
        let query = "SELECT max(id) AS id, setup, task, repeat, effort IS NOT NULL AS has_ended
                     FROM episodes GROUP BY setup, task, repeat ORDER BY 1";
        self.folder.all(query, [], |row| {
            Ok(EpisodeEntry {
                id: row.get("id")?,
                setup: row.get("setup")?,
                task: row.get("task")?,
                repeat: row.get("repeat")?,
                has_ended: row.get("has_ended")?,
            })
        })
    }

    pub fn history(&self, of: &EpisodeEntry) -> Result<History> {
        let end = |row: &Row| {
            let (reason, output) = (row.get("reason")?, row.get("output")?);
            Ok(Episode {
                submission: candidate_in(row)?,
                reason,
                effort: json_in(row, "effort")?,
                output,
            })
        };
        let query = "SELECT * FROM episodes WHERE id = ?1 AND effort IS NOT NULL";
        Ok(History {
            calls: self.folder.calls(of.id)?.into_iter().map(|(_, call)| call).collect(),
            attempts: self.folder.attempts(of.id)?,
            end: self.folder.last(query, [of.id], end)?,
        })
    }

    /// The tokens and the spend of all of a set-up's calls, whatever became of them.
    pub fn bill(&self, setup: &str) -> Result<(u64, Option<f64>)> {
        let query = "SELECT total(tokens_input) + total(tokens_cache_read) + total(tokens_cache_write) + total(tokens_output), sum(spend)
                     FROM calls JOIN episodes ON episodes.id = episode WHERE setup = ?1";
        let read = |row: &Row| Ok((row.get::<_, f64>(0)? as u64, row.get(1)?));
        Ok(self.folder.last(query, [setup], read)?.unwrap_or_default())
    }
}
