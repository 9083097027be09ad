//! Runs a command of the user's, and records the calls that it makes of one function.

use std::process::{Command, Stdio};
use std::{env, fs};

use fairlap_engine::{Home, Progress, Result, Stop};
use fairlap_sandbox::Scratch;
use fairlap_task::NamedFunction;

use crate::toolchain::{Python, entries, package};

const MOST_CALLS: usize = 1000;
const MOST_BYTES: usize = 64 << 20;
const LENGTH_BYTES: usize = 8;
const SHOWN_LINES: usize = 20;

/// Each call follows its length. The command runs as the user would run it, outside the sandbox.
pub(crate) fn record(
    function: &NamedFunction,
    line: &str,
    home: &Home,
    progress: &dyn Fn(Progress),
) -> Result<Vec<u8>> {
    progress(Progress::Stage("recording calls"));
    let (hook, calls) = (Scratch::new()?, Scratch::new()?);
    let recorder = package(home)?.join("fairlap_worker/python/recorder.py");
    fs::copy(&recorder, hook.path().join("sitecustomize.py"))
        .map_err(Stop::io("copy", &recorder))?;
    let listed = |name| Vec::from_iter(env::var_os(name).iter().flat_map(env::split_paths));
    let first = [hook.path().to_owned()].into_iter();
    // The command is to find the same module, and the same Python, as the judge does.
    let modules = first.chain(listed("PYTHONPATH")).chain(function.place.import_paths.clone());
    let python = Python::plain()?.executable.parent().map(ToOwned::to_owned);
    let programs = python.into_iter().chain(listed("PATH"));
    let output = Command::new("/bin/sh")
        .args(["-c", &format!("exec 2>&1\n{line}")])
        .env("PYTHONPATH", env::join_paths(modules).unwrap_or_default())
        .env("PATH", env::join_paths(programs).unwrap_or_default())
        .env("FAIRLAP_RECORD_FUNCTION", format!("{}:{}", function.place.module, function.symbol))
        .env("FAIRLAP_RECORD_FOLDER", calls.path())
        .stdin(Stdio::null())
        .output()
        .map_err(Stop::io("run", "/bin/sh".as_ref()))?;

    let mut files = Vec::from_iter(entries(calls.path()).flat_map(fs::read));
    files.sort();
    let all = files.iter().flat_map(|file| whole_calls(file));
    let (calls, left_out): (Vec<_>, Vec<_>) = all.partition(|call| call.len() > LENGTH_BYTES);
    let recorded = spread(calls);
    let printed = String::from_utf8_lossy(&output.stdout);
    let lines = Vec::from_iter(printed.trim_end().lines());
    let end = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
    if recorded.is_empty() {
        let (module, symbol) = (&function.place.module, &function.symbol);
        let cause = match output.status.success() {
            true => format!(
                "`{line}` made no call of {symbol} that can be recorded; it must import {module} in \
                 Python, and pass arguments that can be pickled"
            ),
            false => format!("`{line}` failed, and made no call of {symbol}. It printed:"),
        };
        return Err(Stop::usage(format!("{cause}\n{end}").trim_end().to_owned()));
    } else if !output.status.success() {
        progress(Progress::Note(&format!("`{line}` failed, but its calls are used:\n{end}")));
    }
    if !left_out.is_empty() {
        progress(Progress::Note(
            "Some calls are left out, since their arguments cannot be pickled",
        ));
    }
    Ok(recorded)
}

/// With their lengths. A process may have ended within its last.
fn whole_calls(mut file: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = u64::from_le_bytes(*file.first_chunk()?);
        file.split_off(..usize::try_from(length).ok()?.checked_add(LENGTH_BYTES)?)
    })
}

/// As many as are kept, from all over the list.
fn spread(calls: Vec<&[u8]>) -> Vec<u8> {
    let bytes: usize = calls.iter().map(|call| call.len()).sum();
    let step = calls.len().div_ceil(MOST_CALLS).max(bytes.div_ceil(MOST_BYTES)).max(1);
    calls.into_iter().step_by(step).flatten().copied().collect()
}
