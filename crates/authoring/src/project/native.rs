//! The usual commands of Cargo, Go and CMake projects.

use std::path::Path;

use fairlap_task::patch::{JUNIT, is_test_path};

use super::files::Project;
use super::usual::Usual;

pub(super) fn of_cargo(project: &Project) -> Option<Usual> {
    project.text("Cargo.toml")?;
    let has_criterion = project.mentions("Cargo.toml", &["criterion"]);
    Some(Usual {
        setup: vec!["cargo fetch && cargo test --workspace --no-run".to_owned()],
        test: vec!["cargo test --workspace".to_owned()],
        benches: Vec::from_iter(has_criterion.then(|| "cargo bench --workspace".to_owned())),
        ..Usual::of("Cargo")
    })
}

pub(super) fn of_go(project: &Project) -> Option<Usual> {
    project.text("go.mod")?;
    let has = |word| project.mentions("_test.go", &[word]);
    Some(Usual {
        // This builds the tests without running them.
        setup: vec!["go test -exec true ./...".to_owned()],
        build: vec!["go build -o /dev/null ./...".to_owned()],
        test: Vec::from_iter(
            (has("func Test") || has("func Example")).then(|| "go test ./...".to_owned()),
        ),
        benches: Vec::from_iter(has("func Benchmark").then(|| "go test -bench . ./...".to_owned())),
        ..Usual::of("Go")
    })
}

pub(super) fn of_cmake(project: &Project) -> Option<Usual> {
    project.text("CMakeLists.txt")?;
    let mut builds = vec![("build", "-DCMAKE_BUILD_TYPE=Release")];
    // A release build would leave out the assertions that these tests consist of.
    let sources = project.texts(&[".c", ".cc", ".cpp", ".cxx"]);
    let is_test = |path: &Path| is_test_path(path) || path.to_string_lossy().contains("test");
    if sources.into_iter().any(|(path, text)| is_test(path) && text.contains("assert(")) {
        builds.push((
            "build/checked",
            "-DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O2 -DCMAKE_CXX_FLAGS=-O2",
        ));
    }
    let fetches = project.mentions("CMakeLists.txt", &["FetchContent"]);
    let offline = if fetches { " -DFETCHCONTENT_UPDATES_DISCONNECTED=ON" } else { "" };
    let has_tests = project
        .mentions("CMakeLists.txt", &["add_test", "_discover_tests", "enable_testing", "CTest"]);
    let test = |&(folder, _): &(&str, _)| {
        format!("ctest --test-dir {folder} --no-tests=error --output-junit {JUNIT}")
    };
    Some(Usual {
        setup: builds
            .iter()
            .map(|(folder, flags)| format!("cmake -B {folder} {flags}{offline}"))
            .collect(),
        build: builds
            .iter()
            .map(|(folder, _)| format!("cmake --build {folder} -j \"$(nproc)\""))
            .collect(),
        test: builds.iter().filter(|_| has_tests).map(test).collect(),
        ..Usual::of("CMake")
    })
}
