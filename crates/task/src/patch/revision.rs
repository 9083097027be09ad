//! Reads the files of a commit, or of a working tree, and changes nothing in the repository.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Blob, Tree, is_inside, is_left_out};
use crate::git::{self, git};
use crate::{Error, Result};

/// For what a working tree holds beyond its commit.
const MOST_UNCOMMITTED_BYTES: u64 = 512 << 20;

/// A line of `git ls-tree`.
struct Entry<'a> {
    mode: &'a str,
    is_submodule: bool,
    id: &'a str,
    path: &'a Path,
}

/// With those of each submodule that is checked out there and has its commit.
pub fn files_at(repository: &Path, commit: &str) -> Result<Tree> {
    let mut tree = own_files_at(repository, commit)?;
    let listing = listing(repository, commit)?;
    for Entry { id, path, .. } in entries(&listing).filter(|it| it.is_submodule) {
        if has_submodule(repository, path, id) {
            tree.extend(below(path, files_at(&repository.join(path), id)?));
        }
    }
    Ok(tree)
}

/// The others, each with its commit.
pub fn missing_submodules(repository: &Path, commit: &str) -> Result<BTreeSet<(PathBuf, String)>> {
    let listing = listing(repository, commit)?;
    let missing = entries(&listing)
        .filter(|it| it.is_submodule && !has_submodule(repository, it.path, it.id));
    Ok(missing.map(|it| (it.path.to_owned(), it.id.to_owned())).collect())
}

fn has_submodule(repository: &Path, path: &Path, commit: &str) -> bool {
    let folder = repository.join(path);
    folder.join(".git").exists() && git::commit_of(&folder, commit).is_some()
}

/// What `git add --all` and a commit would give. `repository` is the top of the working tree.
pub fn working_tree(repository: &Path) -> Result<Tree> {
    let head = git::head(repository);
    let mut tree = head.map_or(Ok(Tree::new()), |head| files_at(repository, &head))?;
    let status = [
        "status",
        "--porcelain",
        "-z",
        "--untracked-files=all",
        "--no-renames",
        "--ignore-submodules=none",
    ];
    // Without this option, git would refresh the user's index.
    let status = git::output_of(git(repository).arg("--no-optional-locks").args(status));
    let status =
        status.map_err(|cause| Error::new(cause, "see `git status`").at(repository, None))?;
    let paths = status.split(|byte| *byte == 0).filter_map(|line| line.get("XY ".len()..));
    let mut bytes = 0;
    for path in paths.map(|it| Path::new(OsStr::from_bytes(it))) {
        let file = repository.join(path);
        bytes += fs::symlink_metadata(&file).map_or(0, |it| it.len());
        if bytes > MOST_UNCOMMITTED_BYTES {
            let most = MOST_UNCOMMITTED_BYTES >> 20;
            let cause = format!("with this file, over {most} MiB are not committed");
            return Err(Error::new(cause, "list what is no source in .gitignore").at(file, None));
        }
        let is_new = tree.remove(path).is_none();
        let blob = Blob::read(&file).map_err(|error| Error::io("read", &file, &error))?;
        if blob.is_none() && file.join(".git").exists() {
            tree.retain(|other, _| !other.starts_with(path));
            tree.extend(below(path, working_tree(&file)?));
        } else if !is_new || !path.ancestors().any(is_left_out) {
            tree.extend(blob.map(|blob| (path.to_owned(), blob)));
        }
    }
    Ok(tree)
}

/// Byte for byte, where an archive would follow the repository's attributes. Submodules are left out.
pub(super) fn own_files_at(repository: &Path, commit: &str) -> Result<Tree> {
    let listing = listing(repository, commit)?;
    let files = Vec::from_iter(entries(&listing).filter(|it| !it.is_submodule));
    read_blobs(repository, &files)
        .ok_or_else(|| unreadable(repository, commit, "some of its files are missing"))
}

fn below(folder: &Path, tree: Tree) -> Tree {
    tree.into_iter().map(|(path, blob)| (folder.join(path), blob)).collect()
}

fn unreadable(repository: &Path, commit: &str, cause: &str) -> Error {
    let cause = format!("cannot read commit {commit}: {cause}");
    Error::new(cause, "use a whole clone").at(repository, None)
}

fn listing(repository: &Path, commit: &str) -> Result<Vec<u8>> {
    let listing = git::output_of(git(repository).args(["ls-tree", "-r", "-z", commit]));
    listing.map_err(|cause| unreadable(repository, commit, &cause))
}

fn entries(listing: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    listing.split(|byte| *byte == 0).filter_map(|line| {
        let (head, path) = line.split_once_str("\t")?;
        let path = Path::new(OsStr::from_bytes(path));
        let [mode, kind, id] = head.to_str().ok()?.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        is_inside(path).then_some(Entry { mode, is_submodule: kind != "blob", id, path })
    })
}

fn read_blobs(repository: &Path, files: &[Entry]) -> Option<Tree> {
    let mut wanted = tempfile::tempfile().ok()?;
    wanted
        .write_all(String::from_iter(files.iter().flat_map(|it| [it.id, "\n"])).as_bytes())
        .ok()?;
    wanted.rewind().ok()?;
    let arguments = ["cat-file", "--batch=%(objectsize)"];
    let contents = git::output_of(git(repository).args(arguments).stdin(wanted)).ok()?;
    let (mut tree, mut rest) = (Tree::new(), &contents[..]);
    for &Entry { path, mode, .. } in files {
        let (size, after) = rest.split_once_str("\n")?;
        let (bytes, after) = after.split_at_checked(size.to_str().ok()?.trim().parse().ok()?)?;
        let blob = match mode {
            "120000" => Blob::Link(OsStr::from_bytes(bytes).into()),
            _ => Blob::File { bytes: bytes.to_vec(), is_executable: mode == "100755" },
        };
        tree.insert(path.to_owned(), blob);
        rest = after.get(1..)?;
    }
    Some(tree)
}
