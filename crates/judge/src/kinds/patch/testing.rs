//! Builds one state of the repository, runs its tests, and reads their report.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use fairlap_engine::{Result, Stop};
use fairlap_task::patch::{Blob, JUNIT};
use fairlap_verdict::Status;
use itertools::Itertools;
use rand::RngExt;

use super::junit::{Outcome, Test, bare_name, family};
use super::prepared::{Ids, Prepared};
use super::printed_tests::EXIT_STATUS;
use super::workspace::{
    Changes, Ended, Job, REPOSITORY, SEED_VARIABLE, Workspace, ends_of, read_within,
};
use super::{junit, printed_tests, runners};
use crate::toolchain::Author;

const MOST_PRINTED_BYTES: usize = 64 << 20;
/// From this on, a shell's exit status stands for a signal.
const SIGNALLED: i32 = 128;

#[derive(Clone, Copy)]
pub(super) struct Suite<'a> {
    pub(super) place: &'a Workspace<'a>,
    pub(super) author: Author,
    pub(super) usual_time: Duration,
    /// Without one, each run draws its own.
    pub(super) seed: Option<u64>,
    /// A failing test goes into the first of these that is there.
    pub(super) hosts: &'a [PathBuf],
    /// If not empty, pytest runs only these.
    pub(super) only: &'a [&'a str],
    /// Whether the base's run has shown more than an exit status.
    pub(super) names_tests: bool,
}

#[derive(Clone, Default)]
pub(super) struct Report {
    /// Without the planted one.
    pub(super) tests: BTreeMap<String, Test>,
    pub(super) is_planted: bool,
    pub(super) planted: Option<Outcome>,
    /// Test files that building or testing has changed.
    pub(super) rewritten: BTreeSet<PathBuf>,
    pub(super) exit_status: i32,
    pub(super) time: Duration,
    /// Why there are no results at all.
    pub(super) fault: Option<(Status, String)>,
    pub(super) output: String,
}

impl Report {
    pub(super) fn outcome(&self, id: &str) -> Option<Outcome> {
        self.tests.get(id).map(|it| it.outcome)
    }

    pub(super) fn passes(&self, id: &str) -> bool {
        self.outcome(id) == Some(Outcome::Passed)
    }

    pub(super) fn passed(&self) -> BTreeSet<String> {
        self.tests.keys().filter(|it| self.passes(it)).cloned().collect()
    }

    /// An id can hold a parameter's text, which may change from run to run. So a `wanted` test that is
    /// missing gets the result of another of its family that is not `known`, the worst first.
    pub(super) fn rename_to(&mut self, wanted: &Ids, known: &Ids) {
        self.rename_by(family, wanted, known);
    }

    /// The same for tests that have moved to another module.
    pub(super) fn follow_moves(&mut self, wanted: &Ids, known: &Ids) {
        self.rename_by(bare_name, wanted, known);
    }

    fn rename_by(&mut self, family: fn(&str) -> &str, wanted: &Ids, known: &Ids) {
        let missing = Vec::from_iter(wanted.iter().filter(|id| !self.tests.contains_key(*id)));
        let strangers = self.tests.iter().filter(|(id, _)| !known.contains(*id));
        let strangers = strangers.sorted_by_key(|(_, test)| test.outcome).map(|(id, _)| id.clone());
        let mut by_family = strangers.into_group_map_by(|id| family(id).to_owned());
        for id in missing {
            let stranger = by_family.get_mut(family(id)).and_then(Vec::pop);
            if let Some(test) = stranger.and_then(|it| self.tests.remove(&it)) {
                self.tests.insert(id.clone(), test);
            }
        }
    }

    pub(super) fn failed(&self) -> impl Iterator<Item = &String> {
        self.tests.iter().filter(|it| it.1.outcome >= Outcome::Failed).map(|it| it.0)
    }
}

pub(super) fn with_results(report: Report) -> Result<Report> {
    report.fault.clone().map_or(Ok(report), |(status, message)| Err(Stop::Fault(status, message)))
}

impl<'a> Suite<'a> {
    pub(super) fn of_task(place: &'a Workspace) -> Self {
        let usual_time = Duration::ZERO;
        Self {
            place,
            author: Author::Task,
            usual_time,
            seed: None,
            hosts: &[],
            only: &[],
            names_tests: false,
        }
    }

    pub(super) fn of_candidate(place: &'a Workspace, prepared: &'a Prepared, plants: bool) -> Self {
        let hosts = if plants { &prepared.hosts[..] } else { &[] };
        let seed = Some(place.context.seeds.rng().random());
        let usual_time = prepared.test_time;
        let names_tests = prepared.stable.iter().any(|id| id != EXIT_STATUS);
        Self { place, author: Author::Candidate, usual_time, seed, hosts, only: &[], names_tests }
    }

