//! The usual commands of a project, going by its files.

mod files;
mod native;
mod python;
mod usual;

pub(crate) use files::{Project, nearest};
use native::{of_cargo, of_cmake, of_go};
use usual::Usual;

impl Project<'_> {
    /// `benches` are the user's own, whose tools may have to be installed.
    pub(crate) fn usual(&self, benches: &[String]) -> Usual {
        let of_python = python::usual(self, benches);
        // A package that builds its own extension is tested through Python.
        let builds_all =
            of_python.as_ref().is_some_and(|it| !it.build.is_empty() && !it.test.is_empty());
        let native = [of_cargo(self), of_go(self), of_cmake(self)].into_iter().flatten();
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
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use fairlap_task::patch::{Blob, Tree};

    use super::*;

    fn tree(files: &[(&str, &str)]) -> Tree {
        files.iter().map(|(name, text)| (name.into(), Blob::of_text((*text).to_owned()))).collect()
    }

    fn commands(files: &[(&str, &str)]) -> [String; 4] {
        let usual = Project::new(&tree(files), Path::new("")).usual(&[]);
        [usual.setup(), usual.build(), usual.test(), usual.benches.first().cloned()]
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
        assert_eq!(tested("assert(1);").matches("ctest").count(), 2);
        assert!(!tested("return 1;").contains("checked"));
        let both = commands(&[list, ("go.mod", ""), ("a_test.go", "func TestA")]);
        assert_eq!(
            both[2],
            "go test ./... || failed=1; ctest --test-dir build --no-tests=error || failed=1; exit ${failed:-0}"
        );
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
