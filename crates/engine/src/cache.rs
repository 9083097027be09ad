//! Folders named by a hash of all that went into them. Only the judge writes here: a sandbox is
//! handed copies, or single files to read.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cache_space::trim_section;
use crate::stop::{Result, Stop};

const RECORD: &str = "record.json";
const LISTING: &str = "listing.json";
/// A larger file is known by its length alone, since hashing it would slow every use.
const MOST_HASHED_BYTES: u64 = 16 << 20;

/// A file as it was stored.
#[derive(Serialize, Deserialize)]
struct Listed {
    name: String,
    bytes: u64,
    hash: Option<String>,
}

impl Listed {
    fn new(name: &Path, contents: &[u8]) -> Self {
        let bytes = contents.len() as u64;
        let hash = (bytes <= MOST_HASHED_BYTES).then(|| blake3::hash(contents).to_string());
        Self { name: name.to_string_lossy().into_owned(), bytes, hash }
    }

    fn is_intact_in(&self, folder: &Path) -> bool {
        let file = folder.join(&self.name);
        let has_hash =
            |hash: &String| fs::read(&file).is_ok_and(|it| blake3::hash(&it).to_string() == *hash);
        file.metadata().is_ok_and(|it| it.len() == self.bytes)
            && self.hash.as_ref().is_none_or(has_hash)
    }
}

/// One place in the cache, which may be empty.
pub struct Entry(PathBuf);

impl Entry {
    pub fn new(cache: &Path, section: &str, key: &impl Serialize) -> Self {
        Self::lasting(cache, section, &(env!("CARGO_PKG_VERSION"), key))
    }

    /// One that serves later versions of fairlap too, outside the cache.
    pub fn lasting(folder: &Path, section: &str, key: &impl Serialize) -> Self {
        let key = serde_json::to_vec(key).expect("keys are plain data");
        Self(folder.join(section).join(&blake3::hash(&key).to_hex()[..32]))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn all(cache: &Path, section: &str) -> impl Iterator<Item = Self> + use<> {
        fs::read_dir(cache.join(section)).into_iter().flatten().flatten().map(|it| Self(it.path()))
    }

    /// Reads the record without counting as a use. `None` where any of its files is damaged.
    pub fn peek<T: DeserializeOwned>(&self) -> Option<T> {
        let listing: Vec<Listed> =
            serde_json::from_slice(&fs::read(self.0.join(LISTING)).ok()?).ok()?;
        if !listing.iter().all(|file| file.is_intact_in(&self.0)) {
            return None;
        }
        serde_json::from_slice(&fs::read(self.0.join(RECORD)).ok()?).ok()
    }

    /// For a section of large entries.
    pub fn trim_section(&self, most: usize) {
        trim_section(self.0.parent().expect("an entry is in a section"), most);
    }

    /// An entry that is damaged is dropped, and so made again.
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
        let mut listing = vec![Listed::new(RECORD.as_ref(), &record)];
        listing.extend(
            files.iter().map(|(name, contents)| Listed::new(name.as_ref(), contents.as_ref())),
        );
        let listing = serde_json::to_vec(&listing).expect("listings are plain data");
        let write = || {
            fs::create_dir_all(section)?;
            let draft = tempfile::tempdir_in(section)?;
            fs::write(draft.path().join(RECORD), &record)?;
            fs::write(draft.path().join(LISTING), &listing)?;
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
        write().map_err(Stop::io("write to the cache (FAIRLAP_HOME moves it) at", section))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_with_any_damaged_file_is_made_again() {
        let cache = tempfile::tempdir().unwrap();
        let entry = Entry::new(cache.path(), "section", &"key");
        for (name, damage) in [(RECORD, "7"), (LISTING, "["), ("binary", "abd"), ("binary", "")] {
            entry.store_files(&1, &[("binary", "abc")]).unwrap();
            assert_eq!(entry.load(), Some(1));
            fs::write(entry.path().join(name), damage).unwrap();
            assert_eq!(entry.load::<i32>(), None);
        }
    }
}
