//! A repository's files, in memory.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

/// By paths relative to the root.
pub type Tree = BTreeMap<PathBuf, Blob>;
/// `None` removes a file.
pub type Changes = BTreeMap<PathBuf, Option<Blob>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Blob {
    File { bytes: Vec<u8>, is_executable: bool },
    Link(PathBuf),
}

impl Blob {
    /// `None` where there is neither a file nor a link.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        Ok(match fs::symlink_metadata(path) {
            Ok(facts) if facts.is_symlink() => Some(Self::Link(fs::read_link(path)?)),
            Ok(facts) if facts.is_file() => {
                let is_executable = facts.permissions().mode() & 0o100 != 0;
                Some(Self::File { bytes: fs::read(path)?, is_executable })
            }
            _ => None,
        })
    }

    pub fn of_text(text: String) -> Self {
        Self::File { bytes: text.into(), is_executable: false }
    }

    pub fn text(&self) -> Option<&str> {
        let Self::File { bytes, .. } = self else { return None };
        str::from_utf8(bytes).ok()
    }

    /// Replaces whatever is in the way, and so never writes through a link.
    pub fn write(&self, root: &Path, path: &Path) -> io::Result<()> {
        let mut place = root.to_owned();
        for name in path.parent().into_iter().flatten() {
            place.push(name);
            if !fs::symlink_metadata(&place).is_ok_and(|it| it.is_dir()) {
                let _ = fs::remove_file(&place);
                fs::create_dir(&place)?;
            }
        }
        Self::remove(root, path);
        let place = root.join(path);
        match self {
            Self::Link(target) => symlink(target, place),
            Self::File { bytes, is_executable } => {
                fs::write(&place, bytes)?;
                let mode = if *is_executable { 0o755 } else { 0o644 };
                fs::set_permissions(place, Permissions::from_mode(mode))
            }
        }
    }

    /// Nothing happens if it is not there, or lies behind a link.
    pub fn remove(root: &Path, path: &Path) {
        if !path.ancestors().skip(1).any(|it| root.join(it).is_symlink()) {
            let _ =
                fs::remove_file(root.join(path)).or_else(|_| fs::remove_dir_all(root.join(path)));
        }
    }
}
