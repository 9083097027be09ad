//! Folders named by a hash of all that went into them. Only the judge writes here: a sandbox is
//! handed copies, or single files to read.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::stop::{Result, Stop};

/// A section beyond this size loses its least recently used entries.
const MOST_ENTRIES: usize = 4096;
/// An entry this fresh may be in use by another process.
const GRACE: Duration = Duration::from_secs(3600);
const RECORD: &str = "record.json";

/// One place in the cache, which may be empty.
pub struct Entry(PathBuf);

impl Entry {
    pub fn new(cache: &Path, section: &str, key: &impl Serialize) -> Self {
        let key =
            serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), key)).expect("keys are plain data");
        Self(cache.join(section).join(&blake3::hash(&key).to_hex()[..32]))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn all(cache: &Path, section: &str) -> impl Iterator<Item = Self> + use<> {
        fs::read_dir(cache.join(section)).into_iter().flatten().flatten().map(|it| Self(it.path()))
    }

    /// Reads the record without counting as a use.
    pub fn peek<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&fs::read(self.0.join(RECORD)).ok()?).ok()
    }

    /// For a section of large entries.
    pub fn trim_section(&self, most: usize) {
        trim(self.0.parent().expect("an entry is in a section"), most, SystemTime::now() - GRACE);
    }

    /// A record that cannot be read is dropped, and so made again.
    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        let folder = File::open(&self.0).ok()?;
        let _ = folder.set_modified(SystemTime::now());
        let record = self.peek();
        if record.is_none() {
            let _ = fs::remove_dir_all(&self.0);
        }
        record
    }

    pub fn store(&self, record: &impl Serialize) -> Result<()> {
        self.store_files(record, &[("", ""); 0])
    }

    /// All or nothing. Where two processes race, the first one's entry stays.
    pub fn store_files(
        &self,
        record: &impl Serialize,
        files: &[(impl AsRef<Path>, impl AsRef<[u8]>)],
    ) -> Result<()> {
        let section = self.0.parent().expect("an entry is in a section");
        let record = serde_json::to_vec(record).expect("records are plain data");
        let write = || {
            fs::create_dir_all(section)?;
            let draft = tempfile::tempdir_in(section)?;
            fs::write(draft.path().join(RECORD), &record)?;
            for (name, contents) in files {
                let path = draft.path().join(name);
                fs::create_dir_all(path.parent().unwrap_or(draft.path()))?;
                fs::write(&path, contents)?;
                // Workers are among these files.
                fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            }
            fs::rename(draft.path(), &self.0)
                .or_else(|error| if self.0.exists() { Ok(()) } else { Err(error) })
        };
        write().map_err(Stop::io("write to the cache (FAIRLAP_HOME moves it) at", section))?;
        // Listing the section is slow, so only one key in 256 does it.
        if self.0.to_string_lossy().ends_with("00") {
            self.trim_section(MOST_ENTRIES);
        }
        Ok(())
    }
}

fn trim(section: &Path, most: usize, unused_since: SystemTime) {
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let mut entries: Vec<_> =
        fs::read_dir(section).into_iter().flatten().flatten().filter_map(dated).collect();
    entries.sort();
    for (_, path) in entries.iter().rev().skip(most).filter(|(used, _)| *used < unused_since) {
        let _ = fs::remove_dir_all(path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_entry_is_made_again() {
        let cache = tempfile::tempdir().unwrap();
        let entry = Entry::new(cache.path(), "section", &"key");
        entry.store(&1).unwrap();
        fs::write(entry.path().join(RECORD), "{").unwrap();
        assert_eq!(entry.load::<i32>(), None);
        entry.store(&2).unwrap();
        assert_eq!(entry.load(), Some(2));
    }

    #[test]
    fn trimming_drops_the_least_recently_used() {
        let cache = tempfile::tempdir().unwrap();
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let entries = [1, 2, 3].map(|age| {
            let entry = Entry::new(cache.path(), "section", &age);
            entry.store(&age).unwrap();
            File::open(entry.path()).unwrap().set_modified(at(age)).unwrap();
            entry
        });
        entries[0].load::<u64>();
        trim(&cache.path().join("section"), 2, at(10));
        assert_eq!(entries.map(|it| it.path().exists()), [true, false, true]);
    }
}
