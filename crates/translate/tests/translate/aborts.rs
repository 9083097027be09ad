//! Checked C stops where NumPy raises.

use std::fs;
use std::process::{Command, Output};

use fairlap_translate::{Target, translate};

use crate::refusals::kernel;

/// The body of `def f(x, n)`, which is sound for 4 elements and not for 3, and part of the message.
const FAULTS: [(&str, &str); 5] = [
    ("x[3] = 1", "index 3"),
    ("x[0] = x[-4]", "outside"),
    ("x[np.arange(4)] = 1", "index 3"),
    ("x[0] = x[3:].max()", "kernel.py:3"),
    ("assert n > 3, 'too few'", "kernel.py:3"),
];

const MAIN: &str = "int main(int count, char **words) { double x[4] = {0}; f(x, 2 + count); }";

fn run_with_3_and_4(body: &str) -> [Output; 2] {
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (folder.path().join("f.c"), folder.path().join("f"));
    fs::write(&source, translate(&kernel(body), Target::CheckedC).unwrap() + MAIN).unwrap();
    let built = Command::new("gcc").arg(source).arg("-lm").arg("-o").arg(&program).status();
    assert!(built.unwrap().success());
    [&[][..], &["more"]]
        .map(|it| Command::new(&program).current_dir(&folder).args(it).output().unwrap())
}

#[test]
fn checked_c_aborts_with_a_reason() {
    for (body, reason) in FAULTS {
        let [short, long] = run_with_3_and_4(body);
        let message = String::from_utf8_lossy(&short.stderr);
        assert!(!short.status.success() && message.contains(reason), "{body}: {message}");
        assert!(long.status.success(), "{body}");
    }
}
