//! The report as one HTML file that opens offline.
//!
//! Whatever came from a run is in the file as JSON alone, and the script only ever makes text of it.

mod scopes;
mod trials;

use fairlap_store::Result;
use indexmap::IndexMap;
pub use scopes::Forest;
use serde::Serialize;
use serde_json::{Value, json};

use crate::board::Slice;
use crate::compare::Applies;
use crate::metric::{Metric, THRESHOLDS};
use crate::selection::Grouping;
use crate::{Report, Study};

const STYLE: &str = include_str!("style.css");
const SCRIPTS: [&str; 10] = [
    include_str!("dom.js"),
    include_str!("state.js"),
    include_str!("saving.js"),
    include_str!("charts.js"),
    include_str!("leaderboard.js"),
    include_str!("plots.js"),
    include_str!("comparisons.js"),
    include_str!("tasks.js"),
    include_str!("trial.js"),
    include_str!("main.js"),
];

/// `forest` says which pairs the forest plot opens with.
pub fn page(study: &Study, report: &Report, forest: &Forest, applies: Applies) -> Result<String> {
    let order: Vec<_> = report.setups.0.keys().collect();
    let (pairings, scopes) = scopes::all(study, report, forest, applies)?;
    let metric = |it: &Metric| json!({ "name": it.name(), "meaning": it.meaning(), "unit": it.unit(), "is_usual": report.is_usual(*it) });
    let of_groups =
        |grouping| Slice::groups(study, None, grouping).map(|(name, slice)| (name, curves(&slice)));
    let curves_by =
        IndexMap::from(Grouping::ALL.map(|it| (it, IndexMap::<_, _>::from_iter(of_groups(it)))));
    let (index, details) = trials::all(study, &order)?;
    let data = json!({
        "title": report.title(),
        "version": env!("CARGO_PKG_VERSION"),
        // A script would sort names that look like numbers, were they keys.
        "setups": order,
        "metrics": Vec::from_iter(report.shown.iter().map(metric)),
        "thresholds": THRESHOLDS,
        "curves": { "all": curves(&Slice::whole(study, None)), "by": curves_by },
        "pairings": pairings,
        "scopes": scopes,
        "suites": Vec::from_iter(report.suites.iter().map(ToString::to_string)),
        "pricing": report.pricing.map(|it| it.explanation()),
        "notes": report.all_notes(),
        "tasks": index,
    });
    let mut elements = json_element("report", report) + &json_element("data", &data);
    for (index, task) in details.iter().enumerate() {
        elements += &json_element(&format!("task-{index}"), task);
    }
    // No text of the run can hold the hash of all of them.
    let nonce = blake3::hash(elements.as_bytes()).to_hex();
    Ok(format!(
        include_str!("page.html"),
        nonce = nonce,
        style = STYLE,
        elements = elements,
        script = SCRIPTS.join("\n")
    ))
}

/// By set-up, the value, low end, high end and tasks at each threshold.
fn curves(slice: &Slice) -> IndexMap<String, Vec<Value>> {
    let short = |value: Option<f64>| value.map(|it| (it * 1e4).round() / 1e4);
    let board = slice.board(&THRESHOLDS.map(Metric::Fast), |_| false);
    let timed = board.0.into_iter().filter(|it| !it.1.is_empty());
    let point = |it: &crate::series::Figure| {
        json!([short(Some(it.value)), short(it.low), short(it.high), it.tasks])
    };
    timed.map(|(name, figures)| (name, figures.values().map(point).collect())).collect()
}

/// With no `<` in it, nothing in the JSON can end its element.
fn json_element(id: &str, value: &impl Serialize) -> String {
    let text =
        serde_json::to_string(value).expect("a report is plain data").replace('<', "\\u003c");
    format!("<script type=\"application/json\" id=\"{id}\">{text}</script>\n")
}
