//! Keeps a set-up's trials apart from those of other settings.

use rusqlite::OptionalExtension;
use serde_json::{Value, json};

use super::{ELSEWHERE, RunFolder};
use crate::{Error, Result, Setup, refusal, storage};

/// Whether the set-up `?1` has work that other work could be mixed with.
const HAS_WORK: &str = "(EXISTS (SELECT * FROM trials WHERE setup = ?1 AND (status != 'judge_error' OR source IS NOT NULL))
    OR EXISTS (SELECT * FROM episodes WHERE setup = ?1 AND effort ->> 'ending' NOT IN ('outage', 'unavailable')))";

impl RunFolder {
    /// Refuses a set-up that the run knows with other settings, so that no score mixes the two.
    pub fn admit(&self, setup: &Setup) -> Result<()> {
        let (name, definition, failed) = (&*setup.name, json!(setup), storage(&self.file));
        let insert = format!(
            "INSERT INTO setups VALUES (?1, ?2) ON CONFLICT DO UPDATE SET definition = ?2 WHERE NOT {HAS_WORK}"
        );
        self.database.execute(&insert, [name, &definition.to_string()]).map_err(&failed)?;
        let query = "SELECT definition FROM setups WHERE name = ?1";
        let stored =
            self.database.query_row(query, [name], |row| super::json_in(row, "definition"));
        first_difference("the set-up", &stored.map_err(&failed)?, &definition)
            .map_or(Ok(()), |it| Err(self.changed(name, &it)))
    }

    /// Refuses a set-up that has trials already, with `remedy`.
    pub(crate) fn admit_new(&self, setup: &Setup, remedy: &str) -> Result<()> {
        let query = "SELECT EXISTS (SELECT * FROM trials WHERE setup = ?1)";
        let is_taken = self.database.query_row(query, [&setup.name], |row| row.get(0));
        if is_taken.map_err(storage(&self.file))? {
            let cause = format!("this run already has a set-up called `{}`", setup.name);
            return Err(refusal(&self.file, cause, remedy));
        }
        self.admit(setup)
    }

    /// A harness's version is only known once it has been started.
    pub fn admit_harness(&self, setup: &str, version: &str) -> Result<()> {
        let query = "SELECT effort ->> 'harness' FROM episodes
                     WHERE setup = ?1 AND effort ->> 'harness' != ?2 AND effort ->> 'ending' NOT IN ('outage', 'unavailable')";
        let other = self
            .database
            .query_row(query, [setup, version], |row| row.get::<_, String>(0))
            .optional();
        match other.map_err(storage(&self.file))? {
            Some(other) => Err(self
                .changed(setup, &format!("its harness was version {other}, and is now {version}"))),
            None => Ok(()),
        }
    }

    fn changed(&self, setup: &str, difference: &str) -> Error {
        let cause = format!("this run has `{setup}` with other settings: {difference}");
        refusal(
            &self.file,
            cause,
            &format!("repeat those, give the set-up another name, or {ELSEWHERE}"),
        )
    }
}

/// A key that is missing on one side counts as null, so that new options fit older runs.
pub(super) fn first_difference(name: &str, stored: &Value, given: &Value) -> Option<String> {
    const MOST_SHOWN: usize = 80;
    let (Some(before), Some(now)) = (stored.as_object(), given.as_object()) else {
        let [before, now] = [stored, given]
            .map(|it| if it.is_null() { "the default".to_owned() } else { it.to_string() });
        let is_shown = before.len().max(now.len()) <= MOST_SHOWN;
        return (stored != given).then(|| {
            if is_shown {
                format!("{name} was {before}, and is now {now}")
            } else {
                format!("{name} has changed")
            }
        });
    };
    before.keys().chain(now.keys()).find_map(|key| first_difference(key, &stored[key], &given[key]))
}
