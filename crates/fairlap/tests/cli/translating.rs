//! `translate`, its check, and the code that `show` starts from.

use crate::support::{Desk, LOOP, SPOILER, UNTRANSLATABLE, assert_status, task};

#[test]
fn every_starter_task_translates_to_both_languages_and_matches() {
    let outcome =
        Desk::new().run(&["translate", "starter", "--check", "--json", "--timeout", "300"]);
    let report = outcome.json();
    let tasks = report["tasks"].as_array().unwrap();
    assert!(tasks.len() >= 24 && outcome.exit == 0, "{}", outcome.err);
    for language in ["c", "fortran"] {
        assert_eq!(report["totals"][language]["matches"], tasks.len(), "{}", outcome.err);
        assert!(tasks.iter().all(|it| it[language]["sizes"].as_u64() >= Some(3)));
        assert!(report["totals"][language]["median_milliseconds"].is_f64());
    }
}

#[test]
fn a_translation_is_a_candidate_as_it_stands_even_where_the_entry_returns() {
    let desk = Desk::new();
    let manifest = r#"args = [
        { name = "total", type = "f64", role = "return" },
        { name = "returned", type = "f64", shape = ["n", 3] },
    ]
    sizes = { n = [2000, 3000] }"#;
    desk.write("sum/task.toml", manifest);
    let reference = "def kernel(returned):\n    return (returned * returned).sum()\n";
    desk.write("sum/reference.py", reference);
    for (language, file) in [("c", "c.c"), ("fortran", "c.f90")] {
        let translation = desk.run(&["translate", "sum", "--to", language]);
        translation.expect(0, &[]);
        assert_status(&desk.judge("sum", file, &translation.out, &["--check-only"]), "correct");
        let texts = [translation.out.trim(), "It is timed against the reference"];
        desk.run(&["show", "sum", "--lang", language, "--cores=1"]).expect(0, &texts);
    }
}

#[test]
fn what_cannot_be_translated_says_why() {
    let (desk, ramp) = (Desk::new(), task("ramp"));
    desk.write_task("odd", [20, 30], "", UNTRANSLATABLE);
    let refused = desk.run(&["translate", "odd", "--to", "c"]);
    refused.expect(3, &["odd/reference.py:2: ", "eval"]);
    assert!(refused.out.is_empty());
    desk.run_line("show odd --cores 1")
        .expect(0, &["timed against the reference.", "int64_t n) {\n}"]);

    desk.run(&["translate", &ramp, "--to", "c"]).expect(0, &["ramp.h"]);
    desk.run(&["translate", &ramp, "--to", "fortran"]).expect(2, &["only Python"]);
    desk.run(&["translate", "odd", "--to", "rust"]).expect(2, &["c or fortran"]);
    desk.run_line("translate odd --to c --precision fp32").expect(2, &["choose from fp64"]);
    desk.run(&["translate", "odd"]).expect(2, &["--to"]);
}

#[test]
fn the_check_tells_each_outcome_apart() {
    let desk = Desk::new();
    let sine = "import numpy as np\ndef kernel(x, y):\n    y[:] = np.sin(x)\n";
    let tasks = [
        ("aborts", "cflags = ['-include', 'trap.h']", sine),
        ("build_error", "cflags = ['-Drestrict=@']", LOOP),
        ("differs", SPOILER, LOOP),
        ("matches", "", LOOP),
        ("unchecked", "", "def kernel(x, y):\n    y[:] = x[len(x) + 5]\n"),
        ("unsupported", "", UNTRANSLATABLE),
        ("vacuous", "", "import numpy as np\ndef kernel(x, y):\n    y[:] = x * np.nan\n"),
    ];
    for (name, more, reference) in tasks {
        desk.write_task(&format!("all/{name}"), [200, 300], more, reference);
    }
    desk.write("all/aborts/trap.h", "#include <math.h>\n#define sin(it) (__builtin_trap(), 0)\n");
    let outcome = desk.run(&["translate", "all", "--check", "--to", "c", "--json"]);
    assert_eq!(outcome.exit, 1);
    for row in outcome.json()["tasks"].as_array().unwrap() {
        assert_eq!(row["task"], row["c"]["agreement"], "{row:#}");
    }
    desk.run_line("translate all/matches all/unsupported --check")
        .expect(0, &["c, fortran: matches at", "reference.py:2", "median time to translate"]);
}
