use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use fairlap_agent::Settings;
use fairlap_report::{Detail, FactorStudy, Report, ReportOptions, Scoring, Study, page};
use fairlap_task::Error;

use crate::failure::{Failure, Result};
use crate::output;
use crate::scoring_flags::{FormatFlags, read_runs};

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
    /// For the page's forest plot: the pairs of set-ups that differ in KEY alone
    #[arg(long, value_name = "KEY", requires = "html")]
    factor: Option<String>,
    #[command(flatten)]
    scoring: Scoring,
}

pub(crate) fn run(arguments: Arguments) -> Result {
    let Arguments { runs, format, html, options, detail, factor, scoring } = arguments;
    let runs = read_runs(&runs)?;
    let study = Study::new(&runs, scoring)?;
    let report = Report::of(&study, &options, html.is_some())?;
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
    let exit = format.print(&report, || report.blocks(&detail))?;
    html.inspect(|it| output::note(&output::plain(&format!("Wrote {}.", it.display()))));
    Ok(exit)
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
