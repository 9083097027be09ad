//! A failing input: shrunk, printed, saved, repeated, and kept as a case.

use std::process::Command;
use std::{env, fs};

use crate::support::problems::{desk_with_problem, with_forward};
use crate::support::{Desk, Outcome, assert_message, assert_status, desk_with_task, skipped};

const ARGS: &str = r#"{ name = "x", type = "f64", shape = ["n"] }, { name = "y", type = "f64", shape = ["n"], role = "out" }"#;
const SAVING: &[&str] = &["--check-only", "--save-failure", "saved"];

fn doubling() -> Desk {
    desk_with_task(ARGS, "n = [2000, 3000]", "def kernel(x):\n    return 2 * x")
}

fn in_c(value: &str) -> String {
    format!(
        "void kernel(const double *x, double *y, long n) {{\n    for (long i = 0; i < n; i++)\n        y[i] = {value};\n}}"
    )
}

fn in_saved_folder(desk: &Desk, line: &str) -> Outcome {
    Command::new("sh").args(["-c", line]).current_dir(desk.path("saved")).output().unwrap().into()
}

/// One that has NumPy and PyTorch.
fn python() -> Option<String> {
    let python = env::var("FAIRLAP_TEST_PYTORCH").ok();
    python.or_else(|| {
        skipped("FAIRLAP_TEST_PYTORCH names no Python");
        None
    })
}

#[test]
fn a_failing_input_is_shrunk_printed_and_repeated_by_its_driver() {
    let desk = doubling();
    let verdict = desk.judge("task", "a.c", &in_c("n > 17 && i == 3 ? 0 : 2 * x[i]"), SAVING);
    for text in ["at n=18", "\n  x = [", "\n  y, expected = [", "\n  y, actual = ["] {
        assert_message(&verdict, "wrong_answer", text);
    }
    in_saved_folder(&desk, "cc driver.c -o driver -ldl && ./driver")
        .expect(0, &["y differs most at number 3: 0,"]);
    desk.run_line("judge task a.c --save-failure saved").expect(2, &["saved"]);
}

#[test]
fn a_crash_names_its_line() {
    let verdict = doubling().judge("task", "a.c", &in_c("2 * x[i << 40]"), &["--check-only"]);
    assert_message(&verdict, "crashed", "at line 3: y[i] = 2 * x[i << 40];");
}

#[test]
fn a_python_functions_failure_and_a_models_can_be_repeated() {
    let Some(python) = python() else { return };
    let desk = doubling();
    assert_status(
        &desk.judge("task", "a.py", "def kernel(x): return 3 * x", SAVING),
        "wrong_answer",
    );
    in_saved_folder(&desk, &format!("{python} driver.py")).expect(0, &["y differs most at [0]"]);

    let desk = desk_with_problem("x): return 2 * x, x + 1", "torch.rand(groups, 8).T");
    let wrong = with_forward("return 2 * inputs[0], inputs[0] + 2");
    assert_status(&desk.judge("problem.py", "a.py", &wrong, SAVING), "wrong_answer");
    in_saved_folder(&desk, &format!("{python} driver.py"))
        .expect(0, &["output 0 is as expected", "output 1 differs"]);
}

#[test]
fn a_saved_failure_can_be_a_case_that_every_verdict_tries() {
    let desk = doubling();
    let first = desk.judge("task", "a.c", &in_c("n == 200 ? 0 : 2 * x[i]"), SAVING);
    let array = fs::read(desk.path("saved/x.npy")).unwrap();
    let last = f64::from_le_bytes(*array.last_chunk().unwrap());
    let rarely_wrong = in_c(&format!("x[i] == {last:e} ? 0 : 2 * x[i]"));
    assert_status(&desk.judge("task", "a.c", &rarely_wrong, &["--check-only"]), "correct");

    fs::create_dir(desk.path("task/cases")).unwrap();
    fs::rename(desk.path("saved"), desk.path("task/cases/rare")).unwrap();
    let verdict = desk.judge("task", "a.c", &rarely_wrong, &["--check-only"]);
    assert_message(&verdict, "wrong_answer", "at n=200 on a case of the task's own");
    assert_ne!(verdict["task_hash"], first["task_hash"]);

    desk.write("task/cases/rare/x.npy", &array[..200]);
    assert_message(
        &desk.judge("task", "a.c", &in_c("2 * x[i]"), &["--check-only"]),
        "judge_error",
        "cases/rare",
    );
}

#[test]
fn inputs_can_read_files_beside_the_task_which_are_then_in_its_hash() {
    let reference = "from pathlib import Path
def inputs(rng, n):
    values = [*np.loadtxt('values.txt'), *np.loadtxt(Path(__file__).parent / 'more/values.txt')]
    return dict(x=rng.choice(values, n))
def kernel(x):
    return 2 * x";
    let desk = desk_with_task(ARGS, "n = [2000, 3000]", reference);
    let judge = |more| {
        desk.write("task/values.txt", "1.5 2.5");
        desk.write("task/more/values.txt", more);
        desk.judge("task", "a.c", &in_c("x[i] < 9 ? 2 * x[i] : 0"), &["--check-only"])
    };
    let (small, large) = (judge("3.5 4.5"), judge("3.5 9.5"));
    assert_status(&small, "correct");
    assert_status(&large, "wrong_answer");
    assert_ne!(small["task_hash"], large["task_hash"]);
}
