//! One module for each command.

pub(crate) mod audit;
pub(crate) mod cache;
pub(crate) mod calibrate;
pub(crate) mod check;
pub(crate) mod cluster;
pub(crate) mod compare;
pub(crate) mod completions;
pub(crate) mod diff;
pub(crate) mod doctor;
pub(crate) mod export;
mod from_history;
pub(crate) mod import;
pub(crate) mod judge;
pub(crate) mod log;
pub(crate) mod mcp;
pub(crate) mod new;
pub(crate) mod rejudge;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod scaling;
pub(crate) mod serve;
pub(crate) mod show;
pub(crate) mod suite;
pub(crate) mod tasks;
pub(crate) mod translate;

use std::fs;
use std::path::Path;

use fairlap_judge::Home;
use fairlap_task::{Catalog, Entry, Error};

use crate::failure::Result;

fn catalog() -> Result<Catalog> {
    Ok(Home::from_environment()?.catalog()?)
}

fn select_all(selectors: &[String]) -> Result<Vec<Entry>> {
    let catalog = catalog()?;
    let selected = selectors.iter().map(|selector| catalog.select(selector));
    Ok(selected.collect::<fairlap_task::Result<Vec<_>>>()?.concat())
}

fn make_empty_folder(folder: &Path) -> Result<()> {
    fairlap_store::formats::check_empty(folder)?;
    Ok(fs::create_dir_all(folder).map_err(|error| Error::io("make", folder, &error))?)
}
