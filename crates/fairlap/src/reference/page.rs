//! A page of Markdown, written from top to bottom.

use std::fmt::Display;

use serde::de::DeserializeOwned;

use super::comments;

pub(super) struct Page(String);

impl Page {
    pub(super) fn new(title: &str) -> Self {
        Self(format!("<!-- Generated from the code. Do not edit. -->\n\n# {title}\n"))
    }

    pub(super) fn text(&self) -> &str {
        &self.0
    }

    pub(super) fn paragraph(&mut self, text: &str) {
        if !text.is_empty() {
            self.0 += &format!("\n{text}\n");
        }
    }

    /// Each row is a name and its meaning.
    pub(super) fn table(
        &mut self,
        column: &str,
        rows: impl IntoIterator<Item = (impl Display, String)>,
    ) {
        self.0 += &format!("\n| {column} | Meaning |\n| --- | --- |\n");
        for (name, meaning) in rows {
            assert!(!meaning.is_empty(), "`{name}` needs a comment, for the reference");
            let [name, meaning] = [name.to_string(), meaning].map(|cell| cell.replace('|', r"\|"));
            self.0 += &format!("| `{name}` | {meaning} |\n");
        }
    }

    /// The fields or variants of the type at `place`, which is `CRATE/FILE:TYPE`.
    pub(super) fn section(&mut self, heading: &str, column: &str, place: &str) {
        let declared = comments::read(place);
        self.paragraph(heading);
        self.paragraph(&declared.about);
        self.table(column, declared.members);
    }

    /// As `section`, for an enum whose variants fairlap explains in its messages too.
    pub(super) fn explained<T: DeserializeOwned>(
        &mut self,
        heading: &str,
        column: &str,
        place: &str,
        explain: impl Fn(T) -> String,
    ) {
        let declared = comments::read(place);
        let row = |(name, comment): (String, String)| {
            let mut meaning = explain(serde_json::from_value(name.as_str().into()).unwrap());
            meaning[..1].make_ascii_uppercase();
            (name, format!("{meaning}. {comment}").trim_end().to_owned())
        };
        self.paragraph(heading);
        self.paragraph(&declared.about);
        self.table(column, declared.members.into_iter().map(row));
    }
}
