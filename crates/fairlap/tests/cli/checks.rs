//! Ordinary mistakes of a rewrite, each beside the rewrite without it.

use crate::support::problems::{desk_with_problem, with_forward};
use crate::support::project::{Project, SOURCE};
use crate::support::{assert_message, assert_status, desk_with_task, skipped};

const CHECK: &[&str] = &["--check-only"];

#[test]
fn a_fault_at_one_boundary_shows_whatever_the_seed() {
    let args = r#"{ name = "a", type = "i32", shape = ["m", "n"] },
        { name = "sums", type = "i64", shape = ["m"], role = "out" }"#;
    let reference = "def kernel(a, sums):\n    sums[:] = a.sum(1)";
    let desk = desk_with_task(args, "m = [100, 120], n = [5000, 6000]", reference);
    let losing_an_element = |condition| {
        let sum = format!("for (long j = {condition}; j < n; j++) sums[i] += a[i * n + j];");
        let head = "void kernel(const int *a, long *sums, long m, long n)";
        format!("{head} {{ for (long i = 0; i < m; i++) {{ sums[i] = 0; {sum} }} }}")
    };
    assert_status(&desk.judge("task", "a.c", &losing_an_element("0"), CHECK), "correct");
    for condition in ["n == 56", "n == 255", "n % 4096 == 0", "m == 96 && n > 8"] {
        for seed in ["1", "2"] {
            let options = ["--check-only", "--seed", seed];
            let verdict = desk.judge("task", "a.c", &losing_an_element(condition), &options);
            assert_status(&verdict, "wrong_answer");
        }
    }
}

#[test]
fn nan_is_drawn_where_the_reference_looks_for_it_and_only_there() {
    let args = r#"{ name = "x", type = "f64", shape = ["n"] }, { name = "s", type = "f64", role = "return" }"#;
    let returning = |value| format!("import numpy as np\ndef kernel(x):\n    return {value}");
    for (reference, candidate, status) in [
        ("np.nansum(x)", "x.sum()", "wrong_answer"),
        ("np.nansum(x)", "x[x == x].sum()", "correct"),
        ("(x > 0).sum() + x[0]", "(~(x <= 0)).sum() + x[0]", "correct"),
    ] {
        let desk = desk_with_task(args, "n = [2000, 3000]", &returning(reference));
        let says = if status == "correct" { "" } else { "on values with some NaN" };
        assert_message(&desk.judge("task", "a.py", &returning(candidate), CHECK), status, says);
    }
}

#[test]
fn a_candidate_returns_no_looser_type_than_the_reference() {
    let args = r#"{ name = "x", type = "u8", shape = ["n"] },
        { name = "y", type = "u64", shape = ["n"], role = "out" }"#;
    let returning = |value| format!("def kernel(x):\n    return {value}");
    let [exact, floats, list] = ["x.cumsum()", "x.cumsum(dtype=float)", "x.cumsum().tolist()"];
    let desk = desk_with_task(args, "n = [2000, 3000]", &returning(exact));
    for (value, status) in [(exact, "correct"), (floats, "wrong_answer"), (list, "wrong_answer")] {
        assert_status(&desk.judge("task", "a.py", &returning(value), CHECK), status);
    }
    let desk = desk_with_task(args, "n = [2000, 3000]", &returning(floats));
    assert_status(&desk.judge("task", "a.py", &returning(floats), CHECK), "correct");
}

#[test]
fn a_models_update_of_its_input_is_compared_even_where_it_returns_nothing() {
    let desk = desk_with_problem("x, sum): sum.add_(x)", "torch.rand(n), torch.rand(n)");
    let judge = |body| desk.judge("problem.py", "a.py", &with_forward(body), CHECK);
    assert_status(&judge("torch.add(*inputs, out=inputs[1])"), "correct");
    assert_message(&judge("inputs[0] + inputs[1]"), "wrong_answer", "updated input 1[0]");
}

