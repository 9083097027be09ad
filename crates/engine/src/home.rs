//! Where settings and caches live.

use std::env;
use std::path::{self, PathBuf};

use fairlap_task::Catalog;
use serde::{Deserialize, Deserializer};

use crate::stop::Error;

#[derive(Clone, Debug)]
pub struct Home {
    pub config: PathBuf,
    /// What would be slow to get again: the Python environment, and clones of suites.
    pub data: PathBuf,
    /// What later verdicts depend on: the findings of audits.
    pub state: PathBuf,
    /// Safe to delete at any time between verdicts.
    pub cache: PathBuf,
}

/// Your own settings, in `~/.config/fairlap` or in `FAIRLAP_HOME`.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The libraries that compiled code may use, such as `["openblas"]`.
    pub libraries: Vec<String>,
    /// The size beyond which the entries that were used longest ago leave the cache, such as
    /// `"50GiB"`. None leaves within an hour of its use. Default: `"10GiB"`.
    #[serde(rename = "cache-limit", deserialize_with = "read_size")]
    pub cache_limit: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { libraries: Vec::new(), cache_limit: 10 << 30 }
    }
}

fn read_size<'a, D: Deserializer<'a>>(from: D) -> Result<u64, D::Error> {
    fairlap_verdict::parse_bytes(&String::deserialize(from)?).map_err(serde::de::Error::custom)
}

pub fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Home {
    pub fn from_environment() -> Result<Self, Error> {
        if let Some(root) = path_variable("FAIRLAP_HOME").and_then(|it| path::absolute(it).ok()) {
            let [data, state, cache] = ["data", "state", "cache"].map(|it| root.join(it));
            // Some entries' keys hold the paths of others, which a link to the cache must not change.
            let cache = cache.canonicalize().unwrap_or(cache);
            return Ok(Self { config: root, data, state, cache });
        }
        let folder = |variable, fallback| {
            let chosen = path_variable(variable).filter(|it| it.is_absolute());
            let base = chosen.or_else(|| Some(env::home_dir()?.join(fallback)));
            let missing = || Error::Usage("there is no home folder; set FAIRLAP_HOME".to_owned());
            base.map(|it| it.join("fairlap")).ok_or_else(missing)
        };
        Ok(Self {
            config: folder("XDG_CONFIG_HOME", ".config")?,
            data: folder("XDG_DATA_HOME", ".local/share")?,
            state: folder("XDG_STATE_HOME", ".local/state")?,
            cache: folder("XDG_CACHE_HOME", ".cache")?,
        })
    }

    pub fn catalog(&self) -> fairlap_task::Result<Catalog> {
        Catalog::open(self.config.join("suites.toml"), self.data.join("suites"))
    }

    /// Where the repositories of patch tasks are cloned.
    pub fn clones(&self) -> PathBuf {
        self.data.join("repositories")
    }

    pub fn settings_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn settings(&self) -> Result<Settings, Error> {
        let file = self.settings_file();
        if !file.exists() {
            return Ok(Settings::default());
        }
        let text =
            fairlap_task::read_text(&file).map_err(|error| Error::Usage(error.to_string()))?;
        toml::from_str(&text).map_err(|error| {
            let line = 1 + text[..error.span().map_or(0, |it| it.start)].matches('\n').count();
            let remedy = "the settings are written as: libraries = [\"openblas\"] and cache-limit = \"10GiB\"";
            Error::Usage(format!("{}:{line}: {}; {remedy}", file.display(), error.message()))
        })
    }
}
