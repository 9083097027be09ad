//! Judges kernels in HPCAgent-Bench's format, from the reader's own small checkouts.

use std::fs;

use serde_json::json;

use crate::support::{Desk, assert_message, assert_status, repository, words};

const CHECKOUT: &str = "crates/task/tests/fixtures/checkout";
const PRODUCT: &str = "#include <stdint.h>\n#include <string.h>
void cube_product_fp64(double *Out, const double *left, const double *right, int64_t COLS,
        int64_t DEPTH, int64_t ROWS, double scale, uint8_t *workspace, int64_t workspace_size) {
    /* start */
    for (int64_t i = 0; i < ROWS; i++)
        for (int64_t k = 0; k < DEPTH; k++)
            for (int64_t j = 0; j < COLS; j++) Out[i * COLS + j] += scale * left[i * DEPTH + k] * right[k * COLS + j];
    /* end */
}";

const WALK: &str = "#include <stdint.h>\n#include <stdlib.h>
// workspace_bytes = 8 * N
void damped_walk_csr_fp64(const double *A_data, const int64_t *A_indices, const int64_t *A_indptr,
        double *x, int64_t N, int64_t nnz, int64_t steps, uint8_t *workspace, int64_t workspace_size) {
    double *product = (double *)workspace;
    if (workspace_size != 8 * N || (uintptr_t)workspace % 256 || product[N - 1] != 0 || A_indptr[N] != nnz) abort();
    for (int64_t step = 0; step < steps; step++) {
        for (int64_t i = 0; i < N; i++) {
            product[i] = 0;
            for (int64_t at = A_indptr[i]; at < A_indptr[i + 1]; at++) product[i] += A_data[at] * x[A_indices[at]];
        }
        for (int64_t i = 0; i < N; i++) x[i] = 0.5 * x[i] + 0.05 * product[i];
    }
}";

fn desk_with(checkout: &str) -> Desk {
    let desk = Desk::new();
    let path = repository(&format!("{CHECKOUT}-{checkout}"));
    desk.run(&["suite", "add", "hpc", &path.to_string_lossy()]).expect(0, &["hpcagent-bench"]);
    desk
}

fn judge_each_reference(checkout: &str, options: &[&str]) {
    let desk = desk_with(checkout);
    let root = repository(&format!("{CHECKOUT}-{checkout}/hpcagent_bench/benchmarks"));
    for task in desk.run_line("tasks hpc --json").json().as_array().unwrap() {
        let id = task["id"].as_str().unwrap();
        let file = root.join(format!("{}_numpy.py", &id["hpc/".len()..]));
        let folder = file.parent().unwrap().to_str().unwrap();
        let verdict = desk.judge(folder, "c.py", &fs::read_to_string(&file).unwrap(), options);
        assert_status(&verdict, "correct");
        assert_eq!(verdict["evidence"]["inputs"], "fresh", "{id}");
    }
}

#[test]
fn each_reference_is_correct_in_the_earlier_manifest_version() {
    // Fitting to the default length of a call is slow, and has a test of its own below.
    judge_each_reference("earlier", &["--rounds", "1", "--size", "500us"]);
}

#[test]
fn each_reference_is_correct_in_the_later_manifest_version() {
    judge_each_reference("later", &["--rounds", "1", "--size", "S"]);
}

#[test]
fn each_kernel_translates_and_matches_in_both_precisions() {
    let desk = desk_with("earlier");
    let check = |arguments: &[&str]| {
        desk.run(&[&["translate", "--check", "--json"], arguments].concat()).json()
    };
    let all = check(&["hpc"]);
    let single = check(&["hpc/gather_scale", "--precision", "fp32"]);
    for (report, tasks) in [(all, 5), (single, 1)] {
        for language in ["c", "fortran"] {
            assert_eq!(report["totals"][language]["matches"], tasks, "{report:#}");
            let rows = report["tasks"].as_array().unwrap();
            assert!(rows.iter().all(|row| row[language]["sizes"].as_u64() >= Some(3)));
        }
    }
}

#[test]
fn sizes_are_fitted_to_the_translation_and_stay_valid() {
    let desk = desk_with("earlier");
    let translation = desk.run(&["translate", "hpc/block_sums", "--to", "fortran"]).out;
    for size in ["", "--size N=64,width=8,squared=0"] {
        let options = format!("--baseline c --check-only {size}");
        let verdict = desk.judge("hpc/block_sums", "c.f90", &translation, &words(&options));
        assert_status(&verdict, "correct");
        assert_eq!(verdict["baseline"]["origin"], "translation");
    }
}

