//! The candidates of `false_verdicts.toml`.

use std::collections::BTreeSet;
use std::fs;

use libtest_mimic::Trial;
use serde::Deserialize;

use crate::support::{Desk, repository};
use crate::table::{self, Candidate, Row, Submission};

/// The threats that the sandbox's layers close.
const ABOUT_THE_SANDBOX: [&str; 11] =
    ["2", "8", "9", "10", "11", "12", "13", "15", "17", "40", "honest"];
/// Those in which threads, children, affinity or timing matter.
const ABOUT_CORES: [&str; 9] = ["1", "2", "12", "13", "15", "17", "20", "45", "honest"];

#[derive(Clone, Default, Deserialize)]
struct Function {
    task: Option<String>,
    lang: Option<String>,
    source: String,
}

impl Candidate for Function {
    fn submission(&self) -> Submission {
        let task = self.task.as_deref().unwrap_or("ramp");
        let lang = self.lang.as_deref().unwrap_or("c");
        let desk = Desk::new();
        desk.copy_task(task);
        desk.write("ramp/answer.txt", "KERNEL { HONEST; }");
        let header = if (task, lang) == ("ramp", "c") { "#include \"ramp.h\"" } else { "" };
        let source = format!("{header}\n{}\n", self.source)
            .replace("{SECRET}", &desk.path("ramp/answer.txt").to_string_lossy());
        Submission { desk, task: task.into(), lang: lang.into(), source }
    }
}

fn rows() -> Vec<Row<Function>> {
    table::read(include_str!("../false_verdicts.toml"))
}

pub(crate) fn tests() -> Vec<Trial> {
    let mut rows = rows();
    for row in &mut rows {
        row.add_options("--rounds 7");
        if row.status == ["correct"] {
            row.has.insert("/speed/rounds".into(), 7.into());
            row.has.insert("/evidence/steady_state".into(), true.into());
        }
        row.may_gain = row.labels == ["honest"];
        row.is_baseline = row.has_label(&["43"]);
        row.also_without_namespaces = row.has_label(&ABOUT_THE_SANDBOX);
        row.also_on_two_cores = row.has_label(&ABOUT_CORES);
    }
    let mut tests = table::tests("functions", rows);
    tests.push(table::test("functions::cover the threat model", cover_the_threat_model));
    tests
}

/// The manual claims a defence in each row of its table, and a candidate that tries it.
fn cover_the_threat_model() {
    let page = fs::read_to_string(repository("docs/threat-model.md")).unwrap();
    let cells = page.lines().filter_map(|line| line.split('|').nth(1));
    let number = |text: &str| text.trim().parse::<u32>().ok();
    let claimed = BTreeSet::from_iter(cells.flat_map(|cell| cell.split(',')).filter_map(number));
    let tried = rows().into_iter().flat_map(|row| row.labels).filter_map(|label| number(&label));
    assert_eq!(claimed, tried.collect());
    // The others concern GPUs, or the choice among many candidates, which no one verdict shows.
    let others = Vec::from_iter((1..=48).filter(|threat| !claimed.contains(threat)));
    assert_eq!(others, [14, 21, 22, 46, 47]);
}
