//! `import csv`, `report` and `compare`, on tables whose figures can be worked out on paper.

mod comparisons;
mod importing;
mod metrics;
pub(crate) mod page;
mod papers;
mod provenance;
mod rejudged;
mod scores;

use serde_json::Value;

use crate::support::Desk;

#[track_caller]
fn import(desk: &Desk, out: &str, table: &str) {
    desk.write("table.csv", table);
    desk.run_line(&format!("import csv table.csv --out {out}")).expect(0, &[]);
}

/// With the table in the folder `run`.
#[track_caller]
fn desk_with(table: &str) -> Desk {
    let desk = Desk::new();
    import(&desk, "run", table);
    desk
}

/// `rows` gives the lines of one task.
fn table(header: &str, tasks: usize, rows: impl Fn(usize) -> String) -> String {
    format!("{header}\n{}\n", Vec::from_iter((0..tasks).map(rows)).join("\n"))
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    let is_near =
        found.as_f64().is_some_and(|it| (it - expected).abs() < 5e-4 * expected.abs().max(1.0));
    assert!(is_near, "{found} is not {expected}");
}

#[track_caller]
fn assert_values(figures: &Value, expected: &[(&str, f64)]) {
    for (name, value) in expected {
        assert!(figures[name].is_object(), "no {name} in {figures}");
        assert_near(&figures[name]["value"], *value);
    }
}
