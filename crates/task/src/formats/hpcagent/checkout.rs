//! Where things lie in a checkout.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::WalkDir;

use crate::read_code;
use crate::text::{children, file_name, file_stem};

pub(super) const PACKAGE: &str = "hpcagent_bench";

#[derive(Debug)]
pub(crate) struct Checkout {
    /// An absolute path.
    pub root: PathBuf,
    /// Tags by kernel, from the lists that later versions keep outside the manifests.
    studies: HashMap<String, Vec<String>>,
}

impl Checkout {
    /// The checkout that holds an absolute path.
    pub(crate) fn around(path: &Path) -> Option<Self> {
        let root = path.ancestors().find(|it| it.join(PACKAGE).join("benchmarks").is_dir())?;
        Some(Self { root: root.into(), studies: studies(&root.join(PACKAGE).join("tags")) })
    }

    pub(super) fn benchmarks(&self) -> PathBuf {
        self.root.join(PACKAGE).join("benchmarks")
    }

    /// What kernels import.
    pub(crate) fn helpers(&self) -> PathBuf {
        self.root.join(PACKAGE).join("support")
    }

    /// The manifests at or below a path, sorted.
    pub(crate) fn manifests(&self, path: &Path) -> Vec<PathBuf> {
        let benchmarks = self.benchmarks();
        let start = match path {
            _ if path.starts_with(&benchmarks) => path,
            _ if benchmarks.starts_with(path) => &benchmarks,
            _ => return Vec::new(),
        };
        let is_manifest = |it: &PathBuf| {
            it.extension().is_some_and(|it| it == "yaml") && !file_name(it).starts_with(['_', '.'])
        };
        let paths = WalkDir::new(start).into_iter().flatten().map(|it| it.into_path());
        paths.filter(is_manifest).sorted().collect()
    }

    /// A manifest's path below the benchmarks, without its ending.
    pub(crate) fn key(&self, manifest: &Path) -> String {
        let relative = manifest.strip_prefix(self.benchmarks()).unwrap_or(manifest);
        relative.with_extension("").to_string_lossy().into_owned()
    }

    pub(super) fn study_tags(&self, manifest: &Path) -> Vec<String> {
        let lists = [file_stem(manifest), self.key(manifest)].map(|name| self.studies.get(&name));
        lists.into_iter().flatten().flatten().cloned().collect()
    }

    /// The dotted name of a Python file in the checkout.
    pub(super) fn module_name(&self, file: &Path) -> Option<String> {
        Some(file.strip_prefix(&self.root).ok()?.with_extension("").to_str()?.replace('/', "."))
    }

    /// The checkout's file behind an import in `importer`, if there is one.
    pub(super) fn imported_file(&self, import: &str, importer: &Path) -> Option<PathBuf> {
        let name = import.trim_start_matches('.');
        let levels = import.len() - name.len();
        let base = if levels == 0 { &self.root } else { importer.ancestors().nth(levels)? };
        let file = base.join(name.replace('.', "/") + ".py");
        (file.starts_with(&self.root) && file.is_file()).then_some(file)
    }
}

fn studies(folder: &Path) -> HashMap<String, Vec<String>> {
    let mut lists = children(folder);
    lists.retain(|it| it.extension().is_some_and(|it| it == "txt"));
    let mut studies = HashMap::<_, Vec<_>>::new();
    for list in lists {
        let text = read_code(&list).unwrap_or_default();
        let lines = text.lines().filter_map(|line| line.split('#').next());
        for kernel in lines.flat_map(str::split_whitespace) {
            studies.entry(kernel.to_owned()).or_default().push(file_stem(&list));
        }
    }
    studies
}
