//! Words a run's state, and what happened in one trial.

use console::style;
use fairlap_agent::feedback;
use fairlap_report::wasted;
use fairlap_store::{
    Call, EpisodeEntry, History, Message, Setup, StoredAttempt, StoredRun, StoredTrial,
};
use fairlap_verdict::{Candidate, Options};
use indexmap::IndexMap;

use crate::failure::Result;
use crate::output::{count, grouped, plain, rounded, shell_word, table};
use crate::{effort_text, progress, run_text, verdict_text};

/// What a run has of one set-up, task and repeat.
#[derive(Default)]
pub(crate) struct Entry<'a> {
    pub(crate) trial: Option<(&'a Setup, &'a StoredTrial)>,
    pub(crate) episode: Option<&'a EpisodeEntry>,
}

/// By task and repeat.
type Entries<'a> = IndexMap<(&'a str, u32), Entry<'a>>;

const STAGES: [&str; 6] =
    ["correct", "failed", "not judged", "to be judged", "under way", "interrupted"];

impl Entry<'_> {
    fn stage(&self, is_running: bool) -> &'static str {
        let is_at_work = self.episode.is_some_and(|it| !it.has_ended);
        match self.trial.map(|(setup, it)| it.grade(setup)) {
            Some(grade) if grade.passes => "correct",
            Some(grade) if grade.is_judged => "failed",
            _ if is_at_work && is_running => "under way",
            _ if is_at_work => "interrupted",
            Some(_) => "not judged",
            None => "to be judged",
        }
    }
}

pub(crate) fn state(run: &StoredRun, setups: &IndexMap<String, Entries>) -> Result<String> {
    let is_running = run.is_running();
    let count_of = |entries: &Entries, stage: &str| {
        entries.values().filter(|it| it.stage(is_running) == stage).count()
    };
    let is_shown = |stage: &&str| {
        STAGES[..2].contains(stage) || setups.values().any(|it| count_of(it, stage) > 0)
    };
    let stages = Vec::from_iter(STAGES.into_iter().filter(is_shown));
    let head = ["set-up"].iter().chain(&stages).chain(&["tokens", "spend"]);
    let (mut rows, mut notes) =
        (vec![Vec::from_iter(head.map(|it| it.to_string()))], String::new());
    for (name, entries) in setups {
        let (tokens, spend) = run.bill(name)?;
        let counts = stages.iter().map(|stage| grouped(count_of(entries, stage) as f64));
        let bill = [grouped(tokens as f64), spend.map_or("-".to_owned(), rounded)];
        rows.push([name.clone()].into_iter().chain(counts).chain(bill).collect());
        notes.extend(
            wasted(run.waste(name)?).map(|it| plain(&format!("In no score, of {name}: {it}.\n"))),
        );
    }
    let (place, word) = (plain(&run.path.display().to_string()), plain(&shell_word(&run.path)));
    let activity = if is_running { "is running" } else { "is not running" };
    Ok(format!(
        "{place} {activity}.\n\n{}\n\n{notes}For a set-up's trials, or for one of them:\n  fairlap log {word} SETUP [TASK]",
        table(rows)
    ))
}

pub(crate) fn trials(run: &StoredRun, entries: &Entries) -> String {
    let names =
        Vec::from_iter(entries.keys().map(|(task, repeat)| run_text::trial_name(task, *repeat)));
    let (width, is_running) =
        (progress::column_width(names.iter().map(String::as_str)), run.is_running());
    let line = |(name, entry): (&String, &Entry)| match entry.trial {
        Some((_, stored)) if STAGES[..3].contains(&entry.stage(is_running)) => {
            console::strip_ansi_codes(&run_text::trial_line(&stored.trial, width)).into_owned()
                + "\n"
        }
        _ => format!("{name:width$}  {}\n", entry.stage(is_running)),
    };
    let lines: String = names.iter().zip(entries.values()).map(line).collect();
    if lines.is_empty() { "It has begun no trial yet.".to_owned() } else { lines }
}

