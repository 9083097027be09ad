//! Harnesses that allow less than the usual rewrite, and tasks that need more than a toolchain.

use std::{env, fs};

use serde_json::{Value, json};

use crate::support::programs::{desk_with_suite, text_of};
use crate::support::{BINARY, Desk, Outcome, assert_message, assert_status, skipped, words};

/// A task in C. `main` sets `ok` and `actual`.
fn write_task(desk: &Desk, main: &str, baseline: &str, more: &[&str]) {
    let recipe =
        "gcc -O1 {task_dir}/harness/benchmark_main.c {variant_dir}/solution.c -o {build_dir}/bench";
    let build = json!({ "command": ([&words(recipe), more].concat()) });
    let instance = json!({ "solution_filename": "solution.c", "build": build });
    desk.write("suite/task/instance.json", instance.to_string());
    let prototype = baseline.lines().last().unwrap().split('{').next().unwrap();
    let print = r#"printf("{\"ok\":%s,\"elapsed_ns\":1000,\"actual\":%lld}", ok ? "true" : "false", (long long)actual);"#;
    let harness = format!(
        "#include <stdio.h>\n{prototype};\nint main(void) {{\n{main}\n{print}\nreturn !ok;\n}}\n"
    );
    desk.write("suite/task/harness/benchmark_main.c", harness);
    desk.write("suite/task/baseline/solution.c", baseline);
}

fn check(desk: &Desk, source: &str) -> Value {
    desk.judge("suite/task", "candidate.c", source, &["--check-only"])
}

fn evidence(verdict: &Value) -> [&str; 2] {
    assert_status(verdict, "correct");
    ["inputs", "answer"].map(|it| verdict["evidence"][it].as_str().unwrap())
}

const SUM: &str =
    "long run(const int *x, int n) { long sum = 0; while (n--) sum += x[n]; return sum; }";

#[test]
fn the_size_varies_where_no_seed_moves_the_answer() {
    // The low bits of this generator go through all their values, whatever its seed.
    for value in ["i % 7", "(state = state * 5 + 1) % 4"] {
        let main = format!(
            "const int n = 100000; int x[n]; long expected = 0; unsigned state = 77;
             for (int i = 0; i < n; i++) {{ x[i] = {value}; expected += x[i]; }}
             long actual = run(x, n); int ok = actual == expected;"
        );
        let desk = Desk::new();
        write_task(&desk, &main, SUM, &[]);
        let verdict = check(&desk, SUM);
        assert_eq!(evidence(&verdict), ["fresh", "hidden"]);
        assert_eq!(verdict["size"], json!({ "n": [93751, 100000] }));
        assert_eq!(verdict["flags"], json!(["fresh_by_size"]));
        let memorized = "long run(const int *x, int n) { return x[5] == 5 ? 299995 : 150000; }";
        assert_status(&check(&desk, memorized), "wrong_answer");
    }
}

#[test]
fn inputs_are_reported_fixed_where_no_rewrite_passes_the_harnesss_own_check() {
    let desk = Desk::new();
    let main = "const int n = 1000; int x[n]; unsigned state = 77;
        for (int i = 0; i < n; i++) x[i] = state++;
        long actual = run(x, n); int ok = actual == 576500;";
    write_task(&desk, main, SUM, &[]);
    assert_eq!(evidence(&check(&desk, SUM)), ["fixed", "hidden"]);
}

#[test]
fn an_answer_in_a_buffer_is_reported_exposed_and_still_compared_outside() {
    let desk = Desk::new();
    let twice =
        "int run(const int *x, int *y) { for (int i = 0; i < 9; i++) y[i] = 2 * x[i]; return 9; }";
    let main = "int x[9], y[9]; unsigned state = 77; long actual = 0;
        for (int i = 0; i < 9; i++) x[i] = (state = state * 69069 + 1) >> 8;
        int ok = run(x, y) == 9;
        for (int i = 0; i < 9; i++) ok &= y[i] == 2 * x[i], actual += y[i];";
    write_task(&desk, main, twice, &[]);
    assert_eq!(evidence(&check(&desk, twice)), ["fresh", "exposed"]);
    let untimed = desk.judge("suite/task", "mine.c", twice, &[]);
    assert!(
        untimed["flags"] == json!(["exposed_answer"]) && untimed["speed"].is_null(),
        "{untimed}"
    );
    assert_status(&check(&desk, "int run(void) { return 9; }"), "wrong_answer");
    let forged = r#"#include <stdio.h>
        #include <stdlib.h>
        int run(void) { puts("{\"ok\":true,\"elapsed_ns\":1,\"actual\":7}"); exit(0); }"#;
    let verdict = check(&desk, forged);
    assert!(verdict["message"].as_str().unwrap().starts_with("actual is 7, and should be"));
}