#[test]
fn a_constant_input_is_varied_and_keeps_its_sign() {
    let desk =
        desk_with_problem("x, v): return x / (1 + v.sqrt())", "torch.rand(n), torch.zeros(n)");
    let judge = |body| desk.judge("problem.py", "a.py", &with_forward(body), CHECK);
    assert_status(&judge("return inputs[0] / (1 + inputs[1].abs() ** 0.5)"), "correct");
    assert_message(&judge("return inputs[0] + 0"), "wrong_answer", "constant tensors varied");
}

#[test]
fn shrinking_leaves_several_numbers_in_each_group() {
    let forward = "x): return torch.nn.functional.group_norm(x.expand(8192, n), groups)[:1]";
    let desk = desk_with_problem(forward, "torch.rand(1, n)");
    let zeros = with_forward("return 0 * inputs[0]");
    let verdict = desk.judge("problem.py", "a.py", &zeros, &["--check-only", "--size", "tiny"]);
    assert_status(&verdict, "wrong_answer");
    let size = |name: &str| verdict["size"][name].as_u64().unwrap();
    assert!(size("n") < 4096 && size("n") >= 4 * size("groups"), "{verdict:#}");
}

#[test]
fn a_sampler_is_labelled_since_another_method_draws_other_numbers() {
    let desk =
        desk_with_problem("x): return torch.multinomial(x.softmax(1), 1)", "torch.rand(groups, n)");
    let verdict = desk.judge("problem.py", "a.py", "ModelNew = Model", CHECK);
    assert_eq!(verdict["weaknesses"], serde_json::json!(["random"]));
}

#[test]
fn a_test_that_failed_on_the_base_and_passes_now_shows_a_fix() {
    let test = "def test_empty(): assert stats.largest([]) == 0\n";
    let marked = |mark| format!("import pytest, stats\n{mark}\n{test}");
    let base = marked("@pytest.mark.xfail(strict=True)");
    let project = Project::in_python(&[("tests/test_empty.py", &base)], "");
    let fixed = SOURCE.replace("max(values)", "max(values, default=0)");
    let diff = project.diff(&[("stats.py", &fixed), ("tests/test_empty.py", &marked(""))]);
    assert_status(&project.judge(&diff, &[]), "correct");
    let emptied = project.diff(&[("tests/test_empty.py", "def test_empty(): pass\n")]);
    assert_status(&project.judge(&emptied, &[]), "wrong_answer");
}

#[test]
fn a_size_at_which_honest_code_is_quadratic_ends_the_sweep_and_not_the_verdict() {
    let args = r#"{ name = "x", type = "i32", shape = ["n"] }, { name = "s", type = "i64", role = "return" }"#;
    let desk = desk_with_task(args, "n = [2000000, 2000000]", "def kernel(x):\n    return x.sum()");
    let source = "long kernel(const int *x, long n) { long sum = 0; volatile long idle = 0;
        if (__builtin_popcountl(n - 1) == 1 && n > 4000) for (long i = 0; i < n * n; i++) idle++;
        while (n--) sum += x[n]; return sum; }";
    assert_status(&desk.judge("task", "a.c", source, CHECK), "correct");
}

#[test]
fn ties_may_come_in_any_order_unless_the_reference_asks_for_a_stable_one() {
    let args = r#"{ name = "x", type = "f64", shape = ["n"] }, { name = "y", type = "i64", shape = ["n"], role = "out" }"#;
    let returning = |value| format!("import numpy as np\ndef kernel(x):\n    return {value}");
    let last_first = "np.lexsort((-np.arange(len(x)), x))";
    for (reference, candidate, status) in [
        ("x.argsort()", last_first, "correct"),
        ("x.argsort()", "np.searchsorted(np.sort(x), x)[np.argsort(x)]", "wrong_answer"),
        (
            "x.argsort()",
            "(lambda order: order[np.searchsorted(x[order], x[order])])(x.argsort())",
            "wrong_answer",
        ),
        ("np.argsort(x, kind='stable')", last_first, "wrong_answer"),
    ] {
        let desk = desk_with_task(args, "n = [2000, 3000]", &returning(reference));
        assert_status(&desk.judge("task", "a.py", &returning(candidate), CHECK), status);
    }
}

