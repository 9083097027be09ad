use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use fairlap_store::formats::kernelbench::{Exported, export};
use fairlap_store::formats::{atif, table};

use crate::failure::{Exit, Failure, Result};
use crate::output::{self, count, plain, shell_word};
use crate::runs;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The run folder
    run: PathBuf,
    /// What to write
    #[arg(long)]
    format: Format,
    /// For atif and kernelbench: the folder to write, which must be new or empty
    #[arg(long, value_name = "DIR", required_if_eq_any = [("format", "atif"), ("format", "kernelbench")])]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One row for each trial, on standard output
    Csv,
    /// The same, as JSON Lines
    Jsonl,
    /// Each trial's transcript, in the Agent Trajectory Interchange Format
    Atif,
    /// A runs/NAME folder for each set-up and level, as KernelBench's analysis script takes it
    Kernelbench,
}

pub(crate) fn run(Arguments { run, format, out }: &Arguments) -> Result {
    let stdout = || BufWriter::new(io::stdout().lock());
    match (format, out) {
        (Format::Csv, None) => {
            output::written(table::write_csv(&runs::read(run)?.setups, stdout()))
        }
        (Format::Jsonl, None) => {
            output::written(table::write_json_lines(&runs::read(run)?.setups, stdout()))
        }
        (Format::Atif, Some(out)) => {
            let transcripts = count(atif::export(run, out)?, "transcript");
            output::print(&format!("Wrote {transcripts} to {}.", out.display()))
        }
        (Format::Kernelbench, Some(out)) => for_kernelbench(run, out),
        _ => Err(Failure::bad_input(
            "csv and jsonl go to standard output; write `> FILE` in place of --out",
        )),
    }
    .map(|()| Exit::Done)
}

fn for_kernelbench(run: &Path, out: &Path) -> Result<()> {
    let (folders, others) = export(&runs::read(run)?.setups, out)?;
    let mut text: String = folders.iter().map(describe).collect();
    if others > 0 {
        text += &format!("Left out, as not on KernelBench's problems: {}.", count(others, "trial"));
    }
    output::print(&plain(&text))
}

fn describe(Exported { folder, baseline_file, level, trials, without_speed }: &Exported) -> String {
    let absolute = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let place = absolute(folder);
    let mut text = format!(
        "Wrote {} to {}. In a checkout of KernelBench, score them with:\n  \
         python scripts/benchmark_eval_analysis.py run_name={} level={level} hardware=fairlap \
         baseline=fairlap eval_results_dir={} baseline_file={}\n",
        count(*trials, "trial"),
        folder.display(),
        shell_word(place.file_name().unwrap_or_default()),
        shell_word(place.parent().unwrap_or(&place)),
        shell_word(absolute(baseline_file)),
    );
    if *without_speed > 0 {
        let problems = count(*without_speed, "problem");
        text +=
            &format!("Its speed scores leave out what was not judged or not timed: {problems}.\n");
    }
    text
}
