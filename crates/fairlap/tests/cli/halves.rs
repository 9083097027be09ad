//! Functions on arrays of 16-bit floats.

use crate::support::{Desk, assert_status};

fn desk(dtype: &str) -> Desk {
    let desk = Desk::new();
    let manifest = format!(
        "args = [
            {{ name = 'x', type = '{dtype}', shape = ['n', 'm'] }},
            {{ name = 'sums', type = '{dtype}', shape = ['n'], role = 'out' }},
        ]
        sizes = {{ n = [40, 50], m = [2000, 3000] }}"
    );
    desk.write("sums/task.toml", manifest);
    desk.write(
        "sums/reference.py",
        "def kernel(x, sums):\n    sums[:] = x.astype('f4').sum(axis=1)\n",
    );
    desk
}

#[test]
fn a_sum_may_be_reordered_but_not_kept_in_16_bits() {
    let source = |total: &str, last: &str| {
        format!(
            "void kernel(const _Float16 *x, _Float16 *sums, long n, long m) {{
                for (long i = 0; i < n; i++) {{
                    volatile {total} sum = 0;
                    for (long j = m - 1; j >= {last}; j--) sum += x[i * m + j];
                    sums[i] = sum;
                }}
            }}"
        )
    };
    let desk = desk("f16");
    let judge = |source: String| desk.judge("sums", "c.c", &source, &["--check-only"]);
    let verdict = judge(source("float", "0"));
    assert_status(&verdict, "correct");
    assert_eq!(verdict["precision"], "fp16");
    assert_status(&judge(source("_Float16", "0")), "wrong_answer");
    assert_status(&judge(source("float", "1")), "wrong_answer");
}

#[test]
fn python_works_on_bfloat16_in_single_precision() {
    let desk = desk("bf16");
    let judge = |sum: &str| {
        let source =
            format!("def kernel(x, sums):\n    assert x.dtype == 'f4'\n    sums[:] = {sum}\n");
        desk.judge("sums", "c.py", &source, &["--check-only", "--save-failure", "failure"])
    };
    assert_status(&judge("x[:, ::-1].cumsum(axis=1)[:, -1]"), "correct");
    assert_status(&judge("1.1 * x.sum(axis=1)"), "wrong_answer");
    assert!(desk.path("failure/x.npy").exists());
}

#[test]
fn a_translation_copies_only_an_array_that_it_reads_back() {
    for (dtype, body, copies) in
        [("bf16", "sums[:] = 2 * x[:, 0]", 0), ("f16", "sums[:] = x[:, 0]\n    sums *= 2", 1)]
    {
        let desk = desk(dtype);
        desk.write("sums/reference.py", format!("def kernel(x, sums):\n    {body}\n"));
        let translation = desk.run_line("translate sums --to c").out;
        assert!(translation.matches("malloc(").count() <= copies, "{translation}");
        assert_status(&desk.judge("sums", "c.c", &translation, &["--check-only"]), "correct");
    }
}

#[test]
fn a_translation_updates_in_place_unless_it_would_round_twice() {
    for (body, copies) in [
        ("x[:] = 2 * x + 1", 0),
        ("for i in range(1, len(x)):\n        x[i] += x[i - 1]", 1),
        ("for _ in range(3):\n        x *= 1.1", 1),
    ] {
        let desk = Desk::new();
        let manifest = "args = [{ name = 'x', type = 'bf16', shape = ['n'], role = 'inout' }]
            sizes = { n = [2000, 3000] }";
        desk.write("update/task.toml", manifest);
        desk.write("update/reference.py", format!("def kernel(x):\n    {body}\n"));
        let translation = desk.run_line("translate update --to c").out;
        assert_eq!(translation.matches("malloc(").count(), copies, "{translation}");
        assert_status(&desk.judge("update", "c.c", &translation, &["--check-only"]), "correct");
    }
}
