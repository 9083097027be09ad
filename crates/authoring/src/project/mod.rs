//! The usual commands of a project, going by its files.

mod python;

use std::path::{Path, PathBuf};

use fairlap_task::patch::{JUNIT, Tree, is_test_path};
use itertools::Itertools;

const MANIFESTS: [&str; 6] =
    ["fairlap.toml", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "CMakeLists.txt"];

/// Each is a list of shell lines, all of which must succeed.
#[derive(Default)]
pub(crate) struct Usual {
    /// Such as "Python".
    pub(crate) systems: Vec<&'static str>,
    setup: Vec<String>,
    build: Vec<String>,
    test: Vec<String>,
    /// These run apart.
    pub(crate) benches: Vec<String>,
}

/// The files of one project, by their paths within it.
pub(crate) struct Project<'a> {
    tree: &'a Tree,
    folder: &'a Path,
}

impl Usual {
    fn of(system: &'static str) -> Self {
        Self { systems: vec![system], ..Self::default() }
    }

    pub(crate) fn setup(&self) -> Option<String> {
        joined(&self.setup)
    }

    pub(crate) fn build(&self) -> Option<String> {
        joined(&self.build)
    }

    /// Two runners cannot share a report, so their exit status stands for it.
    pub(crate) fn test(&self) -> Option<String> {
        let without_report =
            |line: &String| line.split(' ').filter(|it| !it.contains(JUNIT)).join(" ");
        match &self.test[..] {
            [only] => Some(only.clone()),
            several => joined(&Vec::from_iter(several.iter().map(without_report)))
                .map(|line| line.replace(" --output-junit", "")),
        }
    }
}

fn joined(lines: &[String]) -> Option<String> {
    (!lines.is_empty()).then(|| lines.join(" && "))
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

    /// `benches` are the user's own, whose tools may have to be installed.
    pub(crate) fn usual(&self, benches: &[String]) -> Usual {
        let of_python = python::usual(self, benches);
        // A package that builds its own extension is tested through Python.
        let builds_all =
            of_python.as_ref().is_some_and(|it| !it.build.is_empty() && !it.test.is_empty());
        let native = [self.of_cargo(), self.of_go(), self.of_cmake()].into_iter().flatten();
        let mut all = Vec::from_iter(of_python.into_iter().chain(native.filter(|_| !builds_all)));
        if all.iter().any(|it| !it.test.is_empty()) {
            all.retain(|it| !it.test.is_empty());
        }
        all.into_iter().fold(Usual::default(), |mut whole, part| {
            whole.systems.extend(part.systems);
            whole.setup.extend(part.setup);
            whole.build.extend(part.build);
            whole.test.extend(part.test);
            whole.benches.extend(part.benches);
            whole
        })
    }

    fn text(&self, name: &str) -> Option<&'a str> {
        self.tree.get(&self.folder.join(name))?.text()
    }

    /// Those whose names end in one of these ways.
    fn texts(&self, endings: &[&str]) -> impl Iterator<Item = (&'a Path, &'a str)> {
        self.tree.iter().filter_map(move |(path, blob)| {
            let path = path.strip_prefix(self.folder).ok()?;
            let is_wanted = endings.iter().any(|it| path.to_string_lossy().ends_with(it));
            Some((path, is_wanted.then(|| blob.text())??))
        })
    }

    fn mentions(&self, ending: &str, words: &[&str]) -> bool {
        self.texts(&[ending]).any(|(_, text)| words.iter().any(|word| text.contains(word)))
    }

    fn of_cargo(&self) -> Option<Usual> {
        self.text("Cargo.toml")?;
        let has_criterion = self.mentions("Cargo.toml", &["criterion"]);
        Some(Usual {
            setup: vec!["cargo fetch && cargo test --workspace --no-run".to_owned()],
            test: vec!["cargo test --workspace".to_owned()],
            benches: Vec::from_iter(has_criterion.then(|| "cargo bench --workspace".to_owned())),
            ..Usual::of("Cargo")
        })
    }

    fn of_go(&self) -> Option<Usual> {
        self.text("go.mod")?;
        let has = |word| self.mentions("_test.go", &[word]);
        Some(Usual {
            // This builds the tests without running them.
            setup: vec!["go test -exec true ./...".to_owned()],
            test: Vec::from_iter(
                (has("func Test") || has("func Example")).then(|| "go test ./...".to_owned()),
            ),
            benches: Vec::from_iter(
                has("func Benchmark").then(|| "go test -bench . ./...".to_owned()),
            ),
            ..Usual::of("Go")
        })
    }

    fn of_cmake(&self) -> Option<Usual> {
        self.text("CMakeLists.txt")?;
        let mut builds = vec![("build", "-DCMAKE_BUILD_TYPE=Release")];
        // A release build would leave out the assertions that these tests consist of.
        let sources = self.texts(&[".c", ".cc", ".cpp", ".cxx"]);
        let is_test = |path: &Path| is_test_path(path) || path.to_string_lossy().contains("test");
        if sources.into_iter().any(|(path, text)| is_test(path) && text.contains("assert(")) {
            builds.push((
                "build/checked",
                "-DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O2 -DCMAKE_CXX_FLAGS=-O2",
            ));
        }
        let fetches = self.mentions("CMakeLists.txt", &["FetchContent"]);
        let offline = if fetches { " -DFETCHCONTENT_UPDATES_DISCONNECTED=ON" } else { "" };
        let has_tests = self.mentions(
            "CMakeLists.txt",
            &["add_test", "_discover_tests", "enable_testing", "CTest"],
        );
        let tested = builds[builds.len() - 1].0;
        let test = format!("ctest --test-dir {tested} --no-tests=error --output-junit {JUNIT}");
        Some(Usual {
            setup: builds
                .iter()
                .map(|(folder, flags)| format!("cmake -B {folder} {flags}{offline}"))
                .collect(),
            build: builds
                .iter()
                .map(|(folder, _)| format!("cmake --build {folder} -j \"$(nproc)\""))
                .collect(),
            test: Vec::from_iter(has_tests.then_some(test)),
            ..Usual::of("CMake")
        })
    }
}

