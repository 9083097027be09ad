use std::path::PathBuf;

use fairlap_judge::Status;
use fairlap_report::Scores;
use fairlap_run::kernelbench::{Import, Imported};

use crate::failure::{Exit, Result};
use crate::output::{self, count, shell_word};
use crate::run_text::summary;

#[derive(clap::Subcommand)]
pub(crate) enum Arguments {
    /// A runs/NAME folder, with its candidates and eval_results.json
    Kernelbench(KernelBench),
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

pub(crate) fn run(Arguments::Kernelbench(arguments): &Arguments) -> Result {
    let import = Import {
        path: &arguments.path,
        tasks: arguments.tasks.as_deref(),
        baseline_times: arguments.baseline_times.as_deref(),
        name: arguments.name.as_deref(),
    };
    let Imported { setup, trials, left_out } =
        import.write_to(&arguments.out, &super::catalog()?)?;
    let scores = Scores::of(&trials, &setup.options);
    let is_correct = trials.iter().filter(|it| it.status() == Some(Status::Correct));
    let counts = [
        ("Without a result, and so in no score", scores.unjudged),
        (
            "Correct, but without both times (--baseline-times gives the baseline's)",
            is_correct.count() - scores.timed,
        ),
        ("Left out, since --tasks does not select their problems", left_out),
    ];
    let mut text = summary(&setup, &trials, &scores);
    for (what, number) in counts.into_iter().filter(|it| it.1 > 0) {
        text += &format!("{what}: {}.\n", count(number, "sample"));
    }
    let out = shell_word(&arguments.out.to_string_lossy());
    text += &format!(
        "These are the folder's own results, counted by their plain ratios. To check them:\n  fairlap rejudge {out} --out RUN2"
    );
    output::print(&text).map(|()| Exit::Done)
}
