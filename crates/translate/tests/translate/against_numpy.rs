//! Asks `python/driver.py` for programs, and hands it their translations to compare.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, panic};

use fairlap_translate::{Argument, Kernel, Target, Type, translate};
use serde::Deserialize;

const TARGETS: [(Target, &str); 3] =
    [(Target::C, "plain.c"), (Target::CheckedC, "checked.c"), (Target::Fortran, "fortran.f90")];

#[derive(Deserialize)]
struct Program {
    name: String,
    source: String,
    entry: String,
    parameters: Vec<String>,
    returns: Vec<String>,
    arguments: Vec<Declaration>,
}

#[derive(Deserialize)]
struct Declaration {
    name: String,
    dtype: String,
    shape: Option<Vec<String>>,
    is_output: bool,
    least: Option<i64>,
}

/// `programs` is the driver's command that chooses them.
pub(crate) fn check(programs: &[&str], optimization: &str) {
    let folder = tempfile::tempdir().unwrap();
    let listed = driver(folder.path(), programs).unwrap_or_else(|it| panic!("{it}"));
    let programs: Vec<Program> = serde_json::from_str(&listed).unwrap();
    assert!(!programs.is_empty());

    for program in programs {
        let folder = folder.path().join(&program.name);
        let kernel = program.into_kernel();
        for (target, file) in TARGETS {
            let written = match panic::catch_unwind(|| translate(&kernel, target)) {
                Ok(Ok(text)) => fs::write(folder.join(file), text),
                Ok(Err(refusal)) => fs::write(folder.join("refusal"), refusal.to_string()),
                Err(_) => fs::write(folder.join("refusal"), "the translator panicked"),
            };
            written.unwrap();
        }
    }
    if let Err(failures) = driver(folder.path(), &["compare", optimization]) {
        panic!("{failures}\nThe translations are kept in {}", folder.keep().display());
    }
}

impl Program {
    fn into_kernel(self) -> Kernel {
        let arguments = self.arguments.into_iter().map(|it| Argument {
            name: it.name,
            ty: Type::from_numpy_name(&it.dtype).unwrap(),
            shape: it.shape,
            is_output: it.is_output,
            least: it.least,
            choices: Vec::new(),
        });
        Kernel {
            file: self.name,
            source: self.source,
            entry: self.entry,
            parameters: self.parameters,
            returns: self.returns,
            symbol: "kernel".into(),
            arguments: arguments.collect(),
            ..Kernel::default()
        }
    }
}

/// Gives what it prints, as an error if it fails.
fn driver(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/translate/python/driver.py");
    // It holds no cores, so it yields to the verdicts of other tests, and fills the gaps between them.
    let mut command = Command::new("nice");
    command.arg(python());
    // More threads would only wait, and the driver forks.
    command.env("OPENBLAS_NUM_THREADS", "1").arg("-B").arg(script).arg(folder).args(arguments);
    let output = command.output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    if output.status.success() { Ok(out) } else { Err(out + &errors) }
}

fn python() -> PathBuf {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let target = workspace.join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()));
    let python = env::var_os("FAIRLAP_PYTHON");
    let python = python.map_or(target.join("python-tools/bin/python"), PathBuf::from);
    let probe = Command::new(&python).args(["-c", "from numpy import isdtype"]).output();
    assert!(
        probe.is_ok_and(|it| it.status.success()),
        "{} has no NumPy 2: run scripts/test, or set FAIRLAP_PYTHON to a Python that has it",
        python.display()
    );
    python
}
