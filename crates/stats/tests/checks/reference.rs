//! Seeded samples, whose statistics `reference.py` works out with SciPy and statsmodels.

use std::io::Write;
use std::process::{Command, Stdio};

use fairlap_stats::*;
use serde_json::{Value, json};

use crate::{Dice, singles};

fn case(dice: &mut Dice, size: usize) -> Value {
    let mut draw = |one: &dyn Fn(&mut Dice) -> f64| Vec::from_iter((0..size).map(|_| one(dice)));
    let (first, second) = (draw(&|it| it.hit(0.6)), draw(&|it| it.hit(0.4)));
    let (logs, p_values) = (draw(&|it| 0.3 + it.normal()), draw(&|it| it.between(0.0, 0.3)));
    let tied = draw(&|it| it.between(0.0, 6.0).floor());

    let ends = |it: Option<Estimate>| it.map(|it| json!([it.value, it.interval]));
    let both = || first.iter().copied().zip(second.iter().copied());
    let tables: Vec<_> = both()
        .map(|(first, second)| Outcomes { tasks: 1.0, first, second, both: first * second })
        .collect();
    let changes: Vec<_> = both().map(|(a, b)| b - a).collect();
    let count = |change: f64| changes.iter().filter(|it| **it == change).count();
    let pairs: Vec<_> = logs.iter().copied().zip(tied.iter().copied()).collect();
    let in_twos: Vec<_> =
        logs.chunks(2).map(|it| Cluster { sum: it.iter().sum(), weight: 2.0 }).collect();
    json!({
        "first": first, "second": second, "logs": logs, "p_values": p_values, "tied": tied,
        "ours": {
            "share": ends(clustered_share(&singles(&first))),
            "mean": ends(clustered_mean(&singles(&logs))),
            "mean_in_twos": ends(clustered_mean(&in_twos)),
            "sign_flip": sign_flip_p(&singles(&logs)),
            "sign_flip_interval": sign_flip_mean(&singles(&logs)).and_then(|it| it.interval),
            "sign_flip_of_changes": sign_flip_p(&singles(&changes)),
            "mcnemar": mcnemar(count(1.0), count(-1.0)),
            "kappa": ends(kappa(&tables)),
            "spearman": rank_correlation(&pairs, size as f64).map(|it| it.value),
            "q_values": benjamini_hochberg(&p_values),
            "pass_at_3": pass_at_k(count(1.0), size, 3),
            "detectable": detectable_mean(&singles(&logs), 1),
        },
    })
}

#[test]
fn the_statistics_agree_with_scipy_and_statsmodels() {
    let Some(python) = std::env::var_os("FAIRLAP_TEST_TOOLS") else {
        let line =
            b"SKIPPED, since FAIRLAP_TEST_TOOLS names no Python with SciPy; scripts/test sets it\n";
        return std::io::stderr().write_all(line).unwrap();
    };
    let mut dice = Dice::new(3);
    let cases = [8, 8, 10, 12, 14, 16, 18, 40, 200, 1000].map(|size| case(&mut dice, size));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/checks/reference.py");
    let mut child = Command::new(python).arg(script).stdin(Stdio::piped()).spawn().unwrap();
    serde_json::to_writer(child.stdin.take().unwrap(), &cases).unwrap();
    assert!(child.wait().unwrap().success());
}
