//! Writes a chart as an SVG or PDF file, which Matplotlib draws.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use fairlap_judge::{Home, python_with_matplotlib};
use fairlap_report::Chart;
use fairlap_task::Error;

use crate::failure::{Failure, Result};
use crate::{output, progress};

const SCRIPT: &str = include_str!("draw.py");

fn format_of(file: &Path) -> Option<&'static str> {
    ["svg", "pdf"]
        .into_iter()
        .find(|it| file.extension().is_some_and(|own| own.eq_ignore_ascii_case(it)))
}

/// For a flag's value.
pub(crate) fn file(text: &str) -> std::result::Result<PathBuf, &'static str> {
    format_of(text.as_ref()).map(|_| text.into()).ok_or("name a file that ends in .svg or .pdf")
}

pub(crate) fn write(file: &Path, chart: &Chart) -> Result<()> {
    let status = progress::Status::line();
    let python =
        python_with_matplotlib(&Home::from_environment()?, &|it| status.show("figure", it))?;
    let draw = || {
        let mut input = tempfile::tempfile()?;
        input.write_all(&serde_json::to_vec(chart)?)?;
        input.rewind()?;
        Command::new(&python).args(["-I", "-c", SCRIPT]).args(format_of(file)).stdin(input).output()
    };
    let drawn = draw()
        .map_err(|error| Failure::undecided(format!("cannot run {}: {error}", python.display())))?;
    let complaints = String::from_utf8_lossy(&drawn.stderr);
    if !drawn.status.success() {
        return Err(Failure::undecided(format!(
            "Matplotlib could not draw the figure\n{complaints}"
        )));
    } else if complaints.contains("missing from font") {
        status.note("warning: the font lacks a letter of a name; choose another as font.family in your matplotlibrc");
    }
    output::write_whole(file, &drawn.stdout).map_err(|error| Error::io("write", file, &error))?;
    status.note(&output::plain(&format!("Wrote {}.", file.display())));
    Ok(())
}
