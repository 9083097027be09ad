//! A TOML file that people write, whose errors name their line.

use std::ops::Range;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::listed;
use crate::text::line_at;
use crate::{DType, Error, Result};

pub struct Document {
    pub path: PathBuf,
    pub text: String,
    /// The page of the docs that describes its keys.
    pub manual: &'static str,
}

/// The value of a key that takes a text, or a list of texts.
#[derive(Clone, Deserialize, Serialize)]
#[serde(untagged, expecting = "expected a text in quotes, or a list of them")]
pub enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl OneOrMore {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::More(texts) => texts,
        }
    }
}

impl Document {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error: toml::de::Error| {
            let (span, message) = (error.span().unwrap_or_default(), error.message());
            if let Some((cause, remedy)) = self.slip(&span, message) {
                return self.error(span, cause, remedy);
            }
            Self::explain(message, self.manual).at(&self.path, self.line(&span))
        })
    }

    /// The cause and remedy of a syntax error that TOML's own words would not explain.
    fn slip(&self, span: &Range<usize>, message: &str) -> Option<(String, String)> {
        let of_serde = ["unknown ", "missing field", "invalid type", "duplicate"];
        if of_serde.iter().any(|it| message.starts_with(it)) {
            return None;
        }
        let line = self.text.lines().nth(line_at(&self.text, span.start) - 1)?;
        let word = self.text.get(span.clone())?;
        let is_invisible = |it: &char| !it.is_ascii() && (it.is_whitespace() || *it == '\u{200b}');
        if line.trim_start().starts_with("```") || line.starts_with("~~~") {
            Some(("this line is a Markdown fence".into(), "delete it, and its partner".into()))
        } else if let Some(space) = line.chars().find(is_invisible) {
            let code = u32::from(space);
            let cause = format!("this line has a no-break or other special space (U+{code:04X})");
            Some((cause, "replace each with a plain space".into()))
        } else if word.starts_with(char::is_alphabetic)
            && ["quoted", "invalid float", "invalid boolean"].iter().any(|it| message.contains(it))
        {
            let remedy = format!("quote a name or an expression: \"{word}\"");
            Some((format!("`{word}` is not in quotes"), remedy))
        } else {
            None
        }
    }

    pub fn error(
        &self,
        span: Range<usize>,
        cause: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Error {
        Error::new(cause, remedy).at(&self.path, self.line(&span))
    }

    pub fn line(&self, span: &Range<usize>) -> usize {
        line_at(&self.text, span.start)
    }

    /// Rewords one of serde's messages.
    pub fn explain(message: &str, manual: &str) -> Error {
        // It quotes the offending name, then all that it knows.
        let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
        match quoted.split_first() {
            Some((given, known)) if message.starts_with("unknown ") => {
                let noun = if message.starts_with("unknown field") { "key" } else { "value" };
                let ours = DType::from_foreign_name(given).filter(|_| known.contains(&"f64"));
                let is_of_patch = ["repo", "test"].contains(given) && known.contains(&"args");
                let remedy = if is_of_patch {
                    "add kind = \"patch\"".to_owned()
                } else {
                    format!("use one of {}", listed(known))
                };
                Error::new(format!("unknown {noun} `{given}`"), remedy)
                    .suggest(&ours.map_or(given.to_string(), |it| it.to_string()), known)
            }
            Some((key, _)) if message.starts_with("missing field") => {
                Error::new(format!("the key `{key}` is missing"), "add it")
            }
            _ => Error::new(
                message.replace("a sequence", "a list"),
                format!("correct this line; {manual} describes each key"),
            ),
        }
    }
}
