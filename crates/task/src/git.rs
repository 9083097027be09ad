//! Runs git. Nothing that the user gives can act as an option of git's.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Error, Result};

const SCHEMES: [&str; 5] = ["https://", "http://", "ssh://", "git://", "file://"];

/// A URL of a usual scheme, or `user@host:path`.
pub fn is_url(text: &str) -> bool {
    let is_login = |login: &str| {
        login.contains('@')
            && login.chars().all(|it| it.is_ascii_alphanumeric() || "@.-_".contains(it))
    };
    let is_scp_like =
        !text.starts_with('-') && text.split_once(':').is_some_and(|(login, _)| is_login(login));
    is_scp_like || SCHEMES.iter().any(|scheme| text.starts_with(scheme))
}

pub fn is_revision(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "._-/~^".contains(it))
}

pub fn head(folder: &Path) -> Option<String> {
    commit_of(folder, "HEAD")
}

/// The URL that it was cloned from, without any login for HTTP. A local path is of no use to others.
pub(crate) fn origin(folder: &Path) -> Option<String> {
    let url = run(git(folder).args(["config", "--get", "remote.origin.url"])).ok()?;
    let Some((scheme, rest)) = url.split_once("://").filter(|it| it.0.starts_with("http")) else {
        return is_url(&url).then_some(url);
    };
    let host_ends = rest.find('/').unwrap_or(rest.len());
    let after_login = rest[..host_ends].rfind('@').map_or(0, |at| at + 1);
    Some(format!("{scheme}://{}", &rest[after_login..]))
}

/// Clones into `folder`, which must exist and be empty.
pub(crate) fn clone(source: &OsStr, rev: Option<&str>, folder: &Path) -> Result<()> {
    if let Some(rev) = rev.filter(|rev| !is_revision(rev)) {
        let cause = format!("`{rev}` is not a revision");
        return Err(Error::new(cause, "give a commit, tag or branch"));
    }
    run(git(folder).args(["clone", "--quiet", "--"]).arg(source).arg(".")).map_err(|cause| {
        let remedy = "check the address, or clone it yourself and add the folder";
        Error::new(format!("cannot clone {}: {cause}", source.display()), remedy)
    })?;
    let Some(rev) = rev else { return Ok(()) };
    let commit = commit_of(folder, rev)
        .or_else(|| commit_of(folder, &format!("origin/{rev}")))
        .or_else(|| fetch(folder, rev, "FETCH_HEAD"));
    let failure = |cause| Error::new(cause, "give a commit, tag or branch that it has");
    let commit =
        commit.ok_or_else(|| failure(format!("{} has no revision `{rev}`", source.display())))?;
    run(git(folder).args(["checkout", "--quiet", "--detach", &commit])).map(drop).map_err(failure)
}

/// Fetches `what`, and gives the commit that `rev` then names.
pub(crate) fn fetch(folder: &Path, what: &str, rev: &str) -> Option<String> {
    run(git(folder).args(["fetch", "--quiet", "origin", what])).ok()?;
    commit_of(folder, rev)
}

pub fn commit_of(folder: &Path, rev: &str) -> Option<String> {
    run(git(folder).args(["rev-parse", "--verify", "--quiet", &format!("{rev}^{{commit}}")])).ok()
}

pub fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).stdin(Stdio::null()).env("GIT_TERMINAL_PROMPT", "0");
    // Inside a git hook, these would point every command at the user's own repository.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(variable);
    }
    command
}

pub fn run(command: &mut Command) -> Result<String, String> {
    Ok(String::from_utf8_lossy(&output_of(command)?).trim().to_owned())
}

pub fn output_of(command: &mut Command) -> Result<Vec<u8>, String> {
    let output = command.output().map_err(|error| format!("cannot run git: {error}"))?;
    let complaint = || String::from_utf8_lossy(&output.stderr).trim().to_owned();
    if output.status.success() { Ok(output.stdout) } else { Err(complaint()) }
}
