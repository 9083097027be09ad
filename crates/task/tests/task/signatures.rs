use std::process::Command;

use fairlap_task::{
    C, CPP, Driver, FORTRAN, KERNEL_LANGUAGES, Language, PYTHON, Program, RUST, Task,
};
use fairlap_task::{Conditions, function_statement, signature, signature_mismatch, starting_code};

use crate::{Home, fixture, text};

fn mismatch(task: &Task, language: &'static Language, text: &str) -> Option<String> {
    let entry = if *language == PYTHON {
        &task.function().unwrap().python.function
    } else {
        &task.function().unwrap().symbol
    };
    let program = Program {
        path: "file".into(),
        language,
        text: text.into(),
        entry: entry.clone(),
        module: None,
    };
    signature_mismatch(task.function().unwrap(), &program)
}

const FORTRAN_BY_ADDRESS: &str = "subroutine kernel(x, y, &\n alpha, n) bind(C)
  real(8) :: x(*), y(*), alpha
  integer(8), value :: n
end";

/// Candidates for `(const double *x, double *y, double alpha, int64_t n)`.
#[rustfmt::skip]
static CANDIDATES: [(&Language, &str, Option<&str>); 19] = [
    (&C, "API(void) kernel(IN const double *x, double *y, float a, long n) {}", Some("parameter 3")),
    (&C, "#ifdef WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif\nvoid kernel(real *x, real *y, real a, long n) {}", None),
    (&C, "void kernel(double _Complex *x, double *y, double a, long n) {}", Some("is `double _Complex *x`")),
    (&FORTRAN, "subroutine k(x, y, a, n) bind(C, name=\"kernel\")\n  use iso_c_binding\n  real(c_float), intent(in) :: x(n)\nend subroutine", Some("parameter 1")),
    (&C, "void kernel(double x[], double *restrict y, const double a, size_t n) {}", None),
    (&C, "// void kernel(int x) {}\nvoid kernel(REAL *x, void *y, real a, index n) {}", None),
    (&C, "void kernel(ARRAYS, long n) {}", None),
    (&C, "#if A\nvoid kernel(int x) {}\n#else\nvoid kernel(double *x, double *y, double a, long n) {}\n#endif", None),
    (&C, "\nvoid kernel(double *x, double *y, double a) {}", Some("line 2: `kernel` takes 3 parameters")),
    (&C, "void kernel(double *x, double *y, double a, int n) {}", Some("`n` is passed by value as i64")),
    (&C, "typedef float real;\nvoid kernel(real *x, double *y, double a, long n) {}", Some("line 2: parameter 1")),
    (&C, "void kernel(long n, double *x, double *y, double a) {}", Some("as a pointer to f64")),
    (&CPP, "extern \"C\" { void kernel(const double *x, double *y, double a, std::int64_t n) noexcept {} }", None),
    (&CPP, "void kernel(const std::vector<double> &x, double *y, float a, long n) {}", Some("parameter 3")),
    (&FORTRAN, FORTRAN_BY_ADDRESS, Some("line 1: parameter 3")),
    (&RUST, "#[unsafe(no_mangle)] extern \"C\" fn kernel(x: *const f64, y: *mut f32, a: f64, n: usize) {}", Some("parameter 2")),
    (&PYTHON, "@numba.njit\ndef kernel(x, y): pass", Some("line 2: `kernel` takes 2")),
    (&PYTHON, "def kernel(a, b, c, block=64): pass", None),
    (&PYTHON, "def kernel(*args): pass", None),
];

#[test]
fn a_mismatch_is_reported_only_when_it_is_certain() {
    let task = Home::with_task().load("task").unwrap();
    for (language, source, expected) in CANDIDATES {
        match (mismatch(&task, language, source), expected) {
            (Some(found), Some(expected)) => assert!(found.contains(expected), "{found}"),
            (found, expected) => assert_eq!(found.as_deref(), expected, "{source}"),
        }
    }
}

#[test]
fn empty_functions_compile_whatever_the_arguments_are_called() {
    let home = Home::new();
    let manifest = r#"symbol = "match"
args = [
  { name = "int", type = "c128", shape = ["n", "N // 2"], role = "inout" },
  { name = "self", type = "bool", shape = ["max(n, 2)"] },
  { name = "_new", type = "u16" },
  { name = "Match", type = "c64" },
  { name = "c_double", type = "f32", role = "return" },
]
sizes = { n = 4, N = 8 }"#;
    home.write("task/task.toml", manifest);
    home.write("task/reference.py", "def match(int, self, _new, Match):\n    return 0\n");
    let sparse =
        "checkout-later/hpcagent_bench/benchmarks/scientific_computing/sparse_linear_algebra";
    for task in [home.load("task").unwrap(), home.catalog().task(text(&fixture(sparse))).unwrap()] {
        for language in KERNEL_LANGUAGES {
            let code = starting_code(task.function().unwrap(), language, &|_| None);
            assert_eq!(mismatch(&task, language, &code), None);
            let Some(compiler) = &language.compiler else { continue };
            let check_only: &[_] = match compiler.driver {
                Driver::Rustc => &["--crate-type=lib", "--emit=metadata", "--out-dir"],
                _ => &["-fsyntax-only"],
            };
            let mut command = Command::new(compiler.program);
            command
                .arg(home.write(&format!("empty.{}", language.ending()), &code))
                .args(compiler.flags)
                .args(check_only);
            let output = command
                .args((compiler.driver == Driver::Rustc).then(|| home.path("")))
                .output()
                .expect(compiler.remedy);
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "{code:?}\n{errors}");
        }
    }
}

#[test]
fn fortran_sees_extents_in_reverse() {
    let kernel = Home::new().catalog().task("starter/heat").unwrap().function().unwrap().clone();
    assert!(signature(&kernel, &FORTRAN).contains("intent(inout) :: grid(cols, rows)"));
}

#[test]
fn a_statement_starts_from_the_baseline_and_hides_the_expert() {
    let task = Home::new().catalog().task("starter/ema").unwrap();
    let kernel = task.function().unwrap();
    let statement = function_statement(
        &task,
        kernel,
        &C,
        &|_| Some("translated".into()),
        1,
        &Conditions::default(),
    );
    for part in [
        "void kernel(const double *x, double *y, double alpha, int64_t n);",
        "| `y` | f64 | `[n]` | out |",
        "its translations and the task's own baseline in C",
        kernel.reference.text.trim(),
        kernel.own_baseline().text.trim(),
    ] {
        assert!(statement.contains(part), "{part}");
    }
    assert!(!statement.contains(kernel.expert.as_ref().unwrap().text.trim()));
}
