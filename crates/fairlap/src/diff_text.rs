//! Words the verdict on a branch, for a terminal and for a pull request.

use console::style;
use fairlap_authoring::Plan;
use fairlap_report::Block;
use fairlap_task::fenced;
use fairlap_verdict::{Clock, Finding, Flag, Status, Verdict};
use itertools::Itertools;

use crate::output::{self, count, plain, table};
use crate::{benchmark_text, verdict_text};

const SIDES: [&str; 2] = ["base", "new"];

pub(crate) fn commands(plan: &Plan) -> String {
    command_rows(plan).map(|(key, text)| plain(&format!("  {key:8}  {text}\n"))).collect()
}

fn command_rows(plan: &Plan) -> impl Iterator<Item = (&str, String)> {
    plan.commands.iter().map(|[key, line, origin]| match &origin[..] {
        "" => (&key[..], line.clone()),
        _ => (&key[..], format!("{line}  ({origin})")),
    })
}

/// With several benchmarks, a mean would hide the one that is slower.
fn headline(verdict: &Verdict) -> String {
    let benchmarks = &verdict.benchmarks;
    if benchmarks.len() < 2 {
        return verdict_text::headline(verdict).force_styling(false).to_string();
    }
    let with = |finding| benchmarks.iter().filter(|it| it.finding == finding).count();
    let (faster, slower) = (with(Finding::Faster), with(Finding::Slower));
    let parts = [
        (faster, "faster"),
        (slower, "slower"),
        (benchmarks.len() - faster - slower, "not shown to differ"),
    ];
    let mut parts =
        parts.into_iter().filter(|it| it.0 > 0).map(|(number, what)| format!("{number} {what}"));
    format!("✓ correct; of {}, {}", count(benchmarks.len(), "benchmark"), parts.join(", "))
}

fn message(verdict: &Verdict) -> String {
    plain(verdict.message.trim_end()).replacen("\nthe patch hides", "\nthe branch hides", 1)
}

fn details(verdict: &Verdict) -> Vec<(&'static str, String)> {
    let is_own = |(name, _): &(&str, String)| *name != "published";
    let tests =
        verdict.patch.into_iter().flat_map(|it| verdict_text::patch_rows(it, verdict.rules));
    let mut rows = Vec::from_iter(tests.filter(is_own).filter(|row| row.1 != "none"));
    rows.extend(verdict_text::unchecked_tests_row(&verdict.failing_on_base));
    rows.extend(verdict_text::restored_row(&verdict.restored));
    let benchmarks = &verdict.benchmarks;
    if let Some((fewest, most)) = benchmarks.iter().map(|it| it.rounds).minmax().into_option() {
        let from = if fewest < most { format!("{fewest} to ") } else { String::new() };
        let together = if benchmarks.len() > 1 { "; the intervals hold together" } else { "" };
        let cores = count(verdict.machine.cores, "core");
        rows.push((
            "timed",
            format!("in {from}{} on {cores}{together}", count(most, "paired round")),
        ));
    } else if verdict.status == Status::Correct && verdict.patch.is_some_and(|it| !it.has_bench) {
        rows.push((
            "timed",
            "nothing, since no benchmarks were found; give --bench or --workload".to_owned(),
        ));
    }
    // The table says these better, and a tool's inputs are always its own.
    let mut shown = verdict.clone();
    shown.flags.retain(|flag| *flag != Flag::SlowerOnSomeInputs);
    shown.evidence.clock = Clock::Judge;
    shown.speed.take_if(|_| benchmarks.iter().all(|it| it.clock == Clock::Own));
    let caveats = shown
        .caveats()
        .into_iter()
        .map(|it| it.replace("patch", "branch").replace("candidate", "branch"));
    let caveats = caveats.filter(|_| verdict.status == Status::Correct);
    rows.extend(
        benchmark_text::notes(benchmarks).into_iter().chain(caveats).map(|note| ("note", note)),
    );
    rows.push(verdict_text::judged_row(verdict));
    rows
}

pub(crate) fn describe(verdict: &Verdict) -> String {
    let mut parts = vec![match verdict.benchmarks.len() {
        0 | 1 => verdict_text::headline(verdict).bold().to_string(),
        _ => style(headline(verdict)).bold().to_string(),
    }];
    parts.push(message(verdict));
    if !verdict.benchmarks.is_empty() {
        let rows = benchmark_text::rows(&verdict.benchmarks, SIDES);
        parts.push(output::blocks(&[Block::Table(rows)]).trim_end().to_owned());
    }
    parts.push(table(details(verdict).into_iter().map(|(name, text)| [format!("  {name}"), text])));
    parts.into_iter().filter(|it| !it.is_empty()).join("\n\n")
}

/// `outcome` says how `--require` has turned out.
pub(crate) fn markdown(verdict: &Verdict, plan: &Plan, outcome: Option<String>) -> String {
    let mut top = vec![Block::Heading(format!("fairlap: {}", headline(verdict)))];
    top.extend(outcome.map(Block::Conclusion));
    if !verdict.benchmarks.is_empty() {
        top.push(Block::Table(benchmark_text::rows(&verdict.benchmarks, SIDES)));
    }
    let message = match &message(verdict)[..] {
        "" => String::new(),
        message => format!("{}\n\n", fenced(message, "text")),
    };
    let commands = command_rows(plan).map(|(key, text)| format!("{key}: {text}"));
    let details = details(verdict).into_iter().map(|(name, text)| format!("{name}: {text}"));
    let notes = [format!("compared: {}", verdict.task)].into_iter().chain(commands).chain(details);
    let notes = fairlap_report::markdown(&Vec::from_iter(notes.map(Block::Note)));
    format!("{}{message}{notes}", fairlap_report::markdown(&top))
}
