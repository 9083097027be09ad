//! Finds out, once, which tests a patch has to pass.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use fairlap_engine::{Result, Stop};
use fairlap_task::patch::Change;
use fairlap_verdict::{Rules, Status};

use super::junit::{Outcome, bare_name};
use super::prepared::{Ids, Prepared};
use super::testing::{Report, Suite, with_results};
use super::workspace::{Changes, Workspace};
use super::{applying, hidden, runners, speed};

const FORMAT: u32 = 4;
/// The base's tests run at least this often, and up to that often while they have taken less time.
const RUNS: [usize; 2] = [3, 8];
/// Where benchmarks follow, slow tests run only this often.
const FEWEST_RUNS_FOR_SPEED: usize = 2;
const TIME_FOR_MORE_RUNS: Duration = Duration::from_secs(5);
const MOST_HOSTS_TRIED: usize = 3;

pub(super) fn prepared(place: &Workspace) -> Result<Prepared> {
    let (context, task) = (place.context, place.context.task);
    let sandbox = (context.sandbox.strength() as u8, context.sandbox.offers_loopback());
    // Tests may be skipped, or be named, by the number of cores.
    let key = (FORMAT, place.identity(), context.options.memory, context.cores, sandbox);
    let hidden = task.hidden.as_ref().filter(|_| context.options.rules == Rules::Strict);
    context.prepared("base-tests", &(&key, context.task_hash, hidden.is_some()), |public| {
        public.stage("testing the base");
        // Tasks that share a base share this part.
        let fewest =
            if task.change == Change::Performance { FEWEST_RUNS_FOR_SPEED } else { RUNS[0] };
        let mut found =
            public.prepared("base-tests", &(&key, &task.test, &task.junit, fewest), |public| {
                of_base(&place.with_context(public), fewest)
                    .map_err(|stop| stop.blame("testing the base"))
            })?;
        let place = &place.with_context(public);
        let expert = expert_changes(place).map_err(|stop| stop.blame("applying expert.patch"))?;
        if let Some(diff) = hidden {
            let studied = hidden::study(place, &mut found, diff, expert.as_ref());
            studied.map_err(|stop| match stop {
                Stop::Fault(..) | Stop::JudgeError(_) if context.options.without_hidden => {
                    let cause = "the task's hidden tests are broken; judging with them says how";
                    Stop::JudgeError(cause.to_owned())
                }
                other => other.blame("preparing the hidden tests"),
            })?;
        }
        found.benches =
            speed::study(place, expert.as_ref()).map_err(|stop| stop.blame("timing the base"))?;
        Ok(found)
    })
}

pub(super) fn expert_changes(place: &Workspace) -> Result<Option<Changes>> {
    let changes = place.context.task.expert.as_ref().map(|diff| applying::changes(place, diff));
    Ok(changes.transpose()?.map(|changes| place.without_protected(&changes)))
}

fn of_base(place: &Workspace, fewest_runs: usize) -> Result<Prepared> {
    let (suite, base) = (Suite::of_task(place), Changes::new());
    let first = with_results(suite.run(&base)?)?;
    if first.passed().is_empty() {
        let remedy =
            "`setup` installs what they need, and FAIRLAP_PYTHON names a Python that has it";
        let cause = format!("no test passes; {remedy}\n{}", first.output.trim_end());
        return Err(Stop::Fault(Status::Crashed, cause));
    }
    // Its exit status then says nothing, and neither does a part of it that names no tests.
    let (task, named_failures) = (place.context.task, first.failed().count().saturating_sub(1));
    if !task.has_report()
        && first.exit_status != 0
        && (named_failures == 0 || task.test.contains("&&"))
    {
        let remedy = "leave out what fails, so that the rest of it runs and counts";
        let cause =
            format!("`test` exited with status {}; {remedy}\n{}", first.exit_status, first.output);
        return Err(Stop::Fault(Status::Crashed, cause));
    }
    // A failing test would change the exit status, and keep the rest of the command from running.
    let mut hosts =
        if place.context.task.has_report() { hosts_of(place, &first) } else { Vec::new() };
    let (mut runs, mut has_telling_exit) = (vec![first], false);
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
    while runs.len() < fewest_runs || runs.len() < RUNS[1] && spent(&runs) < TIME_FOR_MORE_RUNS {
        runs.push(with_results(suite.run(&base)?)?);
    }
    let first_ids = Ids::from_iter(runs[0].tests.keys().cloned());
    runs.iter_mut().for_each(|run| run.rename_to(&first_ids, &first_ids));
    let all = runs.iter().flat_map(|it| it.tests.keys().cloned());
    let has_failed = |id: &&String| runs.iter().all(|it| it.outcome(id) >= Some(Outcome::Failed));
    let always_failed = first_ids.iter().filter(has_failed).cloned().collect();
    let (stable, left_out): (Ids, Ids) = all.partition(|id| runs.iter().all(|it| it.passes(id)));
    let failing =
        left_out.iter().filter(|id| !runs.iter().any(|it| it.passes(id))).cloned().collect();
    let test_time = runs.iter().map(|it| it.time).max().unwrap_or_default();
    Ok(Prepared {
        stable,
        unstable: left_out.clone(),
        left_out,
        failing,
        always_failed,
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
            && place.base_text(path).is_some_and(|text| {
                runners::declared(path, &text).iter().any(|it| names.contains(it))
            })
    };
    place.base_files().iter().filter(is_host).cloned().collect()
}
