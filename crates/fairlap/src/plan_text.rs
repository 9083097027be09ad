//! Words a plan, for a dry run.

use fairlap_run::Plan;
use fairlap_store::{Planned, Submission};
use itertools::Itertools;
use serde_json::Value;

use crate::output::{count, table};
use crate::run_text::no_candidate;

const WIDEST_VALUE: usize = 60;

/// The tasks, then the set-ups.
pub(crate) fn outline(plans: &[Plan], repeats: u32) -> String {
    let row = |(index, planned): (usize, &Planned)| {
        let languages =
            plans.iter().map(|plan| language(plan, &plan.trials[index * repeats as usize]));
        [planned.task.id.clone(), languages.unique().join(", ")]
    };
    let settings = |plan: &Plan| {
        let settings = plan.setup.shown_settings();
        let shown = settings.iter().filter(|it| !it.0.ends_with("_hash"));
        [plan.setup.name.clone(), shown.flat_map(|(key, value)| assignments(key, value)).join(" ")]
    };
    let tasks = Vec::from_iter(plans[0].trials.iter().filter(|it| it.repeat == 0));
    let heading = ["task", "languages"].map(str::to_owned);
    let product = [(plans.len(), "set-up"), (tasks.len(), "task"), (repeats as usize, "repeat")];
    format!(
        "{}\n\n{}\n\n{} = {}.",
        table([heading].into_iter().chain(tasks.into_iter().enumerate().map(row))),
        table(plans.iter().map(settings)),
        product.map(|(number, noun)| count(number, noun)).join(" × "),
        count(product.iter().map(|it| it.0).product(), "trial")
    )
}

fn language(plan: &Plan, planned: &Planned) -> String {
    match &planned.submission {
        Submission::Code(candidate) => candidate.language.title.to_owned(),
        Submission::Baseline
            if planned.task.module().is_some() || planned.task.python().is_some() =>
        {
            "Python".to_owned()
        }
        Submission::Baseline => "that of its baseline".to_owned(),
        Submission::Unwritten => plan
            .solver()
            .map(|it| it.language_for(&planned.task, &plan.setup.options).title)
            .unwrap_or_default()
            .to_owned(),
        Submission::Missing(reason) => no_candidate(reason.as_deref()),
    }
}

/// Nothing for what is not set.
fn assignments(key: &str, value: &Value) -> Vec<String> {
    let text = match value {
        Value::Null => String::new(),
        Value::Object(hashes) if ["skills", "files"].contains(&key) => hashes.keys().join(","),
        Value::Object(parts) => {
            let of_part = |(part, value)| assignments(&format!("{key}.{part}"), value);
            return parts.iter().flat_map(of_part).collect();
        }
        Value::Array(items) => {
            items.iter().map(|it| it.as_str().map_or(it.to_string(), str::to_owned)).join(",")
        }
        Value::String(text) if !text.contains(char::is_whitespace) => text.clone(),
        other => other.to_string(),
    };
    let shown = console::truncate_str(&text, WIDEST_VALUE, "…");
    Vec::from_iter((!text.is_empty()).then(|| format!("{key}={shown}")))
}
