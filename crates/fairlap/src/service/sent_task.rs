//! Reads and translates a client's task in a process that may fail, before this one does the same.
//! A small file can make either take hours, or all memory.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::{Command, Stdio};

use fairlap_judge::{TRANSLATED_LANGUAGES, translate};
use fairlap_task::SentTask;
use fairlap_verdict::Options;
use rustix::process::{Resource, Rlimit, setrlimit};

use super::{Refusal, Result};
use crate::failure::{self, Exit, Failure};

const MOST_SECONDS: u64 = 3;
/// Of addresses, much of which the translator's stack reserves.
const MOST_BYTES: u64 = 1 << 30;

type Files = BTreeMap<String, String>;

pub(super) fn read(files: &Files) -> Result<SentTask> {
    let broken = |error| Refusal::Broken(format!("cannot read the task: {error}"));
    if !ends_well(files).map_err(broken)? {
        return Err(Refusal::BadInput(format!(
            "reading or translating this task takes over {MOST_SECONDS} s or too much memory; \
             simplify it, or add it to a suite on the judge's machine"
        )));
    }
    Ok(SentTask::new(files)?)
}

fn ends_well(files: &Files) -> io::Result<bool> {
    let folder = tempfile::tempdir()?;
    // This path still leads here once the binary has been upgraded.
    let mut command = Command::new("/proc/self/exe");
    command.arg("check-sent-task").env("TMPDIR", folder.path());
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let _ = child.stdin.take().expect("it is piped").write_all(&serde_json::to_vec(files)?);
    Ok(child.wait()?.success())
}

/// The other process. A task's mistakes are for the server to find again, and to word.
pub(crate) fn check_sent_task() -> failure::Result {
    for (resource, most) in
        [(Resource::Cpu, MOST_SECONDS), (Resource::As, MOST_BYTES), (Resource::Core, 0)]
    {
        // It fails where the limit is lower already.
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
    let files: Files = serde_json::from_reader(io::stdin().lock())
        .map_err(|error| Failure::bad_input(error.to_string()))?;
    if let Ok(sent) = SentTask::new(&files) {
        for language in TRANSLATED_LANGUAGES {
            let _ = translate(&sent.task, language, &Options::default());
        }
    }
    Ok(Exit::Done)
}