    pub(super) fn run(&self, changes: &Changes) -> Result<Report> {
        let mut rng = self.place.context.seeds.rng();
        let (name, seed) =
            (format!("test_{:x}", rng.random::<u64>()), self.seed.unwrap_or(rng.random()));
        let planted = self.hosts.iter().find_map(|host| {
            let text = self.place.text(changes, host)?;
            if runners::declared(host, &text).is_empty() {
                return None;
            }
            let text = runners::with_failing_test(host, &text, &name)?;
            Some((host.clone(), Some(Blob::of_text(text))))
        });
        let is_planted = planted.is_some();
        self.place.lay_out(&changes.clone().into_iter().chain(planted).collect())?;
        let before = self.place.stamps_of_tests(changes);
        let mut report = match self.place.build(self.author).and_then(|_| self.test(seed)) {
            Err(Stop::Fault(status, message)) => {
                Report { fault: Some((status, message.trim_end().to_owned())), ..Report::default() }
            }
            other => other?,
        };
        if self.names_tests
            && report.tests.len() == 1
            && report.outcome(EXIT_STATUS) == Some(Outcome::Failed)
        {
            let (status, output) = (report.exit_status, &report.output);
            let cause = format!("`test` exited with status {status} before any test ran\n{output}");
            report.fault = Some((status_without_results(status), cause));
        }
        let planted =
            report.tests.extract_if(.., |id, _| bare_name(id) == name).map(|it| it.1.outcome).min();
        let after = self.place.stamps_of_tests(changes);
        let changed = before.into_iter().filter(|(path, stamp)| after[path] != *stamp);
        let rewritten = changed.map(|it| it.0).collect();
        Ok(Report { is_planted, planted, rewritten, ..report })
    }

    fn test(&self, seed: u64) -> Result<Report> {
        let (context, folder) = (self.place.context, self.place.folder());
        let own = context.task.junit.as_ref().map(|it| Path::new(REPOSITORY).join(it));
        let file = own.unwrap_or_else(|| "report.xml".into());
        Blob::remove(&folder, &file);
        // The path goes by a variable, so that the shell never reads it as syntax.
        let spellings = [format!("\"{JUNIT}\""), format!("'{JUNIT}'"), JUNIT.to_owned()];
        let line = spellings.iter().fold(runners::thorough(&context.task.test), |line, it| {
            line.replace(it, "\"$FAIRLAP_JUNIT\"")
        });
        // Otherwise one file that cannot be imported, or one failure, could keep tests from running.
        let mut pytest = "--continue-on-collection-errors --maxfail=0".to_owned();
        if !self.only.is_empty() {
            pytest += &format!(" -k '{}'", self.only.join(" or "));
        }
        let has_report = context.task.has_report();
        if !has_report && let Ok(file) = shlex::try_quote(&folder.join(&file).to_string_lossy()) {
            pytest += &format!(" --junitxml={file}");
        }
        let mut variables = vec![
            ("FAIRLAP_JUNIT".to_owned(), folder.join(&file).into()),
            (SEED_VARIABLE.to_owned(), seed.to_string().into()),
            ("PYTEST_ADDOPTS".to_owned(), pytest.into()),
        ];
        // Go then names each test.
        variables.extend((!has_report).then(|| ("GOFLAGS".to_owned(), "-v".into())));
        let (line, limit) =
            (self.place.in_project(&line), self.place.limit(self.author, self.usual_time));
        let kept_bytes = (!has_report).then_some(MOST_PRINTED_BYTES);
        let ended = self.place.run(Job { variables, kept_bytes, ..Job::new(&line, limit) });
        let Ended { status: exit_status, output, time, .. } =
            ended.map_err(|stop| stop.during("testing"))?;
        context.count_call(time);
        let tests = read_within(&folder, &file).and_then(|it| {
            junit::read(&self.place.without_place(&String::from_utf8_lossy(&it)))
                .map_err(|cause| format!("a report that is not XML ({cause})"))
        });
        if !has_report {
            let mut tests = tests.unwrap_or_default();
            tests.extend(printed_tests::read(&output));
            tests.insert(EXIT_STATUS.to_owned(), printed_tests::of_exit(exit_status, &output));
            let output = ends_of(&output);
            return Ok(Report { tests, exit_status, time, output, ..Report::default() });
        }
        let tests = tests.map_err(|what| {
            let cause =
                format!("`test` exited with status {exit_status}, and left {what}\n{output}");
            Stop::Fault(status_without_results(exit_status), cause)
        })?;
        Ok(Report { tests, exit_status, time, output, ..Report::default() })
    }
}

fn status_without_results(exit_status: i32) -> Status {
    if (1..SIGNALLED).contains(&exit_status) { Status::BuildError } else { Status::Crashed }
}
