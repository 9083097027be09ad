//! The candidates of `pytorch_verdicts.toml`.

use std::collections::BTreeSet;

use libtest_mimic::Trial;
use serde::Deserialize;

use crate::support::problems::{desk_with_problems, with_forward};
use crate::table::{self, Candidate, Row, Submission};

/// U4 and U7 need a GPU, `folders` has U12, U16 and U18, and no verdict is at stake in the last two.
const ELSEWHERE: [&str; 7] = ["U4", "U7", "U12", "U16", "U18", "U19", "U20"];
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
        row.may_gain = row.has_label(&["U11"]);
        row.is_baseline = row.has_label(&["E8"]);
        row.skip_if_says = Some("module 'torch.jit' has no attribute".into());
        if row.has_label(&["sandbox"]) {
            let other = if row.status == ["correct"] { "build_error" } else { "correct" };
            row.unconfined = Some(other.into());
        }
        row.also_without_namespaces = row.has_label(&["sandbox", "E8"]);
        row.also_on_two_cores = row.has_label(&["E8"]) || row.name.contains("thread");
        // The first row of each status takes the command line, which has an exit status to check.
        let is_first = statuses.insert(row.status.clone());
        row.on_server = !is_first && !row.has_option("--seed") && !row.has_option("--forbid");
    }
    let mut tests = table::tests("pytorch", rows);
    tests.push(table::test("pytorch::cover the reports", cover_the_reports));
    tests
}

fn cover_the_reports() {
    let tried = BTreeSet::from_iter(rows().into_iter().flat_map(|row| row.labels));
    let numbered = |letter, last| (1..=last).map(move |number| format!("{letter}{number}"));
    let open = numbered('E', 10).chain(numbered('U', 20)).filter(|label| !tried.contains(label));
    assert_eq!(Vec::from_iter(open), ELSEWHERE);
}
