//! Keeps set-ups apart whose speedups cannot be held against each other.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::rows::{Arm, Row};

/// Each is a judge option and may be a column of a table, but for the machine.
const CONDITIONS: [&str; 5] = ["baseline", "size", "precision", "cores", "machine"];
const MOST_VALUES_NAMED: usize = 3;

/// Set-ups that were timed alike.
#[derive(Clone, Serialize)]
pub(crate) struct Cohort {
    /// What tells it from the others, such as "baseline numpy". Empty if there are none.
    pub(crate) judged_with: String,
    pub(crate) setups: Vec<String>,
}

/// The values that one condition has had in a set-up's timed trials, by task. One that holds for all
/// tasks has none.
type Values = BTreeMap<Option<usize>, BTreeSet<String>>;

fn values(arm: &Arm, condition: &str) -> Values {
    let of_options = || match &json!(arm.setup.options)[condition] {
        Value::Null => "as by default".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let of_row = |row: &Row| match condition {
        "machine" => Some((None, row.stored.machine()?.to_owned())),
        _ if arm.is_of_a_table() => {
            Some((Some(row.place.task), row.stored.cell(condition)?.to_owned()))
        }
        "cores" => Some((None, row.stored.trial.verdict()?.machine.cores.to_string())),
        _ => Some((None, of_options())),
    };
    let is_of_the_setup = !arm.is_of_a_table() && !["machine", "cores"].contains(&condition);
    let timed = arm.rows.iter().filter(|row| row.grade.speedup.is_some());
    let mut all = Values::new();
    for (task, value) in timed.take(if is_of_the_setup { 1 } else { usize::MAX }).filter_map(of_row)
    {
        all.entry(task).or_default().insert(value);
    }
    all
}

/// A cluster's nodes may differ, so it takes values that have nothing in common.
fn differ(one: &Values, other: &Values) -> bool {
    one.iter().any(|(task, own)| other.get(task).is_some_and(|others| own.is_disjoint(others)))
}

/// The conditions in which the two differ.
pub(crate) fn differences(one: &Arm, other: &Arm) -> Vec<&'static str> {
    CONDITIONS.into_iter().filter(|it| differ(&values(one, it), &values(other, it))).collect()
}

/// Each set-up joins the first cohort that it fits.
pub(crate) fn form(arms: &[Arm]) -> Vec<Cohort> {
    let all = Vec::from_iter(arms.iter().map(|arm| CONDITIONS.map(|it| values(arm, it))));
    let (mut cohorts, mut telling) = (Vec::<Vec<usize>>::new(), BTreeSet::new());
    for (arm, own) in all.iter().enumerate() {
        let fits = |cohort: &&mut Vec<usize>| {
            let differs =
                |at: &usize| cohort.iter().any(|&other| differ(&own[*at], &all[other][*at]));
            let found = Vec::from_iter((0..CONDITIONS.len()).filter(differs));
            telling.extend(found.iter().copied());
            found.is_empty()
        };
        match cohorts.iter_mut().find(fits) {
            Some(cohort) => cohort.push(arm),
            None => cohorts.push(vec![arm]),
        }
    }
    let described = |members: Vec<usize>| {
        let condition = |&at: &usize| {
            let values =
                BTreeSet::from_iter(members.iter().flat_map(|&it| all[it][at].values().flatten()));
            let rest = if values.len() > MOST_VALUES_NAMED { " and so on" } else { "" };
            let named = values.iter().take(MOST_VALUES_NAMED).join(" or ");
            format!(
                "{} {}{rest}",
                CONDITIONS[at],
                if values.is_empty() { "unknown" } else { &named }
            )
        };
        let setups = members.iter().map(|&it| arms[it].name.clone()).collect();
        Cohort { judged_with: telling.iter().map(condition).join(", "), setups }
    };
    cohorts.into_iter().map(described).collect()
}
