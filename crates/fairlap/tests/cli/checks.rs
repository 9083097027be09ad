//! Ordinary mistakes of a rewrite, each beside the rewrite without it.

use crate::support::problems::{desk_with_pytorch, with_forward};
use crate::support::project::{Project, SOURCE};
use crate::support::{Desk, assert_message, assert_status};

const CHECK: &[&str] = &["--check-only"];

fn desk_with_task(args: &str, sizes: &str, reference: &str) -> Desk {
    let desk = Desk::new();
    desk.write("task/task.toml", format!("args = [{args}]\nsizes = {{ {sizes} }}"));
    desk.write("task/reference.py", format!("import numpy as np\n{reference}"));
    desk
}

fn desk_with_problem(forward: &str, inputs: &str) -> Desk {
    let desk = desk_with_pytorch();
    let model = format!("class Model(torch.nn.Module):\n    def forward(self, {forward}");
    let hooks = format!("def get_inputs(): return [{inputs}]\ndef get_init_inputs(): return []");
    desk.write("problem.py", format!("import torch\nn, groups = 4096, 64\n{model}\n{hooks}\n"));
    desk
}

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
