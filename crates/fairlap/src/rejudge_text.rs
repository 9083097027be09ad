//! Words what judging a run again has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;

use fairlap_store::{StoredSetup, Trial};
use fairlap_verdict::{Grade, Interval, Options};

use crate::output::{count, table};
use crate::run_text::{outcome, trial_name};

/// A speedup without an interval may be off by this factor.
const DOUBT: f64 = 1.5;

/// One candidate's trial before and after, each graded by its own run's options.
type Pair<'a> = [(&'a Trial, Grade); 2];

pub(crate) fn judged_twice<'a>(
    before: &'a StoredSetup,
    after: &'a [Trial],
    options: &Options,
) -> Vec<Pair<'a>> {
    let after: HashMap<_, _> =
        after.iter().map(|trial| ((&trial.task, trial.repeat), trial)).collect();
    let pairs = before.trials.iter().filter_map(|old| {
        let new = *after.get(&(&old.trial.task, old.trial.repeat))?;
        Some([(&old.trial, old.grade(&before.setup)), (new, new.grade(options))])
    });
    let has_result = |(trial, grade): &(&Trial, Grade)| grade.is_judged && trial.status().is_some();
    pairs.filter(|pair| pair.iter().all(has_result)).collect()
}

/// A win or a speedup can only be overturned where both trials were timed.
fn is_overturned([(before, old), (after, new)]: &Pair) -> bool {
    let are_apart = || {
        let (before, after) = (speedups(before)?, speedups(after)?);
        Some(before.end() < after.start() || after.end() < before.start())
    };
    old.passes != new.passes
        || old.speedup.is_some()
            && new.speedup.is_some()
            && (old.wins != new.wins || are_apart() == Some(true))
}

/// Those that its result allows.
fn speedups(trial: &Trial) -> Option<RangeInclusive<f64>> {
    let Interval { value, low, high } = trial.outcome.speedup_with_interval()?;
    Some(low.unwrap_or(value / DOUBT)..=high.unwrap_or(value * DOUBT))
}

pub(crate) fn disagreements(pairs: &[Pair]) -> String {
    if pairs.is_empty() {
        return String::new();
    }
    let row = |[(old, _), (new, _)]: &Pair| {
        [trial_name(&old.task, old.repeat), outcome(old), outcome(new)]
    };
    let rows: Vec<_> = pairs.iter().filter(|pair| is_overturned(pair)).map(row).collect();
    let judged = count(pairs.len(), "candidate");
    let text = format!("Disagreements: {} of {judged} judged both times.\n", rows.len());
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

fn class((trial, grade): &(&Trial, Grade)) -> Class {
    match grade {
        Grade { wins: true, .. } => (0, "faster".to_owned()),
        Grade { speedup: Some(_), .. } => (1, "not faster".to_owned()),
        Grade { is_forbidden: true, .. } => (2, "forbidden flag".to_owned()),
        _ => (2, trial.status_name().replace('_', " ")),
    }
}

impl Changes {
    pub(crate) fn add(&mut self, pairs: &[Pair]) {
        for [before, after] in pairs {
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
