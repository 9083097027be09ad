//! Opens run folders, and tells the user of any damage.

use std::path::Path;

use fairlap_store::{RunFolder, StoredRun};

use crate::failure::Result;
use crate::output;

pub(crate) fn read(path: &Path) -> Result<StoredRun> {
    let run = StoredRun::read(path)?;
    run.damage().into_iter().for_each(output::note);
    Ok(run)
}

pub(crate) fn open(path: &Path) -> Result<RunFolder> {
    let folder = RunFolder::open(path)?;
    folder.damage.as_deref().into_iter().for_each(output::note);
    Ok(folder)
}
