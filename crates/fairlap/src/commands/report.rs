use std::io::Write;
use std::num::NonZero;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use fairlap_agent::Settings;
use fairlap_report::{Detail, FactorStudy, Grouping, Report, ReportOptions, Study, page};
use fairlap_task::Error;

use crate::failure::{Failure, Result};
use crate::output;
use crate::scoring_flags::{FormatFlags, ScoringFlags, read_runs};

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
    /// The thresholds of fast_p
    #[arg(long, value_name = "P,…", value_delimiter = ',', default_value = "1,2", value_parser = threshold)]
    p: Vec<f64>,
    /// The numbers of samples for pass@k and fast_p@k [default: round ones, up to the repeats]
    #[arg(long, value_name = "K,…", value_delimiter = ',')]
    k: Vec<NonZero<usize>>,
    /// The metric to rank by [default: cgre where tasks have an expert's time, else fast_1, else pass_rate]
    #[arg(long, value_name = "METRIC")]
    sort: Option<String>,
    /// Add a whole leaderboard for each group
    #[arg(long, value_name = "language|device|category")]
    by: Option<Grouping>,
    /// Print every table, even for many set-ups
    #[arg(long)]
    full: bool,
    /// For the page's forest plot: the pairs of set-ups that differ in KEY alone
    #[arg(long, value_name = "KEY", requires = "html")]
    factor: Option<String>,
    #[command(flatten)]
    scoring: ScoringFlags,
}

pub(crate) fn run(arguments: Arguments) -> Result {
    let Arguments { runs, format, html, p, k, sort, by, full, factor, scoring } = arguments;
    let runs = read_runs(&runs)?;
    let study = Study::new(&runs, scoring.into())?;
    let samples = k.into_iter().map(usize::from).collect();
    let report = Report::of(
        &study,
        &ReportOptions { thresholds: p, samples, sort, ranks_all: html.is_some() },
    )?;
    if let Some(file) = &html {
        if file.extension().is_some_and(|it| it == "sqlite" || it == "csv") || file.is_dir() {
            return Err(Failure::bad_input(format!(
                "--html would replace {}; name a file such as report.html",
                file.display()
            )));
        }
        let factor = factor.map(|key| FactorStudy::of(&study, &key, Settings::applies));
        let page = page(&study, &report, factor.transpose()?)?;
        write_whole(file, &page).map_err(|error| Error::io("write", file, &error))?;
    }
    let exit = format.print(&report, || report.blocks(&Detail { is_full: full, by }))?;
    html.inspect(|it| output::note(&output::plain(&format!("Wrote {}.", it.display()))));
    Ok(exit)
}

fn threshold(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.trim().trim_end_matches(['x', '×']).parse().ok();
    number
        .filter(|it| (0.0..1e9).contains(it))
        .map(f64::abs)
        .ok_or("write speedups from 0 up, such as 1,1.5,2")
}

/// A failure leaves an earlier page as it was.
fn write_whole(file: &Path, text: &str) -> io::Result<()> {
    if fs::symlink_metadata(file).is_ok_and(|it| !it.is_file()) {
        return fs::write(file, text);
    }
    let folder = file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o666))
        .tempfile_in(folder)?;
    draft.write_all(text.as_bytes())?;
    Ok(draft.persist(file).map(drop)?)
}
