//! Precompiled copies of `torch/extension.h`, one for each set of flags that many candidates share.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use fairlap_engine::{Entry, Result, Stop, machine};
use fairlap_sandbox::{Scratch, SharedMemory};
use serde_json::json;

use super::context::Context;
use super::worker::{Setup, Worker};

const SECTION: &str = "pytorch-headers";
const FILES: [&str; 2] = ["torch.h", "torch.h.gch"];
/// Each takes most of a gigabyte.
const MOST_KEPT: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(900);

fn entry(context: &Context, flags: &[String]) -> Entry {
    let key = (flags, &context.task.tools, machine::cpu_identity());
    Entry::new(&context.home.cache, SECTION, &key)
}

/// Those that suit this PyTorch, compiler and processor, with the flags of each.
pub(super) fn available(context: &Context) -> Vec<(Vec<String>, PathBuf)> {
    let suits = |found: Entry| {
        let flags: Vec<String> = found.peek()?;
        (entry(context, &flags).path() == found.path())
            .then(|| (flags, found.path().join(FILES[0])))
    };
    Entry::all(&context.home.cache, SECTION).filter_map(suits).collect()
}

/// No candidate's code runs in this, and only those with the same flags get the result.
pub(super) fn precompile(context: &Context, flags: &[String]) -> Result<()> {
    let stage = format!("precompiling PyTorch's header for [{}]", flags.join(" "));
    context.stage(&stage);
    let folder = Scratch::new()?;
    let setup =
        Setup { built: Some(folder.path().to_owned()), is_building: true, ..Setup::default() };
    let mut worker = Worker::start(context, &setup, &SharedMemory::new(1)?)?;
    worker.ask::<()>("precompile", json!({ "flags": flags }), TIMEOUT)?;
    let read = |name| {
        let file = folder.path().join(name);
        fs::read(&file).map_err(Stop::io("read", &file))
    };
    let entry = entry(context, flags);
    entry.store_files(&flags, &[(FILES[0], &read(FILES[0])?), (FILES[1], &read(FILES[1])?)])?;
    entry.trim_section(MOST_KEPT);
    Ok(())
}
