use std::path::{self, PathBuf};

use fairlap_judge::{Home, Judge, Options};
use fairlap_task::{scaffold, set_sizes};

use crate::failure::{Exit, Result};
use crate::output::{self, plain, shell_word};
use crate::progress;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder to make
    dir: PathBuf,
    /// Your function, in C, C++, Fortran, Rust or Python; it becomes the reference
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Which function of FILE, where it has several
    #[arg(long, value_name = "NAME", requires = "from")]
    symbol: Option<String>,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let Arguments { dir, from, symbol } = arguments;
    let judge = Judge::new(Home::from_environment()?, Options::default())?;
    let made = scaffold(dir, from.as_deref(), symbol.as_deref())?;
    let task = super::catalog()?
        .task(&path::absolute(dir).unwrap_or_else(|_| dir.clone()).to_string_lossy())?;
    let mut lines: Vec<_> =
        made.files.iter().map(|file| format!("Wrote {}", file.display())).collect();
    let mut notes = made.notes;
    if from.is_some() {
        crate::enter_judging();
        let status = progress::Status::line();
        match judge.fit_sizes(&task, &|it| status.show(&task.id, it))? {
            Ok(sizes) => {
                set_sizes(dir, &sizes)?;
                lines.extend(sizes.iter().map(|(name, [low, high])| {
                    format!("Fitted {name} = [{low}, {high}] by timing your function")
                }));
            }
            Err(cause) => notes.push(format!("the sizes could not be fitted: {cause}")),
        }
    }
    if !notes.is_empty() {
        lines.push(format!("\nCheck in {}:", dir.join("task.toml").display()));
        lines.extend(notes.iter().map(|note| format!("  - {note}")));
    }
    let ending = task.kernel.default_baseline().language.ending();
    lines.push(format!(
        "\nNext: fairlap judge {} rewrite.{ending}",
        shell_word(&dir.to_string_lossy())
    ));
    output::print(&plain(&lines.join("\n")))?;
    Ok(Exit::Done)
}
