//! Turns a diff into the files that it changes. Git does the applying, in the sandbox.

use std::fs;
use std::path::{Component, Path};

use fairlap_engine::{Result, Stop, unless_fault};
use fairlap_task::Code;
use fairlap_task::patch::{Blob, Diff, Unclear, is_test_path};
use fairlap_verdict::Status;

use super::workspace::{Changes, Job, LEAST_TIMEOUT, REPOSITORY, Workspace};

const FILE: &str = "patch.diff";
/// How git words a path that leaves the repository.
const ESCAPES: [&str; 2] = ["invalid path", "beyond a symbolic link"];

pub(super) fn changes(place: &Workspace, diff: &Code) -> Result<Changes> {
    changes_after(place, &Changes::new(), diff, "")
}

fn changes_after(
    place: &Workspace,
    before: &Changes,
    diff: &Code,
    option: &str,
) -> Result<Changes> {
    let refuse = |escapes: bool, message| {
        Stop::Fault(if escapes { Status::Violation } else { Status::BuildError }, message)
    };
    let diff = Diff::parse(diff)
        .map_err(|cause| refuse(matches!(cause, Unclear::Outside(_)), cause.to_string()))?;
    place.lay_out(before)?;
    let has_crlf = |path: &Path| {
        let Some(Blob::File { bytes, .. }) = place.file(before, path) else { return false };
        bytes.split(|byte| *byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"))
    };
    let file = place.folder().join(FILE);
    fs::write(&file, diff.bytes(&has_crlf)).map_err(Stop::io("write", &file))?;
    // Without `--unidiff-zero`, a hunk that lacks context on one side must lie at that end of its file.
    let line = format!(
        "git apply --verbose --unidiff-zero --whitespace=nowarn {option} -p{} ../{FILE}",
        diff.prefix_length()
    );
    let ended = place.run(Job::new(&line, place.context.time.for_build(LEAST_TIMEOUT)))?;
    if ended.status != 0 {
        let escapes = ESCAPES.iter().any(|it| ended.output.contains(it));
        let telling: Vec<_> =
            ended.output.lines().filter(|it| !it.starts_with("Checking patch ")).collect();
        return Err(refuse(escapes, telling.join("\n")));
    }

    let mut changes = place.changes_below(REPOSITORY)?;
    changes.retain(|path, blob| blob.is_none() || *blob != place.base_file(path));
    let leaves = |(path, blob): &(&std::path::PathBuf, &Option<Blob>)| matches!(blob, Some(Blob::Link(target)) if leads_outside(path, target));
    if let Some((path, _)) = changes.iter().find(leaves) {
        let message = format!("the link {} leads outside the repository", path.display());
        return Err(Stop::Fault(Status::Violation, message));
    }
    if changes.is_empty() {
        return Err(Stop::Fault(Status::BuildError, "the diff changes nothing".to_owned()));
    }
    Ok(changes)
}

/// Going up after going down could pass through another link, so it counts too.
fn leads_outside(link: &Path, target: &Path) -> bool {
    let mut parts = target.components().filter(|it| *it != Component::CurDir).peekable();
    let up = std::iter::from_fn(|| parts.next_if_eq(&Component::ParentDir)).count();
    up >= link.components().count() || parts.any(|it| !matches!(it, Component::Normal(_)))
}

/// The task's hidden tests, laid over a patch.
pub(super) fn with_hidden(place: &Workspace, trusted: &Changes, diff: &Code) -> Result<Changes> {
    let hidden = changes(place, diff).map_err(|stop| stop.blame("applying hidden.patch"))?;
    let mut tree = trusted.clone();
    tree.retain(|path, _| !(hidden.contains_key(path) && is_test_path(path)));
    // A file such as CMakeLists.txt serves both, and needs the changes of both.
    let is_shared = tree.keys().any(|it| hidden.contains_key(it));
    for less_context in ["-C1", "-C0"].into_iter().filter(|_| is_shared) {
        if let Some(merged) = unless_fault(changes_after(place, &tree, diff, less_context))? {
            return Ok(merged);
        }
    }
    tree.extend(hidden);
    Ok(tree)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_may_lead_anywhere_within() {
        let leaves = |target: &str| leads_outside("src/link".as_ref(), target.as_ref());
        assert_eq!(["./a", "../docs/a", ".."].map(leaves), [false; 3]);
        assert_eq!(["/etc", "../..", "other/../a"].map(leaves), [true; 3]);
    }
}
