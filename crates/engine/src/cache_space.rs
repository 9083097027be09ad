//! What the cache takes on disk, and how it is kept within its limit.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fairlap_sandbox::{Scratch, in_a_gap};
use serde::Serialize;
use walkdir::WalkDir;

use crate::home::Home;
use crate::stop::Error;

/// An entry this fresh may be in use by another process.
const GRACE: Duration = Duration::from_secs(3600);
/// Measuring the cache takes a while, so it is done only this often.
const BETWEEN_TRIMS: Duration = Duration::from_secs(600);
const LAST_TRIM: &str = "last-trim";
/// A warm Python imports from there for as long as it lives.
const NEVER_TRIMMED: &str = "workers";

pub struct Cache {
    pub folder: PathBuf,
    pub limit: u64,
    /// Keeps others from clearing it.
    hold: Option<File>,
}

#[derive(Serialize)]
pub struct Section {
    pub name: String,
    pub entries: usize,
    pub bytes: u64,
}

impl Cache {
    /// Also removes the temporary folders that a killed fairlap left.
    pub fn open(home: &Home) -> Result<Self, Error> {
        let (folder, limit) = (home.cache.clone(), home.settings()?.cache_limit);
        Scratch::sweep(&std::env::temp_dir());
        Scratch::sweep(&folder);
        // A cache that cannot be made is reported by whatever first needs it.
        let hold = fs::create_dir_all(&folder).and_then(|()| File::open(&folder)).ok();
        Ok(Self { folder, limit, hold: hold.filter(|it| it.lock_shared().is_ok()) })
    }

    /// The largest comes first.
    pub fn sections(&self) -> Vec<Section> {
        let measure = |folder: PathBuf| {
            let (name, entries) = (folder.file_name().unwrap_or_default(), entries_of(&folder));
            let bytes = entries.iter().map(|it| bytes_of(it)).sum();
            Section { name: name.to_string_lossy().into_owned(), entries: entries.len(), bytes }
        };
        let mut all =
            Vec::from_iter(folders_in(&self.folder).map(measure).filter(|it| it.entries > 0));
        all.sort_by_key(|it| std::cmp::Reverse(it.bytes));
        all
    }

    pub fn clear(&self) -> Result<(), Error> {
        if self.hold.as_ref().is_some_and(|it| it.try_lock().is_err()) {
            let cause = format!("another fairlap is using {}", self.folder.display());
            return Err(Error::Unavailable(format!("{cause}; let it finish, or stop it")));
        }
        let mut entries = folders_in(&self.folder).flat_map(|it| entries_of(&it));
        entries.try_for_each(|it| {
            remove(&it).map_err(|error| {
                Error::Unavailable(format!("cannot remove {}: {error}", it.display()))
            })
        })
    }

    pub fn trim_when_due(&self) {
        let mark = self.folder.join(LAST_TRIM);
        if age(&mark) >= BETWEEN_TRIMS && fs::write(mark, "").is_ok() {
            in_a_gap(|| self.trim());
        }
    }

    fn trim(&self) {
        let sections = folders_in(&self.folder).filter(|it| !it.ends_with(NEVER_TRIMMED));
        keep_newest(sections.flat_map(|it| entries_of(&it)).collect(), self.limit, bytes_of);
    }
}

/// Keeps the `most` entries that were used last.
pub(crate) fn trim_section(section: &Path, most: usize) {
    keep_newest(entries_of(section), most as u64, |_| 1);
}

fn keep_newest(mut entries: Vec<PathBuf>, room: u64, size_of: fn(&Path) -> u64) {
    entries.sort_by_cached_key(|it| age(it));
    let mut taken = 0;
    for entry in entries {
        taken += size_of(&entry);
        if taken > room && age(&entry) > GRACE && !is_locked(&entry) {
            let _ = remove(&entry);
        }
    }
}

/// An agent can work in a repository's copy for hours.
fn is_locked(entry: &Path) -> bool {
    folders_in(entry)
        .filter_map(|it| File::open(it.join("lock")).ok())
        .any(|it| it.try_lock().is_err())
}

/// All at once, and whatever a program has done to its folders.
fn remove(entry: &Path) -> std::io::Result<()> {
    let cache = entry.ancestors().nth(2).expect("an entry is in a section of the cache");
    // On a full disk there is no room even for that folder.
    match Scratch::within(cache) {
        Ok(bin) => fs::rename(entry, bin.path().join("removed")),
        Err(_) => fs::remove_dir_all(entry),
    }
}

fn age(path: &Path) -> Duration {
    let since = |time| SystemTime::now().duration_since(time).unwrap_or_default();
    path.metadata().and_then(|it| it.modified()).map_or(Duration::MAX, since)
}

fn folders_in(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let all = fs::read_dir(parent).into_iter().flatten().flatten();
    all.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path())
}

/// Those that are named as ours are, and drafts of such. Nothing else is ever removed.
fn entries_of(section: &Path) -> Vec<PathBuf> {
    let is_ours = |name: &str| {
        name.starts_with(".tmp") || name.len() == 32 && u128::from_str_radix(name, 16).is_ok()
    };
    folders_in(section)
        .filter(|it| it.file_name().and_then(|name| name.to_str()).is_some_and(is_ours))
        .collect()
}

fn bytes_of(entry: &Path) -> u64 {
    let all = WalkDir::new(entry).into_iter().flatten();
    all.filter_map(|it| it.path().symlink_metadata().ok()).map(|it| it.blocks() * 512).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::Entry;

    #[test]
    fn trimming_drops_the_least_recently_used_until_the_rest_fits() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), limit: 2_500_000, hold: None };
        let entries = [1, 2, 3].map(|second| {
            let entry = Entry::new(folder.path(), &format!("section {second}"), &second);
            entry.store_files(&(), &[("file", vec![1; 1 << 20])]).unwrap();
            let used = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
            File::open(entry.path()).unwrap().set_modified(used).unwrap();
            entry
        });
        entries[0].load::<()>();
        cache.trim();
        assert_eq!(entries.map(|it| it.path().exists()), [true, false, true]);
    }
}