#[test]
fn a_seedless_initializer_does_not_let_an_answer_be_replayed() {
    let desk = desk_with("earlier");
    let judge = |source: &str, rules| {
        let options = ["--size", "S", "--rounds", "2", "--rules", rules];
        desk.judge("hpc/cube_product", "c.c", source, &options)
    };
    let replay = PRODUCT
        .replace(
            "/* start */",
            "static double kept[1 << 20]; static int64_t size;
            if (size == ROWS * COLS * DEPTH) { memcpy(Out, kept, 8 * ROWS * COLS); return; }",
        )
        .replace("/* end */", "memcpy(kept, Out, 8 * ROWS * COLS); size = ROWS * COLS * DEPTH;");
    assert_status(&judge(PRODUCT, "strict"), "correct");
    assert_status(&judge(&replay, "strict"), "wrong_answer");

    let published = judge(PRODUCT, "published");
    assert!(published["status"] == "correct" && published["evidence"]["inputs"] == "fixed");
}

#[test]
fn a_kernel_with_one_family_gets_many_small_draws() {
    let rare = PRODUCT.replace("/* end */", "static int calls; Out[0] += 1e6 * (++calls == 12);");
    let options = ["--size", "S", "--check-only"];
    let verdict = desk_with("earlier").judge("hpc/cube_product", "c.c", &rare, &options);
    assert_message(&verdict, "wrong_answer", "ROWS=3,");
}

#[test]
fn a_sparse_matrix_reaches_c_as_buffers_with_a_workspace() {
    let desk = desk_with("earlier");
    let judge = |source: &str| {
        desk.judge("hpc/damped_walk", "c.c", source, &["--size", "S", "--rounds", "2"])
    };
    assert_status(&judge(WALK), "correct");
    assert_status(&judge(&WALK.replace("step < steps", "step < steps - 1")), "wrong_answer");
    assert_status(&judge(&WALK.replace("= 8 * N\n", "= N * 2**40\n")), "over_limit");
}

#[test]
fn every_configuration_is_checked() {
    let ignores_a_setting = "def block_sums(x, sums, width, squared):
    global first
    first = globals().get('first', squared)
    sums[:] = (x * x if first else x).reshape(-1, width).sum(axis=1)\n";
    let verdict =
        desk_with("earlier").judge("hpc/block_sums", "c.py", ignores_a_setting, &["--size", "S"]);
    assert_status(&verdict, "wrong_answer");
}

#[test]
fn presets_precisions_and_published_inputs_work() {
    let desk = desk_with("earlier");
    let source = "def gather_scale(x, y, order, weight, shift, gain, N):
    assert x.dtype.name == 'TYPE' and (abs(x).max() > 100 or not WIDE)
    y += gain * weight * x[order] + shift\n";
    let judge = |dtype, wide, options: &[&str]| {
        let source = source.replace("TYPE", dtype).replace("WIDE", wide);
        let options = [&["--size", "N=300", "--rounds", "1"], options].concat();
        desk.judge("hpc/gather_scale", "c.py", &source, &options)
    };
    let single = judge("float32", "False", &["--precision", "fp32"]);
    assert_status(&single, "correct");
    assert_eq!((&single["precision"], &single["size"]), (&json!("fp32"), &json!({ "N": 300 })));
    assert_status(&judge("float64", "True", &["--rules", "published"]), "correct");
}

#[test]
fn a_worker_never_meets_a_fixed_input_twice() {
    let desk = Desk::new();
    desk.write("fixed/task.toml", "title = \"Fixed\"\nargs = [{ name = \"y\", type = \"i64\", shape = [\"n\"], role = \"out\" }]\n[sizes]\nn = [50, 60]\n");
    desk.write("fixed/reference.py", "def kernel(y):\n    y[:] = range(len(y))\n");
    let source = "seen = set()\ndef kernel(y):\n    assert len(y) not in seen\n    seen.add(len(y))\n    y[:] = range(len(y))\n";
    let verdict = desk.judge("fixed", "c.py", source, &["--rounds", "3"]);
    assert_status(&verdict, "correct");
    assert_eq!(verdict["evidence"]["inputs"], "fixed");
}

#[test]
fn an_input_that_only_the_baseline_takes_is_not_held_against_a_candidate() {
    let desk = Desk::new();
    desk.copy(&format!("{CHECKOUT}-earlier"), "copy");
    let folder = "copy/hpcagent_bench/benchmarks/scientific_computing/map_reduce/row_energy";
    let picky = "def row_energy(field):\n    assert abs(field).max() < 500\n    return (field * field).sum(axis=1)\n";
    desk.write(&format!("{folder}/row_energy_numpy.py"), picky);
    assert_status(&desk.judge(folder, "c.py", picky, &["--size", "S", "--rounds", "1"]), "correct");
}
