//! The statement of a patch task.

use itertools::Itertools;

use super::conditions::Conditions;
use super::markdown::{bullets, fenced};
use crate::patch::{Change, JUNIT, Repository};
use crate::{Task, listed};

/// It says nothing of hidden tests but that there are some.
pub fn patch_statement(task: &Task, repository: &Repository, conditions: &Conditions) -> String {
    let new_test = "Add tests. At least one must fail without your change, and also if the Python functions that you add did nothing.";
    let rules = [
        Some("Change the repository. Your answer is its diff, new files included: `git add -A && git diff --cached --binary`.".to_owned()),
        Some(format!(
            "Every test that passes now must still run and pass. For that, your changes to these are undone: {}.",
            listed(&repository.protection.patterns)
        )),
        Some(if repository.change == Change::Refactor { "Any test that you add must pass." } else { new_test }.to_owned()),
        repository.hidden.as_ref().map(|_| "Further tests, which you do not see, check what is asked above.".to_owned()),
        Some("There is no network when it is built and tested.".to_owned()),
    ];
    let commands = [
        ("It is set up once, before your change, with:", &repository.setup),
        ("It is built with:", &repository.build),
        ("It is tested with:", &Some(repository.test.clone())),
        (
            "This is timed, before and after. It should be as fast as possible, and print the same:",
            &repository.bench,
        ),
    ];
    let command = |(what, line): &(&str, &Option<String>)| {
        let line = line.as_ref()?.replace(JUNIT, "report.xml");
        Some(format!("{what}\n\n{}\n", fenced(&line, "sh")))
    };
    let commands = commands.iter().filter_map(command).join("\n");
    let rules = bullets(rules.into_iter().flatten());
    let request = task.description.trim();
    let title =
        if request.starts_with("# ") { String::new() } else { format!("# {}\n\n", task.title) };
    let request = request.strip_prefix(&format!("{}\n\n", task.title)).unwrap_or(request);
    // Without a benchmark, the machine makes no difference.
    let judged = repository
        .bench
        .as_ref()
        .map(|_| conditions.section("the repository as it is", Vec::new()));
    let judged = judged.map(|section| format!("\n{section}\n")).unwrap_or_default();
    format!("{title}{request}\n\n## Rules\n\n{rules}\n\n{commands}{judged}")
}
