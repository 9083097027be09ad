use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::{fs, mem};

use fairlap_authoring::{Commands, Commit, History};
use fairlap_judge::{Home, Judge};
use fairlap_task::patch::{JUNIT, NO_TESTS};
use fairlap_task::text::file_name;
use fairlap_task::{Catalog, DIFF, Error};
use fairlap_verdict::{Candidate, Flag, OptionOverrides, Options, Rules, Status, Verdict};
use itertools::Itertools;
use tempfile::TempDir;

use crate::failure::{Exit, Failure, Result};
use crate::judging;
use crate::output::{self, count, plain, shell_word};
use crate::progress;

/// A smaller gain would not show on every machine.
const LEAST_GAIN: f64 = 1.1;
const ROUNDS_TO_SCREEN: usize = 12;

#[derive(clap::Args)]
#[command(
    after_help = "A commit is kept if it is itself `correct` as a patch: its tests fail before it, and pass after. \
                  With --workload or --bench, commits whose messages speak of speed are tried, and one is kept if it is `correct` and faster."
)]
pub(crate) struct Arguments {
    /// A clone or a git URL; it is not changed
    repo: String,
    /// Runs the tests, and writes JUnit XML to {junit} [default: the project's usual commands]
    #[arg(long, value_name = "CMD")]
    test: Option<String>,
    /// Make speed-up tasks, each with those of these workloads that its commit makes faster
    #[arg(long, value_name = "FILE", num_args = 1..)]
    workload: Vec<PathBuf>,
    /// The same for a command; may be repeated
    #[arg(long, value_name = "CMD")]
    bench: Vec<String>,
    /// Runs once on each base, with the network
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Runs after each patch, without the network
    #[arg(long, value_name = "CMD")]
    build: Option<String>,
    /// Where --test leaves its report, if it cannot take {junit}
    #[arg(long, value_name = "FILE")]
    junit: Option<String>,
    /// Files that a patch cannot change; may be repeated [default: those named like tests]
    #[arg(long, value_name = "GLOB")]
    protected: Vec<String>,
    /// A branch, or a range such as v1.0..main; the newest is tried first
    #[arg(long, value_name = "RANGE", default_value = "HEAD")]
    commits: String,
    /// Stop once the suite has N tasks
    #[arg(long, value_name = "N")]
    limit: Option<NonZero<usize>>,
    /// The folder for the tasks; those that it has are kept [default: REPO-tasks]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// List the commits that would be tried, and run nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    flags: OptionOverrides,
}

pub(crate) fn run(arguments: Arguments, catalog: Catalog) -> Result {
    let Arguments { repo, test, setup, build, junit, protected, bench, workload, .. } = arguments;
    if let Some(name) = workload.iter().map(|it| file_name(it)).duplicates().next() {
        return Err(Failure::bad_input(format!("two workloads are named {name}; rename one")));
    }
    let protected = (!protected.is_empty()).then_some(protected);
    let commands = Commands { setup, build, test, junit, protected, bench, workload };
    let lacks_report =
        commands.junit.is_none() && commands.test.as_ref().is_some_and(|it| !it.contains(JUNIT));
    if lacks_report && !commands.are_timed() {
        return Err(Failure::bad_input(format!(
            "--test writes no report; have it write JUnit XML to {JUNIT}, as in 'python -m pytest --junitxml={JUNIT}', or name its file in --junit"
        )));
    }
    let home = Home::from_environment()?;
    let history = History::open(&repo, &home.clones())?;
    let commits = history.commits(&arguments.commits, &commands)?;
    if commits.is_empty() {
        let what = if commands.are_timed() {
            "changes source and speaks of speed"
        } else {
            "changes both source and tests"
        };
        return Err(Failure::bad_input(format!("{repo}: no commit {what}; try other --commits")));
    }
    if arguments.dry_run {
        let rows = commits.iter().map(|it| [it.hash[..7].to_owned(), it.subject.clone()]);
        return output::finish(&output::table(rows));
    }
    let options = Options { rules: Rules::Strict, ..arguments.flags.over(Options::default()) };
    let judge = Judge::new(home, options)?;
    let out = arguments.out.unwrap_or_else(|| default_folder(&repo));
    fs::create_dir_all(&out).map_err(|error| Error::io("make", &out, &error))?;

    judging::enter();
    let status = progress::Status::counting(commits.len());
    let maker = TaskMaker { history, commands, judge, catalog, status };
    let (mut kept, mut tried, mut unjudged) = (0, 0, Vec::new());
    for commit in &commits {
        if arguments.limit.is_some_and(|it| kept >= it.get()) {
            break;
        }
        let name = commit.name(&maker.commands);
        let folder = out.join(&name);
        let refusal = if folder.exists() { None } else { maker.try_out(commit, &folder)? };
        let outcome = match &refusal {
            None => "✓ kept".to_owned(),
            Some(Refusal::Failed(cause)) => format!("✗ {}", output::most_useful_line(cause)),
            Some(Refusal::Unjudged(cause)) => {
                format!("? {}", output::most_useful_line(unjudged.push_mut(cause.clone())))
            }
        };
        maker.status.note(&plain(&format!("{name:40}  {outcome}")));
        maker.status.advance();
        (kept, tried) = (kept + usize::from(refusal.is_none()), tried + 1);
    }
    let are_timed = maker.commands.are_timed();
    drop(maker);
    if let Some(first) = unjudged.first().filter(|_| kept == 0) {
        return Err(Failure::undecided(format!(
            "no task was made. The newest commit that could not be judged:\n{first}"
        )));
    }
    let folder = shell_word(&out);
    let mut text =
        format!("Kept {} of {} in {folder}.", count(kept, "task"), count(tried, "commit"));
    if kept > 0 {
        if !are_timed {
            text += " Each instruction.md is its commit's message, so read them.";
        }
        text += &format!(" Next:\n  fairlap run --tasks {folder} --agent expert");
    }
    output::print(&text).map(|()| if kept > 0 { Exit::Done } else { Exit::Undecided })
}

