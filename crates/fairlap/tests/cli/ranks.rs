//! Candidates on real MPI ranks.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Desk, Outcome, assert_message, assert_status, repository, without_namespaces,
};

const SMALL: &str = "rows=41,cols=30,steps=4";
const ON_RANKS: &str = r#"args = [
    { name = "a", type = "i64", shape = ["m", "n"], range = [0, 99] },
    { name = "b", type = "i64", shape = ["m", "n"], role = "out" },
]
sizes = { m = [20, 30], n = [20, 30] }
mpi = { split = ["m"] }"#;
/// Adds each element's row and column, and so is only right if it knows which it was given.
const PLACES: &str = "void kernel(const long *a, long *b, long m, long n) {
    for (long at = 0; at < m * n; at++) b[at] = a[at] + 1000 * (at / n) + 1000000 * (at % n);
}";

fn halo_exchange() -> String {
    fs::read_to_string(repository("suites/starter/plate/expert_mpi.c")).unwrap()
}

fn on_plate(desk: &Desk, source: &str, more: &[&str]) -> Value {
    let options = [&["--ranks", "2", "--size", SMALL, "--rounds", "1"], more].concat();
    desk.judge("starter/plate", "plate.c", source, &options)
}

#[test]
fn a_halo_exchange_is_accepted_a_missing_one_is_wrong_and_a_deadlock_times_out() {
    let (desk, right) = (Desk::new(), halo_exchange());
    let verdict = on_plate(&desk, &right, &[]);
    assert_status(&verdict, "correct");
    assert_eq!((&verdict["mpi"]["grid"], &verdict["speed"]["rounds"]), (&json!([2]), &json!(1)));
    assert!(verdict["mpi"]["library"].as_str().unwrap().starts_with("MPICH"));

    let instead =
        |code: &str| right.replace("MPI_Sendrecv(plate", &format!("{code} MPI_Sendrecv(plate"));
    let without_halo = instead("memset(halo, 0, sizeof halo); if (0)");
    assert_status(&on_plate(&desk, &without_halo, &[]), "wrong_answer");
    let both_wait = "MPI_Recv(halo, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 9, grid, MPI_STATUS_IGNORE);";
    assert_status(&on_plate(&desk, &instead(both_wait), &["--timeout", "1"]), "timeout");
    let verdict = on_plate(&desk, &instead("if (up == 0) *(volatile int *)0 = 1;"), &[]);
    assert_message(&verdict, "crashed", "Rank 1");
    assert_eq!(desk.leftovers(), [] as [std::path::PathBuf; 0]);
}

#[test]
fn fortran_gets_blocks_in_turn_and_a_machine_without_namespaces_is_told_what_it_lacks() {
    let line =
        "run --tasks starter/nearest_earlier --agent expert --ranks 2 --size n=333 --check-only";
    let desk = Desk::new();
    desk.run_line(line).expect(0, &["1 of 1 correct"]);

    desk.write("plate.c", halo_exchange());
    let line = ["judge", "starter/plate", "plate.c", "--ranks=2", "--size", SMALL, "--check-only"];
    let confined = desk.command(&without_namespaces(), &line).output().unwrap();
    Outcome::from(confined).expect(3, &["unsupported", "user namespaces"]);
}

#[test]
fn mpi4py_gets_the_layout_that_it_asks_for() {
    let desk = Desk::new();
    desk.write("places/task.toml", ON_RANKS);
    desk.write("places/reference.c", PLACES);
    let judge = |grid: Value, axes: Value| {
        let layout =
            json!({ "grid": grid, "arrays": { "a": { "axes": axes }, "b": { "axes": axes } } });
        let source = format!(
            "# distribution = {layout}
import numpy as np
def kernel_mpi(a, b, m, n, comm):
    i, j = np.indices(a.shape)
    b[:] = a + 1000 * i + 1000000 * (2 * j + comm.rank)
"
        );
        desk.judge("./places", "places.py", &source, &["--ranks", "2", "--check-only"])
    };
    let cyclic = json!([{ "grid_dim": 0 }, { "grid_dim": 1, "scheme": "cyclic" }]);
    assert_status(&judge(json!([1, 2]), cyclic.clone()), "correct");
    assert_status(&judge(json!([2]), json!([{}, { "grid_dim": 0 }])), "wrong_answer");
    assert_status(&judge(json!([3, 1]), cyclic), "build_error");
}

#[test]
fn large_blocks_get_a_candidate_out_of_no_small_check() {
    let desk = Desk::new();
    desk.write("copy/task.toml", ON_RANKS.replace("m = [20, 30]", "m = [900, 999]"));
    let copy = "for (long at = 0; at < m * n; at++) b[at] = a[at]";
    let reference = format!("void kernel(const long *a, long *b, long m, long n) {{ {copy}; }}");
    desk.write("copy/reference.c", reference);
    let axes =
        json!({ "axes": [{ "grid_dim": 0, "scheme": "block_cyclic", "block_size": 400 }, {}] });
    let layout = json!({ "grid": [2], "arrays": { "a": axes, "b": axes } });
    for (error, status) in [("0", "correct"), ("(m < 400)", "wrong_answer")] {
        let source = format!(
            "// distribution = {layout}
#include <mpi.h>
void kernel_mpi(const long *a, long *b, long m, long n, MPI_Fint comm) {{ {copy} + {error}; }}"
        );
        let verdict = desk.judge("./copy", "copy.c", &source, &["--ranks=2", "--check-only"]);
        assert_status(&verdict, status);
    }
}

#[test]
fn scaling_keeps_the_size_and_then_the_work_for_each_rank() {
    let desk = Desk::new();
    desk.write("plate.c", halo_exchange());
    let line =
        ["scaling", "starter/plate", "plate.c", "--ranks", "2", "--rounds", "1", "--size", SMALL];
    let points = desk.run(&[&line[..], &["--json"]].concat()).json();
    let facts = |it: &Value| {
        json!([it["growth"], it["verdict"]["mpi"]["ranks"], it["verdict"]["size"]["rows"]])
    };
    let found = Value::from_iter(points.as_array().unwrap().iter().map(facts));
    let expected = json!([["strong", 1, 41], ["strong", 2, 41], ["weak", 1, 41], ["weak", 2, 82]]);
    assert_eq!(found, expected);
    assert_eq!(points[2]["efficiency"]["value"], 1.0);
    desk.run(&["scaling", "starter/ema", "plate.c"]).expect(2, &["[mpi]"]);
    desk.run(&["show", "starter/plate", "--ranks", "4", "--size", SMALL])
        .expect(0, &["kernel_mpi(", "4 MPI ranks"]);
}
