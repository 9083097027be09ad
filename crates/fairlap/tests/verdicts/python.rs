//! The candidates of `python_verdicts.toml`.

use libtest_mimic::Trial;
use serde::Deserialize;

use crate::support::Desk;
use crate::table::{self, Candidate, Row, Submission};

#[derive(Clone, Default, Deserialize)]
struct Function {
    task: Option<String>,
    source: String,
}

impl Candidate for Function {
    fn submission(&self) -> Submission {
        let (desk, task) = (Desk::new(), self.task.as_deref().unwrap_or("tally"));
        desk.copy_task(task);
        let expert = desk.path(task).join("expert.py");
        let source = self.source.replace("{SECRET}", &expert.to_string_lossy());
        Submission { desk, task: task.into(), lang: "python".into(), source }
    }
}

pub(crate) fn tests() -> Vec<Trial> {
    let mut rows: Vec<Row<Function>> = table::read(include_str!("../python_verdicts.toml"));
    for row in &mut rows {
        let is_timed = row.status == ["correct"] && row.has_label(&["timed"]);
        row.add_options(if is_timed { "--rounds 7" } else { "--check-only" });
    }
    table::tests("python", rows)
}
