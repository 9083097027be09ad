//! Judges kernels in HPCAgent-Bench's current format.

use serde_json::Value;

use crate::support::{Desk, assert_message, assert_status, repository};

const QUICKLY: [&str; 3] = ["--check-only", "--size", "S"];

fn desk() -> Desk {
    let (desk, path) = (Desk::new(), repository("crates/task/tests/fixtures/checkout-current"));
    desk.run(&["suite", "add", "hpc", &path.to_string_lossy()]).expect(0, &[]);
    desk
}

fn check(desk: &Desk, task: &str, file: &str, source: &str) -> Value {
    desk.judge(&format!("hpc/{task}"), file, source, &QUICKLY)
}

#[test]
fn a_pinned_setting_is_a_constant_and_an_outputs_tail_is_free() {
    let right = "#include <stdint.h>
    void pick_above_fp64(int64_t *count, const int32_t *order, int64_t *picked, const double *x, int64_t N, double gain) {
        *count = 0;
        for (int64_t i = 0; i < N; i++) { picked[*count] = order[i]; *count += gain * x[order[i]] > 0.25; }
    }";
    let desk = desk();
    let verdict = check(&desk, "pick_above", "c.c", right);
    assert_status(&verdict, "correct");
    desk.run_line("show hpc/pick_above --size limit=0.5").expect(2, &["is a constant"]);
    assert!(verdict["baseline"]["fallback"].is_null(), "{verdict}");
    assert_message(
        &check(&desk, "pick_above", "c.c", &right.replace("= order[i];", "= i;")),
        "wrong_answer",
        "picked[",
    );
}

#[test]
fn indexes_count_from_one_in_fortran() {
    let right = "subroutine pick(count, order, picked, x, n, gain) bind(C, name='pick_above_fp64')
      use iso_c_binding
      integer(c_int64_t), value :: n
      real(c_double), value :: gain
      integer(c_int64_t) :: count(1), picked(n)
      integer(c_int32_t) :: order(n)
      real(c_double) :: x(n)
      count(1) = 0
      do i = 1, n
        if (gain * x(order(i)) <= 0.25d0) cycle
        count(1) = count(1) + 1
        picked(count(1)) = order(i)
      end do
    end subroutine";
    let desk = desk();
    assert_status(&check(&desk, "pick_above", "c.f90", right), "correct");
    let from_zero = right.replace("= order(i)", "= order(i) - 1");
    assert_status(&check(&desk, "pick_above", "c.f90", &from_zero), "wrong_answer");
}

#[test]
fn the_machine_learning_track_is_judged_in_bfloat16() {
    let desk = desk();
    let translation = desk.run_line("translate hpc/dense_layer --to c");
    translation.expect(0, &["to_bf16(", "from_bf16(weight["]);
    assert_status(&check(&desk, "dense_layer", "c.c", &translation.out), "correct");
    let python =
        |sum: &str| format!("def linear_with_bias(x, weight, bias, out):\n    out[:] = {sum}\n");
    assert_status(
        &check(&desk, "dense_layer", "c.py", &python("bias + (x[:, None] * weight).sum(2)")),
        "correct",
    );
    let without_a_term = python("bias + x[:, 1:] @ weight.T[1:]");
    assert_status(&check(&desk, "dense_layer", "c.py", &without_a_term), "wrong_answer");
}

#[test]
fn each_sparse_format_holds_the_same_matrix() {
    let formats = [
        ("csc", "const long *at, const long *start, const double *x, double *y, long N, long nnz",
         "for (long j = 0; j < N; j++) for (long k = start[j]; k < start[j + 1]; k++) y[at[k]] += a[k] * x[j];"),
        ("bsr:4", "const long *at, const long *start, const double *x, double *y, long edge, long rows, long blocks, long N",
         "for (long i = 0; i < rows; i++) for (long k = start[i]; k < start[i + 1]; k++) for (int e = 0; e < 16; e++)
              y[i * edge + e / 4] += a[16 * k + e] * x[at[k] * edge + e % 4];"),
        ("dia", "const long *offset, const double *x, double *y, long count, long N",
         "if (count != 3 || offset[0] != -1) return;
          for (long d = 0; d < count; d++) for (long j = 0; j < N; j++)
              if (j >= offset[d] && j - offset[d] < N) y[j - offset[d]] += a[d * N + j] * x[j];"),
        ("ell", "const long *at, const double *x, double *y, long width, long N",
         "for (long k = 0; k < N * width; k++) if (at[k] != -1) y[k / width] += a[k] * x[at[k]];"),
    ];
    let desk = desk();
    for (format, parameters, body) in formats {
        let source = format!(
            "void band_product_{}_fp64(const double *a, {parameters}, double shift) {{
                {body}
                for (long i = 0; i < N; i++) y[i] += shift;
            }}",
            &format[..3]
        );
        let task = format!("band_product[{format}]");
        assert_status(&check(&desk, &task, "c.c", &source), "correct");
        if format == "csc" {
            let as_rows = source.replace("y[at[k]] += a[k] * x[j]", "y[j] += a[k] * x[at[k]]");
            assert_status(&check(&desk, &task, "c.c", &as_rows), "wrong_answer");
        }
    }
    desk.run_line("tasks hpc/band_product[jds]").expect(2, &["choose from", "bsr:8"]);
    desk.run_line("tasks hpc/band_product[csc] --export harbor --out harbor").expect(0, &[]);
    let folder =
        std::fs::read_dir(desk.path("harbor")).unwrap().flatten().find(|it| it.path().is_dir());
    let script = std::fs::read_to_string(folder.unwrap().path().join("tests/test.sh")).unwrap();
    assert!(script.contains("band_product.yaml[csc]"), "{script}");
}

#[test]
fn an_operator_for_gpus_runs_on_ranks_without_them() {
    let source = "#include <mpi.h>
    #include <stdint.h>
    typedef union { uint32_t bits; float value; } Wide;
    static float wide(uint16_t bits) { return (Wide){(uint32_t)bits << 16}.value; }
    void dist_row_shares_mpi(uint16_t *out, const uint16_t *scale, const uint16_t *x, long rows, long width, MPI_Fint comm) {
        for (long i = 0; i < rows; i++) {
            float sum = 0;
            for (long j = 0; j < width; j++) sum += wide(x[i * width + j]);
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_FLOAT, MPI_SUM, MPI_Comm_f2c(comm));
            for (long j = 0; j < width; j++)
                out[i * width + j] = ((Wide){.value = wide(scale[i]) * wide(x[i * width + j]) / sum}.bits + 0x8000) >> 16;
        }
    }";
    let (desk, options) = (desk(), [&QUICKLY[..], &["--ranks", "2"]].concat());
    assert_status(&desk.judge("hpc/dist_row_shares", "c.c", source, &options), "correct");
    assert_message(
        &desk.judge("hpc/dist_row_shares", "c.cu", source, &options),
        "unsupported",
        "several GPUs",
    );
}

#[test]
fn indexes_that_only_the_code_for_gpus_can_make_are_unsupported() {
    let (desk, folder) =
        (Desk::new(), "suite/hpcagent_bench/benchmarks/machine_learning/dist_row_shares");
    desk.copy("crates/task/tests/fixtures/checkout-current", "suite");
    let manifest = format!("{folder}/dist_row_shares.yaml");
    let text = std::fs::read_to_string(desk.path(&manifest)).unwrap();
    desk.write(&manifest, text.replace("(rows,)\", dtype: bf16", "(rows,)\", dtype: int64"));
    assert_message(&desk.judge(folder, "c.py", "", &QUICKLY), "unsupported", "several GPUs");
}
