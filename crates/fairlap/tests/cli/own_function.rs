//! From a user's own function to a verdict.

use crate::support::{Desk, assert_message, assert_status};

#[test]
fn the_example_task_accepts_its_own_reference() {
    let desk = Desk::new();
    desk.run(&["new", "example"]).expect(0, &["task.toml", "Next: fairlap judge example"]);
    desk.run_line("run --tasks example --agent baseline --cores 1 --check-only")
        .expect(0, &["1 of 1 correct"]);
    desk.run(&["new", "example"]).expect(2, &["help:"]);
}

/// It must be accepted as it stands, and refused once `wrong` replaces `right`.
fn judge_own_signature(file: &str, source: &str, [right, wrong]: [&str; 2], size: &str) {
    let desk = Desk::new();
    desk.write(file, source);
    if size == "full" {
        desk.run(&["new", "mine", "--from", file]).expect(0, &["Fitted"]);
    } else {
        // These sizes need no fitting, which takes all cores.
        fairlap_authoring::scaffold(&desk.path("mine"), Some(&desk.path(file)), None).unwrap();
    }
    let judge = |source: &str| desk.judge("mine", file, source, &["--rounds", "2", "--size", size]);
    assert_status(&judge(source), "correct");
    assert_status(&judge(&source.replace(right, wrong)), "wrong_answer");
}

#[test]
fn a_rewrite_in_c_keeps_the_users_own_signature() {
    let source = "#include <stddef.h>\nstatic double pair_sum(size_t n, const double *a) {\n    double s = 0;\n    \
        for (size_t i = 0; i < n; i++)\n        for (size_t j = 0; j < n; j++) s += a[i] * a[j] * a[j];\n    return s;\n}\n\
        int main(void) { double a[1] = {1}; return pair_sum(1, a) != 1; }\n";
    judge_own_signature("slow.c", source, ["j = 0", "j = 1"], "full");
}

#[test]
fn a_rewrite_in_cpp_keeps_the_users_own_signature() {
    let source = "void row_sums(const float *m, float *out, int rows, int cols) {\n    for (int i = 0; i < rows; i++) {\n        \
        out[i] = 0;\n        for (int j = 0; j < cols; j++) out[i] += m[i * cols + j];\n    }\n}\n";
    judge_own_signature("slow.cpp", source, ["i * cols", "i * (cols - 1)"], "tiny");
}

#[test]
fn a_rewrite_in_fortran_keeps_the_users_own_signature() {
    let source = "subroutine relax(n, a, b)\n  integer, intent(in) :: n\n  real(8), intent(in) :: a(n)\n  real(8), intent(inout) :: b(n)\n  \
        integer :: i\n  do i = 1, n\n    b(i) = b(i) + sin(a(i))\n  end do\nend subroutine\n";
    judge_own_signature("slow.f90", source, ["do i = 1", "do i = 2"], "tiny");
}

#[test]
fn inputs_that_nearly_match_are_checked_and_a_constant_answer_is_flagged() {
    let desk = Desk::new();
    let manifest = r#"args = [
        { name = "text", type = "u8", shape = ["n"] },
        { name = "word", type = "u8", shape = [12] },
        { name = "found", type = "i32", shape = [1], role = "out" },
    ]
    sizes = { n = [5000, 6000] }"#;
    let source =
        "void kernel(const unsigned char *text, const unsigned char *word, int *found, long n) {
        *found = 0;
        for (long at = 0; at + 12 <= n; at++) *found += !__builtin_memcmp(text + at, word, 12);
    }";
    desk.write("find/task.toml", manifest);
    desk.write("find/reference.c", source);
    let verdict =
        desk.judge("find", "c.c", &source.replace("+=", "*="), &["--check-only", "--seed", "1"]);
    assert_status(&verdict, "wrong_answer");
    assert_eq!(verdict["flags"][0], "constant_reference");
}

#[test]
fn a_shape_that_is_too_small_is_the_tasks_fault() {
    let desk = Desk::new();
    desk.copy_task("faint");
    std::fs::remove_file(desk.path("faint/reference.py")).unwrap();
    let source = "void kernel(const double *x, double *y, long n) { for (long i = 0; i < n; i++) y[i] = 2 * x[i + 1]; }";
    desk.write("faint/reference.c", source);
    let verdict = desk.judge("faint", "c.c", source, &[]);
    assert_message(&verdict, "judge_error", "read outside an array");
}
