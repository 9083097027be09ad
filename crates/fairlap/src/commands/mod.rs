//! One module for each command.

pub(crate) mod calibrate;
pub(crate) mod doctor;
pub(crate) mod export;
pub(crate) mod import;
pub(crate) mod judge;
pub(crate) mod new;
pub(crate) mod rejudge;
pub(crate) mod run;
pub(crate) mod show;
pub(crate) mod suite;
pub(crate) mod tasks;
pub(crate) mod translate;

use fairlap_judge::Home;
use fairlap_task::Catalog;

use crate::failure::Result;

fn catalog() -> Result<Catalog> {
    let home = Home::from_environment()?;
    Ok(Catalog::open(home.config.join("suites.toml"), home.data.join("suites"))?)
}
