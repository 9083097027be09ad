//! A set-up's keys, each with the place where it was written.

use std::path::Path;
use std::sync::Arc;

use fairlap_agent::{Agent, Mistake, Settings};
use fairlap_task::{Document, Error, Result};
use indexmap::IndexMap;
use serde::Deserialize;
use toml::{Table, Value};

pub(crate) const MANUAL: &str = "docs/reference/experiment-files.md";
const LIMITS: &str = "limits";

#[derive(Clone)]
pub(crate) enum Place {
    Line(Arc<Document>, usize),
    Flag(String),
}

#[derive(Clone)]
struct Key {
    value: Value,
    place: Place,
    /// One that other set-ups have too need not suit each of them.
    is_shared: bool,
}

/// Each limit is a key of its own, such as `limits.seconds`.
#[derive(Clone, Default)]
pub(crate) struct Keys {
    all: IndexMap<String, Key>,
    /// Of the set-up as a whole.
    place: Option<Place>,
}

impl Place {
    pub(crate) fn locate(&self, error: Error) -> Error {
        match self {
            Self::Line(document, line) => error.at(&document.path, *line),
            Self::Flag(flag) => error.at(flag, None),
        }
    }

    pub(crate) fn error(&self, cause: impl Into<String>, remedy: impl Into<String>) -> Error {
        self.locate(Error::new(cause, remedy))
    }

    /// Reads one key, so that its error is known to be from here.
    pub(crate) fn read<T: for<'a> Deserialize<'a>>(&self, name: &str, value: &Value) -> Result<T> {
        T::deserialize(nested([(name, value)])).map_err(|error| {
            let message = if error.message().starts_with("unknown ") {
                error.message().to_owned()
            } else {
                format!("`{name}`: {}", error.message())
            };
            self.locate(Document::explain(&message, MANUAL))
        })
    }
}

impl Keys {
    pub(crate) fn at(place: Place) -> Self {
        Self { all: IndexMap::new(), place: Some(place) }
    }

    pub(crate) fn set(&mut self, name: &str, value: Value, place: &Place) -> Result<()> {
        match value {
            Value::Table(limits) if name == LIMITS => limits
                .into_iter()
                .try_for_each(|(name, value)| self.set(&format!("{LIMITS}.{name}"), value, place)),
            value => {
                place.read::<Settings>(name, &value)?;
                self.all
                    .insert(name.to_owned(), Key { value, place: place.clone(), is_shared: false });
                Ok(())
            }
        }
    }

    /// Adds those of `shared` that this lacks.
    pub(crate) fn inherit(mut self, shared: &Self) -> Self {
        for (name, key) in &shared.all {
            self.all.entry(name.clone()).or_insert_with(|| Key { is_shared: true, ..key.clone() });
        }
        self
    }

    /// The same set-up, with each of `changes` in place of its own key.
    pub(crate) fn varied(&self, changes: &Self) -> Self {
        let mut varied = self.clone();
        varied.all.values_mut().for_each(|it| it.is_shared |= changes.all.contains_key("agent"));
        for (name, key) in &changes.all {
            varied.all.insert(name.clone(), Key { is_shared: true, ..key.clone() });
        }
        varied
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.all.get(name)?.value.as_str()
    }

    pub(crate) fn suits(&self, name: &str) -> bool {
        Settings::applies(name, self.text("agent").unwrap_or_default())
    }

    /// Paths start at `folder`.
    pub(crate) fn agent(&self, folder: &Path) -> Result<Agent> {
        if let Some((name, key)) =
            self.all.iter().find(|(name, key)| !key.is_shared && !self.suits(name))
        {
            let agent = self.text("agent").unwrap_or_default();
            let others =
                fairlap_agent::agent_names().into_iter().filter(|it| Settings::applies(name, it));
            return Err(key.place.error(
                format!("`{name}` means nothing to the agent `{agent}`"),
                format!("leave it out; it goes with {}", fairlap_task::listed(others)),
            ));
        }
        let settings =
            Settings::deserialize(self.suitable()).expect("each key was read when it was set");
        settings.agent(folder).map_err(|it| self.locate(it))
    }

    fn suitable(&self) -> Table {
        let suitable = self.all.iter().filter(|it| self.suits(it.0));
        nested(suitable.map(|(name, key)| (&name[..], &key.value)))
    }

    pub(crate) fn to_toml(&self) -> String {
        self.suitable().to_string()
    }

    /// Mistakes are then located by the set-up's name.
    pub(crate) fn from_toml(text: &str, setup: &str) -> Result<Self> {
        let place = Place::Flag(setup.to_owned());
        let table = text.parse::<Table>().map_err(|it| place.error(it.to_string(), ""))?;
        let mut keys = Self::at(place.clone());
        table.into_iter().try_for_each(|(name, value)| keys.set(&name, value, &place))?;
        Ok(keys)
    }

    pub(crate) fn locate(&self, Mistake { key, error }: Mistake) -> Error {
        let place = self.all.get(key).map(|it| &it.place).or(self.place.as_ref());
        place.map_or(error.clone(), |it| it.locate(error))
    }
}

fn nested<'a>(keys: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Table {
    let (mut table, mut limits) = (Table::new(), Table::new());
    for (name, value) in keys {
        match name.split_once('.') {
            Some((LIMITS, limit)) => limits.insert(limit.to_owned(), value.clone()),
            _ => table.insert(name.to_owned(), value.clone()),
        };
    }
    table.extend((!limits.is_empty()).then(|| (LIMITS.to_owned(), limits.into())));
    table
}
