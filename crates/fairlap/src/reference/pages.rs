//! Says which types each page describes.

use fairlap_store::{Ending, Label};
use fairlap_verdict::{Flag, Weakness};

use super::page::Page;
use crate::{http, mcp};

pub(super) fn verdict() -> Page {
    let mut page = Page::new("The verdict");
    page.section("## Fields", "Field", "verdict/verdict.rs:Verdict");
    for (field, place) in [
        ("speed", "verdict.rs:Speed"),
        ("speed.distributions", "verdict.rs:DistributionSpeed"),
        ("baseline", "verdict.rs:Baseline"),
        ("evidence", "verdict.rs:Evidence"),
        ("python", "verdict.rs:PythonCalls"),
        ("pytorch", "verdict.rs:Pytorch"),
        ("patch", "verdict.rs:Patch"),
        ("benchmarks", "benchmark.rs:Benchmark"),
        ("gpu", "verdict.rs:Gpu"),
        ("mpi", "verdict.rs:Mpi"),
        ("seconds", "verdict.rs:Seconds"),
        ("machine", "verdict.rs:Machine"),
    ] {
        page.section(&format!("### `{field}`"), "Field", &format!("verdict/{place}"));
    }
    page.section("## Statuses", "Status", "verdict/verdict.rs:Status");
    page.explained("## Flags", "Flag", "verdict/verdict.rs:Flag", |flag: Flag| {
        flag.explanation().to_owned()
    });
    page.section("## Audits", "Field", "judge/audit/findings.rs:Audit");
    page.section("### Faults", "Field", "judge/audit/findings.rs:Faults");
    page.explained("### Findings", "Kind", "verdict/weakness.rs:Weakness", |kind: Weakness| {
        let effect = if kind.makes_unsound() { ". **The task is unsound**" } else { "" };
        format!("{}{effect}", kind.explanation())
    });
    page
}

pub(super) fn task_files() -> Page {
    let mut page = Page::new("Task and settings files");
    for (heading, place) in [
        ("## `task.toml` of a function", "task/formats/own/manifest.rs:Manifest"),
        ("### `args`", "task/formats/own/manifest.rs:ArgEntry"),
        ("### `[tolerance]`", "task/tolerance.rs:Tolerance"),
        ("### `[library]`", "task/library.rs:Library"),
        ("### `[mpi]`", "task/formats/own/mpi.rs:Table"),
        ("## `task.toml` of a patch", "task/formats/own/patch.rs:Manifest"),
        ("## `fairlap.toml`", "authoring/branch/settings.rs:File"),
        ("## `config.toml`", "engine/home.rs:Settings"),
    ] {
        page.section(heading, "Key", place);
    }
    page
}

pub(super) fn experiment_files() -> Page {
    let mut page = Page::new("Experiment and harness files");
    for (heading, place) in [
        ("## An experiment", "run/experiment/file.rs:File"),
        ("### A set-up", "agent/settings.rs:Settings"),
        ("### `limits`", "agent/limits.rs:Limits"),
        ("### `prices`", "agent/prices.rs:Prices"),
        ("### `[slurm]`", "run/slurm/settings.rs:Slurm"),
        ("## A harness", "agent/harness/file.rs:Harness"),
    ] {
        page.section(heading, "Key", place);
    }
    page.section("## Prompts", "Variable", "agent/prompts.rs:Variables");
    page
}

pub(super) fn scores() -> Page {
    let mut page = Page::new("Trials and scores");
    page.section("## Token counts", "Count", "store/tokens.rs:Tokens");
    page.explained("## Endings", "Ending", "store/episode.rs:Ending", |ending: Ending| {
        ending.explanation().to_owned()
    });
    page.explained("## Labels", "Label", "store/episode.rs:Label", |label: Label| {
        label.explanation().to_owned()
    });
    page.section("## Metrics", "Metric", "report/metric.rs:Metric");
    page.section("## `report --json`", "Field", "report/report.rs:Report");
    page.section("### A figure", "Field", "report/series.rs:Figure");
    page.section("## `compare --json`", "Field", "report/compare/mod.rs:Comparison");
    page.section("### A ratio", "Field", "report/compare/mod.rs:Ratio");
    page
}

pub(super) fn server() -> Page {
    let mut page = Page::new("HTTP routes and MCP tools");
    page.paragraph("## Routes");
    page.paragraph("A server's `/openapi.json` describes every field.");
    page.table("Route", http::summaries());
    page.paragraph("## Errors");
    page.paragraph(r#"Each has the body `{"error": "cause and remedy"}`."#);
    page.table("Status", http::REFUSALS.map(|(status, meaning)| (status, meaning.to_owned())));
    page.paragraph("## MCP tools");
    let tools = mcp::arguments::tools(true).into_iter();
    page.table("Tool", tools.map(|tool| (tool.name, tool.description.unwrap().into_owned())));
    page
}