enum Refusal {
    Failed(String),
    Unjudged(String),
}

struct TaskMaker {
    history: History,
    commands: Commands,
    judge: Judge,
    catalog: Catalog,
    status: progress::Status,
}

impl TaskMaker {
    /// Leaves the task in `folder`, or says why not.
    fn try_out(&self, commit: &Commit, folder: &Path) -> Result<Option<Refusal>> {
        let mut commands = match self.history.with_usual(commit, &self.commands) {
            Ok(commands) => commands,
            Err(error) => return Ok(Some(Refusal::Unjudged(error.to_string()))),
        };
        let mut options = self.judge.options().clone();
        if commands.are_timed() {
            if let Some(refusal) = self.keep_what_gains(commit, &mut commands, folder)? {
                return Ok(Some(refusal));
            }
            options.check_only = true;
        }
        let draft = match self.judge_draft(commit, &commands, options, folder)? {
            Ok((draft, _)) => draft,
            Err(refusal) => return Ok(Some(refusal)),
        };
        fs::rename(draft.path(), folder).map_err(|error| Error::io("make", folder, &error))?;
        Ok(None)
    }

    /// Times each workload and command by itself, and without the tests. One may well need what a
    /// base does not have yet.
    fn keep_what_gains(
        &self,
        commit: &Commit,
        commands: &mut Commands,
        folder: &Path,
    ) -> Result<Option<Refusal>> {
        let (workloads, benches) =
            (mem::take(&mut commands.workload), mem::take(&mut commands.bench));
        let untested =
            Commands { test: Some(NO_TESTS.to_owned()), junit: None, ..commands.clone() };
        let with_workload = |file| Commands { workload: vec![file], ..untested.clone() };
        let with_bench = |line| Commands { bench: vec![line], ..untested.clone() };
        let each =
            workloads.into_iter().map(with_workload).chain(benches.into_iter().map(with_bench));
        let (mut refusals, mut has_timed) = (Vec::new(), false);
        for alone in each {
            // The commit is the expert, and so needs no timing as that.
            let usual = self.judge.options().clone();
            let options = Options {
                rounds: usual.rounds.or(Some(ROUNDS_TO_SCREEN)),
                without_hidden: true,
                ..usual
            };
            match self.judge_draft(commit, &alone, options, folder)? {
                Ok((_, verdict))
                    if verdict.benchmarks.iter().any(|it| it.low >= Some(LEAST_GAIN)) =>
                {
                    commands.workload.extend(alone.workload);
                    commands.bench.extend(alone.bench);
                }
                Ok(_) => has_timed = true,
                Err(refusal) => refusals.push(refusal),
            }
        }
        let no_gain = || Refusal::Failed("it makes nothing clearly faster".to_owned());
        let refusal = refusals.into_iter().next().filter(|_| !has_timed).unwrap_or_else(no_gain);
        Ok((!commands.are_timed()).then_some(refusal))
    }

    /// Writes the commit's task beside `folder`, and judges the commit on it.
    fn judge_draft(
        &self,
        commit: &Commit,
        commands: &Commands,
        options: Options,
        folder: &Path,
    ) -> Result<std::result::Result<(TempDir, Verdict), Refusal>> {
        // Listings pass over a hidden folder, so an interruption leaves no unproved task.
        let draft =
            tempfile::Builder::new().prefix(".draft").tempdir_in(folder.parent().unwrap_or(folder));
        let draft = draft.map_err(|error| Error::io("make", folder, &error))?;
        self.history.write_task(commit, commands, draft.path())?;
        let task = match self.catalog.task(&draft.path().to_string_lossy()) {
            Ok(task) => task,
            Err(error) => {
                let cause = error.to_string().replace(&format!("{}/", draft.path().display()), "");
                return Ok(Err(Refusal::Unjudged(cause)));
            }
        };
        let source = task.repository().and_then(|it| it.expert.clone()).unwrap_or_default();
        let (judge, name) = (self.judge.with_options(options)?, commit.name(commands));
        let progress = |it: fairlap_judge::Progress| self.status.show(&name, it);
        let verdict =
            judge.judge(&task, &Candidate { language: &DIFF, source }, &progress)?.verdict;
        if !verdict.status.is_judged() {
            return Ok(Err(Refusal::Unjudged(verdict.message)));
        } else if verdict.status != Status::Correct {
            let flag = verdict.flags.first().filter(|it| **it != Flag::NoPlantedTest);
            let cause = flag.map(|it| it.explanation().replace("patch", "commit"));
            return Ok(Err(Refusal::Failed(cause.unwrap_or(verdict.message))));
        }
        Ok(Ok((draft, verdict)))
    }
}

fn default_folder(repo: &str) -> PathBuf {
    let place = fs::canonicalize(repo).unwrap_or_else(|_| repo.into());
    let name = place.file_name().unwrap_or_default().to_string_lossy();
    format!("{}-tasks", name.trim_end_matches(".git")).into()
}
