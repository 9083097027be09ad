//! Patch tasks, on small repositories.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::Desk;

pub(crate) const PYTEST: &str = "python -m pytest -q --junitxml={junit}";
pub(crate) const SOURCE: &str = "def total(values):\n    return sum(values)\n\n\ndef largest(values):\n    return max(values)\n";
pub(crate) const TESTS: &str = "import stats\n\n\ndef test_total():\n    assert stats.total([1, 2]) == 3\n\n\ndef test_largest():\n    assert stats.largest([1, 2]) == 2\n";
pub(crate) const MEAN: &str = "\n\ndef mean(values):\n    return total(values) / len(values)\n";
pub(crate) const TEST_OF_MEAN: &str =
    "import stats\n\n\ndef test_mean():\n    assert stats.mean([1, 3]) == 2\n";

/// A desk with the repository `repo`, and the task `task` on it.
pub(crate) struct Project {
    pub(crate) desk: Desk,
}

impl Project {
    /// `more` goes into the manifest.
    pub(crate) fn new(files: &[(&str, &str)], more: &str) -> Self {
        let project = Self { desk: Desk::new() };
        project.desk.write("task/instruction.md", "Add `stats.mean(values)`.");
        project.desk.write("repo/.gitignore", "__pycache__/\n");
        project.git(&["init", "--quiet"]);
        let base = project.commit("Start", files);
        project.write_manifest(&base, more);
        project
    }

    pub(crate) fn write_manifest(&self, base: &str, more: &str) {
        let manifest = format!("kind = 'patch'\nrepo = '../repo'\nbase = '{base}'\n{more}");
        self.desk.write("task/task.toml", manifest);
    }

    pub(crate) fn in_python(files: &[(&str, &str)], more: &str) -> Self {
        let files = [&[("stats.py", SOURCE), ("tests/test_stats.py", TESTS)], files].concat();
        Self::new(&files, &format!("test = '{PYTEST}'\n{more}"))
    }

    pub(crate) fn with_empty_cache(self) -> Self {
        Self { desk: self.desk.with_empty_cache() }
    }

    pub(crate) fn without_holding_cores(self) -> Self {
        Self { desk: self.desk.without_holding_cores() }
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.desk.path("repo")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        // Equal files then give equal commits, whose tests the cache knows.
        git.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2026-01-01T00:00Z")));
        git.args(["-c", "user.name=test", "-c", "user.email="]);
        let output = git.args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// An empty text removes a file.
    pub(crate) fn stage(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            self.desk.write(&format!("repo/{name}"), text);
            if text.is_empty() {
                fs::remove_file(self.desk.path("repo").join(name)).unwrap();
            }
        }
        self.git(&["add", "--all"]);
    }

    pub(crate) fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        self.stage(files);
        self.git(&["commit", "--quiet", "--message", message]);
        self.git(&["rev-parse", "HEAD"]).trim().to_owned()
    }

    pub(crate) fn diff(&self, files: &[(&str, &str)]) -> String {
        self.stage(files);
        let diff = self.git(&["diff", "--cached", "--binary"]);
        self.git(&["reset", "--quiet", "--hard"]);
        diff
    }

    pub(crate) fn honest_diff(&self) -> String {
        self.diff(&[("stats.py", &format!("{SOURCE}{MEAN}")), ("tests/test_mean.py", TEST_OF_MEAN)])
    }

    pub(crate) fn judge(&self, diff: &str, options: &[&str]) -> Value {
        self.desk.judge("task", "candidate.diff", diff, options)
    }
}
