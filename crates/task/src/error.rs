//! Bad input: what is wrong, where, and what to do about it.

use std::io;
use std::path::Path;

use itertools::Itertools;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}{cause}{}{remedy}", if remedy.is_empty() { "" } else { "\n  help: " })]
pub struct Error {
    /// `FILE:LINE: `, `FILE: ` or nothing.
    place: String,
    cause: String,
    remedy: String,
}

impl Error {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { place: String::new(), cause: cause.into(), remedy: remedy.into() }
    }

    /// Names the file, and the line (counted from 1) where there is one.
    #[must_use]
    pub fn at(mut self, path: impl AsRef<Path>, line: impl Into<Option<usize>>) -> Self {
        let line = line.into().map(|line| format!(":{line}")).unwrap_or_default();
        self.place = format!("{}{line}: ", path.as_ref().display());
        self
    }

    pub(crate) fn relative_to(mut self, folder: &Path) -> Self {
        self.place = self.place.replacen(&format!("{}/", folder.display()), "", 1);
        self
    }

    /// Puts "did you mean" before the remedy, if one of `known` is close to `given`.
    #[must_use]
    pub fn suggest(mut self, given: &str, known: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let given = given.to_lowercase();
        let most_edits = (given.chars().count() / 3).clamp(1, 3);
        let edits = |name: &str| strsim::damerau_levenshtein(&given, &name.to_lowercase());
        let scored = known.into_iter().map(|name| (edits(name.as_ref()), name));
        let close = scored.filter(|(edits, _)| *edits <= most_edits);
        if let Some((_, name)) = close.min_by_key(|(edits, _)| *edits) {
            self.remedy = format!("did you mean `{}`? Otherwise, {}", name.as_ref(), self.remedy);
        }
        self
    }

    pub fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        let (cause, remedy) = match error.kind() {
            io::ErrorKind::NotFound => ("no such file or folder".into(), "check the path"),
            _ => (format!("cannot {action} it: {error}"), "check the path and its permissions"),
        };
        Self::new(cause, remedy).at(path, None)
    }
}

/// Names for a message, each in backquotes.
pub fn listed(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    let quoted = names.into_iter().map(|name| format!("`{}`", name.as_ref())).join(", ");
    if quoted.is_empty() { "none".into() } else { quoted }
}
