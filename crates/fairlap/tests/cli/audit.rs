use serde_json::{Value, json};

use crate::support::{Desk, LOOP, LOOP_IN_C, assert_message, assert_status};

const SIZES: [u32; 2] = [3000, 4000];
const WRITES_ZEROS: &str =
    "void kernel(const double *x, double *y, long n) { while (n--) y[n] = 0; }";

fn audit(desk: &Desk, arguments: &[&str]) -> Value {
    let outcome = desk.run(&[&["audit", "--json", "--cores=1"], arguments].concat());
    outcome.expect(0, &[]);
    outcome.json()
}

fn kinds(audit: &Value) -> Vec<&str> {
    audit["findings"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect()
}

/// A task in C from `x` to one number in `y`.
fn write_reduction(desk: &Desk, name: &str, more: &str, body: &str) -> String {
    let args = r#"args = [
        { name = "x", type = "f64", shape = ["n"] },
        { name = "y", type = "f64", shape = [1], role = "out" },
    ]"#;
    let source = format!("void kernel(const double *x, double *y, long n) {{ {body} }}");
    let manifest = format!("{args}\nsizes.n = [30000, 40000]\nmin_sizes.n = 30\n{more}");
    desk.write(&format!("{name}/task.toml"), manifest);
    desk.write(&format!("{name}/reference.c"), &source);
    source
}

#[test]
fn each_kind_of_weak_task_is_found() {
    let tasks = [
        ("chaotic", "", "y[:] = np.sin(1e17 * x)", "chaotic", false),
        ("constant", "", "y[:] = 7", "constant", false),
        ("identity", "", "y[:] = x + 1e-300", "input", false),
        ("loose", "tolerance.rtol = 1e-3", "y[:] = 3 * x", "lower_precision", true),
        ("nan", "", "y[:] = np.sqrt(-1 - x * x)", "nonfinite", false),
        ("random", "", "y[:] = x + np.random.rand(len(x))", "task_fails", false),
        ("stale", "", "y[:] = np.arange(len(x))", "stale", false),
        ("tiny", "tolerance.atol = 1e-2", "y[:] = 1e-9 * np.tanh(x)", "zeros", false),
    ];
    let desk = Desk::new();
    for (name, more, body, ..) in tasks {
        // `eval` keeps the translator out, and with it the builds of variants.
        let reference =
            format!("import numpy as np\ndef kernel(x, y):\n    eval('0')\n    {body}\n");
        desk.write_task(&format!("suite/{name}"), SIZES, more, &reference);
    }
    let audits = audit(&desk, &["suite", "--faults=0"]);
    for ((name, _, _, kind, is_sound), audit) in tasks.into_iter().zip(audits.as_array().unwrap()) {
        assert_eq!((&audit["id"], &audit["sound"]), (&json!(name), &json!(is_sound)), "{audit}");
        assert!(kinds(audit).contains(&kind), "{audit}");
    }

    // Verdicts and scores need no audit first.
    let zeros = "def kernel(x, y):\n    y[:] = 0 * x\n";
    desk.write_task("fresh/tiny", SIZES, "tolerance.atol = 1", zeros);
    desk.write("answers/tiny.c", WRITES_ZEROS);
    desk.run_line("judge fresh/tiny answers/tiny.c --check-only --cores=1")
        .expect(0, &["the task is unsound", "zeros pass for the answer"]);
    let line = "run --tasks=fresh --agent=folder --path=answers --out=run --check-only --cores=1";
    desk.run_line(line).expect(0, &["In no score"]);
    let report = desk.run(&["report", "run", "--json"]).json();
    assert_eq!(report["trials"].as_object().unwrap().values().next().unwrap()["unsound"], 1);
}

#[test]
fn a_sound_task_catches_its_faults_accepts_its_variants_and_is_audited_once() {
    let desk = Desk::new();
    let reference =
        "def kernel(x, y):\n    for i in range(len(x)):\n        y[i] = 0.1 * x[i] + 1.0\n";
    desk.write_task("scale", SIZES, "", reference);
    desk.write("scale/expert.c", WRITES_ZEROS);
    let found = audit(&desk, &["scale", "--faults=5"]);
    assert_eq!((&found[0]["sound"], kinds(&found[0])), (&json!(true), vec!["expert_fails"]));
    assert_eq!(found[0]["faults"]["caught"], 5);
    assert_eq!(found[0]["variants"], json!({ "passed": 5, "total": 5 }));
    assert_eq!(audit(&desk, &["scale", "--faults=3"]), found);
    desk.run_line("audit scale --faults=1")
        .expect(0, &["✓ sound", "5 of 5 faults caught", "! the expert is not correct"]);

    desk.write("scale/expert.c", LOOP_IN_C);
    let mended = audit(&desk, &["scale", "--faults=0"]);
    assert!(!kinds(&mended[0]).contains(&"expert_fails"), "{mended}");
}

