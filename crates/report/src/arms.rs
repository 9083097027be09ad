//! Lines up the set-ups of several runs: which are one, what they are called, and what they lack.

use std::collections::BTreeSet;
use std::path::Path;

use fairlap_store::StoredRun;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::rows::{Arm, Row};
use crate::series::Place;

/// In a table, these may follow from the tasks.
const OF_TASKS: [&str; 2] = ["language", "device"];

/// Parts of one set-up that ran on different tasks are joined.
pub(crate) fn add_arm<'a>(arms: &mut Vec<Arm<'a>>, mut new: Arm<'a>) {
    let order = |it: &Row| (it.place, it.stored.trial.repeat);
    new.rows.sort_by_key(order);
    let is_other_part = |old: &&mut Arm| {
        old.name == new.name
            && identity(old) == identity(&new)
            && !new.rows.iter().any(|it| old.has(it.place))
    };
    match arms.iter_mut().find(is_other_part) {
        Some(old) => {
            old.rows.append(&mut new.rows);
            old.rows.sort_by_key(order);
        }
        None => arms.push(new),
    }
}

fn identity(arm: &Arm) -> Value {
    let is_own = |key: &str| !arm.is_of_a_table() || !OF_TASKS.contains(&key);
    json!([Vec::from_iter(arm.setup.settings().filter(|it| is_own(it.0))), arm.setup.options])
}

/// A sample of a namesake's results that was judged in another way has left nothing unanswered.
pub(crate) fn find_unanswered(arms: &mut [Arm], places: &BTreeSet<Place>) {
    let way = |arm: &Arm| {
        let of_row = |it: &Row| {
            json!([it.stored.rules(arm.setup), it.stored.cell("size"), it.stored.machine()])
        };
        arm.rows.first().map(of_row)
    };
    let is_sample = |arm: &Arm| {
        let is_whole = |it: &Arm| {
            way(it) != way(arm)
                && it.rows.len() > arm.rows.len()
                && arm.rows.iter().all(|row| it.has(row.place))
        };
        arms.iter().any(|it| it.setup.name == arm.setup.name && is_whole(it))
    };
    let are_whole = Vec::from_iter(arms.iter().map(|it| it.is_of_a_table() && !is_sample(it)));
    for (arm, _) in arms.iter_mut().zip(are_whole).filter(|it| it.1) {
        arm.unanswered = places.iter().copied().filter(|it| !arm.has(*it)).collect();
    }
}

pub(crate) fn disambiguate_names(arms: &mut [Arm], runs: &[StoredRun]) {
    let uses = arms.iter().map(|arm| &arm.setup.name).counts();
    for arm in arms.iter_mut().filter(|it| uses[&it.setup.name] > 1) {
        arm.name = format!("{} ({})", arm.name, run_name(arm.rows[0].run, runs));
    }
}

/// Its folder's name, or its path where that is not enough.
pub(crate) fn run_name(run: &StoredRun, all: &[StoredRun]) -> String {
    let short = |it: &StoredRun| {
        let path = it.path.canonicalize().unwrap_or_else(|_| it.path.clone());
        let folder = if path.is_file() { path.parent() } else { Some(path.as_path()) };
        folder.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
    };
    let name = short(run);
    if all.iter().filter(|it| short(it) == name).count() > 1 {
        run.path.display().to_string()
    } else {
        name
    }
}
