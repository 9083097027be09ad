//! `fairlap new`.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Scaffold {
    pub files: Vec<PathBuf>,
    pub notes: Vec<String>,
}

pub fn scaffold(_dir: &Path, _from: Option<&Path>, _symbol: Option<&str>) -> Result<Scaffold> {
    Err(Error::new("not written yet", ""))
}

pub fn set_sizes(_dir: &Path, _sizes: &IndexMap<String, [i64; 2]>) -> Result<()> {
    Err(Error::new("not written yet", ""))
}