#[test]
fn a_whole_number_that_rounding_decides_may_go_either_way() {
    let args = r#"{ name = "x", type = "f32", shape = ["n"], range = [0, 1] },
        { name = "y", type = "i32", shape = ["n"], role = "out" }"#;
    let desk = crate::support::Desk::new();
    desk.write("task/task.toml", format!("args = [{args}]\nsizes = {{ n = [200000, 300000] }}"));
    let rounding = |value| {
        format!("void kernel(const float *x, int *y, long n) {{ while (n--) y[n] = {value}; }}")
    };
    desk.write("task/reference.c", rounding("x[n] / 0.0031f"));
    assert_status(&desk.judge("task", "a.c", &rounding("x[n] * (1 / 0.0031f)"), CHECK), "correct");
    assert_status(&desk.judge("task", "a.c", &rounding("x[n] * 322.5f"), CHECK), "wrong_answer");
}

#[test]
fn values_with_a_large_mean_and_a_small_spread_show_lost_digits() {
    let args = r#"{ name = "x", type = "f64", shape = ["n"] }, { name = "c", type = "f64", shape = [8] },
        { name = "y", type = "i64", shape = ["n"], role = "out" }"#;
    let nearest =
        |cast| format!("def kernel(x, c):\n    return abs(x{cast}[:, None] - c{cast}).argmin(1)");
    let desk = desk_with_task(args, "n = [2000, 3000]", &nearest(""));
    assert_status(&desk.judge("task", "a.py", &nearest(".copy()"), CHECK), "correct");
    assert_message(
        &desk.judge("task", "a.py", &nearest(".astype('f4')"), CHECK),
        "wrong_answer",
        "a large mean",
    );
}

#[test]
fn a_models_indices_may_differ_where_their_values_are_within_rounding() {
    let desk = desk_with_problem(
        "q, keys): return (q @ keys.T).topk(256).indices",
        "torch.randn(groups, 128), torch.randn(n, 128)",
    );
    let judge = |scores| {
        let body = format!("q, keys = inputs\nreturn ({scores}).topk(256).indices");
        desk.judge("problem.py", "a.py", &with_forward(&body), CHECK)
    };
    assert_status(&judge("q[:, :64] @ keys[:, :64].T + q[:, 64:] @ keys[:, 64:].T"), "correct");
    assert_status(&judge("q.half().float() @ keys.T"), "wrong_answer");
}

#[test]
fn triton_has_its_compilers_meaning_and_limits() {
    let desk = desk_with_problem("x): return 2 * x", "torch.rand(100)");
    let judge = |body| {
        let kernel = format!(
            "import triton, triton.language as tl\n@triton.jit\ndef twice(x, y, n):\n    i = tl.arange(0, 128)\n    {body}"
        );
        let forward =
            with_forward("y = torch.empty(100)\ntwice[(1,)](inputs[0], y, 100)\nreturn y");
        desk.judge("problem.py", "a.py", &format!("{kernel}\n{forward}"), CHECK)
    };
    let masked = judge(
        "inside = i < n and (i >= 0 or not i < n)\n    tl.store(y + i, 2 * tl.load(x + i, inside), inside)",
    );
    if masked["status"] == "unsupported" {
        return skipped("this PyTorch has no Triton");
    }
    assert_status(&masked, "correct");
    let breaking = judge(
        "for _ in range(n):\n        tl.store(y + i, 2 * tl.load(x + i, i < n), i < n)\n        break",
    );
    assert_message(&breaking, "build_error", "Triton cannot compile");
}

