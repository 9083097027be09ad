//! Keeps a set-up's trials apart from those of other settings.

use serde_json::{Value, json};

use super::{ELSEWHERE, RunFolder, json_in};
use crate::secrets::{self, HIDDEN, hidden_in_experiment};
use crate::{Error, Result, Setup, refusal, storage};

/// Whether the set-up `?1` has work that other work could be mixed with.
const HAS_WORK: &str = "(EXISTS (SELECT * FROM trials WHERE setup = ?1 AND (status != 'judge_error' OR source IS NOT NULL))
    OR EXISTS (SELECT * FROM episodes WHERE setup = ?1 AND effort ->> 'ending' NOT IN ('outage', 'unavailable')))";

impl RunFolder {
    /// Refuses a set-up that the run knows with other settings, so that no score mixes the two.
    pub fn admit(&self, setup: &Setup) -> Result<()> {
        let name = setup.name.as_str();
        let definition = json!(setup);
        let insert = format!(
            "INSERT INTO setups VALUES (?1, ?2) ON CONFLICT DO UPDATE SET definition = ?2 WHERE NOT {HAS_WORK}"
        );
        self.hide_secrets_of(&definition);
        self.write(&insert, [name, &self.sealed(definition.clone())?.to_string()])?;
        first_difference("the set-up", &self.definition(name)?, &self.sealed(definition)?)
            .map_or(Ok(()), |it| Err(self.changed(name, &it)))
    }

    /// One salt serves the run, so that set-ups with equal values can be seen to be alike.
    fn sealed(&self, definition: Value) -> Result<Value> {
        if secrets::hidden(definition.clone()) == definition {
            return Ok(definition);
        }
        let query = "SELECT definition FROM setups WHERE definition LIKE '%\"salted-%' LIMIT 1";
        let known = self.last(query, [], |row| json_in(row, "definition"))?;
        let salt = match known.and_then(secrets::salt_in) {
            Some(salt) => Some(salt),
            None => self.last("SELECT lower(hex(randomblob(16)))", [], |row| row.get(0))?,
        };
        Ok(secrets::sealed(definition, &salt.unwrap_or_default()))
    }

    /// Up to format 8 they were stored in clear.
    pub(super) fn seal_earlier_secrets(&mut self) -> Result<()> {
        let changes_before = self.database.total_changes();
        self.at_once(|folder| {
            let read =
                |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?, json_in(row, "definition")?));
            for (name, definition) in folder.all("SELECT name, definition FROM setups", [], read)? {
                let sealed = folder.sealed(Value::clone(&definition))?;
                if sealed != definition {
                    let update = "UPDATE setups SET definition = ?2 WHERE name = ?1";
                    folder.write(update, [name, sealed.to_string()])?;
                }
            }
            for text in
                folder.all("SELECT text FROM experiments", [], |row| row.get::<_, String>(0))?
            {
                let update = "UPDATE experiments SET text = ?2 WHERE text = ?1 AND ?1 != ?2";
                folder.write(update, [&text, &hidden_in_experiment(&text)])?;
            }
            Ok(())
        })?;
        // Free pages would keep the old text.
        if self.database.total_changes() > changes_before {
            self.database.execute_batch("VACUUM").map_err(storage(&self.file))?;
        }
        Ok(())
    }

    pub(super) fn without_secrets(&self, text: &str) -> String {
        let secrets = self.secrets.borrow();
        secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }

    pub(super) fn json_without_secrets(&self, json: Value) -> Value {
        match json {
            Value::String(text) => self.without_secrets(&text).into(),
            Value::Array(items) => {
                items.into_iter().map(|it| self.json_without_secrets(it)).collect()
            }
            Value::Object(fields) => {
                let field = |(name, inner): (String, Value)| match &name[..] {
                    "role" | "type" => (name, inner),
                    _ => (name, self.json_without_secrets(inner)),
                };
                fields.into_iter().map(field).collect()
            }
            other => other,
        }
    }

    /// As this run keeps it, with salted hashes in the place of secrets.
    pub fn stored_setup(&self, setup: &Setup) -> Result<Setup> {
        Ok(Setup::new(
            &setup.name,
            &self.sealed(setup.origin.clone().into())?,
            setup.options.clone(),
        ))
    }

    /// So that a job's folder, which only gets their hashes, keeps them out of transcripts too.
    pub fn hide_secrets_of(&self, definition: &Value) {
        self.secrets.borrow_mut().extend(secrets::secrets_in(definition.clone()));
    }

    /// Null for a set-up that this run does not have.
    pub(super) fn definition(&self, setup: &str) -> Result<Value> {
        let query = "SELECT definition FROM setups WHERE name = ?1";
        Ok(self.last(query, [setup], |row| json_in(row, "definition"))?.unwrap_or_default())
    }

    /// Refuses a set-up that has trials already, with `remedy`.
    pub(crate) fn admit_new(&self, setup: &Setup, remedy: &str) -> Result<()> {
        let query = "SELECT id FROM trials WHERE setup = ?1 LIMIT 1";
        if self.last(query, [&setup.name], |_| Ok(()))?.is_some() {
            let cause = format!("this run already has a set-up called `{}`", setup.name);
            return Err(refusal(&self.file, cause, remedy));
        }
        self.admit(setup)
    }

    /// A harness's version is only known once it has been started.
    pub fn admit_harness(&self, setup: &str, version: &str) -> Result<()> {
        let query = "SELECT effort ->> 'harness' FROM episodes
                     WHERE setup = ?1 AND effort ->> 'harness' != ?2 AND effort ->> 'ending' NOT IN ('outage', 'unavailable')";
        match self.last(query, [setup, version], |row| row.get::<_, String>(0))? {
            Some(other) => Err(self
                .changed(setup, &format!("its harness was version {other}, and is now {version}"))),
            None => Ok(()),
        }
    }

    fn changed(&self, setup: &str, difference: &str) -> Error {
        let cause = format!("this run has `{setup}` with other settings: {difference}");
        let remedy = format!("repeat those, give the set-up another name, or {ELSEWHERE}");
        refusal(&self.file, cause, &remedy)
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
