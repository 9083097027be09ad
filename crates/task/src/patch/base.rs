//! The files that a change starts from, and a copy of them that has no other history.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::revision::own_files_at;
use super::{Blob, Tree, is_left_out};
use crate::git::{self, git};
use crate::hash::hash_texts;
use crate::{Error, Result};

/// Every file of a copy is this old, so that whatever is written later counts as newer.
const AGE: Duration = Duration::from_secs(1_000_000_000);

#[derive(Clone, Debug)]
pub enum Base {
    Local {
        folder: PathBuf,
        commit: String,
    },
    Remote {
        url: String,
        commit: String,
    },
    /// A folder as it stands, or a built-in one.
    Files {
        tree: Tree,
        hash: String,
        folder: Option<PathBuf>,
    },
}

impl Base {
    pub fn of_files(tree: Tree, folder: Option<PathBuf>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for (path, blob) in &tree {
            let (kind, bytes) = match blob {
                Blob::File { bytes, is_executable } => (u8::from(*is_executable), &bytes[..]),
                Blob::Link(target) => (2, target.as_os_str().as_bytes()),
            };
            hasher.update(path.as_os_str().as_bytes()).update(&[0, kind]);
            hasher.update(blake3::hash(bytes).as_bytes());
        }
        Self::Files { tree, hash: hasher.finalize().to_string(), folder }
    }

    pub(crate) fn of_folder(folder: PathBuf) -> Result<Self> {
        let mut tree = Tree::new();
        let walk = WalkDir::new(&folder).into_iter().filter_entry(|it| !is_left_out(it.path()));
        for entry in walk.flatten() {
            let path = entry.path();
            let blob = Blob::read(path).map_err(|error| Error::io("read", path, &error))?;
            tree.extend(blob.map(|it| (path.strip_prefix(&folder).unwrap_or(path).to_owned(), it)));
        }
        Ok(Self::of_files(tree, Some(folder)))
    }

    /// The same wherever the files come from.
    pub fn identity(&self) -> &str {
        match self {
            Self::Local { commit, .. } | Self::Remote { commit, .. } => commit,
            Self::Files { hash, .. } => hash,
        }
    }

    /// Where it lies on this machine, with its later history.
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Local { folder, .. } => Some(folder),
            Self::Files { folder, .. } => folder.as_deref(),
            Self::Remote { .. } => None,
        }
    }

    /// Gives their paths. A remote repository is cloned below `clones`.
    pub fn write_files(&self, folder: &Path, clones: &Path) -> Result<Vec<PathBuf>> {
        let tree = match self {
            Self::Files { tree, .. } => tree.clone(),
            Self::Local { folder, commit } => own_files_at(folder, commit)?,
            Self::Remote { url, commit } => {
                let (clone, commit) = fetched(url, commit, clones)?;
                own_files_at(&clone, &commit)?
            }
        };
        for (path, blob) in &tree {
            let age = || match blob {
                Blob::File { .. } => {
                    File::open(folder.join(path))?.set_modified(SystemTime::UNIX_EPOCH + AGE)
                }
                Blob::Link(_) => Ok(()),
            };
            blob.write(folder, path)
                .and_then(|()| age())
                .map_err(|error| Error::io("write", &folder.join(path), &error))?;
        }
        Ok(tree.into_keys().collect())
    }

    /// As [`Self::write_files`], and makes the empty `folder` a repository with that one commit.
    pub fn check_out(&self, folder: &Path, clones: &Path) -> Result<Vec<PathBuf>> {
        let files = self.write_files(folder, clones)?;
        let settings = ["user.name=fairlap", "user.email=", "gc.auto=0", "maintenance.auto=false"];
        let mut commit: Vec<_> = settings.into_iter().flat_map(|it| ["-c", it]).collect();
        commit.extend(["commit", "--quiet", "--allow-empty", "--message=Base"]);
        let init = ["init", "--quiet", "--template="];
        for arguments in [&init[..], &["add", "--all", "--force"], &commit] {
            // The user's hooks, filters and signing keys have no part in it.
            let mut command = git(folder);
            command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
            git::run(command.args(arguments)).map_err(|cause| {
                Error::new(cause, "it needs git (apt-get install git)").at(folder, None)
            })?;
        }
        Ok(files)
    }
}

/// The clone, and the commit's hash in it.
pub fn fetched(url: &str, revision: &str, clones: &Path) -> Result<(PathBuf, String)> {
    let folder = clones.join(hash_texts([url]));
    let lock =
        fs::create_dir_all(&folder).and_then(|()| File::create(folder.with_extension("lock")));
    let locked = lock.and_then(|it| it.lock().map(|()| it));
    let _lock = locked.map_err(|error| Error::io("write", &folder, &error))?;
    let failure = |cause| {
        let remedy = "check the address, or clone it yourself and name the folder";
        Error::new(format!("cannot fetch {url}: {cause}"), remedy)
    };
    if !folder.join("HEAD").exists() {
        git::run(git(&folder).args(["clone", "--quiet", "--bare", "--", url, "."]))
            .map_err(failure)?;
    }
    let commit = git::commit_of(&folder, revision)
        .or_else(|| git::fetch(&folder, "+refs/heads/*:refs/heads/*", revision))
        .or_else(|| git::fetch(&folder, revision, "FETCH_HEAD"));
    let missing = || Error::new(format!("{url} has no commit `{revision}`"), "correct `base`");
    Ok((folder.clone(), commit.ok_or_else(missing)?))
}
