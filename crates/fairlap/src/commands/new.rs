use std::path::{self, PathBuf};

use fairlap_authoring::scaffold;
use fairlap_judge::Progress;
use fairlap_task::set_sizes;
use fairlap_verdict::{Options, Status};

use crate::failure::{Failure, Result};
use crate::judging;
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
    let judge = judging::judge(Options { check_only: true, ..Options::default() })?;
    let made = scaffold(dir, from.as_deref(), symbol.as_deref())?;
    let whole_path = path::absolute(dir).unwrap_or_else(|_| dir.clone());
    let load = || Ok::<_, Failure>(super::catalog()?.task(&whole_path.to_string_lossy())?);
    let mut task = load()?;
    let mut lines: Vec<_> =
        made.files.iter().map(|file| format!("Wrote {}", file.display())).collect();
    let mut notes = made.notes;
    if from.is_some() {
        judging::enter();
        let status = progress::Status::line();
        let progress = |it: Progress| status.show(&dir.to_string_lossy(), it);
        // Where fitting fails, so does the trial below, which says why.
        let sizes = judge.fit_sizes(&task, &progress)?;
        set_sizes(dir, &sizes)?;
        lines.extend(sizes.iter().map(|(name, [low, high])| {
            format!("Fitted {name} = [{low}, {high}] by timing your function")
        }));
        if sizes.len() > 1 {
            notes.push(
                "[sizes] were all fitted alike; set them as your real workload has them".to_owned(),
            );
        }
        task = load()?;
        let verdict =
            judge.judge(&task, &judge.default_baseline(&task, &progress)?, &progress)?.verdict;
        notes.extend(verdict.flags.iter().map(|flag| flag.explanation().to_owned()));
        if verdict.status != Status::Correct {
            let cause = verdict.message;
            notes.push(format!("the task does not work as guessed, and needs mending: {cause}"));
        }
    }
    if !notes.is_empty() {
        lines.push(format!("\nCheck in {}:", dir.join("task.toml").display()));
        lines.extend(notes.iter().map(|note| format!("  - {note}")));
    }
    let ending = task.function().map_or("py", |it| it.own_baseline().language.ending());
    lines.push(format!("\nNext: fairlap judge {} rewrite.{ending}", shell_word(dir)));
    output::finish(&plain(&lines.join("\n")))
}
