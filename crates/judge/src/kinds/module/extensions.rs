//! Compiles a GPU candidate's extensions while no GPU is held. Its build then finds them made.

use std::fs;
use std::path::Path;
use std::time::Duration;

use fairlap_engine::{Entry, Hold, PUBLIC_SEED, Result, Stop, Stopwatch, or_reason};
use fairlap_sandbox::{Scratch, SharedMemory};
use fairlap_task::Code;

use super::context::{Context, cache_key};
use super::fit::Fit;
use super::kept_files::{COMPILING_TIMEOUT, KEPT_FOLDER, files_in};
use super::worker::{Setup, Worker};

pub(super) fn are_wanted(source: &Code) -> bool {
    source.contains("cpp_extension")
}

/// `source` is as its workers get it.
fn entry(context: &Context, source: &Code) -> Entry {
    Entry::new(&context.home.cache, "pytorch-extensions", &cache_key(context, source))
}

/// Loading fails once the candidate needs its GPU, so no failure here means anything.
/// Gives the time that it took.
pub(super) fn compile(context: &Context, fit: &Fit, source: &Code) -> Result<Duration> {
    let source = context.task.module.candidate_at(source, &fit.values);
    let entry = entry(context, &source);
    if entry.load::<Vec<String>>().is_some() {
        return Ok(Duration::ZERO);
    }
    context.stage("compiling");
    let folder = Scratch::new()?;
    let setup = Setup {
        candidate: Some(source),
        built: Some(folder.path().to_owned()),
        is_building: true,
        ..fit.setup(context.task.module, PUBLIC_SEED)
    };
    let load = || {
        let mut worker = Worker::start_loading(context, &setup, &SharedMemory::new(1)?)?;
        worker.await_loaded(context.time.for_build(COMPILING_TIMEOUT)).map(drop)
    };
    let time = context.with_cores(Hold::Shared, || {
        let started = Stopwatch::start();
        or_reason(load()).map(|_| started.elapsed())
    })?;
    let mut files = or_reason(files_in(folder.path()))?.unwrap_or_default();
    files.retain(|(name, _)| name.ends_with(".so"));
    entry.store_files(&Vec::from_iter(files.iter().map(|(name, _)| name)), &files)?;
    Ok(time)
}

/// Puts what was compiled for this source where its build looks for it.
pub(super) fn copy_to(context: &Context, source: &Code, folder: &Path) -> Result<()> {
    let entry = entry(context, source);
    for name in entry.load::<Vec<String>>().unwrap_or_default() {
        let Ok(within) = Path::new(&name).strip_prefix(KEPT_FOLDER) else { continue };
        let copy = folder.join(within);
        fs::create_dir_all(copy.parent().unwrap_or(folder))
            .and_then(|()| fs::copy(entry.path().join(&name), &copy))
            .map_err(Stop::io("write", &copy))?;
    }
    Ok(())
}
