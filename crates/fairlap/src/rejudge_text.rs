//! Words what judging a run again has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fairlap_run::is_overturned;
use fairlap_store::Trial;
use fairlap_verdict::Status;

use crate::output::{count, table};
use crate::run_text::{outcome, trial_name};

/// Each trial before and after.
pub(crate) fn judged_twice<'a>(
    before: &'a [Trial],
    after: &'a [Trial],
) -> Vec<(&'a Trial, &'a Trial)> {
    let is_judged = |it: &&Trial| it.status().is_some_and(|it| it.is_judged());
    let after: HashMap<_, _> =
        after.iter().filter(is_judged).map(|it| ((&it.task, it.repeat), it)).collect();
    let judged = before.iter().filter(is_judged);
    judged.filter_map(|it| Some((it, *after.get(&(&it.task, it.repeat))?))).collect()
}

pub(crate) fn disagreements(pairs: &[(&Trial, &Trial)]) -> String {
    if pairs.is_empty() {
        return String::new();
    }
    let row = |&(old, new): &(&Trial, &Trial)| {
        is_overturned(old, new)
            .then(|| [trial_name(&old.task, old.repeat), outcome(old), outcome(new)])
    };
    let rows: Vec<_> = pairs.iter().filter_map(row).collect();
    let text = format!(
        "Disagreements: {} of {} judged both times.\n",
        rows.len(),
        count(pairs.len(), "candidate")
    );
    if rows.is_empty() {
        return text;
    }
    let head = ["", "before", "now"].map(str::to_owned);
    format!("{text}\n{}\n", table([head].into_iter().chain(rows)))
}

/// How many trials went from each class to each.
#[derive(Default)]
pub(crate) struct Changes(BTreeMap<(Class, Class), usize>);

/// Its place in the table, and its name.
type Class = (u8, String);

fn class(trial: &Trial) -> Class {
    match (trial.status(), trial.wins()) {
        (Some(Status::Correct), Some(true)) => (0, "faster".to_owned()),
        (Some(Status::Correct), Some(false)) => (1, "not faster".to_owned()),
        (status, _) => (2, status.map(|it| it.to_string().replace('_', " ")).unwrap_or_default()),
    }
}

impl Changes {
    pub(crate) fn add(&mut self, pairs: &[(&Trial, &Trial)]) {
        for (before, after) in pairs {
            *self.0.entry((class(before), class(after))).or_default() += 1;
        }
    }

    pub(crate) fn table(&self) -> String {
        let (rows, columns): (BTreeSet<_>, BTreeSet<_>) = self.0.keys().cloned().unzip();
        let head = [String::new()].into_iter().chain(columns.iter().map(|it| it.1.clone()));
        let row = |before: &Class| {
            let cell = |now: &Class| {
                self.0.get(&(before.clone(), now.clone())).map_or("-".to_owned(), usize::to_string)
            };
            [before.1.clone()].into_iter().chain(columns.iter().map(cell)).collect::<Vec<_>>()
        };
        table([head.collect()].into_iter().chain(rows.iter().map(row)))
    }
}