pub(crate) fn trial(run: &StoredRun, entry: &Entry) -> Result<String> {
    let history = entry.episode.map(|it| run.history(it)).transpose()?;
    let options = entry.trial.map(|it| it.0.options.clone()).unwrap_or_default();
    let mut text = history.as_ref().map(|it| work(it, &options)).unwrap_or_default();
    let end = history.and_then(|it| it.end);
    text.extend(
        end.as_ref().and_then(|it| it.output.as_ref()).map(|it| part("What the agent printed", it)),
    );
    let stored = entry.trial.map(|it| it.1);
    let submission = stored
        .and_then(|it| it.candidate.as_ref())
        .or(end.as_ref().and_then(|it| it.submission.as_ref()));
    text.extend(submission.map(|it| code("Submission", it)));
    text += &heading("Verdict");
    let Some(stored) = stored else {
        return Ok(format!("{text}None yet: {}.", entry.stage(run.is_running())));
    };
    let trial = &stored.trial;
    text += &trial.verdict().map_or_else(|| run_text::outcome(trial), verdict_text::describe);
    Ok(format!(
        "{text}\n\n{}",
        effort_text::summary(std::slice::from_ref(trial), Default::default())
    ))
}

/// The calls, with each attempt after the reply that led to it.
fn work(History { calls, attempts, .. }: &History, options: &Options) -> String {
    let (mut text, mut turn, mut attempts) = (String::new(), 0, attempts.iter().peekable());
    for call in calls {
        while let Some(earlier) = attempts.next_if(|it| it.turn <= turn) {
            text += &attempt(earlier, options);
        }
        text.extend(call.messages.iter().map(|it| message(&format!("{:?}", it.role), it)));
        turn += u32::from(call.reply.is_some());
        text += &answer(call, turn);
    }
    text + &String::from_iter(attempts.map(|it| attempt(it, options)))
}

fn answer(call: &Call, turn: u32) -> String {
    let tokens = call.tokens.total().map(|it| count(it as usize, "token"));
    let facts = [Some(format!("{} s", rounded(call.seconds))), tokens, call.finish.clone()];
    let facts = Vec::from_iter(facts.into_iter().flatten()).join(", ");
    match &call.reply {
        Some(reply) => message(&format!("Reply {turn} ({facts})"), reply),
        None => {
            part(&format!("A failed call ({facts})"), call.error.as_deref().unwrap_or_default())
        }
    }
}

fn message(title: &str, said: &Message) -> String {
    let reasoning = (!said.reasoning.is_empty()).then(|| format!("[reasoning] {}", said.reasoning));
    let calls = said.calls.iter().map(|it| format!("[calls {}] {}", it.name, it.arguments));
    let parts = reasoning.into_iter().chain([said.text.clone()]).chain(calls);
    part(title, &Vec::from_iter(parts.filter(|it| !it.is_empty())).join("\n"))
}

fn attempt(
    StoredAttempt { candidate, verdict, report, .. }: &StoredAttempt,
    options: &Options,
) -> String {
    let parts = [
        candidate.as_ref().filter(|_| verdict.is_some()).map(|it| code("Checked", it)),
        verdict.as_ref().map(|it| part("Feedback", &feedback::describe(it, options))),
        report.as_ref().map(|(tool, text)| part(&format!("Report of {tool}"), text)),
    ];
    parts.into_iter().flatten().collect()
}

fn code(title: &str, candidate: &Candidate) -> String {
    part(&format!("{title}, in {}", candidate.language.title), &candidate.source)
}

/// Indented, so that no text of an agent's can pass for a heading.
fn part(title: &str, body: &str) -> String {
    let lines =
        body.trim_end().lines().map(|it| format!("  {}", plain(it)).trim_end().to_owned() + "\n");
    heading(title) + &String::from_iter(lines) + "\n"
}

fn heading(title: &str) -> String {
    format!("{}\n", style(plain(title).replace('\n', " ")).bold())
}
