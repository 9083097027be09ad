//! Importers and exporters, one for each format of another tool.

pub mod algotune;
pub mod atif;
pub mod kernelbench;
pub mod perfcodebench;
pub mod swebench;
pub mod table;

use std::fs;
use std::path::Path;

use fairlap_task::{Catalog, Entry, Error, Result};

/// `selector` may start with the path of a checkout. A registered one's tasks keep their ids.
fn select_in_checkout(catalog: &Catalog, selector: &str) -> Result<Vec<Entry>> {
    let (base, tags) = match selector.find('@').filter(|_| !Path::new(selector).exists()) {
        Some(at) => selector.split_at(at),
        None => (selector, ""),
    };
    let place = Path::new(base).canonicalize().ok();
    let mut suites = catalog.suites().into_iter();
    let suite = suites.find(|it| place.as_deref() == Some(Path::new(&it.location)));
    catalog.select(&suite.map_or_else(|| selector.to_owned(), |it| it.name + tags))
}

/// Refuses a folder that has files, which an export could replace.
pub fn check_empty(folder: &Path) -> Result<()> {
    if folder.is_file() || fs::read_dir(folder).is_ok_and(|mut files| files.next().is_some()) {
        return Err(Error::new("this is not empty", "name a new folder").at(folder, None));
    }
    Ok(())
}

/// Also makes its folder.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let written =
        fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, contents));
    written.map_err(|error| Error::io("write", path, &error))
}
