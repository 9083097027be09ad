//! How two set-ups differ.

use std::collections::{BTreeMap, BTreeSet};

use fairlap_task::listed;
use serde_json::{Value, json};

use crate::rows::{Arm, Row};
use crate::text::count;

/// They say where a set-up's results came from, and nothing of what was tried.
const IGNORED: [&str; 1] = ["imported"];

pub(super) type Keys = BTreeMap<String, Value>;

/// Its settings and judge options that have a value. An imported name may add some, as `base/KEY=VALUE`.
pub(super) fn keys(arm: &Arm) -> Keys {
    let options = json!(arm.setup.options);
    let mut keys = Keys::new();
    for (key, value) in arm.setup.settings().chain(options.as_object().into_iter().flatten()) {
        match value.as_object().filter(|_| key == "limits") {
            Some(limits) => {
                keys.extend(limits.iter().map(|(name, it)| (format!("{key}.{name}"), it.clone())))
            }
            None => _ = keys.insert(key.clone(), value.clone()),
        }
    }
    keys.extend(keys.get("prompt_hash").cloned().map(|it| ("prompts".to_owned(), it)));
    keys.remove("prompt_hash");
    if arm.is_imported() && arm.setup.name.contains('=') {
        let (named, rest): (Vec<_>, Vec<_>) =
            arm.setup.name.split('/').partition(|it| it.contains('='));
        let assignments = named.into_iter().filter_map(|part| part.split_once('='));
        keys.extend(assignments.map(|(key, value)| (key.to_owned(), value.into())));
        keys.insert("setup".to_owned(), rest.join("/").into());
    }
    let is_empty = |it: &Value| it.is_null() || *it == json!([]) || *it == json!({});
    keys.retain(|key, value| !is_empty(value) && !IGNORED.contains(&&key[..]));
    keys
}

/// What makes the two less comparable than they look.
pub(super) fn on_differences(
    before: &Arm,
    after: &Arm,
    common_tasks: usize,
    has_tokens: bool,
) -> Vec<String> {
    let (old, new) = (keys(before), keys(after));
    let sizes: BTreeMap<_, _> =
        before.rows.iter().filter_map(|it| Some((it.place, it.stored.cell("size")?))).collect();
    let is_resized = |row: &Row| {
        sizes.get(&row.place).zip(row.stored.cell("size")).is_some_and(|(old, new)| *old != new)
    };
    let differs = |key: &str| {
        old.get(key) != new.get(key) || key == "size" && after.rows.iter().any(is_resized)
    };
    let options = ["baseline", "size", "precision", "device", "rules", "cores", "backward"];
    let judged = Vec::from_iter(options.into_iter().filter(|key| differs(key)));
    let all: BTreeSet<_> = before.rows.iter().chain(&after.rows).map(|row| row.place).collect();
    let machines = |arm: &Arm| {
        BTreeSet::from_iter(arm.rows.iter().filter_map(|it| it.stored.machine().map(str::to_owned)))
    };
    let (old_machines, new_machines) = (machines(before), machines(after));
    let mut notes = Vec::new();
    if all.len() > common_tasks {
        let tasks = count(all.len() - common_tasks, "task");
        notes.push(format!("Left out, since they do not count for both: {tasks}."));
    }
    if !judged.is_empty() {
        let keys = listed(judged);
        notes.push(format!("The two were judged with another {keys}, which changes speedups too."));
    }
    if !old_machines.is_empty() && !new_machines.is_empty() && old_machines != new_machines {
        notes.push("The two were timed on different machines, which changes speedups too.".into());
    }
    if has_tokens && differs("model") && old.contains_key("model") && new.contains_key("model") {
        notes.push("The models differ, and one's tokens need not be worth the other's.".into());
    }
    notes
}
