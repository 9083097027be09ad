//! Copies a task, with all that it needs, to where another machine can judge it.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Entry;
use super::entry::{Found, Origin};
use crate::formats::algotune;
use crate::formats::hpcagent::Checkout;
use crate::formats::own::{Folder, MANIFEST};
use crate::patch::is_left_out;
use crate::text::{absolute, file_name};
use crate::{Error, Repository, Result, Task, read_text};

impl Entry {
    /// Gives the task's path within `target`, or nothing for a built-in task, which every fairlap
    /// has. A remote repository is cloned below `clones`.
    pub fn copy_to(&self, target: &Path, clones: &Path) -> Result<Option<PathBuf>> {
        let task = self.load()?;
        if task.python().is_some_and(|function| function.place.is_some()) {
            let remedy =
                "put the function and its helpers in the task's folder, and remove `module`";
            return Err(Error::new("its function is outside its folder", remedy));
        }
        let inside = match &self.found.origin {
            Origin::Own(Folder::Embedded(_)) => return Ok(None),
            Origin::Own(Folder::Disk(folder)) => {
                let inside = Path::new("tasks").join(file_name(folder));
                copy(folder, &target.join(&inside))?;
                if let Some(repository) = task.repository() {
                    rebase(repository, target, &inside, clones)?;
                    return Ok(Some(inside));
                }
                inside
            }
            Origin::PerfCodeBench(_) if task.tags.iter().any(|it| it == "external") => {
                let remedy = "select `@toolchain-only`";
                return Err(Error::new("it is built with libraries outside its folder", remedy));
            }
            Origin::KernelBench(path) | Origin::PerfCodeBench(path) => {
                copy(path, &target.join(file_name(path)))?;
                file_name(path).into()
            }
            Origin::AlgoTune(folder) => {
                let checkout = algotune::checkout_of(folder);
                for name in algotune::SHARED_FILES.iter().filter(|it| checkout.join(it).exists()) {
                    copy(&checkout.join(name), &target.join(name))?;
                }
                let inside = Path::new(algotune::TASKS_FOLDER).join(file_name(folder));
                copy(folder, &target.join(&inside))?;
                inside
            }
            Origin::HpcAgentBench(checkout, manifest) => {
                copy_kernel(&task, checkout, manifest, target)?
            }
        };
        let mut copies = Found::below(&absolute(&target.join(&inside))?);
        copies.iter_mut().for_each(|copy| copy.sparse_format.clone_from(&self.found.sparse_format));
        if copies.first().map(Found::load).transpose()?.is_none_or(|it| it.hash != task.hash) {
            let remedy = "move them there";
            return Err(Error::new("it needs files from outside its own folder", remedy));
        }
        Ok(Some(self.with_sparse_format(&inside)))
    }
}

/// The kernel's folders, the packages above them, and the suite's helpers.
fn copy_kernel(
    task: &Task,
    checkout: &Checkout,
    manifest: &Path,
    target: &Path,
) -> Result<PathBuf> {
    let inside = |path: &Path| path.strip_prefix(&checkout.root).map(Path::to_owned).ok();
    let reference = task.function().map(|it| it.reference.path.as_path());
    let folders: Vec<_> =
        reference.into_iter().chain([manifest]).filter_map(Path::parent).collect();
    let packages = folders.iter().flat_map(|it| it.ancestors()).map(|it| it.join("__init__.py"));
    let parts = packages.chain(folders.iter().map(PathBuf::from)).chain([checkout.helpers()]);
    for part in parts.filter(|it| it.exists()) {
        inside(&part).map_or(Ok(()), |it| copy(&part, &target.join(it)))?;
    }
    Ok(inside(manifest).unwrap_or_default())
}

/// Makes the base a plain folder beside the task.
fn rebase(repository: &Repository, target: &Path, inside: &Path, clones: &Path) -> Result<()> {
    let (base, manifest) = (target.join("base"), target.join(inside).join(MANIFEST));
    fs::create_dir_all(&base).map_err(|error| Error::io("make", &base, &error))?;
    repository.base.write_files(&base, clones)?;
    let mut keys: toml::Table = read_text(&manifest)?.parse().expect("the task has loaded");
    keys.remove("base");
    keys.insert("repo".to_owned(), "../../base".into());
    fs::write(&manifest, keys.to_string()).map_err(|error| Error::io("write", &manifest, &error))
}

/// A file, or a folder without its caches.
fn copy(from: &Path, to: &Path) -> Result<()> {
    // The copy may be growing inside the folder.
    let growing = to.ancestors().find_map(|it| it.canonicalize().ok());
    let is_wanted = |it: &walkdir::DirEntry| {
        let holds_copy = growing.as_ref().is_some_and(|copy| copy.starts_with(it.path()));
        it.depth() == 0 || !is_left_out(it.file_name().as_ref()) && !holds_copy
    };
    for entry in WalkDir::new(from).follow_links(true).into_iter().filter_entry(is_wanted) {
        let entry = entry.map_err(|error| Error::io("read", from, &error.into()))?;
        let below = entry.path().strip_prefix(from).expect("the walk starts there");
        let place: PathBuf = to.join(below).components().collect();
        if entry.file_type().is_file() {
            fs::create_dir_all(place.parent().unwrap_or(to))
                .and_then(|()| fs::copy(entry.path(), &place))
                .map_err(|error| Error::io("write", &place, &error))?;
        }
    }
    Ok(())
}
