//! The crate as its users see it. One binary, since each takes a while to link.

mod bad_input;
mod catalog;
mod expressions;
mod fuzzing;
mod hpcagent;
mod kernelbench;
mod own_format;
mod signatures;

use std::fs;
use std::path::{Path, PathBuf};

use fairlap_task::{Catalog, Kernel, Result, Task};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

const MANIFEST: &str = r#"title = "Scale"
args = [
  { name = "x", type = "f64", shape = ["n"] },
  { name = "y", type = "f64", shape = ["n"], role = "out" },
  { name = "alpha", type = "f64", range = [0.1, 0.9] },
]

[sizes]
n = [100, 200]
"#;
const REFERENCE: &str = "def kernel(x, y, alpha):\n    y[:] = alpha * x\n";

/// A temporary folder for tasks and a registry.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With a small valid task in `task/`.
    fn with_task() -> Self {
        let home = Self::new();
        home.write("task/task.toml", MANIFEST);
        home.write("task/reference.py", REFERENCE);
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn copy_folder(&self, from: &Path, name: &str) {
        let entries = walkdir::WalkDir::new(from).into_iter().flatten();
        for entry in entries.filter(|it| it.path().is_file()) {
            let relative = entry.path().strip_prefix(from).unwrap().display();
            self.write(&format!("{name}/{relative}"), fs::read(entry.path()).unwrap());
        }
    }

    fn catalog(&self) -> Catalog {
        Catalog::open(self.path("config/suites.toml"), self.path("checkouts")).unwrap()
    }

    fn load(&self, name: &str) -> Result<Task> {
        self.catalog().task(text(&self.path(name)))
    }
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Such as `x:f64[n] y:f64[n]! n:i64`, where `!` marks an output.
fn outline(kernel: &Kernel) -> String {
    let args = kernel.args.iter().map(|arg| {
        let extents =
            arg.shape.as_ref().map(|it| it.iter().map(ToString::to_string).collect::<Vec<_>>());
        let shape = extents.map(|it| format!("[{}]", it.join(","))).unwrap_or_default();
        format!("{}:{}{shape}{}", arg.name, arg.dtype, if arg.is_output() { "!" } else { "" })
    });
    args.collect::<Vec<_>>().join(" ")
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// `text` with the character at `at` and `length` after it replaced.
fn spliced(text: &str, at: usize, length: usize, patch: &str) -> String {
    let at = at % text.len();
    text.chars().take(at).chain(patch.chars()).chain(text.chars().skip(at + length)).collect()
}
