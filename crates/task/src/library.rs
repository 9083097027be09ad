//! The other files of a native function's library, and a candidate that brings its own.

use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::bundle::{joined, parts};
use crate::{C, CPP, Code, Language, listed};

/// Holds a library's files, in a task and in a build.
pub const LIBRARY_FOLDER: &str = "library";
/// What a wrapper defines for the judge to call.
pub const WRAPPER_ENTRY: &str = "fairlap_call";
/// Each further file of a candidate starts with a line of these around its path.
pub(crate) const MARKS: (&str, &str) = ("// ===== FILE: ", " =====");
/// Among a candidate's files, says how they are built. The task's library is then left out.
const LAYOUT_FILE: &str = "library.toml";
const EDITIONS: [&str; 4] = ["2015", "2018", "2021", "2024"];

/// Paths start in the task's folder `library`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Library {
    /// The file whose place the reference or a candidate takes.
    pub file: String,
    /// C and C++ files that are compiled and linked too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// Folders in which to look for headers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<String>,
    /// A Rust crate's first file, if that is not `file`.
    pub root: Option<String>,
    /// The crate's edition.
    pub edition: Option<String>,
    /// The crate's features.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
}

/// A program's main text, with all that it is built from.
pub struct Sources {
    pub main: Code,
    pub library: Option<Library>,
    /// By their paths in a build's folder.
    pub files: IndexMap<String, Code>,
}

/// Whether it stays within its folder, and cannot be taken for an option.
pub fn is_plain_path(path: &str) -> bool {
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with(['.', '-', '@'])
            && part.chars().all(|it| it.is_alphanumeric() || "_-+. ".contains(it))
    };
    path.len() < 256 && path.split('/').all(is_plain)
}

/// Whether a file is compiled by itself, and not included.
pub fn is_c_source(path: &str) -> bool {
    Language::of_file(Path::new(path)).is_some_and(|it| [&C, &CPP].contains(&it))
}

impl Library {
    /// A path within the library, as one within a task or a build.
    pub fn path(name: &str) -> String {
        format!("{LIBRARY_FOLDER}/{name}")
    }

    /// The folder of `file`, which may be `.`.
    pub fn own_folder(&self) -> &str {
        self.file.rsplit_once('/').map_or(".", |(folder, _)| folder)
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("it is a table of texts")
    }

    /// Says what is wrong, if anything. Whoever wrote it may not be trusted with the compiler.
    pub(crate) fn check(&self, files: &IndexMap<String, Code>) -> Result<(), String> {
        let folders = self.include.iter().filter(|it| *it != ".");
        let named = || self.sources.iter().chain(&self.root);
        if let Some(path) = folders.chain(named()).chain([&self.file]).find(|it| !is_plain_path(it))
        {
            return Err(format!("`{path}` is not a plain path within the library"));
        }
        if let Some(path) = named().find(|it| !files.contains_key(&Self::path(it))) {
            return Err(format!("the library has no file `{path}`"));
        }
        if let Some(path) = self.sources.iter().find(|it| !is_c_source(it)) {
            return Err(format!("`{path}` is not in C or C++"));
        }
        if let Some(edition) = self.edition.as_ref().filter(|it| !EDITIONS.contains(&it.as_str())) {
            return Err(format!("the edition `{edition}` is none of {}", listed(EDITIONS)));
        }
        match self.features.iter().find(|it| !is_plain_path(it)) {
            Some(feature) => Err(format!("`{feature}` cannot name a feature")),
            None => Ok(()),
        }
    }
}

impl Sources {
    /// `text` over a task's files. The error is for its author.
    pub fn of(
        text: &Code,
        library: Option<&Library>,
        task_files: &IndexMap<String, Code>,
    ) -> Result<Self, String> {
        let (main, mut own) = parts(text, MARKS);
        let (mut library, mut files) = (library.cloned(), task_files.clone());
        let layout = own.iter().position(|it| it.0 == LAYOUT_FILE).map(|at| own.remove(at).1);
        if let Some(layout) = &layout {
            let read = toml::from_str(layout).map_err(|error| format!("{LAYOUT_FILE}: {error}"));
            library = Some(read?);
            files.retain(|name, _| !name.starts_with(&Library::path("")));
        }
        for (name, text) in own {
            if !is_plain_path(&name) {
                return Err(format!(
                    "`{name}` cannot name a file; use a plain path such as util/sum.c"
                ));
            }
            let library = library
                .get_or_insert_with(|| Library { file: "main".into(), ..Library::default() });
            // A header of a task without a library lies beside the main file.
            if layout.is_none() && is_c_source(&name) && !library.sources.contains(&name) {
                library.sources.push(name.clone());
            }
            if files.contains_key(&name) {
                files.insert(name.clone(), text.clone());
            }
            files.insert(Library::path(&name), text);
        }
        library.iter().try_for_each(|it| it.check(&files))?;
        Ok(Self { main, library, files })
    }

    /// The one text that is stored and sent. `files` have paths within the library.
    pub fn bundle(main: &Code, library: &Library, files: &IndexMap<String, Code>) -> Code {
        let layout = (LAYOUT_FILE.to_owned(), Code::from(library.to_toml()));
        joined(main, [layout].into_iter().chain(files.clone()), MARKS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task_library() -> (Library, IndexMap<String, Code>) {
        let library =
            Library { file: "a.c".into(), sources: vec!["b.c".into()], ..Library::default() };
        (library, IndexMap::from([("library/b.c".into(), "old".into())]))
    }

    #[test]
    fn a_candidates_files_replace_the_tasks_or_add_to_them() {
        let (library, files) = task_library();
        let text = "main\n// ===== FILE: b.c =====\nnew\n// ===== FILE: c.c =====\n";
        let sources = Sources::of(&text.into(), Some(&library), &files).unwrap();
        assert_eq!([&*sources.main, &*sources.files["library/b.c"]], ["main\n", "new\n"]);
        assert_eq!(sources.library.unwrap().sources, ["b.c", "c.c"]);
    }

    #[test]
    fn a_candidate_with_its_own_layout_gets_nothing_of_the_tasks_library() {
        let (library, files) = task_library();
        let own = Library { file: "a.c".into(), ..Library::default() };
        let text = Sources::bundle(&"main".into(), &own, &IndexMap::new());
        let sources = Sources::of(&text, Some(&library), &files).unwrap();
        assert_eq!((sources.library, sources.files.len()), (Some(own), 0));
    }

    #[test]
    fn a_candidate_can_name_no_path_outside_its_build_and_no_option() {
        for layout in [
            "file = '../a.rs'",
            "file = 'a.c'\ninclude = ['/usr']",
            "file = 'a.c'\nsources = ['-ffast-math']",
            "file = 'a.rs'\nedition = '2021 -O'",
            "file = 'a.rs'\nfeatures = ['a\"']",
            "file = 'a.c'\n// ===== FILE: ../b.h =====",
        ] {
            let text = format!("// ===== FILE: library.toml =====\n{layout}\n");
            assert!(Sources::of(&text.into(), None, &IndexMap::new()).is_err(), "{layout}");
        }
    }
}
