//! A harness's data file: how to run it headless, against the meter.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use fairlap_task::{Document, Error, Result, read_text};
use include_dir::{Dir, include_dir};
use serde::Deserialize;

use crate::short_hash;

static SHIPPED: Dir = include_dir!("$CARGO_MANIFEST_DIR/harnesses");

/// `docs/agents.md` describes each key.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Harness {
    #[serde(default, rename = "format")]
    _format: Format,
    pub(crate) program: PathBuf,
    pub(crate) command: String,
    pub(crate) providers: Vec<String>,
    pub(crate) version: Option<String>,
    pub(crate) tested: Option<String>,
    pub(crate) install: Option<String>,
    pub(crate) skills: Option<PathBuf>,
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    /// Variables that only keep it from giving up on a wait, and so are in no hash.
    #[serde(default)]
    pub(crate) timeouts: BTreeMap<String, String>,
    /// What it calls a provider, where that differs.
    #[serde(default)]
    pub(crate) provider_names: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) offers_tools: bool,
    #[serde(default)]
    pub(crate) asks_for_thinking: bool,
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
        let document = Document { path, text, manual: "docs/agents.md" };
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
