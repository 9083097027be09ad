use std::path::{self, Path, PathBuf};

use fairlap_authoring::{Scaffold, python_function_in, scaffold, scaffold_python};
use fairlap_judge::{Judge, Progress};
use fairlap_task::formats::own::MANIFEST;
use fairlap_task::text::write_atomically;
use fairlap_task::{LIBRARY_FOLDER, NamedFunction, Task, read_text, set_sizes};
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
    /// Write no task, but fit the sizes of the one in DIR again, and try it
    #[arg(long, conflicts_with = "from")]
    fit: bool,
}

/// What came of running the task's own function.
#[derive(Default)]
struct Trial {
    fitted: Vec<String>,
    notes: Vec<String>,
    fault: Option<String>,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let Arguments { dir, from, fit, .. } = arguments;
    let judge = judging::judge(Options { check_only: true, ..Options::default() })?;
    judging::enter();
    let status = progress::Status::line();
    let progress = |it: Progress| status.show(&dir.to_string_lossy(), it);
    if *fit && load(dir)?.function().is_none() {
        return Err(Failure::bad_input(
            "--fit is for a kernel task; a Python task's sizes are fitted when it is judged",
        ));
    }
    let Scaffold { files, mut notes, cautious } =
        if *fit { Scaffold::default() } else { write(arguments, &judge, &progress)? };
    let mut trial = Trial::default();
    if from.is_some() || *fit {
        trial = fit_and_try(dir, &judge, &progress)?;
    }
    if let Some((cause, cautious)) = trial.fault.as_deref().zip(cautious) {
        let note = format!(
            "the first guesses failed, so these are narrower: they leave out any empty inputs, zeros, unequal lengths and text beyond ASCII. The failure: {}",
            cause.lines().next().unwrap_or_default()
        );
        cautious.write(dir)?;
        trial = fit_and_try(dir, &judge, &progress)?;
        notes = cautious.notes;
        notes.extend(trial.fault.is_none().then_some(note));
    }
    drop(status);
    let (task, fault) = (load(dir)?, trial.fault);
    let (copied, own): (Vec<_>, Vec<_>) =
        files.iter().partition(|it| it.starts_with(dir.join(LIBRARY_FOLDER)));
    let mut lines = Vec::from_iter(own.iter().map(|file| format!("Wrote {}", file.display())));
    if !copied.is_empty() {
        lines.push(format!(
            "Copied {} of its library's files to {}",
            copied.len(),
            dir.join(LIBRARY_FOLDER).display()
        ));
    }
    lines.extend(trial.fitted);
    notes.extend(trial.notes);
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
        if task.function().is_some() {
            lines.push(format!(
                "Its sizes are not fitted. Once it is mended: fairlap new {} --fit",
                shell_word(dir)
            ));
        }
    }
    let ending = task.function().map_or("py", |it| it.own_baseline().language.ending());
    let next = if fault.is_some() { "Then" } else { "Next" };
    lines.push(format!("\n{next}: fairlap judge {} rewrite.{ending}", shell_word(dir)));
    let exit = output::finish(&plain(&lines.join("\n")))?;
    Ok(if fault.is_some() { Exit::Undecided } else { exit })
}

/// Keeps the fitted sizes only if the function works at them.
fn fit_and_try(dir: &Path, judge: &Judge, progress: &dyn Fn(Progress)) -> Result<Trial> {
    let manifest = dir.join(MANIFEST);
    let (mut trial, unfitted) = (Trial::default(), read_text(&manifest)?);
    let task = load(dir)?;
    if task.function().is_some() {
        // Where fitting fails, so does the verdict below, which says why.
        let sizes = judge.fit_sizes(&task, progress)?;
        set_sizes(dir, &sizes)?;
        trial.fitted.extend(sizes.iter().map(|(name, [low, high])| {
            format!("Fitted {name} = [{low}, {high}] by timing your function")
        }));
        if sizes.len() > 1 {
            let note = "[sizes] were all fitted together; set them as your real workload has them";
            trial.notes.push(note.to_owned());
        }
    }
    let judged = load(dir).and_then(|task| {
        Ok(judge.judge(&task, &judge.default_baseline(&task, progress)?, progress)?.verdict)
    });
    if !judged.as_ref().is_ok_and(|it| it.status == Status::Correct) {
        write_atomically(&manifest, &unfitted)?;
        return Ok(Trial { fault: Some(judged?.message), ..Trial::default() });
    }
    trial.notes.extend(judged?.flags.iter().map(|flag| flag.explanation().to_owned()));
    Ok(trial)
}

fn write(arguments: &Arguments, judge: &Judge, progress: &dyn Fn(Progress)) -> Result<Scaffold> {
    let Arguments { dir, from, symbol, record, .. } = arguments;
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
