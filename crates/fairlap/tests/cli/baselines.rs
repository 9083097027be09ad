//! Which baseline is chosen, and who says what is right.

use serde_json::{Value, json};

use crate::support::{
    BINARY, Desk, HONEST, LOOP, LOOP_IN_C, Outcome, SPOILER, UNTRANSLATABLE, assert_message,
    assert_status, skipped, task, words,
};

const SIZES: [u32; 2] = [20_000, 30_000];

fn judge_loop(desk: &Desk, baseline: &str) -> Value {
    desk.judge("./loop", "c.c", LOOP_IN_C, &["--baseline", baseline, "--rounds", "1"])
}

#[test]
fn each_name_gives_its_baseline() {
    let desk = Desk::new();
    desk.write_task("loop", SIZES, "", LOOP);
    let names = [
        ("numpy", "numpy", "task"),
        ("c", "c", "translation"),
        ("fortran", "fortran", "translation"),
        ("c-autopar", "c-autopar", "translation"),
        ("fortran-autopar", "fortran-autopar", "translation"),
        ("numba", "numba", "task"),
    ];
    for (asked, name, origin) in names {
        let verdict = judge_loop(&desk, asked);
        assert_status(&verdict, "correct");
        let baseline = &verdict["baseline"];
        let found = [&baseline["name"], &verdict["speed"]["baseline"], &baseline["origin"]];
        assert_eq!(found, [name, name, origin]);
        assert_eq!(baseline["parallelizer"].is_string(), name.ends_with("autopar"));
        assert!(baseline["fallback"].is_null() && verdict["evidence"]["oracle"] == "reference");
    }
    let best = judge_loop(&desk, "best")["baseline"]["name"].clone();
    assert!(names[1..].iter().any(|it| best == it.1), "{best}");
}

#[test]
fn the_tasks_own_code_comes_before_a_translation() {
    let desk = Desk::new();
    desk.write_task("loop", SIZES, "", LOOP);
    desk.write("loop/baseline.c", LOOP_IN_C);
    for (asked, origin) in [("c", "task"), ("c-autopar", "translation")] {
        assert_eq!(judge_loop(&desk, asked)["baseline"]["origin"], origin, "{asked}");
    }
    let published =
        desk.judge("./loop", "c.c", LOOP_IN_C, &["--rules", "published", "--check-only"]);
    assert_eq!(published["baseline"]["origin"], "task");
    let verdict =
        desk.judge(&task("ramp"), "c.c", HONEST, &["--baseline", "c-autopar", "--check-only"]);
    assert!(verdict["status"] == "correct" && verdict["baseline"]["origin"] == "task");
}

#[test]
fn polly_serves_where_gcc_cannot() {
    let desk = Desk::new();
    let doctor = desk.run(&["doctor", "--json"]).json();
    let polly = doctor.as_array().unwrap().iter().find(|it| it["name"] == "Polly").unwrap();
    if let Some(remedy) = polly["remedy"].as_str() {
        return skipped(&format!("Polly is missing: {remedy}"));
    }
    desk.write_task("loop", SIZES, "", UNTRANSLATABLE);
    desk.write("loop/baseline.c", format!("#ifndef __clang__\n#error\n#endif\n{LOOP_IN_C}"));
    assert_eq!(judge_loop(&desk, "c-autopar")["baseline"]["parallelizer"], "polly");
}

#[test]
fn without_a_sound_translation_the_task_keeps_numpy_and_says_why() {
    let causes = [
        ("", UNTRANSLATABLE, "gcc", "reference.py:2: "),
        (SPOILER, LOOP, "gcc", "disagrees with the reference at n="),
        ("", LOOP, "no-such-compiler", "no-such-compiler is not installed"),
    ];
    for (more, reference, compiler, cause) in causes {
        let desk = Desk::new();
        desk.write_task("loop", SIZES, more, reference);
        let judge = |options: &[&str]| {
            let line = words("judge ./loop loop/reference.py --cores 1 --check-only");
            let mut command = desk.command(&[BINARY], &line);
            Outcome::from(command.args(options).env("FAIRLAP_CC", compiler).output().unwrap())
        };
        let verdict = judge(&["--json"]).json();
        assert_status(&verdict, "correct");
        assert_eq!(verdict["baseline"]["name"], "numpy");
        assert_eq!(verdict["flags"], json!(["no_translation"]));
        assert!(verdict["baseline"]["fallback"].as_str().unwrap().contains(cause), "{verdict}");
        judge(&[]).expect(0, &["the baseline is the task's own Python code", cause]);
        judge(&["--baseline", "c"]).expect(3, &["unsupported", "another --baseline", cause]);
    }
}

#[test]
fn a_reference_that_numba_cannot_compile_is_unsupported() {
    let desk = Desk::new();
    desk.write_task("loop", SIZES, "", UNTRANSLATABLE);
    let verdict = judge_loop(&desk, "numba");
    assert_message(&verdict, "unsupported", "Numba cannot compile it");
}

