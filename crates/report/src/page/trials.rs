//! Each task's trials, as the page lists and shows them.

use std::collections::HashMap;
use std::time::Duration;

use fairlap_store::Result;
use fairlap_task::DIFF;
use fairlap_verdict::Candidate;
use serde_json::{Value, json};
use similar::TextDiff;

use crate::rows::Row;
use crate::selection::Grouping;
use crate::study::Study;

const MOST_TEXT_BYTES: usize = 200_000;
/// Of all code and transcripts, so that a browser still opens the file.
const MOST_BYTES: usize = 100 << 20;
const LONGEST_DIFFING: Duration = Duration::from_millis(200);

/// A line for the list of tasks, and the details, which the page reads only when they are asked for.
pub(super) fn all(study: &Study, order: &[&String]) -> Result<(Vec<Value>, Vec<Vec<Value>>)> {
    let mut by_task = vec![Vec::new(); study.tasks.len()];
    for (index, name) in order.iter().enumerate() {
        study.arm(name)?.rows.iter().for_each(|it| by_task[it.place.task].push((index, it)));
    }
    by_task.retain(|it| !it.is_empty());
    by_task.sort_by_key(|it| &it[0].1.stored.trial.task);
    let (mut room, mut originals) = (MOST_BYTES, HashMap::new());
    let mut detail = |&(setup, row): &(usize, &Row)| {
        let mut detail = facts(setup, row);
        if let Some(candidate) = &row.stored.candidate {
            let key = (row.place.task, row.stored.task_hash.clone());
            if !originals.contains_key(&key) {
                originals = HashMap::from([(key.clone(), row.run.original(row.stored)?)]);
            }
            let (kind, text) = change(originals[&key].as_ref(), candidate);
            let is_utf_8 = |it: &Candidate| it.source.bytes() == it.source.as_bytes();
            let is_exact = text.len() <= MOST_TEXT_BYTES
                && is_utf_8(candidate)
                && originals[&key].as_ref().is_none_or(is_utf_8);
            detail["is_exact"] = is_exact.into();
            detail[kind] = fitted(cut(&text).into(), &mut room);
        }
        Ok(detail)
    };
    let of_tasks = by_task.iter().map(|rows| rows.iter().map(&mut detail).collect());
    let mut details = of_tasks.collect::<Result<Vec<Vec<_>>>>()?;
    // Transcripts get the room that the code leaves.
    for (detail, (_, row)) in details.iter_mut().flatten().zip(by_task.iter().flatten()) {
        let messages = transcript(row)?;
        if !messages.is_empty() {
            detail["transcript"] = fitted(messages.into(), &mut room);
        }
    }
    Ok((by_task.iter().map(|it| line(it, order.len())).collect(), details))
}

/// Its `marks` and best `speedups` are by set-up.
fn line(rows: &[(usize, &Row)], setups: usize) -> Value {
    let of_grouping = |grouping: Grouping| {
        rows.iter().map(move |it| format!("{}: {}", grouping.name(), grouping.group(it.1)))
    };
    let scopes =
        indexmap::IndexSet::<_>::from_iter(Grouping::ALL.into_iter().flat_map(of_grouping));
    let (mut marks, mut speedups) = (vec![String::new(); setups], vec![None::<f32>; setups]);
    for &(setup, row) in rows {
        marks[setup].push(mark(row));
        let own = row.grade.speedup.filter(|_| row.counts).map(|it| it as f32);
        speedups[setup] = speedups[setup].into_iter().chain(own).reduce(f32::max);
    }
    json!({
        "id": rows[0].1.stored.trial.task,
        "scopes": scopes,
        "marks": marks,
        "speedups": speedups,
    })
}

/// Faster, correct, failed, missing, or in no score.
fn mark(row: &Row) -> char {
    match row.grade {
        _ if !row.counts => 'u',
        grade if grade.wins => 'w',
        grade if grade.passes => 'c',
        _ if row.stored.trial.status().is_none() => 'm',
        _ => 'f',
    }
}

fn facts(setup: usize, row: &Row) -> Value {
    let (trial, verdict) = (&row.stored.trial, row.stored.trial.verdict());
    let mut facts = json!({
        "setup": setup,
        "mark": mark(row),
        "repeat": Some(trial.repeat).filter(|it| *it > 0),
        "status": trial.status_name(),
        "message": Some(cut(trial.outcome.message())).filter(|it| !it.is_empty()),
        "speedup": trial.outcome.speedup_with_interval().map(|it| [Some(it.value), it.low, it.high].map(|it| Some(it? as f32))),
        "finding": trial.outcome.finding(),
        "times": Some(trial.outcome.times()).filter(|it| *it != [None; 3]),
        "flags": Some(row.stored.flags()).filter(|it| !it.is_empty()),
        "machine": row.stored.machine(),
        "effort": trial.effort,
        "verdict": verdict,
        "caveats": verdict.map(|it| it.caveats()),
    });
    facts.as_object_mut().expect("it is an object").retain(|_, it| !it.is_null());
    facts
}

/// A `diff` where there is one to make, and else the whole `source`.
fn change(original: Option<&Candidate>, candidate: &Candidate) -> (&'static str, String) {
    match original.filter(|it| it.language == candidate.language && *it.language != DIFF) {
        Some(original) => {
            let diff = TextDiff::configure()
                .timeout(LONGEST_DIFFING)
                .diff_lines(&*original.source, &*candidate.source);
            let [old, new] =
                ["a", "b"].map(|side| format!("{side}/solution.{}", candidate.language.ending()));
            ("diff", diff.unified_diff().header(&old, &new).to_string())
        }
        None if *candidate.language == DIFF => ("diff", candidate.source.to_string()),
        None => ("source", candidate.source.to_string()),
    }
}

fn transcript(row: &Row) -> Result<Vec<Value>> {
    let message = |it: &fairlap_store::Message| {
        let calls: Vec<_> =
            it.calls.iter().map(|it| cut(&format!("{} {:#}", it.name, it.arguments))).collect();
        json!({ "role": it.role, "text": cut(&it.text), "reasoning": cut(&it.reasoning), "calls": calls })
    };
    let calls = row.run.calls(row.stored)?;
    let messages = calls.iter().flat_map(|(_, call)| call.messages.iter().chain(&call.reply));
    Ok(messages.map(message).collect())
}

/// `false` tells the page that it was left out.
fn fitted(value: Value, room: &mut usize) -> Value {
    let left = room.checked_sub(value.to_string().len());
    *room = left.unwrap_or(*room);
    left.map_or(false.into(), |_| value)
}

fn cut(text: &str) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(MOST_TEXT_BYTES));
    if rest.is_empty() {
        kept.to_owned()
    } else {
        format!("{kept}\n[{} more bytes are in the run folder]", rest.len())
    }
}
