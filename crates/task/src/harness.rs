//! A program task: a source file that is linked into the task's own harness.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::{Code, Language};

#[derive(Clone, Debug)]
pub struct Harness {
    pub language: &'static Language,
    /// The file with `main`, by its path in the task's folder.
    pub main_path: String,
    pub main: Code,
    /// What a solution may include, by the same kind of path.
    pub headers: IndexMap<String, Code>,
    /// The file name that every solution is given.
    pub solution_name: String,
    pub baseline: Code,
    pub expert: Option<Code>,
    /// `None` where there is nothing to build.
    pub build: Option<Step>,
    pub run: Step,
    /// What `{root}` stands for. Outside libraries lie below it.
    pub root: PathBuf,
    /// In the task's own words.
    pub correctness_rule: String,
    pub allowed_includes: Vec<String>,
}

/// A command without a shell. Its words may hold the placeholders of [`Places`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    pub environment: Vec<(String, String)>,
    pub program: String,
    pub arguments: Vec<String>,
}

/// What `{root}`, `{task_dir}`, `{variant_dir}` and `{build_dir}` stand for.
#[derive(Clone, Copy)]
pub struct Places<'a> {
    pub root: &'a Path,
    pub task: &'a Path,
    pub variant: &'a Path,
    pub build: &'a Path,
}

pub(crate) const ROOT: &str = "{root}";

impl Places<'_> {
    /// In one pass, since a path may itself hold braces.
    pub fn fill(&self, mut word: &str) -> String {
        let places = [
            (ROOT, self.root),
            ("{task_dir}", self.task),
            ("{variant_dir}", self.variant),
            ("{build_dir}", self.build),
        ];
        let mut filled = String::new();
        while let Some((at, name, path)) =
            places.iter().filter_map(|&(name, path)| Some((word.find(name)?, name, path))).min()
        {
            filled += &word[..at];
            filled += &path.to_string_lossy();
            word = &word[at + name.len()..];
        }
        filled + word
    }
}

impl Step {
    /// Takes `env NAME=VALUE PROGRAM ...` apart. `None` where there is no program.
    pub(crate) fn of(words: &[String]) -> Option<Self> {
        let (mut words, mut environment) = (words.iter().peekable(), Vec::new());
        if words.next_if(|it| Path::new(it).ends_with("env")).is_some() {
            while let Some((name, value)) = words.peek().and_then(|it| it.split_once('=')) {
                environment.push((name.to_owned(), value.to_owned()));
                words.next();
            }
        }
        let program = words.next()?.clone();
        Some(Self { environment, program, arguments: words.cloned().collect() })
    }

    /// The files and folders below `{root}` that it names, relative to that.
    pub fn outside_paths(&self) -> impl Iterator<Item = &Path> {
        let below = self.arguments.iter().filter_map(|it| it.split_once(ROOT)?.1.strip_prefix('/'));
        below.filter(|it| !it.is_empty()).map(Path::new)
    }
}
