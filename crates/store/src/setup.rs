//! A set-up: where candidates come from, and how they are judged.

use fairlap_verdict::Options;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::secrets;

/// Stored as JSON, under its name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    #[serde(skip)]
    pub name: String,
    /// Where the candidates came from.
    #[serde(flatten)]
    pub origin: Map<String, Value>,
    #[serde(rename = "judge")]
    pub options: Options,
}

impl Setup {
    /// `origin` is an object.
    pub fn new(name: &str, origin: &Value, options: Options) -> Self {
        let origin = origin.as_object().cloned().unwrap_or_default();
        Self { name: name.to_owned(), origin, options }
    }

    pub fn settings(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.origin.iter()
    }

    /// Its settings for the screen, without the values that a run folder does not keep.
    pub fn shown_settings(&self) -> Map<String, Value> {
        let hidden = secrets::hidden(self.origin.clone().into());
        hidden.as_object().cloned().unwrap_or_default()
    }

    /// Whether these are its settings, of which it may have only the salted hashes.
    pub fn has_origin(&self, given: &Value) -> bool {
        let own = Value::from(self.origin.clone());
        own == secrets::sealed(given.clone(), &secrets::salt_in(own.clone()).unwrap_or_default())
    }

    /// One of the agent's settings, or null.
    pub fn setting(&self, key: &str) -> &Value {
        self.origin.get(key).unwrap_or(&Value::Null)
    }
}
