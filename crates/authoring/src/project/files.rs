//! The files of one project in a repository.

use std::path::{Path, PathBuf};

use fairlap_task::patch::Tree;

const MANIFESTS: [&str; 6] =
    ["fairlap.toml", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "CMakeLists.txt"];

/// The files of one project, by their paths within it.
pub(crate) struct Project<'a> {
    tree: &'a Tree,
    folder: &'a Path,
}

/// The nearest folder, from `folder` up, in which a project starts.
pub(crate) fn nearest(tree: &Tree, folder: &Path) -> PathBuf {
    let is_project = |folder: &&Path| {
        let texts =
            MANIFESTS.iter().filter_map(|name| Some((name, tree.get(&folder.join(name))?.text()?)));
        // CMake has such a file in every folder.
        texts.into_iter().any(|(name, text)| *name != "CMakeLists.txt" || text.contains("project("))
    };
    folder.ancestors().find(is_project).unwrap_or(Path::new("")).to_owned()
}

impl<'a> Project<'a> {
    pub(crate) fn new(tree: &'a Tree, folder: &'a Path) -> Self {
        Self { tree, folder }
    }

    pub(super) fn text(&self, name: &str) -> Option<&'a str> {
        self.tree.get(&self.folder.join(name))?.text()
    }

    /// Those whose names end in one of these ways.
    pub(super) fn texts(&self, endings: &[&str]) -> impl Iterator<Item = (&'a Path, &'a str)> {
        self.tree.iter().filter_map(move |(path, blob)| {
            let path = path.strip_prefix(self.folder).ok()?;
            let is_wanted = endings.iter().any(|it| path.to_string_lossy().ends_with(it));
            Some((path, is_wanted.then(|| blob.text())??))
        })
    }

    pub(super) fn mentions(&self, ending: &str, words: &[&str]) -> bool {
        self.texts(&[ending]).any(|(_, text)| words.iter().any(|word| text.contains(word)))
    }
}
