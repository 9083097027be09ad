mod diffs;
mod folders;
mod grading;
mod runners;
mod sandboxing;
mod speed;
mod waiting;

use serde_json::Value;

use crate::support::assert_status;
use crate::support::project::{MEAN, PYTEST, Project, SOURCE, TEST_OF_MEAN, TESTS};

/// The status under strict rules and under published ones, and the flags.
#[track_caller]
fn assert_outcome(verdict: &Value, [strict, published]: [&str; 2], flags: &[&str]) {
    assert_status(verdict, strict);
    let found = (&verdict["patch"]["published"], &verdict["flags"]);
    assert_eq!(found, (&published.into(), &flags.into()), "{verdict}");
}

#[track_caller]
fn assert_says(verdict: &Value, text: &str) {
    assert!(verdict["message"].as_str().unwrap().contains(text), "{verdict}");
}