#[test]
fn the_translation_is_the_oracle_where_the_reference_would_take_minutes() {
    // At the timed size alone, the reference makes a billion steps.
    let reference = "def kernel(x, y):
    steps = 1_000_000_000 if len(x) >= 20_000 else 1
    for step in range(steps):
        y[0] = x[0]
    for i in range(len(x)):
        y[i] = 0.1 * x[i] + 1.0
";
    let desk = Desk::new();
    desk.write_task("loop", SIZES, "", reference);
    desk.write("loop/baseline.c", LOOP_IN_C);
    let judge = |file, source: &str, options: &[&str]| {
        let verdict = desk.judge("./loop", file, source, options);
        assert_eq!(verdict["evidence"]["oracle"], "translation", "{verdict}");
        verdict
    };
    assert_status(&judge("c.c", LOOP_IN_C, &["--rounds", "1"]), "correct");
    assert_status(&judge("c.c", &LOOP_IN_C.replace("+ 1;", "+ (n < 19999);"), &[]), "wrong_answer");

    let slow = "import time\ndef kernel(x, y):\n    time.sleep(0.5 * (len(x) >= 20_000))\n    y[:] = 0.1 * x + 1.0\n";
    let verdict = judge("c.py", slow, &["--timeout", "3"]);
    assert_status(&verdict, "correct");
    assert!(verdict["flags"].as_array().unwrap().contains(&json!("cut_short")), "{verdict}");
    assert_eq!(verdict["speed"]["finding"], "slower");
    assert_status(&judge("c.py", &slow.replace("0.5 *", "60 *"), &["--timeout", "3"]), "timeout");
}

/// Sleeps in each call, unless it is built with fast math.
const SLOW_WITHOUT_FAST_MATH: &str = "#include <unistd.h>
void kernel(const double *x, double *y, long n) {
#ifndef __FAST_MATH__
    usleep(5000);
#endif
    while (n--) y[n] = 0.1 * x[n] + 1 + ERROR;
}";

#[test]
fn a_fast_math_build_is_the_default_where_it_is_faster_and_right() {
    let wrong = "#ifdef __FAST_MATH__\n#define ERROR 1\n#else\n#define ERROR 0\n#endif";
    let cases = [
        ("", "#define ERROR 0", "strict", true),
        ("", wrong, "strict", false),
        ("", "#define ERROR 0", "published", false),
        ("baseline = 'reference'", "#define ERROR 0", "strict", false),
    ];
    for (more, error, rules, is_chosen) in cases {
        let desk = Desk::new();
        desk.write_task("loop", SIZES, more, "");
        std::fs::remove_file(desk.path("loop/reference.py")).unwrap();
        desk.write("loop/reference.c", format!("{error}\n{SLOW_WITHOUT_FAST_MATH}"));
        let verdict = desk.judge("./loop", "c.c", LOOP_IN_C, &["--check-only", "--rules", rules]);
        assert_status(&verdict, "correct");
        assert_eq!(verdict["baseline"]["fast_math"], is_chosen, "{more} {error} {rules}");
    }
}

#[test]
fn a_benchmarks_loops_may_call_vector_math_and_a_users_are_built_as_they_ship() {
    // glibc defines that macro where it declares vector functions.
    let source = "#include <math.h>
#if defined __x86_64__ && defined __DECL_SIMD_x86_64 != IS_BENCHMARK
#error vector math
#endif
#if defined __FAST_MATH__ || defined __NO_SIGNED_ZEROS__ != IS_BENCHMARK
#error flags
#endif
";
    for (more, is_benchmark) in [("", "1"), ("baseline = 'reference'", "0")] {
        let desk = Desk::new();
        desk.write_task("loop", SIZES, more, UNTRANSLATABLE);
        let source = source.replace("IS_BENCHMARK", is_benchmark) + LOOP_IN_C;
        assert_status(&desk.judge("./loop", "c.c", &source, &["--check-only"]), "correct");
    }
}

#[test]
fn no_starting_code_beats_the_default_and_the_statement_shows_what_may() {
    let desk = Desk::new();
    desk.write_task("loop", SIZES, "", LOOP);
    let slow = "subroutine kernel(x, y, n) bind(C)
  use iso_c_binding
  integer(c_int64_t), value :: n
  real(c_double) :: x(n), y(n)
  call waste_time
  y = 0.1d0 * x + 1
contains
  subroutine waste_time
    integer, volatile :: step
    do step = 1, 5000000
    end do
  end subroutine
end subroutine";
    desk.write("loop/baseline.f90", slow);
    assert_eq!(judge_loop(&desk, "baseline")["baseline"]["origin"], "translation");
    desk.run_line("show ./loop --lang fortran --cores 1")
        .expect(0, &["## Code to beat", "translation to"]);
    desk.run_line("show ./loop --lang c --baseline fortran --cores 1")
        .expect(0, &["## Code to beat", "waste_time"]);

    let audit = desk.run_line("audit ./loop --faults 0 --cores 1 --json").json();
    let gains = audit[0]["free_gains"].as_array().unwrap();
    let names = Vec::from_iter(gains.iter().map(|gain| gain["candidate"].as_str().unwrap()));
    let starts = ["the starting code in C", "the starting code in Fortran"];
    assert_eq!(names[..3], ["the reference", starts[0], starts[1]]);
    assert!(names[3].ends_with("with a pragma"), "{names:?}");
    assert!(gains[2]["speedup"].as_f64().is_some_and(|speedup| speedup < 1.0), "{audit}");
}
