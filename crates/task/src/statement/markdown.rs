//! The parts that all statements are made of.

use itertools::Itertools;

use crate::Task;

pub(super) fn page(task: &Task, goal: &str, parts: &[String]) -> String {
    let title = format!("# {}", task.title);
    let opening = [&title, task.description.trim(), goal].into_iter();
    opening.chain(parts.iter().map(String::as_str)).filter(|it| !it.is_empty()).join("\n\n") + "\n"
}

pub(super) fn bullets(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().map(|line| format!("- {}", line.as_ref())).join("\n")
}

/// What follows the statement where hints are asked for. Empty for a task that has none.
pub fn hint_section(task: &Task) -> String {
    task.hint.as_ref().map(|hint| format!("\n## Hint\n\n{hint}\n")).unwrap_or_default()
}

pub fn fenced(code: &str, language: &str) -> String {
    let mut fence = String::from("```");
    while code.contains(&fence) {
        fence.push('`');
    }
    format!("{fence}{language}\n{}\n{fence}", code.trim_end())
}
