//! The statement of a program task.

use itertools::Itertools;

use super::conditions::Conditions;
use super::markdown::{fenced, page};
use crate::{Harness, Number, Task, listed};

const RULES: &str = "\
- Keep the entry point's name and signature. The task's main program calls it several times in a process.
- Every call gets new inputs, whose sizes need not be round, and every answer is checked.
- Where the entry point takes a number of repetitions, it is timed with 1.
- Loading and the first calls warm your code up, and are not timed.
- All work must be done when the call returns.
- There is no network, and no file to read.";

/// The harness and the expert's solution stay unseen.
pub fn program_statement(task: &Task, harness: &Harness, conditions: &Conditions) -> String {
    let Harness { language, solution_name, correctness_rule, allowed_includes, .. } = harness;
    let goal = format!(
        "Write `{solution_name}`, one {} file that replaces the baseline, gives the same answer, \
         and is as fast as possible. {correctness_rule}",
        language.title
    );
    let mut parts = Vec::new();
    for (path, text) in &harness.headers {
        let name = path.rsplit('/').next().unwrap_or(path);
        parts.extend([format!("You may include `{name}`:"), fenced(text, language.name)]);
    }
    parts.extend(["## Baseline".into(), fenced(&harness.baseline, language.name)]);
    let libraries = match &allowed_includes[..] {
        [] => "Use the standard library alone.".into(),
        names => format!("Beside the standard library, you may use {}.", listed(names)),
    };
    let build = harness.build.iter().map(|step| {
        let is_flag = |it: &&String| {
            it.starts_with('-') && !it.contains('{') && !["-o", "-d", "-I"].contains(&&it[..])
        };
        let mut words = [&step.program].into_iter().chain(step.arguments.iter().filter(is_flag));
        format!("It is built with `{}`.", words.join(" "))
    });
    let size = |(name, [low, high]): (&String, &[Number; 2])| match low == high {
        true => format!("`{name}` = {low}"),
        false => format!("`{name}` from {low} to {high}"),
    };
    let sizes = conditions.timed.iter().flatten().map(size).join(", ");
    let mut lines = Vec::new();
    if !sizes.is_empty() {
        lines.push(format!("The main program has these sizes and other constants: {sizes}."));
    }
    lines.extend(build.chain([libraries]));
    parts.extend([
        "## Rules".into(),
        RULES.into(),
        conditions.section("the baseline above", lines),
    ]);
    page(task, goal.trim(), &parts)
}
