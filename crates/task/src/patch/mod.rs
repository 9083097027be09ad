//! A patch task: a repository, a change request, and the commands that test the change.

mod base;
mod diff;
mod paths;
mod revision;
mod tree;

use std::path::PathBuf;

pub use base::{Base, fetched};
pub use diff::{Diff, Unclear};
pub use paths::{Protection, USUAL_TESTS, is_test_path};
pub(crate) use paths::{is_inside, is_left_out};
pub use revision::{files_at, missing_submodules, working_tree};
use serde::{Deserialize, Serialize};
pub use tree::{Blob, Changes, Tree};

use crate::Code;
use crate::text::is_in_word;

/// Stands in a test command for the file that its report goes to.
pub const JUNIT: &str = "{junit}";
/// The test command where only workloads decide.
pub const NO_TESTS: &str = "true";
/// The folder in which a repository gets the workloads that are not its own.
pub const WORKLOADS: &str = ".fairlap";

#[derive(Clone, Debug)]
pub struct Repository {
    pub base: Base,
    pub change: Change,
    /// These four are shell lines.
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: String,
    pub benches: Vec<String>,
    /// The paths of Python files with `setup(seed)` and `run(state)`.
    pub workloads: Vec<PathBuf>,
    /// Benchmarks and workloads that are laid over every side before it is timed.
    pub timed_files: Tree,
    /// The folder in which commands start, where that is not the root.
    pub project: PathBuf,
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
    Performance,
}

impl Change {
    pub fn needs_new_test(self) -> bool {
        matches!(self, Self::Feature | Self::Fix)
    }
}

impl Repository {
    pub fn is_timed(&self) -> bool {
        !self.benches.is_empty() || !self.workloads.is_empty()
    }

    /// Without one, what `test` prints and its exit status say how the tests went.
    pub fn has_report(&self) -> bool {
        self.junit.is_some() || self.test.contains(JUNIT)
    }
}

/// Whether `name` stands in `text` as a whole word.
pub fn mentions(text: &str, name: &str) -> bool {
    let stands_alone = |(at, _): (usize, _)| {
        !text[..at].ends_with(is_in_word) && !text[at + name.len()..].starts_with(is_in_word)
    };
    !name.is_empty() && text.match_indices(name).any(stands_alone)
}
