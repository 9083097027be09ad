//! What an agent is told, for each kind of task.

use std::process::Command;

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::problems::desk_with_pytorch;
use crate::support::programs::desk_with_suite;
use crate::support::project::Project;
use crate::support::{Desk, repository, words};

const OF_THE_MACHINE: [&str; 4] = ["- Processor:", "- Vectors:", "- Caches:", "- Tools:"];

fn show(desk: &Desk, arguments: &str) -> String {
    let shown = desk.run_line(&format!("show {arguments}"));
    shown.expect(0, &[]);
    shown.out
}

/// Without the values that depend on the machine. A machine may hide its caches.
fn portable(statement: String) -> String {
    let lines = statement.lines().filter(|line| !line.starts_with("- Caches:"));
    let label = |line: &str| match OF_THE_MACHINE.iter().find(|label| line.starts_with(**label)) {
        Some(label) => format!("{label} ...\n"),
        None => format!("{line}\n"),
    };
    lines.map(label).collect()
}

fn desk_with_checkout() -> Desk {
    let (desk, path) = (Desk::new(), repository("crates/task/tests/fixtures/checkout-current"));
    desk.run(&["suite", "add", "hpc", &path.to_string_lossy()]).expect(0, &[]);
    desk
}

#[test]
fn a_functions_statement() {
    let options = "--cores 1 --size S --baseline c -l m --forbid too_short";
    assert_snapshot!(portable(show(&desk_with_checkout(), &format!("hpc/pick_above {options}"))));
}

#[test]
fn a_modules_statement() {
    let desk = desk_with_pytorch();
    desk.copy("crates/fairlap/tests/problems/level1", "level1");
    let options = "--cores 1 --size tiny --baseline compile --forbid library_only";
    assert_snapshot!(portable(show(&desk, &format!("level1/2_Rectify.py {options}"))));
}

#[test]
fn a_python_tasks_statement() {
    assert_snapshot!(portable(show(&Desk::new(), "starter/build_order --cores 1")));
}

#[test]
fn a_programs_statement() {
    assert_snapshot!(portable(show(&desk_with_suite(), "own/c_pairs --cores 1 --baseline expert")));
}

#[test]
fn a_patchs_statement() {
    let project = Project::in_python(&[], "bench = 'python -c pass'");
    assert_snapshot!(portable(show(&project.desk, "task --cores 1")));
}

#[test]
fn a_statement_has_the_facts_of_the_verdict() {
    let desk = Desk::new();
    desk.copy_task("counts");
    let options = "--size 200us";
    let statement = show(&desk, &format!("counts --lang c --cores 1 {options}"));
    let start = desk.run_line("translate counts --to c").out;
    let verdict =
        desk.judge("counts", "c.c", &start, &[&words(options)[..], &["--check-only"]].concat());
    let (machine, mut facts) = (&verdict["machine"], Vec::new());
    facts.extend(["cpu", "compiler"].map(|key| machine[key].as_str().unwrap().to_owned()));
    for (name, size) in verdict["size"].as_object().unwrap() {
        facts.push(match size {
            Value::Array(ends) => format!("`{name}` is timed from {} to {}", ends[0], ends[1]),
            _ => format!("`{name}` is "),
        });
    }
    facts.push(match verdict["baseline"]["origin"].as_str().unwrap() {
        "translation" => "timed against the reference's translation".to_owned(),
        _ => "timed against the reference.".to_owned(),
    });
    let cache = Command::new("lscpu").arg("--caches=LEVEL").output().unwrap().stdout;
    facts.extend(cache.contains(&b'2').then(|| "L2 ".to_owned()));
    facts.iter().for_each(|fact| assert!(statement.contains(fact), "no `{fact}` in:\n{statement}"));
    let published = show(&desk, "counts --lang c --cores 1 --rules published");
    for strict_only in ["new inputs", "small and odd", "checked down to"] {
        assert!(
            statement.contains(strict_only) && !published.contains(strict_only),
            "{strict_only}"
        );
    }
    assert_ne!(statement, show(&desk, "counts --lang c --cores 1"));
}

#[test]
fn a_hint_is_shown_only_on_request() {
    let (desk, line) = (desk_with_checkout(), "hpc/pick_above --size S --cores 1");
    assert!(!show(&desk, line).contains("prefix sum"));
    assert!(
        show(&desk, &format!("{line} --hints"))
            .ends_with("## Hint\n\nA prefix sum gives each survivor its place.\n")
    );
}
