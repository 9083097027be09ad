//! The files that were found around a native function's own.

use std::path::{Path, PathBuf};

use fairlap_task::formats::own::is_header;
use fairlap_task::prototype::{Headers, Outline};
use fairlap_task::text::file_name;
use fairlap_task::{Code, Error, Language, Library, Result, is_plain_path};
use indexmap::IndexMap;
use walkdir::WalkDir;

/// Bounds the search in a large tree.
pub(super) const MOST_FILES: usize = 400;

/// By absolute paths.
#[derive(Default)]
pub(in crate::scaffold) struct Gathered {
    pub main: PathBuf,
    /// A candidate's folder. Sources outside it are of another copy of the library.
    pub within: Option<PathBuf>,
    pub files: IndexMap<PathBuf, Code>,
    pub sources: Vec<PathBuf>,
    pub include: Vec<PathBuf>,
    pub root: Option<PathBuf>,
    pub edition: Option<String>,
    pub features: Vec<String>,
    pub notes: Vec<String>,
}

impl Gathered {
    pub(in crate::scaffold) fn outline(&self, text: &str, language: &Language) -> Outline {
        let by_name =
            self.files.iter().map(|(path, it)| (path.to_string_lossy().into(), it.clone()));
        Outline::in_library(text, language, &Headers::from_iter(by_name))
    }

    /// Whether it is more than headers beside the file.
    pub(in crate::scaffold) fn is_library(&self) -> bool {
        let is_beside =
            |path: &PathBuf| path.parent() == self.main.parent() && is_header(&file_name(path));
        !(self.files.keys().all(is_beside) && self.include.is_empty() && self.edition.is_none())
    }

    /// With paths from the nearest folder that holds it all.
    pub(in crate::scaffold) fn laid_out(&self) -> Result<(Library, IndexMap<String, Code>)> {
        let holds_all =
            |top: &&Path| self.files.keys().chain(&self.include).all(|it| it.starts_with(top));
        let top = self.main.ancestors().skip(1).find(holds_all).unwrap_or(Path::new("/"));
        let within = |path: &PathBuf| {
            let name = path.strip_prefix(top).unwrap_or(path).to_string_lossy();
            match &*name {
                "" => Ok(".".to_owned()),
                name if is_plain_path(name) => Ok(name.to_owned()),
                _ => {
                    let remedy = "rename it, or copy the library, so that its paths have only letters, digits and `_-+.`";
                    Err(Error::new("a task cannot hold a file with this path", remedy)
                        .at(path, None))
                }
            }
        };
        let library = Library {
            file: within(&self.main)?,
            sources: self.sources.iter().map(within).collect::<Result<_>>()?,
            include: self.include.iter().map(within).collect::<Result<_>>()?,
            root: self.root.as_ref().map(within).transpose()?,
            edition: self.edition.clone(),
            features: self.features.clone(),
        };
        let files = self.files.iter().map(|(path, text)| Ok((within(path)?, text.clone())));
        Ok((library, files.collect::<Result<_>>()?))
    }
}

/// Sorted, and without what is hidden or built.
pub(super) fn files_below(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter();
    let is_source = |it: &walkdir::DirEntry| {
        let name = it.file_name().to_string_lossy();
        it.depth() == 0 || !(name.starts_with('.') || ["target", "build"].contains(&&*name))
    };
    walk.filter_entry(is_source).flatten().map(|it| it.into_path()).filter(|it| it.is_file())
}
