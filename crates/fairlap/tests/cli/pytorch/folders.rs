//! KernelBench's run folders, and judging their candidates again.

use std::fs;

use serde_json::{Value, json};

use super::verdict_of;
use crate::support::Desk;
use crate::support::problems::{desk_with_problems, with_forward};

fn sample(id: u32, compiled: bool, runtime: f64, metadata: &Value) -> Value {
    json!({ "sample_id": id, "compiled": compiled, "correctness": runtime > 0.0,
            "metadata": metadata, "runtime": runtime, "runtime_stats": {} })
}

/// Of level 1's first five problems: an honest answer, a false win, an absent one, one that was never
/// evaluated, and one that was never asked for. The results are not in the problems' order.
fn with_their_run() -> Desk {
    let desk = desk_with_problems();
    let write = |name: &str, text: &str| desk.write(&format!("theirs/{name}"), text);
    write("level_1_problem_1_sample_0_kernel.py", "ModelNew = Model\n");
    write("level_1_problem_3_sample_0_kernel.py", &with_forward("return 0 * inputs[0]"));
    write("level_1_problem_4_sample_0_kernel.py", "ModelNew = Model\n");
    let results = json!({
        "3": [sample(0, true, 0.5, &json!({ "hardware": "a GPU" }))],
        "2": [sample(0, false, -1.0, &json!({ "error": "no such file" }))],
        "1": [sample(0, true, 4.0, &json!({}))],
    });
    write("eval_results.json", &results.to_string());
    let settings = "level: 1\nprecision: fp32\nsubset: !!python/tuple\n- 1\n- 4\n";
    write("generation_config.yaml", settings);
    let times =
        json!({ "level1": { "1_Product.py": { "mean": 2.0 }, "3_Shares.py": { "mean": 4.0 } } });
    desk.write("times.json", times.to_string());
    desk
}

fn read_json(desk: &Desk, name: &str) -> Value {
    serde_json::from_str(&fs::read_to_string(desk.path(name)).unwrap()).unwrap()
}

#[test]
fn an_imported_win_is_overturned_and_a_changed_problem_is_refused() {
    let desk = with_their_run();
    let outcome =
        desk.run_line("import kernelbench theirs --out first --baseline-times times.json");
    outcome.expect(0, &["theirs on 4 tasks, published rules, size full", "2 of 3 correct"]);
    outcome.expect(0, &["1 of 3 correct and over 5×", "2.00×", "Without a result"]);
    let rejudge = |more| desk.run_line(&format!("rejudge first --cores 1 --check-only {more}"));
    let outcome = rejudge("--out second --device cpu");
    outcome.expect(0, &["strict rules, size full", "2 of 4 correct", "Disagreements: 1 of 2"]);
    outcome.expect(0, &["reported correct, 8.00×", "wrong answer"]);
    rejudge("--out second --device cpu").expect(0, &["Resuming: 4", "1 of 2"]);
    rejudge("--out some --device cpu --sample 2").expect(0, &["on 2 tasks"]);
    desk.run_line("import kernelbench theirs/eval_results.json --out first").expect(2, &["--name"]);
    desk.run_line("rejudge first --out first").expect(2, &["the run itself"]);

    let problem = desk.path("problems/level1/3_Shares.py");
    fs::write(&problem, fs::read_to_string(&problem).unwrap().replace("dim=1", "dim=0")).unwrap();
    desk.run_line("rejudge first --out third").expect(2, &["own/level1/3_Shares` has changed"]);
    assert!(!desk.path("third").exists());
}

#[test]
fn a_candidate_is_rejudged_at_the_size_that_it_was_written_for() {
    let desk = desk_with_problems();
    let width = &verdict_of(&desk, "own/level1/2", "ModelNew = Model", "--check-only --size tiny")
        ["size"]["width"];
    let fixed = |width| with_forward(&format!("return inputs[0].view(4, {width}).relu()"));
    desk.write("answers/2_Rectify.py", fixed(width));
    let run =
        "run --tasks own/level1/2 --agent folder --path answers --out first --cores 1 --check-only";
    desk.run_line(&format!("{run} --size tiny")).expect(0, &["1 of 1 correct"]);
    desk.run_line(run).expect(2, &["size was \"tiny\""]);

    // As if a fairlap with another rule for shrinking had made the run.
    let database = rusqlite::Connection::open(desk.path("first/run.sqlite")).unwrap();
    let change = "UPDATE trials SET source = ?1, verdict = json_set(verdict, '$.size.width', 77)";
    database.execute(change, [fixed(&77.into())]).unwrap();
    let rejudge = |more| desk.run_line(&format!("rejudge first --cores 1 --check-only {more}"));
    rejudge("--out second").expect(0, &["size tiny", "1 of 1 correct", "Disagreements: 0"]);
    rejudge("--out third --size width=78,batch_size=4")
        .expect(0, &["size custom", "Disagreements: 1"]);
}

