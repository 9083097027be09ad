//! `translate --check`: a line for each task, and totals for each language.

use std::time::Instant;

use console::{Color, style};
use fairlap_judge::{Agreement, Judge, TranslationCheck};
use fairlap_run::Scheduler;
use fairlap_task::{Entry, Language};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use crate::failure::{Exit, Result};
use crate::judging;
use crate::output::{self, count, duration, most_useful_line, plain, table};
use crate::progress::{Status, column_width};

const AGREEMENTS: [(Agreement, &str); 7] = [
    (Agreement::Matches, "matches"),
    (Agreement::Vacuous, "proves nothing"),
    (Agreement::Unsupported, "unsupported"),
    (Agreement::BuildError, "does not build"),
    (Agreement::Aborts, "aborts"),
    (Agreement::Differs, "differs"),
    (Agreement::Unchecked, "could not be checked"),
];

#[derive(Serialize)]
struct Row<'a> {
    task: &'a str,
    /// By language.
    #[serde(flatten)]
    checks: IndexMap<&'static str, TranslationCheck>,
    seconds: f64,
}

pub(crate) fn run(
    judge: &Judge,
    entries: &[Entry],
    languages: &[&'static Language],
    as_json: bool,
) -> Result {
    judging::enter();
    let status = Status::counting(entries.len());
    let width = column_width(entries.iter().map(|it| &*it.id));
    let mut rows = Scheduler::new(judge.verdicts_at_once()).map(entries, |entry| -> Result<_> {
        let started = Instant::now();
        let checks = match entry.load() {
            Ok(task) => {
                judge.check_translations(&task, languages, &|it| status.show(&task.id, it))?
            }
            Err(error) => vec![TranslationCheck::unchecked(&error.to_string()); languages.len()],
        };
        let checks = languages.iter().map(|it| it.name).zip(checks).collect();
        let row = Row { task: &entry.id, checks, seconds: started.elapsed().as_secs_f64() };
        status.finish_item(&line(&row, width, !as_json && entries.len() == 1), as_json)?;
        Ok(row)
    })?;
    rows.sort_by_key(|it| it.task);
    drop(status);

    if as_json {
        let totals: IndexMap<_, _> =
            languages.iter().map(|it| (it.name, totals(&rows, it))).collect();
        output::print_json(&json!({ "tasks": rows, "totals": totals }))?;
    } else if rows.len() > 1 {
        output::print(&summary(&rows, languages))?;
    }
    let is_wrong =
        |it: &TranslationCheck| matches!(it.agreement, Agreement::Differs | Agreement::Aborts);
    let has_wrong = rows.iter().flat_map(|it| it.checks.values()).any(is_wrong);
    Ok(if has_wrong { Exit::Failed } else { Exit::Done })
}

fn line(row: &Row, width: usize, in_full: bool) -> String {
    let checks: Vec<_> = row.checks.iter().collect();
    let alike = checks.chunk_by(|(_, one), (_, other)| {
        (one.agreement, &one.reason, one.sizes) == (other.agreement, &other.reason, other.sizes)
    });
    let describe = |group: &[(&&str, &TranslationCheck)]| {
        let (check, names) = (group[0].1, group.iter().map(|it| *it.0).join(", "));
        let color = match check.agreement {
            Agreement::Matches => Color::Green,
            Agreement::BuildError | Agreement::Aborts | Agreement::Differs => Color::Red,
            _ => Color::Yellow,
        };
        let words = AGREEMENTS.iter().find(|it| it.0 == check.agreement).map_or("", |it| it.1);
        let detail = match check.agreement {
            Agreement::Matches => format!(" at {}", count(check.sizes, "size")),
            _ if in_full => format!(": {}", plain(&check.reason)),
            _ => format!(": {}", most_useful_line(&check.reason)),
        };
        format!("{names}: {}{detail}", style(words).fg(color))
    };
    let parts: Vec<_> = alike.map(describe).collect();
    format!("{:width$}  {}", plain(row.task), parts.join(if in_full { "\n" } else { "; " }))
}

fn number(rows: &[Row], language: &Language, agreement: Agreement) -> usize {
    rows.iter().filter(|it| it.checks[language.name].agreement == agreement).count()
}

fn median_milliseconds(rows: &[Row], language: &Language) -> Option<f64> {
    fairlap_stats::median(rows.iter().filter_map(|it| it.checks[language.name].milliseconds))
}

fn totals(rows: &[Row], language: &Language) -> serde_json::Value {
    let counts =
        AGREEMENTS.iter().map(|&(it, _)| (it.to_string(), json!(number(rows, language, it))));
    counts
        .chain([("median_milliseconds".to_owned(), json!(median_milliseconds(rows, language)))])
        .collect()
}

fn summary(rows: &[Row], languages: &[&Language]) -> String {
    let row = |name: &str, cell: &dyn Fn(&Language) -> String| {
        let cell = |index: usize| languages.get(index).map(|it| cell(it)).unwrap_or_default();
        [name.to_owned(), cell(0), cell(1)]
    };
    let mut lines = vec![row(&count(rows.len(), "task"), &|it| it.title.to_owned())];
    for (agreement, words) in AGREEMENTS {
        lines.push(row(words, &|it| number(rows, it, agreement).to_string()));
    }
    lines.push(row("median time to translate", &|it| {
        median_milliseconds(rows, it).map_or("-".to_owned(), |it| duration(it / 1e3))
    }));

    let mut reasons = IndexMap::<&str, usize>::new();
    for row in rows {
        // Without the file and the line, so that tasks with one cause are counted together.
        let refused = row.checks.values().find(|it| it.agreement == Agreement::Unsupported);
        if let Some(TranslationCheck { reason, .. }) = refused {
            *reasons.entry(reason.split_once(": ").map_or(reason, |it| it.1)).or_default() += 1;
        }
    }
    reasons.sort_by(|_, one, _, other| other.cmp(one));
    let mut text = format!("\n{}", table(lines));
    if !reasons.is_empty() {
        let reasons =
            reasons.iter().map(|(reason, tasks)| [format!("  {tasks}"), (*reason).to_owned()]);
        text += &format!("\n\nUnsupported, by cause:\n{}", table(reasons));
    }
    text
}
