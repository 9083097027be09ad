//! The usual commands of a Python project.

use std::sync::LazyLock;

use fairlap_task::patch::{JUNIT, is_test_path, mentions};
use itertools::Itertools;
use regex::Regex;
use toml::{Table, Value};

use super::files::Project;
use super::usual::Usual;

/// The names of extras and dependency groups. The last counts only without any other.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];
const NATIVE_BUILDERS: [&str; 9] = [
    "ext_modules",
    "ext-modules",
    "cffi_modules",
    "rust_extensions",
    "maturin",
    "scikit_build",
    "skbuild",
    "mesonpy",
    "hatch-mypyc",
];

pub(super) fn usual(project: &Project, benches: &[String]) -> Option<Usual> {
    static FIXTURE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"def (?:test|bench)\w*\([^)]*\bbenchmark\b").expect("the pattern is valid")
    });
    let sources = || project.texts(&[".py"]);
    let has_tests = sources().any(|(path, text)| is_test_path(path) && text.contains("def test"));
    let with_fixture = sources().filter(|(_, text)| FIXTURE.is_match(text));
    let bench_files = Vec::from_iter(with_fixture.filter_map(|(path, _)| path.to_str()));
    let has_plugin = !bench_files.is_empty() || benches.iter().any(|it| it.contains("pytest"));

    let manifest = project.text("pyproject.toml").unwrap_or_default();
    let package = Package { project, manifest: manifest.parse().unwrap_or_default() };
    let is_package = project.text("setup.py").is_some()
        || ["project", "build-system"].iter().any(|key| package.manifest.contains_key(*key));
    if !is_package && !has_tests && !has_plugin {
        return None;
    }

    let mut usual = Usual::of("Python");
    let mut wanted = package.requirements();
    if is_package {
        let extras = for_tests(|name| package.has_extra(name)).join(",");
        let target = if extras.is_empty() { ".".to_owned() } else { format!(".[{extras}]") };
        wanted.splice(..0, ["-e".to_owned(), target]);
    }
    if is_package && package.has_extension() {
        // The build has no network, so its tools must stay installed.
        let tools = package.list(&["build-system", "requires"]).filter_map(Value::as_str);
        let tools = Vec::from_iter(tools.map(str::to_owned));
        usual.setup.push(install(if tools.is_empty() {
            vec!["setuptools>=64".into(), "wheel".into()]
        } else {
            tools
        }));
        wanted.insert(0, "--no-build-isolation".to_owned());
        usual.build.push("pip install --no-build-isolation --no-index --no-deps -e .".to_owned());
    }
    if !wanted.is_empty() || has_plugin {
        wanted.push("pytest".to_owned());
        wanted.extend(has_plugin.then(|| "pytest-benchmark".to_owned()));
        usual.setup.push(install(wanted));
    }
    let untimed = if has_plugin { " --benchmark-disable" } else { "" };
    usual
        .test
        .extend(has_tests.then(|| format!("python -m pytest -q{untimed} --junitxml={JUNIT}")));
    if let Some(files) = shlex::try_join(bench_files).ok().filter(|it| !it.is_empty()) {
        usual.benches.push(format!("python -m pytest -q --benchmark-only {files}"));
    }
    Some(usual)
}

fn install(words: Vec<String>) -> String {
    format!("pip install {}", words.iter().filter_map(|it| shlex::try_quote(it).ok()).join(" "))
}

fn for_tests(exists: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let mut names = Vec::from_iter(FOR_TESTS.into_iter().filter(|name| exists(name)));
    if names.len() > 1 {
        names.retain(|name| *name != FOR_TESTS[FOR_TESTS.len() - 1]);
    }
    names
}

struct Package<'a> {
    project: &'a Project<'a>,
    /// `pyproject.toml`, which may be empty.
    manifest: Table,
}

impl Package<'_> {
    fn get(&self, [first, keys @ ..]: &[&str; 2]) -> Option<&Value> {
        keys.iter().try_fold(self.manifest.get(*first)?, |value, key| value.get(key))
    }

    fn list(&self, keys: &[&str; 2]) -> impl Iterator<Item = &Value> + use<'_> {
        self.get(keys).and_then(Value::as_array).into_iter().flatten()
    }

    /// In `setup.py`, a mention has to do. Pip only warns of an extra that is not there.
    fn has_extra(&self, name: &str) -> bool {
        let listed = self.get(&["project", "optional-dependencies"]);
        let texts = ["setup.py", "setup.cfg"].into_iter().filter_map(|it| self.project.text(it));
        let mut of_setup = texts.filter_map(|text| text.split_once("extras_require"));
        listed.is_some_and(|it| it.get(name).is_some()) || of_setup.any(|it| mentions(it.1, name))
    }

    fn has_extension(&self) -> bool {
        let recipes =
            ["setup.py", "pyproject.toml"].into_iter().filter_map(|it| self.project.text(it));
        recipes.into_iter().any(|text| NATIVE_BUILDERS.iter().any(|it| text.contains(it)))
    }

    /// Arguments for pip.
    fn requirements(&self) -> Vec<String> {
        let mut groups = for_tests(|name| self.get(&["dependency-groups", name]).is_some());
        let (mut words, mut done) = (Vec::new(), 0);
        while let Some(group) = groups.get(done).copied() {
            for entry in self.list(&["dependency-groups", group]) {
                words.extend(entry.as_str().map(str::to_owned));
                let included = entry.get("include-group").and_then(Value::as_str);
                groups.extend(included.filter(|it| !groups.contains(it)));
            }
            done += 1;
        }
        let file_of = |name: &str| {
            let forms = [
                "requirements-@.txt",
                "requirements_@.txt",
                "@-requirements.txt",
                "requirements/@.txt",
                "@/requirements.txt",
            ];
            forms
                .into_iter()
                .map(|it| it.replace('@', name))
                .find(|it| self.project.text(it).is_some())
        };
        let files = for_tests(|name| file_of(name).is_some()).into_iter().filter_map(file_of);
        let plain = self.project.text("requirements.txt").map(|_| "requirements.txt".to_owned());
        words.extend(plain.into_iter().chain(files).flat_map(|file| ["-r".to_owned(), file]));
        words
    }
}
