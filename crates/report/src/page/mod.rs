//! The report as one HTML file that opens offline.
//!
//! Whatever came from a run is in the file as JSON alone, and the script only ever makes text of it.

mod trials;

use fairlap_store::Result;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::board::Slice;
use crate::metric::{Metric, Topic};
use crate::selection::Grouping;
use crate::{FactorStudy, Report, Study};

const STYLE: &str = include_str!("style.css");
const SCRIPTS: [&str; 8] = [
    include_str!("dom.js"),
    include_str!("charts.js"),
    include_str!("leaderboard.js"),
    include_str!("plots.js"),
    include_str!("comparisons.js"),
    include_str!("tasks.js"),
    include_str!("trial.js"),
    include_str!("main.js"),
];
/// Where the fast_p curves have a point.
const THRESHOLDS: [f64; 18] = [
    0.5, 0.7, 0.9, 1.0, 1.2, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0, 10.0, 15.0, 20.0, 30.0, 50.0, 70.0,
    100.0,
];

/// The forest plot shows the pairs of `factor`. Without one, it holds each set-up against the first of
/// an experiment, or against the leader of imported results.
pub fn page(study: &Study, report: &Report, factor: Option<FactorStudy>) -> Result<String> {
    let order: Vec<_> = report.setups.0.keys().collect();
    let most = report.trials.values().map(|it| it.total).max().unwrap_or(0);
    // One that leads on a handful of tasks would make every comparison inconclusive.
    let leader = report.trials.iter().find(|it| 2 * it.1.total >= most).map_or(order[0], |it| it.0);
    let reference = if study.arms[0].is_imported() { leader } else { &study.arms[0].name };
    let comparisons = match factor {
        Some(factor) => factor,
        None => FactorStudy::against(study, reference, &order)?,
    };
    let metric = |it: &Metric| json!({ "name": it.name(), "meaning": it.meaning(), "unit": it.unit(), "is_usual": is_usual(*it, report) });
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
        "comparisons": comparisons,
        "pricing": report.pricing.map(|it| it.explanation()),
        "tally": report.tally_table(),
        "rejudged": report.rejudged_blocks(),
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

/// Whether the leaderboard opens with it.
fn is_usual(metric: Metric, report: &Report) -> bool {
    let is_of_experts = report.ranked_by.topic() == Topic::Expert;
    match metric {
        _ if metric == report.ranked_by => true,
        Metric::Crr | Metric::Fbr | Metric::Rbr | Metric::CgreCorrect => is_of_experts,
        Metric::PassRate | Metric::PublishedPassRate | Metric::Fast(_) | Metric::OverAutopar => {
            !is_of_experts
        }
        Metric::Geomean | Metric::Cost => true,
        _ => false,
    }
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
