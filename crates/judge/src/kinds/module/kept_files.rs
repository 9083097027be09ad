//! The files that a build leaves for later workers, and its limits.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fairlap_engine::{Result, Stop};
use fairlap_verdict::Status;

pub(super) const COMPILING_TIMEOUT: Duration = Duration::from_secs(600);
pub(super) const KEPT_FOLDER: &str = "built";
const MOST_KEPT_BYTES: u64 = 512 << 20;
const MOST_KEPT_FILES: usize = 16_384;

/// Plain files only: a link could name anything that the judge can read.
pub(super) fn files_in(folder: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let (mut files, mut bytes) = (Vec::new(), 0);
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    for entry in entries.filter(|it| it.file_type().is_file()) {
        bytes += entry.metadata().map_or(0, |it| it.len());
        if bytes > MOST_KEPT_BYTES || files.len() == MOST_KEPT_FILES {
            let limit = format!("{} MiB or {MOST_KEPT_FILES} files", MOST_KEPT_BYTES >> 20);
            let cause = format!("its build left more than {limit}");
            return Err(Stop::Fault(Status::OverLimit, cause));
        }
        let name = entry.path().strip_prefix(folder).map(|it| PathBuf::from(KEPT_FOLDER).join(it));
        let name = name.ok().and_then(|it| it.into_os_string().into_string().ok());
        files.extend(name.zip(fs::read(entry.path()).ok()));
    }
    Ok(files)
}
