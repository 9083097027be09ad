use std::path::{Path, PathBuf};

use fairlap_authoring::{Branch, Plan, Settings};
use fairlap_judge::Judge;
use fairlap_verdict::{Finding, Flag, OptionOverrides, Options, Requirement, Status, Verdict};
use itertools::Itertools;

use super::judge::{exit_for, requirement_outcome};
use crate::failure::{Exit, Failure, Result};
use crate::judge_flags::only_options;
use crate::output::{self, count, plain};
use crate::{diff_text, judging, progress};

const OPTIONS: [&str; 8] =
    ["cores", "rounds", "width", "check_only", "timeout", "memory", "sandbox", "forbid"];

#[derive(clap::Args)]
#[command(
    mut_args = only_options(&OPTIONS),
    after_help = "Exit status: 0 correct; 1 the branch failed or missed --require; \
                  2 bad usage or input; 3 it could not be judged, or decided, here."
)]
pub(crate) struct Arguments {
    /// The revision to compare with, such as main; with `main...`, the commit at which NEW left it
    base: String,
    /// The revision to judge [default: the working tree]
    new: Option<String>,
    /// Runs once, with the network [default: the project's usual command; '' for none]
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Runs on each revision, without the network [default: the usual one; '' for none]
    #[arg(long, value_name = "CMD")]
    build: Option<String>,
    /// Runs the tests; it may write JUnit XML to {junit} [default: the usual one]
    #[arg(long, value_name = "CMD")]
    test: Option<String>,
    /// Where --test leaves a JUnit report, if it cannot take {junit}
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Runs pytest-benchmark, criterion, Google Benchmark or go test -bench; any other command is
    /// timed as a whole. May be repeated [default: the project's benchmarks]
    #[arg(long, value_name = "CMD")]
    bench: Vec<String>,
    /// A Python file whose run(setup(seed)) is timed and compared; may be repeated
    #[arg(long, value_name = "FILE")]
    workload: Vec<PathBuf>,
    /// Time both revisions with NEW's benchmark files, also where BASE has its own
    #[arg(long)]
    new_benchmarks: bool,
    /// Files that are taken from BASE; may be repeated [default: tests and benchmarks]
    #[arg(long, value_name = "GLOB")]
    protected: Vec<String>,
    /// A file with these settings [default: fairlap.toml, from BASE if it is there]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Fail unless no benchmark is slower: not-slower; or unless one is also faster, or has a
    /// speedup such as 1.5x
    #[arg(long, value_name = "SPEED")]
    require: Option<Requirement>,
    /// A benchmark is not slower while it takes at most this much longer
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = parse_margin)]
    margin: f64,
    /// Print a summary to post on a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
    /// Draw the seeds of an earlier verdict again [default: a new secret]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    flags: OptionOverrides,
}

fn parse_margin(text: &str) -> std::result::Result<f64, String> {
    let percent = text.strip_suffix('%').and_then(|it| it.trim().parse::<f64>().ok());
    let margin = percent.filter(|it| (0.0..=100.0).contains(it)).map(|it| it / 100.0);
    margin.ok_or_else(|| "write a share from 0% to 100% with its sign, such as 10%".to_owned())
}

pub(crate) fn run(arguments: Arguments) -> Result {
    let Arguments { setup, build, test, junit, bench, workload, protected, new_benchmarks, .. } =
        arguments;
    let Arguments { require, margin, seed, .. } = arguments;
    let options =
        Options { seed, require, margin: Some(margin), ..arguments.flags.over(Options::default()) };
    let judge = judging::judge(options.clone())?;
    let branch = Branch::open(Path::new("."), &arguments.base, arguments.new.as_deref())?;
    let protected = (!protected.is_empty()).then_some(protected);
    let settings = Settings {
        setup,
        build,
        test,
        junit,
        bench,
        workload,
        protected,
        new_benchmarks,
        from_file: None,
    };
    let settings = settings.over_file(&branch, arguments.settings.as_deref())?;
    let mut plan = branch.plan(&settings, true)?;
    let is_timed = plan.task.repository().is_some_and(|it| it.is_timed());
    if require.is_some() && !is_timed {
        return Err(Failure::bad_input(
            "--require needs something to time, and no benchmarks were found; give --bench or --workload",
        ));
    }
    let changed = count(branch.changes.len(), "file");
    output::note(&plain(&format!("Judging {}, with {changed} changed.", plan.task.title)));
    if branch.changes.is_empty() {
        output::note("Nothing differs from the base, so it is compared with itself.");
    }

    judging::enter();
    let mut verdict = judge_by(&judge, &branch, &plan)?;
    // A new benchmark may call what only the branch has.
    let has_tested_base = verdict.message.starts_with("timing the base");
    if verdict.status == Status::JudgeError && has_tested_base && !plan.lent_files.is_empty() {
        let names = plan.lent_files.iter().map(|it| it.display()).join(", ");
        let cause = output::most_useful_line(&verdict.message);
        output::note(&plain(&format!(
            "The base cannot be timed with {names} ({cause}). Trying without."
        )));
        plan = branch.plan(&settings, false)?;
        verdict = judge_by(&judge, &branch, &plan)?;
    }

    if arguments.json {
        output::print_json(&verdict)?;
    } else if arguments.markdown {
        let outcome = requirement_outcome(&verdict, &options).map(|(_, text)| text);
        output::print(&diff_text::markdown(&verdict, &plan, outcome))?;
    } else {
        output::print(&diff_text::describe(&verdict))?;
    }
    if require.is_none() && verdict.benchmarks.iter().any(|it| it.finding == Finding::Slower) {
        output::note("A slower branch fails only with --require not-slower.");
    }
    Ok(match exit_for(&verdict, &options) {
        Exit::Done if verdict.flags.contains(&Flag::FixedTime) && !options.check_only => {
            Exit::Undecided
        }
        exit => exit,
    })
}

fn judge_by(judge: &Judge, branch: &Branch, plan: &Plan) -> Result<Verdict> {
    output::note(&diff_text::commands(plan));
    let status = progress::Status::line();
    Ok(judge.judge_branch(&plan.task, &branch.changes, &|it| status.show("diff", it))?.verdict)
}
