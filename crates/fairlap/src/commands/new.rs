use std::path::{self, Path, PathBuf};

use fairlap_authoring::{Scaffold, python_function_in, scaffold, scaffold_python};
use fairlap_judge::{Judge, Progress};
use fairlap_task::{NamedFunction, Task, set_sizes};
use fairlap_verdict::{Options, Status};

use crate::failure::{Exit, Failure, Result};
use crate::judging;
use crate::output::{self, plain, shell_word};
use crate::progress;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder to make
    dir: PathBuf,
    /// Your function, which becomes the reference: a file in C, C++, Fortran, Rust or Python, or any
    /// Python function as FILE.py:FUNCTION or PACKAGE.MODULE:FUNCTION
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Which function of FILE, where it has several
    #[arg(long, value_name = "NAME", requires = "from")]
    symbol: Option<String>,
    /// For a Python function: keep the calls that this shell command makes, as its inputs
    #[arg(long, value_name = "COMMAND", requires = "from")]
    record: Option<String>,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let Arguments { dir, from, .. } = arguments;
    let judge = judging::judge(Options { check_only: true, ..Options::default() })?;
    judging::enter();
    let status = progress::Status::line();
    let progress = |it: Progress| status.show(&dir.to_string_lossy(), it);
    let Scaffold { files, mut notes } = write(arguments, &judge, &progress)?;
    let mut lines = Vec::from_iter(files.iter().map(|file| format!("Wrote {}", file.display())));
    let (mut task, mut fault) = (load(dir)?, None);
    if from.is_some() && task.function().is_some() {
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
        task = load(dir)?;
    }
    if from.is_some() {
        let verdict =
            judge.judge(&task, &judge.default_baseline(&task, &progress)?, &progress)?.verdict;
        notes.extend(verdict.flags.iter().map(|flag| flag.explanation().to_owned()));
        fault = (verdict.status != Status::Correct).then_some(verdict.message);
    }
    drop(status);
    if !notes.is_empty() {
        lines.push(format!("\nCheck in {}:", dir.join("task.toml").display()));
        lines.extend(notes.iter().map(|note| format!("  - {note}")));
    }
    if let Some(cause) = &fault {
        lines.push(format!("\nThe task does not work as guessed, and needs mending: {cause}"));
        if task.function().is_some_and(|kernel| kernel.reference.language.compiler.is_none()) {
            lines.push(
                "If its arguments are no arrays of numbers, write --from FILE.py:FUNCTION."
                    .to_owned(),
            );
        }
    }
    let ending = task.function().map_or("py", |it| it.own_baseline().language.ending());
    let next = if fault.is_some() { "Then" } else { "Next" };
    lines.push(format!("\n{next}: fairlap judge {} rewrite.{ending}", shell_word(dir)));
    let exit = output::finish(&plain(&lines.join("\n")))?;
    Ok(if fault.is_some() { Exit::Undecided } else { exit })
}

fn write(arguments: &Arguments, judge: &Judge, progress: &dyn Fn(Progress)) -> Result<Scaffold> {
    let Arguments { dir, from, symbol, record } = arguments;
    let function = match from.as_deref().map(|it| (it, NamedFunction::parse(&it.to_string_lossy())))
    {
        Some((_, Some(named))) => Some(named?),
        Some((file, None)) => python_function_in(file, symbol.as_deref(), record.is_some())?,
        None => None,
    };
    match function {
        Some(function) => {
            let recorded = record.as_ref().map(|line| judge.record(&function, line, progress));
            Ok(scaffold_python(dir, &function, recorded.transpose()?)?)
        }
        None if record.is_some() => {
            Err(Failure::bad_input("--record is for a Python function; leave it out"))
        }
        None => Ok(scaffold(dir, from.as_deref(), symbol.as_deref())?),
    }
}

fn load(dir: &Path) -> Result<Task> {
    let whole_path = path::absolute(dir).unwrap_or_else(|_| dir.to_owned());
    Ok(super::catalog()?.task(&whole_path.to_string_lossy())?)
}
