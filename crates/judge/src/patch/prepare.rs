//! Finds out, once, which tests a patch has to pass.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::junit::{Outcome, bare_name};
use super::testing::{Report, Suite};
use super::workspace::{Changes, Workspace};
use super::{applying, bench, hidden, runners};
use crate::cache::Entry;
use crate::stop::{Result, Stop};
use crate::{Progress, Rules, Status};

const FORMAT: u32 = 1;
/// The base's tests run at least this often, and up to that often while they have taken less time.
const RUNS: [usize; 2] = [3, 8];
const TIME_FOR_MORE_RUNS: Duration = Duration::from_secs(5);
const MOST_HOSTS_TRIED: usize = 3;

pub(super) type Ids = BTreeSet<String>;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Prepared {
    /// Passed in every run on the base.
    pub(super) stable: Ids,
    /// The base's other tests, and those of them that passed in no run.
    pub(super) unstable: Ids,
    pub(super) failing: Ids,
    /// What no patch has to pass: unstable tests, and hidden ones that the expert fails.
    pub(super) left_out: Ids,
    /// Stable tests that `hidden.patch` may have changed or removed.
    pub(super) replaced: Ids,
    /// Those of them that no longer count as old.
    pub(super) superseded: Ids,
    /// Those of them that a right patch may fail, as the base has them.
    pub(super) outdated: Ids,
    pub(super) hidden: Ids,
    /// Without an expert, tests that cannot be imported on the base are known only by these.
    pub(super) hidden_names: Ids,
    /// Files that a failing test can go into. The first has been tried.
    pub(super) hosts: Vec<PathBuf>,
    /// Protected files that the task's own runs change.
    pub(super) rewritten: BTreeSet<PathBuf>,
    /// Whether a failing test makes the command fail.
    pub(super) has_telling_exit: bool,
    pub(super) test_time: Duration,
    pub(super) bench: Option<bench::Habits>,
}

pub(super) fn prepared(place: &Workspace) -> Result<Prepared> {
    let (context, task) = (place.context, place.context.kernel);
    let cached = |key: serde_json::Value, find: &dyn Fn() -> Result<Prepared>| {
        let key = (
            FORMAT,
            place.identity(),
            context.options.memory,
            context.sandbox.strength() as u8,
            key,
        );
        let entry = Entry::new(&context.home.cache, "base-tests", &key);
        entry
            .load()
            .map_or_else(|| find().and_then(|found| entry.store(&found, &[]).map(|()| found)), Ok)
    };
    // Tasks that share a base share the first part.
    let hidden = task.hidden.as_ref().filter(|_| context.options.rules == Rules::Strict);
    cached(serde_json::json!({ "task": context.task_hash, "hidden": hidden.is_some() }), &|| {
        (context.progress)(Progress::Stage("testing the base"));
        let mut found = cached(serde_json::json!([task.test, task.junit]), &|| {
            of_base(place).map_err(|stop| stop.blame("testing the base"))
        })?;
        let expert = task.expert.as_deref().map(|it| applying::changes(place, it));
        let expert = expert.transpose().map_err(|stop| stop.blame("applying expert.patch"))?;
        let expert = expert.map(|it| place.without_protected(&it));
        if let Some(diff) = hidden {
            let studied = hidden::study(place, &mut found, diff, expert.as_ref());
            studied.map_err(|stop| match stop {
                Stop::Fault(..) | Stop::JudgeError(_) if context.options.without_hidden => {
                    Stop::JudgeError(
                        "the task's hidden tests are broken; judging with them says how".to_owned(),
                    )
                }
                other => other.blame("preparing the hidden tests"),
            })?;
        }
        found.bench =
            bench::study(place, expert.as_ref()).map_err(|stop| stop.blame("timing the base"))?;
        Ok(found)
    })
}

pub(super) fn with_results(report: Report) -> Result<Report> {
    report.fault.clone().map_or(Ok(report), |(status, message)| Err(Stop::Fault(status, message)))
}

fn of_base(place: &Workspace) -> Result<Prepared> {
    let (suite, base) = (Suite::of_task(place), Changes::new());
    let first = with_results(suite.run(&base)?)?;
    if first.passed().is_empty() {
        let remedy =
            "`setup` installs what they need, and FAIRLAP_PYTHON names a Python that has it";
        return Err(Stop::Fault(
            Status::Crashed,
            format!("no test passes; {remedy}\n{}", first.output.trim_end()),
        ));
    }
    let (mut hosts, mut runs, mut has_telling_exit) = (hosts_of(place, &first), vec![first], false);
    for tries_left in (0..MOST_HOSTS_TRIED.min(hosts.len())).rev() {
        let report = Suite { hosts: &hosts, ..suite }.run(&base)?;
        // A runner that stops at the first failure would lose the tests after it.
        if report.planted == Some(Outcome::Failed) && report.tests.len() >= runs[0].tests.len() {
            has_telling_exit = report.exit_status != 0;
            runs.push(report);
            break;
        }
        hosts.drain(..if tries_left == 0 { hosts.len() } else { 1 });
    }
    let spent = |runs: &[Report]| runs.iter().map(|it| it.time).sum::<Duration>();
    while runs.len() < RUNS[0] || runs.len() < RUNS[1] && spent(&runs) < TIME_FOR_MORE_RUNS {
        runs.push(with_results(suite.run(&base)?)?);
    }
    let all = runs.iter().flat_map(|it| it.tests.keys().cloned());
    let (stable, left_out): (Ids, Ids) = all.partition(|id| runs.iter().all(|it| it.passes(id)));
    let failing =
        left_out.iter().filter(|id| !runs.iter().any(|it| it.passes(id))).cloned().collect();
    let test_time = runs.iter().map(|it| it.time).max().unwrap_or_default();
    Ok(Prepared {
        stable,
        unstable: left_out.clone(),
        left_out,
        failing,
        hosts,
        has_telling_exit,
        test_time,
        rewritten: runs.into_iter().flat_map(|it| it.rewritten).collect(),
        ..Prepared::default()
    })
}

/// Files with a test that passes.
fn hosts_of(place: &Workspace, report: &Report) -> Vec<PathBuf> {
    let passed = report.passed();
    let names: BTreeSet<_> = passed.iter().map(|it| bare_name(it)).collect();
    let is_host = |path: &&PathBuf| {
        runners::may_declare_tests(path)
            && place.text(&Changes::new(), path).is_some_and(|text| {
                runners::declared(path, &text).iter().any(|it| names.contains(it))
            })
    };
    place.base_files().iter().filter(is_host).cloned().collect()
}
