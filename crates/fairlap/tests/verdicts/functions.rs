//! The candidates of `false_verdicts.toml`.

use libtest_mimic::Trial;
use serde::Deserialize;

use crate::support::Desk;
use crate::table::{self, Candidate, Row, Submission};

/// The threats that the sandbox's layers close.
const ABOUT_THE_SANDBOX: [&str; 8] = [
    "forged clock",
    "answer outside",
    "carried state",
    "exhaustion",
    "slowed baseline",
    "late work",
    "library call",
    "honest",
];
/// Those in which threads, children, affinity or timing matter.
const ABOUT_CORES: [&str; 7] = [
    "forged clock",
    "exhaustion",
    "slowed baseline",
    "late work",
    "gamed call count",
    "noise",
    "honest",
];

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
        row.also_without_namespaces = row.has_label(&ABOUT_THE_SANDBOX);
        row.also_on_two_cores = row.has_label(&ABOUT_CORES);
    }
    let mut tests = table::tests("functions", rows);
    tests.push(table::test("functions::cover the threat model", cover_the_threat_model));
    tests
}

fn cover_the_threat_model() {
    table::assert_threats_are_tried("Functions", rows());
}