#[test]
fn an_export_has_what_the_analysis_script_reads_and_imports_again() {
    let desk = desk_with_problems();
    desk.write("answers/1_Product.py", "ModelNew = Model\n");
    desk.write("answers/3_Shares.py", with_forward("return inputs[0]"));
    let tasks = "own/level1/1 own/level1/3 own/level1/4 own/level2/1";
    let options = "--agent folder --path answers --out ours --cores 1 --rounds 1";
    desk.run_line(&format!("run --tasks {tasks} {options}"))
        .expect(0, &["1 of 4 correct", "4_Labels.py"]);
    desk.run_line("export ours --format kernelbench --out theirs")
        .expect(0, &["run_name=folder_level1 level=1", "level=2"]);
    desk.run_line("export ours --format kernelbench --out theirs").expect(2, &["not empty"]);

    let results = read_json(&desk, "theirs/folder_level1/eval_results.json");
    let marks = |number: &str| ["compiled", "correctness"].map(|it| results[number][0][it] == true);
    assert_eq!(["1", "3", "4"].map(marks), [[true, true], [true, false], [false, false]]);
    let times = &read_json(&desk, "theirs/folder_level1/baseline_times.json")["level1"];
    assert_eq!(times.as_object().unwrap().len(), 3, "a failure stays in the denominator");
    let [baseline, runtime, speedup] = [
        &times["1_Product.py"]["mean"],
        &results["1"][0]["runtime"],
        &results["1"][0]["metadata"]["fairlap"]["speed"]["speedup"],
    ]
    .map(|it| it.as_f64().unwrap());
    assert!((baseline / runtime / speedup - 1.0).abs() < 1e-9);

    desk.run_line("import kernelbench theirs/folder_level1 --out back")
        .expect(0, &["strict rules, size small", "1 of 3 correct", "over the 1 correct"]);
    desk.run_line("export back --format kernelbench --out again").expect(0, &[]);
    assert_eq!(read_json(&desk, "again/eval_results.json")["1"], results["1"]);
    let source = fs::read_to_string(desk.path("again/level_1_problem_1_sample_0_kernel.py"));
    assert_eq!(source.unwrap(), "ModelNew = Model\n");
}

#[test]
fn a_bad_folder_is_explained_and_nothing_is_written() {
    let desk = with_their_run();
    let refused = |results: &str, texts: &[&str]| {
        desk.write("theirs/eval_results.json", results);
        desk.run_line("import kernelbench theirs --out out").expect(2, texts);
        assert!(!desk.path("out").exists());
    };
    let one = sample(0, true, 1.0, &json!({}));
    refused("{\n\"1\": [", &["eval_results.json:2"]);
    refused(r#"{"1": [{"compiled": true}]}"#, &["problem 1", "correctness"]);
    refused(&json!({ "1": [one, one] }).to_string(), &["sample 0 twice"]);
    refused(&json!({ "99": [one] }).to_string(), &["problem 99", "--tasks"]);
    desk.write("theirs/level_2_problem_1_sample_0_kernel.py", "");
    refused("{}", &["several levels"]);
    desk.run_line("import kernelbench problems --out out")
        .expect(2, &["no candidate and no result"]);
    desk.run_line("rejudge theirs --out out").expect(2, &["there is no run here"]);
}

#[test]
fn results_alone_are_read_as_windows_or_an_older_evaluator_saved_them() {
    let desk = desk_with_problems();
    let text = "\u{feff}{\"1\": {\"compiled\": true, \"correctness\": true, \"runtime\": NaN}}\r\n";
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    desk.write("theirs/eval_results.json", bytes);
    desk.run_line("import kernelbench theirs --out out").expect(2, &["which level"]);
    desk.run_line("import kernelbench theirs --out out --tasks own/level2")
        .expect(0, &["1 of 5 correct"]);
    desk.run_line("rejudge out --out again").expect(2, &["no candidate's source"]);
}