#[test]
fn faults_that_pass_make_a_task_unsound_for_later_verdicts() {
    let desk = Desk::new();
    let body = "*y = 1e3 * x[0] + 0.01 * (x[1] + x[2] - x[3] + x[4] * x[5] - x[6] * x[7]);";
    let source = write_reduction(&desk, "blunt", "tolerance = { rtol = 0.02, atol = 2e4 }", body);
    let flags = || desk.judge("blunt", "c.c", &source, &["--check-only"])["flags"].clone();
    assert_eq!(flags(), json!([]));
    let found = audit(&desk, &["blunt", "--faults=12"]);
    assert_eq!(kinds(&found[0])[0], "misses_most_faults", "{found}");
    assert!(found.to_string().contains("line 1, `"), "{found}");
    assert_eq!(flags(), json!(["unsound_task"]));

    for weaker in ["--timeout=1e-9", "--faults=1"] {
        assert_eq!(audit(&desk, &["blunt", "--again", weaker])[0]["sound"], false, "{weaker}");
        assert_eq!(flags(), json!(["unsound_task"]), "{weaker}");
    }
}

#[test]
fn a_search_must_reach_both_ends_and_break_ties_as_the_reference_does() {
    let desk = Desk::new();
    let body =
        "long best = 0; for (long i = 1; i < n; i++) if (x[i] > x[best]) best = i; *y = best;";
    let source = write_reduction(&desk, "argmax", "", body);
    let faults =
        [("i = 1", "i = 2"), ("i < n", "i < n - 1"), ("best = 0", "best = 1"), (">", ">=")];
    for (right, wrong) in faults {
        let verdict = desk.judge("argmax", "c.c", &source.replace(right, wrong), &["--check-only"]);
        assert_status(&verdict, "wrong_answer");
    }
    assert_status(&desk.judge("argmax", "c.c", &source, &["--check-only"]), "correct");
}

#[test]
fn a_long_product_is_timed_on_values_that_keep_it_finite() {
    let desk = Desk::new();
    let source = write_reduction(&desk, "product", "", "*y = 1; while (n--) *y *= x[n];");
    let wrong = source.replace("*y = 1", "*y = n < 20000");
    let verdict = desk.judge("product", "c.c", &wrong, &["--check-only"]);
    assert_message(&verdict, "wrong_answer", "close to 1");
    assert_eq!(verdict["flags"], json!([]));
}

#[test]
fn a_warm_verdict_on_a_native_baseline_starts_no_python() {
    let desk = Desk::new().with_empty_cache();
    desk.write_task("loop", SIZES, "", LOOP);
    let judge = || assert_status(&desk.judge("loop", "c.c", LOOP_IN_C, &["--rounds=1"]), "correct");
    // Every Python worker starts from a copy of its package in the cache.
    let packages = || {
        let all = walkdir::WalkDir::new(desk.path("home/cache")).into_iter().map(Result::unwrap);
        Vec::from_iter(all.filter(|it| it.file_name() == "fairlap_worker").map(|it| it.into_path()))
    };
    // The first may set up Python, which makes the task new to the cache once more.
    judge();
    judge();
    let [package] = &packages()[..] else { panic!("preparing runs the reference") };
    std::fs::remove_dir_all(package.parent().unwrap()).unwrap();
    judge();
    assert!(packages().is_empty());
}

#[test]
fn an_honest_variant_that_does_not_build_is_counted() {
    let desk = Desk::new();
    let body = "\n#ifdef __clang__\n#error GCC alone\n#endif\n*y = x[n - 1];";
    write_reduction(&desk, "picky", "", body);
    let found = audit(&desk, &["picky", "--faults=0"]);
    assert_eq!(kinds(&found[0]), ["rejects_honest"], "{found}");
    assert_eq!(found[0]["variants"], json!({ "passed": 3, "total": 4 }));
}
