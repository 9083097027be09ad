//! The machine's own files and programs.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, process};

/// The shared libraries of the system, without the rest of `/usr`, where people keep projects.
pub(crate) const SYSTEM_LIBRARIES: [&str; 8] = [
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/etc/alternatives",
    LOADER_CACHE,
];
pub(super) const LOADER_CACHE: &str = "/etc/ld.so.cache";

pub(crate) fn file_identity(path: &Path) -> String {
    let facts = path.metadata().ok();
    let changed = facts.as_ref().and_then(|it| it.modified().ok()?.duration_since(UNIX_EPOCH).ok());
    format!("{} {:?} {changed:?}", path.display(), facts.map(|it| it.len()))
}

pub(super) fn paths(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

/// What is in a folder, or nothing if it cannot be read.
pub(crate) fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path())
}

/// The files and folders in `/etc` whose path there starts with `name`.
pub(super) fn settings(name: &str) -> impl Iterator<Item = PathBuf> {
    let start = format!("/etc/{name}");
    let folder = Path::new(&start).parent().expect("it is below /etc").to_owned();
    entries(folder).filter(move |it| it.to_string_lossy().starts_with(&start))
}

/// Runs one of the user's own tools, outside the sandbox: its output, or why it failed.
pub(crate) fn ask(command: &mut process::Command) -> std::result::Result<String, String> {
    let output =
        command.stdin(process::Stdio::null()).output().map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() {
        return Ok(text(&output.stdout));
    }
    Err(text(if output.stderr.is_empty() { &output.stdout } else { &output.stderr }))
}
