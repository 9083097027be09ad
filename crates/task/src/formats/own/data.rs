//! The data in a task's folder: its stored cases, and the files that its Python code names.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use walkdir::WalkDir;

use super::MANIFEST;
use crate::text::{file_name, is_quoted_in};
use crate::{Code, Error, FileInPlace, Language, Result};

const CASES: &str = "cases";

#[derive(Default)]
pub(super) struct Data {
    pub cases: Vec<PathBuf>,
    pub has_named_files: bool,
    /// Of both, by their paths within the folder.
    pub files: IndexMap<String, FileInPlace>,
}

impl Data {
    /// `sources` are the files that decide a verdict.
    pub(super) fn read(folder: &Path, sources: &IndexMap<String, Code>) -> Result<Self> {
        let is_named = |path: &PathBuf| {
            let name = file_name(path);
            let is_code = name == MANIFEST
                || Language::of_kernel_file(path).is_some()
                || sources.contains_key(&name);
            let mut python = sources.iter().filter(|(name, _)| name.ends_with(".py"));
            !is_code && python.any(|(_, text)| is_quoted_in(text, &name))
        };
        let mut paths = Vec::new();
        for named in visible(folder, 1).filter(is_named) {
            paths.extend(visible(&named, usize::MAX).chain([named]).filter(|it| it.is_file()));
        }
        let mut data = Self { has_named_files: !paths.is_empty(), ..Self::default() };
        for case in visible(&folder.join(CASES), 1) {
            let mut arrays = Vec::from_iter(visible(&case, 1).filter(|it| has_ending(it, "npy")));
            arrays.extend(has_ending(&case, "npz").then(|| case.clone()));
            if has_ending(&case, "npy") {
                let remedy = format!("move it to {CASES}/NAME/ARGUMENT.npy");
                return Err(Error::new("this array is in no case", remedy).at(case, None));
            }
            data.cases.extend((!arrays.is_empty()).then_some(case));
            paths.extend(arrays);
        }
        for path in paths {
            let name = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned();
            data.files.insert(name, FileInPlace::read(&path)?);
        }
        Ok(data)
    }
}

/// Sorted, and without hidden files and Python's own.
fn visible(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let all =
        WalkDir::new(folder).min_depth(1).max_depth(depth).follow_links(true).sort_by_file_name();
    let is_hidden = |name: &str| name.starts_with('.') || name == "__pycache__";
    let shown =
        all.into_iter().filter_entry(move |it| !is_hidden(&it.file_name().to_string_lossy()));
    shown.flatten().map(walkdir::DirEntry::into_path)
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|it| it == ending)
}