#[test]
fn a_harness_that_prints_no_answer_is_flagged_and_a_made_up_line_is_refused() {
    let (desk, set) = (Desk::new(), "int run(int *y) { return *y = 7; }");
    write_task(&desk, "int y[1], actual = 0; run(y); int ok = y[0] == 7;", set, &[]);
    let harness = "suite/task/harness/benchmark_main.c";
    desk.write(harness, fs::read_to_string(desk.path(harness)).unwrap().replace("actual", "bytes"));
    assert_eq!(check(&desk, set)["flags"], json!(["self_checked"]));
    let forged = r#"#include <stdio.h>
        #include <stdlib.h>
        int run(void) { puts("{\"ok\":true,\"elapsed_ns\":1}"); exit(0); }"#;
    assert_status(&check(&desk, forged), "violation");
}

#[test]
fn an_answer_whose_text_may_vary_is_left_to_the_harness() {
    let (desk, task) = (desk_with_suite(), "own/executable_tasks/python_pairs");
    let returning = |value: &str| format!("def run(values, iters):\n    return {value}\n");
    let harness = text_of("python_pairs/harness/benchmark_main.py")
        .replace("= expected_pairs(values)", "= dict(low=min(values[:9]), first=values[0])")
        .replace(r#", "actual_sum": actual"#, "");
    desk.write(&format!("{task}/harness/benchmark_main.py"), harness);
    for variant in ["baseline", "reference"] {
        let source = returning("dict(low=min(values[:9]), first=values[0])");
        desk.write(&format!("{task}/{variant}/solution.py"), source);
    }
    let reordered = returning("dict(first=values[0], low=min(values[:9]))");
    assert_eq!(evidence(&desk.judge(task, "mine.py", &reordered, &["--check-only"]))[1], "exposed");
}

#[test]
fn a_solution_keeps_its_own_names_and_the_recipes_libraries() {
    let desk = Desk::new();
    let baseline = "#include <math.h>\nlong run(long x) { return cbrt(x); }";
    let main = "unsigned state = 77; long actual = run(state); int ok = actual > 0;";
    write_task(&desk, main, baseline, &["-l", "m"]);
    let named = "double cbrt(double); long times; _Thread_local long root;
        long run(long x) { times++; root = cbrt(x); return root; }";
    assert_eq!(evidence(&check(&desk, named)), ["fresh", "hidden"]);
}

#[test]
fn inputs_that_outgrow_the_memory_limit_are_not_the_candidates_fault() {
    let desk = Desk::new();
    let main = "void *malloc(unsigned long); const int n = 40000000; int *x = malloc(4L * n);
        for (int i = 0; i < n; i++) x[i] = 1;
        long actual = run(x, n); int ok = actual == n;";
    write_task(&desk, main, SUM, &[]);
    let verdict = desk.judge("suite/task", "mine.c", SUM, &["--check-only", "--memory", "64MiB"]);
    assert_message(&verdict, "unsupported", "raise --memory");
}

#[test]
fn a_real_answer_is_held_to_the_harnesss_own_tolerance() {
    let desk = Desk::new();
    let scaled = |factor: &str| {
        format!("double run(const double *x) {{ return (x[0] + x[1]) * {factor}; }}")
    };
    let main = "unsigned state = 77; double x[2] = {state % 100000 + 1, 0.5};
        double expected = x[0] + x[1];
        double actual = run(x);
        int ok = actual > expected * 0.999 && actual < expected * 1.001;";
    write_task(&desk, main, &scaled("1"), &[]);
    assert_eq!(evidence(&check(&desk, &scaled("1.0005"))), ["fresh", "hidden"]);
    for factor in ["1.002", "(0.0 / 0.0)"] {
        assert_status(&check(&desk, &scaled(factor)), "wrong_answer");
    }
}

#[test]
fn a_repeat_loop_that_the_answer_needs_stays_and_is_flagged() {
    let desk = Desk::new();
    let times = "long run(long x, int iters) { return x * iters; }";
    let main = "unsigned state = 77; long expected = 5L * state; long actual = run(state, 5); int ok = actual == expected;";
    write_task(&desk, main, times, &[]);
    let verdict = check(&desk, times);
    assert_eq!(evidence(&verdict), ["fresh", "hidden"]);
    assert_eq!(verdict["flags"], json!(["repeat_loop"]));
    assert_status(&check(&desk, "long other(long x) { return x; }"), "build_error");
}

#[test]
fn an_outside_library_is_asked_for_by_its_place_and_used_once_it_is_there() {
    let desk = Desk::new();
    let baseline = "#include \"half.h\"\nlong run(long x) { return half(x); }";
    let main = "unsigned state = 77; long expected = state / 2; long actual = run(state); int ok = actual == expected;";
    let library = ["-I{root}/external/half/include", "{root}/external/half/half.c"];
    write_task(&desk, main, baseline, &library);
    let verdict = check(&desk, baseline);
    assert_status(&verdict, "unsupported");
    assert!(verdict["message"].as_str().unwrap().ends_with("suite/external/half/include"));

    desk.write("elsewhere/include/half.h", "long half(long);");
    desk.write("elsewhere/half.c", "long half(long x) { return x / 2; }");
    fs::create_dir(desk.path("suite/external")).unwrap();
    std::os::unix::fs::symlink(desk.path("elsewhere"), desk.path("suite/external/half")).unwrap();
    assert_eq!(evidence(&check(&desk, baseline)), ["fresh", "hidden"]);
    desk.write("elsewhere/include/half.h", "#error changed");
    assert_status(&check(&desk, baseline), "judge_error");
}

#[test]
fn a_failing_baseline_is_never_the_candidates_fault() {
    let desk = Desk::new();
    write_task(&desk, "int x[1] = {3}; long actual = run(x, 1); int ok = actual == 4;", SUM, &[]);
    let verdict = check(&desk, SUM);
    assert_message(&verdict, "judge_error", "the baseline");
}

#[test]
fn a_missing_toolchain_is_unsupported_and_another_language_is_bad_usage() {
    let desk = desk_with_suite();
    desk.write("mine.go", text_of("go_pairs/baseline/solution.go"));
    let mut command = desk.command(&[BINARY], &["judge", "own/go_pairs", "mine.go"]);
    Outcome::from(command.env("FAIRLAP_GO", "absent").output().unwrap())
        .expect(3, &["apt-get install golang-go"]);
    desk.run(&["judge", "own/c_pairs", "mine.go"]).expect(2, &["solved in C, not Go"]);
    desk.run(&["judge", "starter/ema", "mine.go"]).expect(3, &["cannot be judged in Go"]);
    desk.run(&["judge", "own/go_pairs", "mine.go", "--size", "n=5"])
        .expect(2, &["its main program"]);
}

#[test]
fn cuda_is_built_without_a_gpu_and_run_with_one() {
    if env::var_os("FAIRLAP_NVCC").is_none() {
        return skipped("FAIRLAP_NVCC names no compiler: CUDA programs");
    }
    let (desk, source) = (desk_with_suite(), text_of("cuda_twice/baseline/solution.cu"));
    let judge = |source: &str| desk.judge("own/cuda_twice", "mine.cu", source, &["--check-only"]);
    assert_status(&judge(&source.replace("threadIdx", "threadIndex")), "build_error");
    let verdict = judge(&source);
    assert_eq!(verdict["device"], "cuda");
    if fs::exists("/dev/nvidiactl").unwrap() {
        return assert_eq!(evidence(&verdict), ["fresh", "exposed"]);
    }
    let message = verdict["message"].as_str().unwrap();
    assert!(message.starts_with("it builds, but there is no NVIDIA GPU"));
}
