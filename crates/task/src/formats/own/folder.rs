//! A task's files, on disk or embedded in the binary.

use std::fs;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::patch::{Blob, Tree, is_left_out};
use crate::text::{decode, file_name, read_diff};
use crate::{Code, Error, Result, read_code, read_text};

pub const MANIFEST: &str = "task.toml";
static STARTER: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../suites/starter");

#[derive(Clone, Debug)]
pub(crate) enum Folder {
    /// An absolute path.
    Disk(PathBuf),
    Embedded(&'static Dir<'static>),
}

impl Folder {
    pub(crate) fn starter_tasks() -> Vec<Self> {
        let mut folders: Vec<_> = STARTER.dirs().map(Self::Embedded).collect();
        folders.retain(|folder| folder.has(MANIFEST));
        folders.sort_by_key(Self::name);
        folders
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Disk(path) => file_name(path),
            Self::Embedded(dir) => file_name(dir.path()),
        }
    }

    pub(crate) fn on_disk(&self) -> Option<&Path> {
        match self {
            Self::Disk(path) => Some(path),
            Self::Embedded(_) => None,
        }
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        match self {
            Self::Disk(path) => path.join(name),
            Self::Embedded(dir) => Path::new("starter").join(dir.path()).join(name),
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        match self {
            Self::Disk(path) => path.join(name).is_file(),
            Self::Embedded(dir) => STARTER.get_file(dir.path().join(name)).is_some(),
        }
    }

    /// Sorted, and without hidden files.
    pub(super) fn file_names(&self) -> Result<Vec<String>> {
        let mut names: Vec<_> = match self {
            Self::Disk(path) => {
                let entries =
                    fs::read_dir(path).map_err(|error| Error::io("list", path, &error))?;
                entries.flatten().map(|entry| file_name(&entry.path())).collect()
            }
            Self::Embedded(dir) => dir.files().map(|file| file_name(file.path())).collect(),
        };
        names.retain(|name| !name.starts_with('.') && self.has(name));
        names.sort();
        Ok(names)
    }

    /// The files of a folder beside a built-in task.
    pub(super) fn embedded_beside(&self, path: &str) -> Option<Tree> {
        let Self::Embedded(_) = self else { return None };
        let top = STARTER.get_dir(path.strip_prefix("../")?)?;
        let (mut tree, mut pending) = (Tree::new(), vec![top]);
        while let Some(dir) = pending.pop() {
            pending.extend(dir.dirs().filter(|it| !is_left_out(it.path())));
            for file in dir.files() {
                let blob = Blob::File { bytes: file.contents().to_vec(), is_executable: false };
                tree.insert(file.path().strip_prefix(top.path()).ok()?.to_owned(), blob);
            }
        }
        Some(tree)
    }

    pub(super) fn read(&self, name: &str) -> Result<String> {
        match self {
            Self::Disk(_) => read_text(&self.path(name)),
            Self::Embedded(dir) => match STARTER.get_file(dir.path().join(name)) {
                Some(file) => decode(file.contents(), &self.path(name)),
                None => Err(Error::new("no such file", "check the name").at(self.path(name), None)),
            },
        }
    }

    pub(super) fn code(&self, name: &str) -> Result<Code> {
        match self {
            Self::Disk(_) if name.ends_with(".patch") => read_diff(&self.path(name)),
            Self::Disk(_) => read_code(&self.path(name)),
            Self::Embedded(_) => self.read(name).map(Code::from),
        }
    }
}
