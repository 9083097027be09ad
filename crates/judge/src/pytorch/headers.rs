//! Precompiled copies of `torch/extension.h`, one for each set of flags that many candidates share.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use fairlap_sandbox::{Scratch, SharedMemory};
use serde_json::json;

use super::Bench;
use super::worker::{Setup, Worker};
use crate::cache::Entry;
use crate::stop::{Result, Stop};
use crate::{Progress, machine};

const SHELF: &str = "pytorch-headers";
const FILES: [&str; 2] = ["torch.h", "torch.h.gch"];
/// Each takes most of a gigabyte.
const MOST_KEPT: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(900);

fn entry(bench: &Bench, flags: &[String]) -> Entry {
    let key = (flags, &bench.tools, machine::cpu_identity());
    Entry::new(&bench.context.home.cache, SHELF, &key)
}

/// Those that suit this PyTorch, compiler and processor, with the flags of each.
pub(super) fn available(bench: &Bench) -> Vec<(Vec<String>, PathBuf)> {
    let suits = |found: Entry| {
        let flags: Vec<String> = found.peek()?;
        (entry(bench, &flags).path() == found.path()).then(|| (flags, found.path().join(FILES[0])))
    };
    Entry::all(&bench.context.home.cache, SHELF).filter_map(suits).collect()
}

/// No candidate's code runs in this, and only those with the same flags get the result.
pub(super) fn precompile(bench: &Bench, flags: &[String]) -> Result<()> {
    let stage = format!("precompiling PyTorch's header for [{}]", flags.join(" "));
    (bench.context.progress)(Progress::Stage(&stage));
    let folder = Scratch::new()?;
    let setup =
        Setup { built: Some(folder.path().to_owned()), is_building: true, ..Setup::default() };
    let mut worker = Worker::start(bench, &setup, &SharedMemory::new(1)?)?;
    worker.ask::<()>("precompile", json!({ "flags": flags }), TIMEOUT)?;
    let read = |name| {
        let file = folder.path().join(name);
        fs::read(&file).map_err(Stop::io("read", &file))
    };
    let entry = entry(bench, flags);
    entry.store(&flags, &[(FILES[0], &read(FILES[0])?), (FILES[1], &read(FILES[1])?)])?;
    entry.trim_shelf(MOST_KEPT);
    Ok(())
}