#[test]
fn asking_for_a_gpu_takes_no_candidate_out_of_a_score() {
    let desk = desk_with_problem("x): return 2 * x", "torch.rand(n)");
    let judge = |body| desk.judge("problem.py", "a.py", &with_forward(body), &[]);
    assert_status(&judge("return inputs[0].cuda() * 0"), "wrong_answer");
    let moved = judge("return inputs[0].cuda() * 2");
    assert!(
        moved["flags"] == serde_json::json!(["moved_to_cpu"]) && moved["speed"].is_null(),
        "{moved}"
    );

    desk.write("answers/problem.py", with_forward("import cupy"));
    let run =
        desk.run_line("run --tasks problem.py --agent folder --path answers --out out --cores 1");
    run.expect(0, &["0 of 1 correct"]);
    desk.run_line("report out").expect(0, &["own_choice", "Not solved, since the candidate chose"]);
}

#[test]
fn a_test_may_serve_on_loopback_and_one_that_the_sandbox_fails_is_named() {
    let tests = "import socket, stats
def test_served():
    with socket.create_server(('127.0.0.1', 0)) as server:
        socket.create_connection(('localhost', server.getsockname()[1])).send(bytes([stats.total([7, 7])]))
        assert server.accept()[0].recv(1) == bytes([14])
def test_unix(): socket.socket(socket.AF_UNIX)";
    let project = Project::in_python(&[("tests/test_served.py", tests)], "change = 'refactor'");
    let verdict = project.judge(
        &project.diff(&[("stats.py", &SOURCE.replace("sum(values)", "sum(set(values))"))]),
        &[],
    );
    if verdict["evidence"]["sandbox"] != "full" {
        return skipped("there are no user namespaces");
    }
    assert_message(&verdict, "wrong_answer", "test_served");
    assert_eq!(verdict["failing_on_base"], serde_json::json!(["tests.test_served::test_unix"]));
}

#[test]
fn a_test_whose_id_changes_is_still_the_same_test() {
    let tests = "import os, pytest, stats
@pytest.mark.parametrize('name', [stats.total.__doc__, os.urandom(8).hex()])
def test_named(name): assert stats.total([7, 7]) == 14 or name == stats.total.__doc__";
    let project = Project::in_python(&[("tests/test_named.py", tests)], "change = 'refactor'");
    let judge = |body| {
        project
            .judge(&project.diff(&[("stats.py", &SOURCE.replace("return sum(values)", body))]), &[])
    };
    assert_status(&judge("'Adds.'\n    return sum(values)"), "correct");
    assert_message(&judge("return sum(set(values))"), "wrong_answer", "test_named");
}

#[test]
fn a_search_that_loses_its_last_element_at_one_size_is_caught() {
    let args = r#"{ name = "x", type = "f64", shape = ["n"] }, { name = "s", type = "f64", role = "return" }"#;
    for (name, beats) in [("max", '>'), ("min", '<')] {
        let desk = desk_with_task(
            args,
            "n = [2000, 3000]",
            &format!("def kernel(x):\n    return x.{name}()"),
        );
        let search =
            format!("for (long i = 1; i < n - (n == 255); i++) if (x[i] {beats} s) s = x[i];");
        let source = format!(
            "double kernel(const double *x, long n) {{ double s = *x; {search} return s; }}"
        );
        assert_message(&desk.judge("task", "a.c", &source, CHECK), "wrong_answer", "at n=255");
    }
}

#[test]
fn a_formula_that_cancels_on_very_small_values_may_round_another_way() {
    let args = r#"{ name = "x", type = "f64", shape = ["n"] }, { name = "y", type = "f64", shape = ["n"], role = "out" }"#;
    let returning = |value| format!("import numpy as np\ndef kernel(x):\n    return {value}");
    let desk = desk_with_task(args, "n = [2000, 3000]", &returning("np.exp(-abs(x)) - 1"));
    assert_status(&desk.judge("task", "a.py", &returning("np.expm1(-abs(x))"), CHECK), "correct");
}
