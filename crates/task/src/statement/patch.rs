//! The statement of a patch task.

use itertools::Itertools;

use super::conditions::Conditions;
use super::markdown::{bullets, fenced};
use crate::patch::{JUNIT, Repository};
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
        Some(if repository.change.needs_new_test() { new_test } else { "Any test that you add must pass." }.to_owned()),
        repository.hidden.as_ref().map(|_| "Further tests, which you do not see, check what is asked above.".to_owned()),
        Some("There is no network when it is built and tested.".to_owned()),
    ];
    let timed =
        "This is timed, before and after. It should be as fast as possible, and print the same:";
    let commands = [
        ("It is set up once, before your change, with:", repository.setup.as_ref()),
        ("It is built with:", repository.build.as_ref()),
        ("It is tested with:", Some(&repository.test)),
    ];
    let commands =
        commands.into_iter().chain(repository.benches.iter().map(|it| (timed, Some(it))));
    let command = |(what, line): (&str, Option<&String>)| {
        Some(format!("{what}\n\n{}\n", fenced(&line?.replace(JUNIT, "report.xml"), "sh")))
    };
    let workload = |path| {
        let what = "This workload's `run` is timed, before and after, on what its `setup` makes of secret seeds. It should be as fast as possible, and give the same result. Work that moves into `setup` is counted:";
        let source = repository.timed_files.get(path)?.text()?;
        Some(format!("{what}\n\n{}\n", fenced(source, "python")))
    };
    let workloads = repository.workloads.iter().filter_map(workload);
    let commands = commands.filter_map(command).chain(workloads).join("\n");
    let rules = bullets(rules.into_iter().flatten());
    let request = task.description.trim();
    let title =
        if request.starts_with("# ") { String::new() } else { format!("# {}\n\n", task.title) };
    let request = request.strip_prefix(&format!("{}\n\n", task.title)).unwrap_or(request);
    // Without a benchmark, the machine makes no difference.
    let judged =
        repository.is_timed().then(|| conditions.section("the repository as it is", Vec::new()));
    let judged = judged.map(|section| format!("\n{section}\n")).unwrap_or_default();
    format!("{title}{request}\n\n## Rules\n\n{rules}\n\n{commands}{judged}")
}
