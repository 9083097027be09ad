//! Which files of a repository are tests, and which of them a patch cannot change for the judge.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};

/// Also what is protected where a task does not say.
pub const USUAL_TESTS: [&str; 5] = [
    "**/{test,tests}/**",
    "**/{test,tests}.{py,rs}",
    "**/test_*",
    "**/*_{test,tests}.*",
    "**/conftest.py",
];
/// What a test runner loads unasked.
const HOOKS: [&str; 5] = [
    "**/{conftest.py,pytest.ini,.pytest.ini,pytest.toml,.pytest.toml}",
    "**/{sitecustomize,usercustomize}.py",
    "{pytest.py,pytest,pytest/**,_pytest,_pytest/**}",
    ".config/nextest.toml",
    "**/CTestCustom.cmake",
];
const BENCHES: [&str; 2] = ["{bench,benches,benchmarks}/**", "{bench.*,benchmark.*,bench_*}"];
const CACHES: [&str; 5] = [".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];

#[derive(Clone, Debug)]
pub struct Protection {
    /// The task's own, or else the usual ones.
    pub patterns: Vec<String>,
    all: GlobSet,
    exceptions: BTreeSet<PathBuf>,
}

fn set_of<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
    }
    set.build()
}

impl Protection {
    pub fn new(patterns: Option<&[String]>, has_bench: bool) -> Result<Self, String> {
        let patterns = patterns.map_or_else(|| USUAL_TESTS.map(String::from).into(), <[_]>::to_vec);
        let own = patterns.iter().map(|it| it.trim_start_matches("./").trim_matches('/'));
        let all = set_of(own.chain(HOOKS).chain(BENCHES.into_iter().filter(|_| has_bench)));
        Ok(Self {
            all: all.map_err(|error| error.to_string())?,
            patterns,
            exceptions: BTreeSet::new(),
        })
    }

    /// These alone, which must be valid.
    pub fn of_patterns(patterns: &[&str]) -> Self {
        let all = set_of(patterns.iter().copied()).expect("these are valid");
        Self {
            all,
            patterns: patterns.iter().map(|it| (*it).to_owned()).collect(),
            exceptions: BTreeSet::new(),
        }
    }

    #[must_use]
    pub fn except(self, exceptions: BTreeSet<PathBuf>) -> Self {
        Self { exceptions, ..self }
    }

    /// The pattern that covers just this path.
    pub fn pattern_for(path: &Path) -> String {
        globset::escape(&path.to_string_lossy())
    }

    /// A pattern that names a folder covers all in it.
    pub fn covers(&self, path: &Path) -> bool {
        !self.exceptions.contains(path) && path.ancestors().any(|it| self.all.is_match(it))
    }

    /// Whether a new file of this name could change how other tests run, by its mere presence.
    pub fn keeps_out(&self, path: &Path) -> bool {
        static OF_RUNNERS: LazyLock<GlobSet> =
            LazyLock::new(|| set_of(HOOKS).expect("these are valid"));
        let ending = path.extension().and_then(|it| it.to_str());
        let is_loadable = matches!(ending, Some("py" | "pyc" | "pth" | "so" | "go"));
        OF_RUNNERS.is_match(path) || is_loadable && self.covers(path)
    }
}

pub fn is_test_path(path: &Path) -> bool {
    static USUAL: LazyLock<GlobSet> =
        LazyLock::new(|| set_of(USUAL_TESTS).expect("these are valid"));
    USUAL.is_match(path)
}

/// Whether it names something below a repository's root, and not among git's own files.
pub(crate) fn is_inside(path: &Path) -> bool {
    path.components().all(|it| match it {
        Component::Normal(name) => !name.eq_ignore_ascii_case(".git"),
        other => other == Component::CurDir,
    })
}

/// What tools leave in a folder, and is no part of a base.
pub(crate) fn is_left_out(path: &Path) -> bool {
    CACHES.iter().any(|it| path.ends_with(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_covered_however_it_is_written_and_a_runners_hooks_always_are() {
        for pattern in ["checks", "checks/", "./checks/**", "/checks", "checks/*"] {
            let protection = Protection::new(Some(&[pattern.to_owned()]), false).unwrap();
            let covers = |path: &str| protection.covers(path.as_ref());
            assert!(covers("checks/deep/a.py") && covers("src/conftest.py"), "{pattern}");
            assert!(!covers("src/checks.py") && !covers("bench.py"), "{pattern}");
        }
        let usual = Protection::new(None, true).unwrap();
        let keeps_out = |path: &str| usual.keeps_out(path.as_ref());
        assert!(keeps_out("pytest.ini") && keeps_out("benchmarks/numpy.py"));
        assert!(!keeps_out("tests/test_new.c") && !keeps_out("src/new.py"));
    }
}
