//! A patch task: a repository, a change request, and the commands that test the change.

mod base;
mod diff;
mod paths;
mod tree;

use std::path::PathBuf;

pub use base::{Base, fetched};
pub use diff::{Diff, Unclear};
pub use paths::{Protection, is_test_path};
pub(crate) use paths::{is_inside, is_left_out};
use serde::{Deserialize, Serialize};
pub use tree::{Blob, Tree};

use crate::Code;
use crate::text::is_in_word;

/// Stands in a test command for the file that its report goes to.
pub const JUNIT: &str = "{junit}";

#[derive(Clone, Debug)]
pub struct Repository {
    pub base: Base,
    pub change: Change,
    /// These four are shell lines.
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: String,
    pub bench: Option<String>,
    /// Where `test` leaves its report, if not at [`JUNIT`].
    pub junit: Option<PathBuf>,
    pub protection: Protection,
    pub hidden: Option<Code>,
    pub expert: Option<Code>,
    /// The task's own folder, which holds its answers.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    #[default]
    Feature,
    Fix,
    Refactor,
}

/// Whether `name` stands in `text` as a whole word.
pub fn mentions(text: &str, name: &str) -> bool {
    let stands_alone = |(at, _): (usize, _)| {
        !text[..at].ends_with(is_in_word) && !text[at + name.len()..].starts_with(is_in_word)
    };
    !name.is_empty() && text.match_indices(name).any(stands_alone)
}
