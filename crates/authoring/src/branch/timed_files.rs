//! Finds the benchmarks and workloads that both revisions are timed with. Each comes from the base
//! if that has it, else from the new revision, else from the disk.

use std::path::{Component, Path, PathBuf};

use fairlap_task::patch::{Blob, Protection, Tree, WORKLOADS, is_test_path, working_tree};
use fairlap_task::text::file_name;
use fairlap_task::{Error, Result, read_code};

use super::revisions::Branch;

pub(super) const BENCHMARKS: [&str; 5] = [
    "perf/**",
    "**/{bench,benches,benchmark,benchmarks,benchmarking}/**",
    "**/{bench,benchmark,benchmarks}.*",
    "**/{bench,benchmark}_*",
    "**/*_{bench,benchmark,benchmarks}.*",
];
/// Of files outside the repository, these are copied into it.
const SCRIPT_ENDINGS: [&str; 2] = ["py", "sh"];

pub(super) struct TimedFiles<'a> {
    branch: &'a Branch,
    /// Whether the new revision's files replace the base's.
    prefers_new: bool,
    pub(super) files: Tree,
    /// Those that a branch must not change, whatever their names.
    pub(super) protected: Vec<PathBuf>,
}

impl<'a> TimedFiles<'a> {
    pub(super) fn new(branch: &'a Branch, prefers_new: bool) -> Self {
        Self { branch, prefers_new, files: Tree::new(), protected: Vec::new() }
    }

    /// Gives its path in the repository.
    pub(super) fn add_workload(&mut self, file: &Path) -> Result<PathBuf> {
        if file.extension().is_none_or(|it| it != "py") {
            let remedy = "a workload has setup(seed) and run(state); for a command, use --bench";
            return Err(Error::new("this is no Python file", remedy).at(file, None));
        }
        let here =
            std::env::current_dir().map_err(|error| Error::io("open", ".".as_ref(), &error))?;
        let path = self.add(&without_dots(&here.join(file)), true)?;
        Ok(self.protected.push_mut(path).clone())
    }

    /// Gives the line as it is to be run in a copy.
    pub(super) fn add_those_named_in(&mut self, line: &str) -> Result<String> {
        let Branch { root, project, base, new, .. } = self.branch;
        // Any other command's script may be the very code that is to be faster.
        let (is_of_pytest, mut rewritten) = (line.contains("pytest"), line.to_owned());
        for word in shlex::split(line).unwrap_or_default() {
            let name = word.split("::").next().unwrap_or_default();
            let file = without_dots(&root.join(project).join(name));
            let within = file.strip_prefix(root).ok();
            let is_script =
                file.extension().is_some_and(|it| SCRIPT_ENDINGS.iter().any(|of| it == *of));
            let is_new = within.is_some_and(|it| new.contains_key(it));
            if is_script
                && (is_new || file.is_file() || within.is_some_and(|it| base.contains_key(it)))
            {
                let path = self.add(&file, is_of_pytest)?;
                if within.is_none() || Path::new(name).is_absolute() {
                    let up = "../".repeat(project.iter().count());
                    rewritten = rewritten.replace(name, &format!("./{up}{}", path.display()));
                }
                self.protected.extend(is_of_pytest.then_some(path));
            } else if let Some(path) = within.filter(|it| !base.keys().any(|of| of.starts_with(it)))
                && (is_new || file.exists() || new.keys().any(|it| it.starts_with(path)))
            {
                // Data, or a folder. What git ignores is taken for a product of the build.
                let below = |tree: Tree| {
                    Tree::from_iter(tree.into_iter().filter(|it| it.0.starts_with(path)))
                };
                let files = below(new.clone());
                self.files.extend(if files.is_empty() {
                    below(working_tree(root)?)
                } else {
                    files
                });
            }
        }
        Ok(rewritten)
    }

    /// Gives their paths.
    pub(super) fn add_new_benchmarks(&mut self) -> Vec<PathBuf> {
        let patterns = Protection::of_patterns(&BENCHMARKS);
        let is_benchmark = |path: &Path, blob: &Blob| {
            let text = blob.text().filter(|_| is_test_path(path)).unwrap_or_default();
            patterns.covers(path)
                || ["func Benchmark", "benchmark(", "benchmark.pedantic("]
                    .iter()
                    .any(|it| text.contains(it))
        };
        let mut added = Vec::new();
        for (path, blob) in
            self.branch.changes.iter().filter_map(|(path, it)| Some((path, it.as_ref()?)))
        {
            let is_open = self.prefers_new || !self.branch.base.contains_key(path);
            if is_open && is_benchmark(path, blob) && !self.files.contains_key(path) {
                self.files.insert(path.clone(), blob.clone());
                added.push(path.clone());
            }
        }
        added
    }

    fn add(&mut self, file: &Path, is_benchmark: bool) -> Result<PathBuf> {
        let Branch { root, base, new, .. } = self.branch;
        let outside = || Path::new(WORKLOADS).join(file_name(file));
        let path = file.strip_prefix(root).map_or_else(|_| outside(), Path::to_owned);
        let is_replaced = self.prefers_new && is_benchmark && new.contains_key(&path);
        if base.contains_key(&path) && !is_replaced {
            return Ok(path);
        }
        let blob = match new.get(&path) {
            Some(blob) => blob.clone(),
            None => {
                let is_executable =
                    matches!(Blob::read(file), Ok(Some(Blob::File { is_executable: true, .. })));
                Blob::File { bytes: read_code(file)?.bytes().to_vec(), is_executable }
            }
        };
        if self.files.insert(path.clone(), blob.clone()).is_some_and(|earlier| earlier != blob) {
            return Err(
                Error::new("another file has this name", "rename one of them").at(file, None)
            );
        }
        Ok(path)
    }
}

/// The file need not exist.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
