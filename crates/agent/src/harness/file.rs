//! A harness's data file: how to run it headless, against the meter.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use fairlap_task::{Document, Error, Result, read_text};
use include_dir::{Dir, include_dir};
use serde::Deserialize;

use crate::short_hash;

static SHIPPED: Dir = include_dir!("$CARGO_MANIFEST_DIR/harnesses");

/// Describes an agent program. `program`, `command` and `providers` are required. The values of
/// `env` and `files` are templates, with `model`, `provider`, `url`, `mcp_url` and `home`.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Harness {
    /// 1, the only format so far.
    #[serde(default, rename = "format")]
    _format: Format,
    /// What to find on `PATH`. The command gets it as `FAIRLAP_PROGRAM`.
    pub(crate) program: PathBuf,
    /// The shell line that does one trial.
    pub(crate) command: String,
    /// The formats of API that it speaks.
    pub(crate) providers: Vec<String>,
    /// A shell line that prints its version.
    pub(crate) version: Option<String>,
    /// The version that is known to work.
    pub(crate) tested: Option<String>,
    /// What to tell a user who lacks the program.
    pub(crate) install: Option<String>,
    /// Where it looks for skills, within the home folder.
    pub(crate) skills: Option<PathBuf>,
    /// A table of variables.
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    /// A table of variables that only keep it from giving up on a wait. A run may be resumed with
    /// other values.
    #[serde(default)]
    pub(crate) timeouts: BTreeMap<String, String>,
    /// A table of what it calls each provider, where that differs.
    #[serde(default)]
    pub(crate) provider_names: BTreeMap<String, String>,
    /// True if its requests have tools. The test call before a run then has one too.
    #[serde(default)]
    pub(crate) offers_tools: bool,
    /// True if it asks Claude to think. A `temperature` other than 1 is then refused, unless
    /// `extra_body` sets `thinking`.
    #[serde(default)]
    pub(crate) asks_for_thinking: bool,
    /// A table of files for its home folder.
    #[serde(default)]
    pub(crate) files: BTreeMap<PathBuf, String>,
}

#[derive(Default, Deserialize)]
#[serde(try_from = "i64")]
struct Format;

impl TryFrom<i64> for Format {
    type Error = String;

    fn try_from(format: i64) -> Result<Self, String> {
        match format {
            1 => Ok(Self),
            _ => Err(format!("this fairlap reads harnesses of format 1, not {format}")),
        }
    }
}

pub(crate) fn harness_names() -> impl Iterator<Item = &'static str> {
    SHIPPED.files().filter_map(|it| it.path().file_stem()?.to_str())
}

pub(crate) fn is_harness_file(name: &str) -> bool {
    name.ends_with(".toml")
}

impl Harness {
    pub(super) fn bare(command: String) -> Self {
        Self { command, ..Self::default() }
    }

    /// With the hash of all that bears on a trial.
    pub(super) fn load(name: &str, folder: &Path) -> Result<(Self, String)> {
        let (path, text) =
            match SHIPPED.get_file(format!("{name}.toml")).and_then(|it| it.contents_utf8()) {
                Some(text) => (name.into(), text.to_owned()),
                None => (folder.join(name), read_text(&folder.join(name))?),
            };
        let document = Document { path, text, manual: "docs/reference/experiment-files.md" };
        let harness: Self = document.parse()?;
        let leaves = |it: &&PathBuf| !it.components().all(|it| matches!(it, Component::Normal(_)));
        if let Some(path) = harness.files.keys().chain(&harness.skills).find(leaves) {
            let cause = format!("`{}` is not within the home folder", path.display());
            let remedy = "write a relative path without ..";
            return Err(Error::new(cause, remedy).at(document.path, None));
        }
        let facts =
            format!("{:?}", (&harness.command, &harness.skills, &harness.env, &harness.files));
        Ok((harness, short_hash(facts)))
    }
}
