use std::path::{Path, PathBuf};

use fairlap_agent::Settings;
use fairlap_report::{Comparison, FactorStudy, Scoring, Study};
use fairlap_task::{Error, listed};

use crate::failure::Result;
use crate::figure;
use crate::scoring_flags::{FormatFlags, read_runs};

#[derive(clap::Args)]
#[command(
    override_usage = "fairlap compare RUN... BEFORE AFTER [OPTIONS]\n       fairlap compare RUN... --factor KEY [OPTIONS]",
    after_help = "Where there are only two set-ups, their names may be left out."
)]
pub(crate) struct Arguments {
    /// Run folders, and then the set-up without the intervention and the one with it
    #[arg(required = true, value_name = "RUN... BEFORE AFTER")]
    words: Vec<String>,
    /// Every pair of set-ups that differ in KEY alone, such as skills, language or model
    #[arg(long, value_name = "KEY")]
    factor: Option<String>,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    scoring: Scoring,
}

pub(crate) fn run(Arguments { words, factor, format, scoring }: Arguments) -> Result {
    let count = match words.len() {
        count if factor.is_some() => count,
        2 if !Path::new(&words[1]).exists() => 1,
        count @ ..=2 => count,
        count => count - 2,
    };
    let runs = read_runs(&Vec::from_iter(words[..count].iter().map(PathBuf::from)))?;
    let study = Study::new(&runs, scoring)?;
    if let Some(factor) = factor {
        let found = FactorStudy::of(&study, &factor, Settings::applies)?;
        format.figure.iter().try_for_each(|file| figure::write(file, &found.chart()))?;
        return format.print(&found, || found.blocks());
    }
    let comparison = match (&words[count..], &study.setup_names()[..]) {
        ([before, after], _) => Comparison::of(&study, before, after)?,
        ([], [before, after]) => Comparison::of(&study, before, after)?,
        (_, [only]) => {
            let remedy = "name a second run, or run another set-up into this one";
            return Err(Error::new(format!("`{only}` is the only set-up"), remedy).into());
        }
        (_, names) => {
            let remedy =
                format!("choose BEFORE and AFTER from {}, or pass --factor KEY", listed(names));
            return Err(Error::new("a comparison needs two set-ups", remedy).into());
        }
    };
    format.figure.iter().try_for_each(|file| figure::write(file, &comparison.chart()))?;
    format.print(&comparison, || comparison.blocks())
}