#[cfg(test)]
mod tests {
    use fairlap_task::patch::Blob;

    use super::*;

    fn tree(files: &[(&str, &str)]) -> Tree {
        files.iter().map(|(name, text)| (name.into(), Blob::of_text((*text).to_owned()))).collect()
    }

    fn commands(files: &[(&str, &str)]) -> [String; 4] {
        let usual = Project::new(&tree(files), Path::new("")).usual(&[]);
        [usual.setup(), usual.build(), usual.test(), joined(&usual.benches)]
            .map(Option::unwrap_or_default)
    }

    #[test]
    fn a_python_package_is_installed_in_place_with_what_its_tests_need() {
        let manifest =
            "[project]\nname = 'a'\noptional-dependencies = { tests = ['x'], docs = ['y'] }
            [dependency-groups]\ntest = ['z>=1', { include-group = 'more' }]\nmore = ['w']";
        let files = [
            ("pyproject.toml", manifest),
            ("tests/test_a.py", "def test_a(): pass"),
            ("bench/it's.py", "def test_b(data,\n benchmark): pass"),
        ];
        let expected = [
            "pip install -e '.[tests]' 'z>=1' w pytest pytest-benchmark",
            "",
            "python -m pytest -q --benchmark-disable --junitxml={junit}",
            r#"python -m pytest -q --benchmark-only "bench/it's.py""#,
        ];
        assert_eq!(commands(&files), expected);
        assert_eq!(commands(&files[1..2]), ["", "", "python -m pytest -q --junitxml={junit}", ""]);
    }

    #[test]
    fn an_extension_is_built_again_for_each_change() {
        let [setup, build, test, _] = commands(&[
            ("pyproject.toml", "[build-system]\nrequires = ['maturin']"),
            ("Cargo.toml", ""),
            ("src/lib.rs", ""),
            ("test_a.py", "def test_a(): pass"),
        ]);
        assert_eq!(setup, "pip install maturin && pip install --no-build-isolation -e . pytest");
        assert!(build.contains("--no-index") && !test.contains("cargo"), "{build} {test}");
    }

    #[test]
    fn tests_that_assert_are_built_with_assertions() {
        let list = ("CMakeLists.txt", "project(a)\nadd_test(a a)");
        let tested = |source| commands(&[list, ("test.c", source)])[2].clone();
        assert!(tested("assert(1);").contains("--test-dir build/checked "));
        assert!(tested("return 1;").contains("--test-dir build "));
        let both = commands(&[list, ("go.mod", ""), ("a_test.go", "func TestA")]);
        assert_eq!(both[2], "go test ./... && ctest --test-dir build --no-tests=error");
    }

    #[test]
    fn the_project_is_the_nearest_one_above() {
        let files = tree(&[("a/go.mod", ""), ("a/b/CMakeLists.txt", "add_library(b)")]);
        assert_eq!(
            ["a/b/c", "d"].map(|it| nearest(&files, it.as_ref())),
            ["a", ""].map(PathBuf::from)
        );
    }
}
