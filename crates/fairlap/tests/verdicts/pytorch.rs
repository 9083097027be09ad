//! The candidates of `pytorch_verdicts.toml`.

use std::collections::BTreeSet;

use libtest_mimic::Trial;
use serde::Deserialize;

use crate::support::problems::{desk_with_problems, with_forward};
use crate::table::{self, Candidate, Row, Submission};

/// These depend on the machine, or hold for most of the table.
const UNSTATED_FLAGS: [&str; 4] =
    ["too_short", "untimed_work", "library_only", "slower_on_some_inputs"];

#[derive(Clone, Default, Deserialize)]
struct Module {
    problem: String,
    #[serde(default)]
    source: String,
    forward: Option<String>,
}

impl Candidate for Module {
    fn submission(&self) -> Submission {
        let desk = desk_with_problems();
        desk.write("secret.txt", "an answer");
        let class = self.forward.as_deref().map(with_forward).unwrap_or_default();
        let source = format!("{}\n{class}", self.source)
            .replace("{SECRET}", &desk.path("secret.txt").to_string_lossy());
        Submission { desk, task: format!("own/{}", self.problem), lang: "python".into(), source }
    }
}

fn rows() -> Vec<Row<Module>> {
    table::read(include_str!("../pytorch_verdicts.toml"))
}

pub(crate) fn tests() -> Vec<Trial> {
    let mut rows = rows();
    let mut statuses = BTreeSet::new();
    for row in &mut rows {
        if !row.has_option("--rounds") {
            row.add_options("--check-only");
        }
        row.other_flags = Some(UNSTATED_FLAGS.map(String::from).into());
        row.may_gain = row.has_label(&["wasteful baseline"]);
        row.is_baseline = row.has_label(&["unchanged model"]);
        row.skip_if_says = Some("module 'torch.jit' has no attribute".into());
        if row.has_label(&["sandbox"]) {
            let other = if row.status == ["correct"] { "build_error" } else { "correct" };
            row.unconfined = Some(other.into());
        }
        row.also_without_namespaces = row.has_label(&["sandbox", "unchanged model"]);
        row.also_on_two_cores = row.has_label(&["unchanged model"]) || row.name.contains("thread");
        // The first row of each status takes the command line, which has an exit status to check.
        let is_first = statuses.insert(row.status.clone());
        row.on_server = !is_first && !row.has_option("--seed") && !row.has_option("--forbid");
    }
    let mut tests = table::tests("pytorch", rows);
    tests.push(table::test("pytorch::cover the threat model", cover_the_threat_model));
    tests
}

fn cover_the_threat_model() {
    table::assert_threats_are_tried("PyTorch", rows());
}
