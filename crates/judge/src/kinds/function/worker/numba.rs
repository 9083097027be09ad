//! Carries what Numba compiled in one worker over to the next, through the judge's cache.

use std::fs::{self, File};
use std::time::SystemTime;

use fairlap_engine::{Entry, Result, Stop};
use fairlap_sandbox::Scratch;

/// Where Numba keeps its work, beside the source.
const FOLDER: &str = "__pycache__";

/// The worker's folder holds the source already.
pub(super) fn restore(compiled: &Entry, worker: &Scratch) -> Result<()> {
    let (folder, names) = (worker.path().join(FOLDER), compiled.load::<Vec<String>>());
    let copy = || {
        // Numba drops its work when the source's date changes.
        for file in fs::read_dir(worker.path())? {
            File::open(file?.path())?.set_modified(SystemTime::UNIX_EPOCH)?;
        }
        fs::create_dir(&folder)?;
        let mut names = names.iter().flatten();
        names.try_for_each(|it| fs::copy(compiled.path().join(it), folder.join(it)).map(drop))
    };
    copy().map_err(Stop::io("write to", &folder))
}

/// After a call that succeeded.
pub(super) fn keep(compiled: &Entry, worker: &Scratch) -> Result<()> {
    if compiled.path().exists() {
        return Ok(());
    }
    let read = |file: fs::DirEntry| {
        file.file_type().ok().filter(fs::FileType::is_file)?;
        Some((file.file_name().into_string().ok()?, fs::read(file.path()).ok()?))
    };
    let listing = fs::read_dir(worker.path().join(FOLDER));
    let files: Vec<_> = listing.into_iter().flatten().flatten().filter_map(read).collect();
    compiled.store_files(&files.iter().map(|(name, _)| name).collect::<Vec<_>>(), &files)
}
