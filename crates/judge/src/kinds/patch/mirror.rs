//! Keeps a folder equal to an original, by copying only what was touched.
//!
//! A file counts as untouched while its inode and its change time are those that we left. No
//! program can set the latter.

use std::collections::HashMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use fairlap_sandbox::Scratch;
use walkdir::WalkDir;

const FOLDER_MODE: u32 = 0o755;

/// The change time, in seconds and nanoseconds, and the inode.
pub(super) type Stamp = (i64, i64, u64);
pub(super) type Stamps = HashMap<String, Stamp>;

pub(super) struct Mirror {
    pub(super) original: PathBuf,
    /// Its parent is ours too.
    pub(super) copy: PathBuf,
    pub(super) stamps: Stamps,
}

fn stamp(facts: &Metadata) -> Stamp {
    (facts.ctime(), facts.ctime_nsec(), facts.ino())
}

pub(super) fn stamp_of(path: &Path) -> Option<Stamp> {
    fs::symlink_metadata(path).ok().map(|it| stamp(&it))
}

/// Changes when a file below `folder` is written to, added or removed.
pub(super) fn fingerprint(folder: &Path) -> String {
    let mut hasher = blake3::Hasher::new();
    let all = WalkDir::new(folder).sort_by_file_name().into_iter();
    // Git refreshes its index there, when it reads an agent's changes.
    for entry in all.filter_entry(|it| it.file_name() != ".git").flatten() {
        if let Some(facts) = entry.path().symlink_metadata().ok().filter(Metadata::is_file) {
            let numbers = [facts.len() as i64, facts.mtime(), facts.mtime_nsec()];
            hasher
                .update(entry.file_name().as_encoded_bytes())
                .update(bytemuck::bytes_of(&numbers));
        }
    }
    hasher.finalize().to_string()
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Removes a file or a folder, whatever a program has done to it.
pub(super) fn discard(path: &Path, spare_folder: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(facts) if facts.is_dir() => {
            fs::set_permissions(path, Permissions::from_mode(FOLDER_MODE))?;
            fs::rename(path, Scratch::within(spare_folder)?.path().join("discarded"))
        }
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

impl Mirror {
    pub(super) fn restore(&mut self) -> io::Result<()> {
        let newest = self.restore_folder(Path::new(""))?;
        // A file system's clock moves in steps. A change within this step would not show.
        let probe = self.copy.with_extension("clock");
        while let Some((seconds, nanoseconds, _)) = newest {
            fs::write(&probe, "?")?;
            if stamp(&probe.metadata()?) > (seconds, nanoseconds, u64::MAX) {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// Gives the stamp of the last file that it copied.
    fn restore_folder(&mut self, folder: &Path) -> io::Result<Option<Stamp>> {
        let (from, to) = (self.original.join(folder), self.copy.join(folder));
        let spare = self.copy.parent().expect("a copy has a parent").to_owned();
        if !fs::symlink_metadata(&to).is_ok_and(|it| it.is_dir()) {
            discard(&to, &spare)?;
            fs::create_dir(&to)?;
        }
        fs::set_permissions(&to, Permissions::from_mode(FOLDER_MODE))?;
        for entry in fs::read_dir(&to)?.collect::<io::Result<Vec<_>>>()? {
            if fs::symlink_metadata(from.join(entry.file_name())).is_err() {
                discard(&entry.path(), &spare)?;
            }
        }
        let mut newest = None;
        for entry in fs::read_dir(&from)?.collect::<io::Result<Vec<_>>>()? {
            let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
            let target = self.copy.join(&path);
            if kind.is_dir() {
                newest = self.restore_folder(&path)?.or(newest);
            } else if (kind.is_file() || kind.is_symlink()) && self.is_touched(&path) {
                discard(&target, &spare)?;
                if kind.is_symlink() {
                    symlink(fs::read_link(entry.path())?, &target)?;
                } else {
                    fs::copy(entry.path(), &target)?;
                    File::open(&target)?.set_modified(entry.metadata()?.modified()?)?;
                }
                let made = stamp(&fs::symlink_metadata(&target)?);
                self.stamps.insert(key(&path), made);
                newest = Some(made);
            }
        }
        Ok(newest)
    }

    fn is_touched(&self, path: &Path) -> bool {
        let now = stamp_of(&self.copy.join(path));
        now.is_none() || self.stamps.get(&key(path)) != now.as_ref()
    }

    /// Files below `folder` that were made, changed or removed since the last restoring, each with
    /// whether it is there.
    pub(super) fn touched(&self, folder: &Path) -> HashMap<PathBuf, bool> {
        let files = |root: &Path| {
            let all =
                WalkDir::new(root.join(folder)).follow_root_links(false).into_iter().flatten();
            let paths = all
                .filter(|it| !it.file_type().is_dir())
                .filter_map(|it| Some(it.path().strip_prefix(root).ok()?.to_owned()));
            paths.filter(|it| self.is_touched(it)).collect::<Vec<_>>()
        };
        let before = files(&self.original).into_iter().map(|it| (it, false));
        before.chain(files(&self.copy).into_iter().map(|it| (it, true))).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PATHS: [&str; 5] = ["a", "d", "d/b", "d/e/c", "new"];

    fn contents(root: &Path) -> Vec<(PathBuf, Option<Vec<u8>>, u32)> {
        let all = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().flatten();
        let read = |it: walkdir::DirEntry| {
            let mode = if it.file_type().is_dir() {
                0
            } else {
                it.path().symlink_metadata().unwrap().mode()
            };
            (it.path().strip_prefix(root).unwrap().to_owned(), fs::read(it.path()).ok(), mode)
        };
        all.map(read).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn whatever_is_done_to_the_copy_is_undone(acts in prop::collection::vec((0..5, 0..PATHS.len()), 0..5)) {
            let top = tempfile::tempdir().unwrap();
            let [original, copy] = ["original", "copy"].map(|it| top.path().join(it));
            fs::create_dir_all(original.join("d/e")).unwrap();
            ["a", "d/b", "d/e/c"].iter().for_each(|it| fs::write(original.join(it), "old").unwrap());
            let (expected, mut mirror) = (contents(&original), Mirror { original, copy, stamps: Stamps::new() });
            mirror.restore().unwrap();
            for (act, path) in acts {
                let path = mirror.copy.join(PATHS[path]);
                let _ = match act {
                    // With its size and its time as they were.
                    0 => path.metadata().and_then(|it| it.modified()).and_then(|time| {
                        fs::write(&path, "new")?;
                        File::open(&path)?.set_modified(time)
                    }),
                    1 => discard(&path, top.path()),
                    2 => discard(&path, top.path()).and_then(|()| fs::create_dir_all(path.join("deep"))),
                    3 => discard(&path, top.path()).and_then(|()| symlink("/absent", &path)),
                    _ => fs::set_permissions(&path, Permissions::from_mode(0o0)),
                };
            }
            mirror.restore().unwrap();
            prop_assert_eq!(contents(&mirror.copy), expected);
            prop_assert!(mirror.touched(Path::new("")).is_empty());
        }
    }
}
