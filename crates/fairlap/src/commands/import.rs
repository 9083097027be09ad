use std::collections::HashSet;
use std::path::PathBuf;

use fairlap_store::formats::kernelbench::{Import, Imported};
use fairlap_store::formats::table::{self, Decimal};
use fairlap_store::formats::{perfcodebench, swebench};
use fairlap_store::{Setup, Trial};
use fairlap_task::listed;

use crate::failure::{Exit, Result};
use crate::output::{self, count, shell_word};
use crate::run_text::{overview, scores, summary};

#[derive(clap::Subcommand)]
pub(crate) enum Arguments {
    /// A table with a row for each trial, and at least the columns setup, task and status
    Csv(Csv),
    /// A runs/NAME folder, with its candidates and eval_results.json
    Kernelbench(KernelBench),
    /// A checkout, with each model's candidates and eval_result.json files
    Perfcodebench(PerfCodeBench),
    /// Patches, in a file of predictions with instance_id, model_name_or_path and model_patch
    Swebench(SweBench),
}

#[derive(clap::Args)]
pub(crate) struct Csv {
    /// As any spreadsheet saves it; docs/results-table.md lists the columns
    path: PathBuf,
    /// The run folder to write; an existing one gains the set-ups
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// The decimal mark, where a number such as 1,234 leaves it open [default: as the file shows]
    #[arg(long, value_parser = ["point", "comma"])]
    decimal: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct SweBench {
    /// JSON lines, a JSON array, or a JSON object of predictions
    path: PathBuf,
    /// The run folder to write; it gains a set-up for each model
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// The tasks that it was to answer [default: those that it names, in any added suite]
    #[arg(long, value_name = "SELECTOR")]
    tasks: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct PerfCodeBench {
    /// The checkout, or a selector of its tasks, such as SUITE@cpu
    path: String,
    /// The run folder to write; it gains a set-up for each model
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// Only this model; may be repeated [default: all that have a candidate]
    #[arg(long, value_name = "NAME")]
    model: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct KernelBench {
    path: PathBuf,
    /// The run folder to write; an existing one gains a set-up
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// The problems that it was to answer [default: its level, in the checkout that it lies in or
    /// the only one that was added]
    #[arg(long, value_name = "SELECTOR")]
    tasks: Option<String>,
    /// Baseline times for the speedups, such as results/timing/HARDWARE/baseline_time_torch.json
    #[arg(long, value_name = "FILE")]
    baseline_times: Option<PathBuf>,
    /// The set-up's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let own = "These are the folder's own results, counted by their plain ratios. To check them";
    let (text, next, out) = match arguments {
        Arguments::Csv(it) => return output::print(&of_csv(it)?).map(|()| Exit::Done),
        Arguments::Kernelbench(it) => (of_kernelbench(it)?, own, &it.out),
        Arguments::Perfcodebench(it) => (of_perfcodebench(it)?, own, &it.out),
        Arguments::Swebench(it) => (of_swebench(it)?, "To judge them", &it.out),
    };
    let out = shell_word(&out.to_string_lossy());
    output::print(&format!("{text}{next}:\n  fairlap rejudge {out} --out RUN2"))?;
    Ok(Exit::Done)
}

fn of_csv(Csv { path, out, decimal }: &Csv) -> Result<String> {
    let decimal =
        decimal.as_ref().map(|it| if it == "comma" { Decimal::Comma } else { Decimal::Point });
    let table::Imported { setups, other_columns, by_turn, at_odds } =
        table::Import { path, decimal }.write_to(out)?;
    let trials = || setups.iter().flat_map(|it| &it.1);
    let tasks = trials().map(|it| &it.task).collect::<HashSet<_>>().len();
    let mut text = format!(
        "Imported {} of {} on {}.\n",
        count(trials().count(), "trial"),
        count(setups.len(), "set-up"),
        count(tasks, "task")
    );
    if by_turn > 0 {
        text += &format!(
            "With a row for each turn, and counted by the best: {}.\n",
            count(by_turn, "trial")
        );
    }
    if let Some(first) = at_odds.first() {
        text += &format!(
            "Counted as given, though `speedup` is far from baseline_ns / candidate_ns: {}, the first on line {first}.\n",
            count(at_odds.len(), "row")
        );
    }
    if !other_columns.is_empty() {
        text += &format!(
            "Kept, but in no score, since fairlap does not know them: {}.\n",
            listed(other_columns)
        );
    }
    Ok(output::plain(&format!(
        "{text}To score them:\n  fairlap report {}",
        shell_word(&out.to_string_lossy())
    )))
}

fn of_swebench(SweBench { path, out, tasks }: &SweBench) -> Result<String> {
    let import = swebench::Import { path, tasks: tasks.as_deref() };
    let swebench::Imported { setups, left_out } = import.write_to(out, &super::catalog()?)?;
    let row = |(setup, trials): &(Setup, Vec<Trial>)| {
        let given = trials.iter().filter(|it| it.status().is_some()).count();
        [setup.name.clone(), given.to_string(), (trials.len() - given).to_string()]
    };
    let head = ["", "patches", "missing"].map(str::to_owned);
    let mut text =
        format!("{}\n\n", output::table([head].into_iter().chain(setups.iter().map(row))));
    if let Some(id) = left_out.first() {
        text += &output::plain(&format!(
            "Left out, since they name none of the tasks: {}, such as {id}.\n",
            count(left_out.len(), "id")
        ));
    }
    Ok(text)
}

fn of_perfcodebench(PerfCodeBench { path, out, model }: &PerfCodeBench) -> Result<String> {
    let import = perfcodebench::Import { tasks: path, models: model };
    let setups = import.write_to(out, &super::catalog()?)?;
    let tasks = count(setups.first().map_or(0, |it| it.1.len()), "task");
    let setups = Vec::from_iter(setups.iter().map(|(setup, _)| setup));
    let scores = scores(out, &setups)?;
    let mut text = format!(
        "{} on {tasks}, published rules\n\n{}\n\n",
        count(setups.len(), "model"),
        overview(&setups, &scores)
    );
    if let unjudged @ 1.. = scores.iter().map(|it| it.trials.unjudged).sum() {
        text +=
            &format!("Without a result, and so in no score: {}.\n", count(unjudged, "candidate"));
    }
    Ok(text)
}

fn of_kernelbench(arguments: &KernelBench) -> Result<String> {
    let import = Import {
        path: &arguments.path,
        tasks: arguments.tasks.as_deref(),
        baseline_times: arguments.baseline_times.as_deref(),
        name: arguments.name.as_deref(),
    };
    let Imported { setup, left_out } = import.write_to(&arguments.out, &super::catalog()?)?;
    let scores = scores(&arguments.out, &[&setup])?.remove(0);
    let counts = [
        ("Without a result, and so in no score", scores.trials.unjudged),
        (
            "Correct, but without both times (--baseline-times gives the baseline's)",
            scores.trials.correct - scores.timed,
        ),
        ("Left out, since --tasks does not select their problems", left_out),
    ];
    let mut text = summary(&setup, &scores);
    for (what, number) in counts.into_iter().filter(|it| it.1 > 0) {
        text += &format!("{what}: {}.\n", count(number, "sample"));
    }
    Ok(text)
}
