use std::path::PathBuf;

use fairlap_agent::Settings;
use fairlap_report::{Detail, Forest, Plot, Report, ReportOptions, Scoring, Study, page};
use fairlap_task::Error;

use crate::failure::{Failure, Result};
use crate::scoring_flags::{FormatFlags, read_runs};
use crate::{figure, output};

#[derive(clap::Args)]
#[command(
    after_help = "Name a run and its `rejudge` together to see which results were overturned."
)]
pub(crate) struct Arguments {
    /// Run folders; they may still be running
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    format: FormatFlags,
    /// Also write the report as a page that opens offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    options: ReportOptions,
    #[command(flatten)]
    detail: Detail,
    /// What --figure shows
    #[arg(long, value_enum, default_value_t, requires = "figure")]
    plot: Plot,
    /// The metrics for --latex, --csv and --figure [default: the usual ones; all for --csv]
    #[arg(long, value_name = "METRIC,…", value_delimiter = ',')]
    columns: Vec<String>,
    #[command(flatten)]
    forest: Forest,
    #[command(flatten)]
    scoring: Scoring,
}

pub(crate) fn run(arguments: Arguments) -> Result {
    let Arguments { runs, format, html, options, detail, plot, columns, forest, scoring } =
        arguments;
    let runs = read_runs(&runs)?;
    let study = Study::new(&runs, scoring)?;
    let mut report = Report::of(&study, &options, html.is_some())?;
    report.choose_columns(&columns)?;
    if let Some(file) = &html {
        if file.extension().is_some_and(|it| it == "sqlite" || it == "csv") || file.is_dir() {
            return Err(Failure::bad_input(format!(
                "--html would replace {}; name a file such as report.html",
                file.display()
            )));
        }
        let page = page(&study, &report, &forest, Settings::applies)?;
        output::write_whole(file, page.as_bytes())
            .map_err(|error| Error::io("write", file, &error))?;
    }
    if let Some(file) = &format.figure {
        figure::write(file, &report.chart(&study, plot)?)?;
    }
    let exit = format.print(&report, || report.blocks(&detail))?;
    html.inspect(|it| output::note(&output::plain(&format!("Wrote {}.", it.display()))));
    Ok(exit)
}
