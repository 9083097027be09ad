//! What an agent hands in.

use fairlap_task::{Code, Language};
use serde::{Deserialize, Serialize};

/// Stored as its language's name, and its source.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "(String, Code)", try_from = "(String, Code)")]
pub struct Candidate {
    pub language: &'static Language,
    pub source: Code,
}

impl From<Candidate> for (String, Code) {
    fn from(Candidate { language, source }: Candidate) -> Self {
        (language.name.to_owned(), source)
    }
}

impl TryFrom<(String, Code)> for Candidate {
    type Error = String;

    fn try_from((name, source): (String, Code)) -> Result<Self, String> {
        Ok(Self {
            language: Language::named(&name).ok_or(format!("unknown language `{name}`"))?,
            source,
        })
    }
}
