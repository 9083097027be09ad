//! Listing a checkout, and taking in and rejudging the candidates that it holds.

use serde_json::{Value, json};

use crate::support::Desk;
use crate::support::programs::{desk_with_suite, text_of};

fn ids(desk: &Desk, selector: &str) -> Vec<String> {
    let listed = desk.run(&["tasks", selector, "--json"]).json();
    listed.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn tasks_that_differ_only_in_numbers_are_one_family() {
    let desk = desk_with_suite();
    for file in ["instance.json", "interface.h", "baseline/solution.c", "harness/benchmark_main.c"]
    {
        let text = text_of(&format!("c_pairs/{file}"))
            .replace("sum = 0", "sum = 0u")
            .replace('\n', "\r\n");
        desk.write(&format!("own/executable_tasks/c_pairs_large/{file}"), text);
    }
    assert_eq!(ids(&desk, "own@c"), ["own/c_pairs", "own/c_pairs_large"]);
    assert_eq!(ids(&desk, "own@c@one-per-family"), ["own/c_pairs"]);
    assert_eq!(ids(&desk, "own@cpu@toolchain-only@one-per-family").len(), 5);
    assert_eq!(ids(&desk, "own@gpu"), ["own/cuda_twice"]);
    let listed = desk.run(&["tasks", "own@c", "--json"]).json();
    assert_eq!(listed[0]["kind"], "program");
    assert_eq!(listed[0]["family"], listed[1]["family"]);
}

#[test]
fn a_statement_shows_the_interface_and_the_baseline_and_no_answer() {
    let shown = desk_with_suite().run_line("show own/cpp_pairs --cores 1");
    shown.expect(0, &["`solution.cpp`", "int iters);"]);
    shown.expect(0, &["values[i] == values[j]", "`g++ -O3 -std=c++17 -fopenmp`"]);
    assert!(!shown.out.contains("seen["));
}

#[test]
fn a_broken_instance_names_its_file_and_its_remedy() {
    let desk = desk_with_suite();
    let show = |text: &str| {
        desk.write("own/executable_tasks/c_pairs/instance.json", text);
        desk.run(&["show", "own/c_pairs"])
    };
    show("{\n\"title\": }").expect(2, &["instance.json:2", "correct this JSON"]);
    show(r#"{"solution_filename": "../x.c"}"#).expect(2, &["instance.json", "name one file"]);
    show(r#"{"solution_filename": "solution.c"}"#).expect(2, &["does not say how to build"]);
    show(r#"{"solution_filename": "solution.c", "build": {"sources": ["{task_dir}/more.c"]}}"#)
        .expect(2, &["names more.c", "into the main program"]);
}

fn store(desk: &Desk, model: &str, source: Option<&str>, result: Value) {
    let timed = |ns: u64| json!({ "status": "ok", "all_ok": true, "median_elapsed_ns": ns });
    let log = json!({ "baseline": timed(900), "reference": timed(100), "candidate": result, "model_output_solution_source": source });
    let path = format!("own/executable_tasks/c_pairs/candidate/{model}/eval_result.json");
    desk.write(&path, log.to_string());
}

#[test]
fn stored_candidates_are_imported_and_their_false_verdicts_overturned() {
    let desk = desk_with_suite();
    let passed = json!({ "status": "ok", "all_ok": true, "median_elapsed_ns": 300 });
    let failed = json!({ "status": "error", "error": "Command '['/bench']' returned non-zero exit status 1." });
    store(&desk, "maker__prose", Some("Here is a faster version."), passed);
    store(&desk, "honest", Some(&text_of("c_pairs/reference/solution.c")), failed);
    store(&desk, "silent", None, json!({ "status": "missing_candidate" }));

    let import =
        |more: &[&str]| desk.run(&[&["import", "perfcodebench", "own", "--out"], more].concat());
    import(&["run"]).expect(0, &["2 models on 6 tasks", "1 of 6", "3.00×"]);
    import(&["run"]).expect(2, &["already has a set-up"]);
    import(&["one", "--model", "maker/prose"]).expect(0, &["1 model on"]);
    import(&["none", "--model", "honset"]).expect(2, &["did you mean `honest`"]);
    desk.run_line("import perfcodebench starter --out none").expect(2, &["not PerfCodeBench's"]);

    let stored = fairlap_store::StoredRun::read(&desk.path("one")).unwrap().setups;
    let fairlap_store::Outcome::Imported(reported) = &stored[0].trials[0].trial.outcome else {
        panic!()
    };
    assert_eq!((reported.baseline_ns, reported.expert_ns), (Some(900.0), Some(100.0)));

    let rejudge = |more: &[&str]| {
        desk.run(&[&["rejudge", "run", "--check-only", "--cores", "1", "--out"], more].concat())
    };
    let outcome = rejudge(&["again"]);
    outcome
        .expect(0, &["reported correct, 3.00×  ✗ build error", "reported wrong answer  ✓ correct"]);
    outcome.expect(0, &["All set-ups"]);
    let first_line = |seed: &str| {
        let out = rejudge(&[&format!("sample{seed}"), "--sample", "1", "--seed", seed]).out;
        out.trim().lines().next().unwrap().to_owned()
    };
    let sampled: std::collections::BTreeSet<_> = ["1", "2", "3", "4", "5"].map(first_line).into();
    assert_eq!(sampled.len(), 2);
}
