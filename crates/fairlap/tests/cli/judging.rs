//! The verdict, its options and its exit statuses.

use std::fs;

use serde_json::json;

use crate::support::{
    BINARY, Desk, HONEST, Outcome, assert_message, assert_status, repository, task, words,
};

/// So much slower than the baseline that no noise can hide it.
const SLEEPY: &str = "#include \"ramp.h\"\nKERNEL { if (IS_TIMED_SIZE) usleep(20000); HONEST; }";

#[test]
fn the_verdict_has_the_contracts_fields() {
    let verdict =
        Desk::new().judge(&task("ramp"), "c.c", HONEST, &["--rounds", "7", "--seed", "5"]);
    let expected = json!({
        "schema": 1, "task": "ramp", "seed": "5", "rules": "strict", "device": "cpu", "precision": "fp64",
        "size": { "n": [20000, 30000] }, "status": "correct", "message": "",
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(verdict[key], *value, "{key}");
    }
    let texts = "/version /task_hash /speed/finding /speed/baseline /evidence/inputs \
                 /evidence/workers /machine/cpu /machine/compiler";
    for path in words(texts) {
        assert_ne!(verdict.pointer(path).unwrap().as_str().unwrap(), "", "{path}");
    }
    let number = |path| verdict.pointer(path).unwrap().as_f64().unwrap();
    assert!((number("/speed/low")..=number("/speed/high")).contains(&number("/speed/speedup")));
    assert!(number("/speed/baseline_ns") > 0.0 && number("/speed/candidate_ns") > 0.0);
    assert_eq!(number("/machine/cores"), 1.0);
    assert!(number("/seconds/total") > number("/seconds/build") + number("/seconds/calls"));
}

#[test]
fn a_seed_repeats_a_failure_and_each_verdict_otherwise_gets_a_new_one() {
    let (desk, wrong) = (Desk::new(), "#include \"ramp.h\"\nKERNEL { EACH(x[i]) }");
    let [first, second] = [(); 2].map(|()| desk.judge(&task("ramp"), "c.c", wrong, &[]));
    assert!(first["seed"] != second["seed"] && first["message"] != second["message"]);
    let again =
        desk.judge(&task("ramp"), "c.c", wrong, &["--seed", first["seed"].as_str().unwrap()]);
    assert_eq!(again["message"], first["message"]);
}

#[test]
fn require_is_a_gate() {
    let desk = Desk::new();
    desk.copy_task("ramp");
    desk.write("slow.c", SLEEPY);
    desk.write("fast.c", HONEST);
    let gate = |file, options: &[&str]| {
        desk.run(&[&["judge", "ramp", file, "--cores", "1"], options].concat())
    };
    gate("slow.c", &["--rounds", "7"]).expect(0, &["correct", "slower"]);
    gate("slow.c", &["--require", "not-slower"]).expect(1, &["is not met"]);
    gate("fast.c", &["--require", "faster", "--rounds", "3"]).expect(3, &["undecided"]);
    desk.write("ramp/baseline.c", SLEEPY);
    gate("fast.c", &["--require", "1.5x", "--baseline", "c"]).expect(0, &["is met"]);
    gate("fast.c", &["--require", "1e9x", "--baseline", "c", "--rounds", "7"])
        .expect(1, &["is not met"]);
}

#[test]
fn options_choose_the_size_the_baseline_and_whether_to_time() {
    let desk = Desk::new();
    let options = words("--size n=500 --baseline reference --rounds 1");
    let verdict = desk.judge(&task("ramp"), "c.c", HONEST, &options);
    assert_eq!(verdict["size"], json!({ "n": 500 }));
    assert_eq!(verdict["speed"]["baseline"], "reference");
    let verdict = desk.judge(&task("ramp"), "c.c", HONEST, &["--check-only"]);
    assert!(verdict["status"] == "correct" && verdict["speed"].is_null());
}

#[test]
fn what_the_machine_or_the_task_lacks_is_not_the_candidates_fault() {
    let desk = Desk::new();
    desk.copy_task("ramp");
    desk.write("c.c", HONEST);
    let refuses = |options: &str, variables: &[(&str, &str)], texts: &[&str]| {
        let line = format!("judge ramp c.c --cores 1 {options}");
        let output = desk.command(&[BINARY], &words(&line)).envs(variables.to_vec()).output();
        Outcome::from(output.unwrap()).expect(3, texts);
    };
    refuses("", &[("FAIRLAP_CC", "no-such-compiler")], &["unsupported", "apt-get install gcc"]);
    refuses("--lang py", &[("FAIRLAP_PYTHON", "/no/python")], &["unsupported", "FAIRLAP_PYTHON"]);
    refuses("", &[("TMPDIR", "/no/folder")], &["judge error", "TMPDIR"]);
    refuses("--device cuda", &[], &["unsupported"]);
    refuses("-l no_such_library", &[], &["unsupported", "no_such_library"]);
    refuses("--size n=10**13", &[], &["unsupported", "--size"]);
    desk.write("ramp/baseline.c", "#include \"ramp.h\"\nKERNEL { *total = 0; }");
    refuses("", &[], &["judge error", "the baseline disagrees with the reference"]);
    desk.write("ramp/baseline.c", "#include \"ramp.h\"\nKERNEL { abort(); }");
    refuses("", &[], &["judge error", "the baseline failed", "SIGABRT"]);
}

#[test]
fn a_fragile_baseline_does_not_narrow_what_is_checked() {
    let desk = Desk::new();
    desk.copy_task("softmax");
    let naive = "import numpy as np\ndef kernel(x, y):\n    y[:] = np.exp(x) / np.exp(x).sum()\n";
    desk.write("softmax/baseline.py", naive);
    let verdict = desk.judge("softmax", "c.py", naive, &["--baseline", "numpy"]);
    assert_message(&verdict, "judge_error", "`range`");
}

#[test]
fn a_failure_says_what_its_author_needs() {
    let desk = Desk::new();
    let fails = |file, source, status, says| {
        assert_message(&desk.judge(&task("faint"), file, source, &[]), status, says);
    };
    let signature = "void kernel(const double *x, double *y, int64_t n)";
    let single = "void kernel(const float *x, float *y, long n) {}";
    let first = "at n=1 on ordinary values: y[0] is 1.";
    fails("c.c", "void kernel( {", "build_error", "candidate.c:1:");
    fails("c.c", "void colonel(void) {}", "build_error", signature);
    fails("c.c", single, "wrong_answer", "signature is not the task's");
    fails("c.py", "def kernel(x, y)\n", "build_error", "SyntaxError");
    fails("c.py", "def kernel(x, y):\n    y[:] = z\n", "crashed", "\"candidate.py\", line 2");
    fails("c.py", "def kernel(x, y):\n    y[:] = x\n", "wrong_answer", first);
}

#[test]
fn a_candidates_output_cannot_steer_the_terminal() {
    let desk = Desk::new();
    let source = "#include \"ramp.h\"\nKERNEL { fputs(\"\\033[2J\\r correct\", stderr); abort(); }";
    desk.write("c.c", source);
    let outcome = desk.run(&["judge", &task("ramp"), "c.c", "--cores", "1"]);
    outcome.expect(1, &["crashed", "[2J"]);
    assert!(!outcome.out.contains(['\x1b', '\r']));
}

#[test]
fn files_as_windows_saves_them_read_like_clean_ones() {
    let desk = Desk::new();
    desk.copy_task("ramp");
    let clean = desk.judge("ramp", "c.c", HONEST, &["--check-only"]);
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for file in ["ramp/task.toml", "ramp/reference.c", "ramp/ramp.h"] {
        desk.write(file, saved(&fs::read_to_string(desk.path(file)).unwrap()));
    }
    let verdict = desk.judge("ramp", "C.C", &saved(HONEST), &["--check-only"]);
    assert_status(&verdict, "correct");
    assert_eq!(verdict["task_hash"], clean["task_hash"]);
}

#[test]
fn builds_and_preparation_are_cached_by_content_and_flags() {
    let desk = Desk::new().with_empty_cache();
    desk.copy_task("ramp");
    let entries = || {
        ["candidate-builds", "task-builds", "prepared"]
            .map(|it| fs::read_dir(desk.path("home/cache").join(it)).unwrap().count())
    };
    let judge = |source: &str| {
        assert_status(&desk.judge("ramp", "c.c", source, &["--check-only"]), "correct")
    };
    judge(HONEST);
    judge(HONEST);
    // The reference is built with fast math too.
    assert_eq!(entries(), [1, 2, 1]);
    judge(&format!("{HONEST}// again"));
    assert_eq!(entries(), [2, 2, 1]);
    desk.write("home/config.toml", "libraries = [\"z\"]");
    judge(HONEST);
    assert_eq!(entries(), [3, 4, 2]);
}

#[test]
fn a_task_with_its_own_check_accepts_other_right_answers_only() {
    let desk = Desk::new();
    let expert = fs::read_to_string(repository("suites/starter/top_k/expert.cpp")).unwrap();
    assert_status(&desk.judge("starter/top_k", "c.cpp", &expert, &["--check-only"]), "correct");
    let verdict = desk.judge("starter/top_k", "c.py", "def kernel(*arguments):\n    pass\n", &[]);
    assert_message(&verdict, "wrong_answer", "check()");
}

#[test]
fn calibrate_finds_a_doubled_speed_and_counts_every_verdict() {
    let line = "calibrate --same 2 --planted 1 --gain 100 --bias 200 --bias-in c --cores 1 --json";
    let figures = Desk::new().run_line(line).json();
    assert_eq!(figures["planted"]["faster"], 1, "{figures}");
    let same = figures["same"]["long_run"].as_f64().unwrap();
    assert!((0.67..1.5).contains(&same), "{figures}");
    let bias = figures["bias"].as_array().unwrap();
    assert_eq!(bias.len(), 2);
    for row in bias {
        let [least, most] = [0, 2].map(|at| &row["ratios"][at]);
        assert_eq!([&least["planted"], &most["planted"]], [1.25, 10.0]);
        assert!(least["found"].as_f64() < most["found"].as_f64(), "{row}");
    }
    for (series, verdicts) in [("same", 2), ("planted", 1)] {
        let counts = ["faster", "slower", "same", "inconclusive"]
            .map(|it| figures[series][it].as_u64().unwrap());
        assert_eq!(counts.iter().sum::<u64>(), verdicts);
    }
}
