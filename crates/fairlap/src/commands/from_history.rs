use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use fairlap_authoring::{Commands, Commit, History};
use fairlap_judge::{Home, Judge};
use fairlap_task::patch::JUNIT;
use fairlap_task::{Catalog, DIFF, Error};
use fairlap_verdict::{Candidate, OptionOverrides, Options, Rules, Status};

use crate::failure::{Exit, Failure, Result};
use crate::judging;
use crate::output::{self, count, plain, shell_word};
use crate::progress;

#[derive(clap::Args)]
#[command(
    after_help = "A commit is kept if it is itself `correct` as a patch: its tests fail before it, and pass after."
)]
pub(crate) struct Arguments {
    /// A clone or a git URL; it is not changed
    repo: String,
    /// Runs the tests, and writes JUnit XML to {junit}
    #[arg(long, value_name = "CMD")]
    test: String,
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
    let Arguments { repo, test, setup, build, junit, protected, .. } = arguments;
    if junit.is_none() && !test.contains(JUNIT) {
        return Err(Failure::bad_input(format!(
            "--test writes no report; have it write JUnit XML to {JUNIT}, as in 'python -m pytest --junitxml={JUNIT}', or name its file in --junit"
        )));
    }
    let home = Home::from_environment()?;
    let history = History::open(&repo, &home.clones())?;
    let commits = history.commits(&arguments.commits)?;
    if commits.is_empty() {
        return Err(Failure::bad_input(format!(
            "{repo}: no commit changes both source and tests; try other --commits"
        )));
    }
    if arguments.dry_run {
        let rows = commits.iter().map(|it| [it.hash[..7].to_owned(), it.subject.clone()]);
        return output::finish(&output::table(rows));
    }
    let protected = (!protected.is_empty()).then_some(protected);
    let commands = Commands { setup, build, test, junit, protected };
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
        let folder = out.join(commit.name());
        let refusal = if folder.exists() { None } else { maker.try_out(commit, &folder)? };
        let outcome = match &refusal {
            None => "✓ kept".to_owned(),
            Some(Refusal::Failed(cause)) => format!("✗ {}", output::most_useful_line(cause)),
            Some(Refusal::Unjudged(cause)) => {
                format!("? {}", output::most_useful_line(unjudged.push_mut(cause.clone())))
            }
        };
        maker.status.note(&plain(&format!("{:40}  {outcome}", commit.name())));
        maker.status.advance();
        (kept, tried) = (kept + usize::from(refusal.is_none()), tried + 1);
    }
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
        text += &format!(
            " Each instruction.md is its commit's message, so read them. Next:\n  fairlap run --tasks {folder} --agent expert"
        );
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
        // Listings pass over a hidden folder, so an interruption leaves no unproved task.
        let draft =
            tempfile::Builder::new().prefix(".draft").tempdir_in(folder.parent().unwrap_or(folder));
        let draft = draft.map_err(|error| Error::io("make", folder, &error))?;
        self.history.write_task(commit, &self.commands, draft.path())?;
        let task = match self.catalog.task(&draft.path().to_string_lossy()) {
            Ok(task) => task,
            Err(error) => {
                let cause = error.to_string().replace(&format!("{}/", draft.path().display()), "");
                return Ok(Some(Refusal::Unjudged(cause)));
            }
        };
        let source = task.repository().and_then(|it| it.expert.clone()).unwrap_or_default();
        let progress = |it: fairlap_judge::Progress| self.status.show(&commit.name(), it);
        let verdict =
            self.judge.judge(&task, &Candidate { language: &DIFF, source }, &progress)?.verdict;
        if !verdict.status.is_judged() {
            return Ok(Some(Refusal::Unjudged(verdict.message)));
        } else if verdict.status != Status::Correct {
            let flag = verdict.flags.first().map(|it| it.explanation().replace("patch", "commit"));
            return Ok(Some(Refusal::Failed(flag.unwrap_or(verdict.message))));
        }
        fs::rename(draft.path(), folder).map_err(|error| Error::io("make", folder, &error))?;
        Ok(None)
    }
}

fn default_folder(repo: &str) -> PathBuf {
    let place = fs::canonicalize(repo).unwrap_or_else(|_| repo.into());
    let name = place.file_name().unwrap_or_default().to_string_lossy();
    format!("{}-tasks", name.trim_end_matches(".git")).into()
}
