use std::path::{Path, PathBuf};

use fairlap_authoring::{candidate_in_folder, check_files_beside};
use fairlap_judge::Gate;
use fairlap_task::formats::own::is_header;
use fairlap_task::{
    Bundle, C, CPP, DIFF, Language, NamedFunction, PYTHON, RUST, Task, listed, read_code,
};
use fairlap_verdict::{
    Candidate, Flag, OptionOverrides, Options, Requirement, Rules, Status, Verdict,
};

use crate::failure::{Exit, Failure, Result};
use crate::judge_flags::{language_names, parse_language};
use crate::judging;
use crate::{output, progress, verdict_text};

const MOST_NAMED: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 correct; 1 the candidate failed or missed --require; \
                        2 bad usage or input; 3 it could not be judged, or decided, here.")]
pub(crate) struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// For a Python function: take its inputs from the calls that this shell command makes
    #[arg(long, value_name = "COMMAND")]
    record: Option<String>,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
    /// Draw the inputs of an earlier verdict again [default: a new secret]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Fail unless the interval shows this: faster, not-slower, or a speedup such as 1.5x
    #[arg(long, value_name = "SPEED")]
    require: Option<Requirement>,
    /// For feedback on a patch: neither run nor name its task's hidden tests
    #[arg(long)]
    without_hidden: bool,
    /// Write the input that fails, both outputs, and a driver that repeats the call
    #[arg(long, value_name = "DIR")]
    save_failure: Option<PathBuf>,
    #[command(flatten)]
    flags: OptionOverrides,
}

#[derive(clap::Args)]
pub(super) struct Subject {
    /// SUITE/ID; the path of a task folder, manifest or PyTorch problem file; or a Python function,
    /// as FILE.py:FUNCTION or PACKAGE.MODULE:FUNCTION. For a function in another language,
    /// `fairlap new` makes a task folder
    task: String,
    /// The source file or diff to judge, or a folder: of a Python task's files, or of a rewritten library
    candidate: PathBuf,
    /// The candidate's language [default: by its file ending]
    #[arg(long, value_parser = parse_language)]
    lang: Option<&'static Language>,
}

pub(crate) fn run(arguments: Arguments) -> Result {
    let Arguments { subject, record, json, seed, require, without_hidden, save_failure, flags } =
        arguments;
    save_failure.as_deref().map(fairlap_store::formats::check_empty).transpose()?;
    let options =
        Options { seed, require, without_hidden, save_failure, ..flags.over(Options::default()) };
    let judge = judging::judge(options.clone())?;
    let (mut task, candidate) = subject.read()?;

    judging::enter();
    let status = progress::Status::line();
    if let Some(line) = record {
        let remedy = "--record is for a Python function, named as FILE.py:FUNCTION or PACKAGE.MODULE:FUNCTION";
        let function =
            NamedFunction::parse(&subject.task).ok_or_else(|| Failure::bad_input(remedy))??;
        let calls = judge.record(&function, &line, &|it| status.show(&task.id, it))?;
        task = function.task(&task.id, Some(calls))?;
    }
    let verdict = judge.judge(&task, &candidate, &|it| status.show(&task.id, it))?.verdict;
    drop(status);
    if verdict.status == Status::JudgeError
        && let Some(function) = NamedFunction::parse(&subject.task)
    {
        function?.check_name()?;
    }
    if json {
        output::print_json(&verdict)?;
    } else {
        output::print(&verdict_text::describe(&verdict))?;
    }
    if let Some(folder) =
        options.save_failure.as_deref().filter(|_| verdict.status != Status::Correct)
    {
        output::note(&what_was_saved(folder));
    }
    Ok(exit_for(&verdict, &options))
}

fn what_was_saved(folder: &Path) -> String {
    let (word, has) = (output::shell_word(folder), |name| folder.join(name).exists());
    if has("driver.py") {
        format!(
            "The failure is saved. To repeat it, outside the sandbox:\n  cd {word} && python -m pdb driver.py"
        )
    } else if has("driver.c") {
        format!(
            "The failure is saved. To repeat it, outside the sandbox:\n  cd {word} && cc -g driver.c -o driver -ldl && gdb ./driver"
        )
    } else if has("expected") {
        format!("The failing call's arrays are saved in {word}.")
    } else {
        "Nothing is saved, since no single call has failed. --seed repeats this verdict.".to_owned()
    }
}

impl Subject {
    pub(super) fn read(&self) -> Result<(Task, Candidate)> {
        let Self { task, candidate: file, lang } = self;
        let catalog = super::catalog()?;
        let find = |name: &str| match NamedFunction::parse(name) {
            Some(function) => function?.task(name, None),
            None => catalog.task(name),
        };
        let task = find(task);
        if task.is_err() && find(&file.to_string_lossy()).is_ok() {
            let remedy = "the task comes first, and then the candidate: swap the two";
            return Err(Failure::bad_input(remedy));
        }
        let task = task?;
        if let Some((path, _)) = file.to_string_lossy().rsplit_once(':')
            && !file.exists()
            && Path::new(path).is_file()
        {
            let remedy = format!("the candidate is a file, without a function's name: give {path}");
            return Err(Failure::bad_input(remedy));
        }
        if let Some(function) = task.python().filter(|_| file.is_dir()) {
            let source = Bundle::read(file, &function.symbol)?;
            return Ok((task, Candidate { language: &PYTHON, source }));
        }
        let native =
            task.function().filter(|it| [&C, &CPP, &RUST].contains(&it.reference.language));
        if let Some(kernel) = native.filter(|_| file.is_dir()) {
            let (language, source) =
                (kernel.reference.language, candidate_in_folder(file, kernel)?);
            return Ok((task, Candidate { language, source }));
        }
        let of_header =
            native.filter(|_| is_header(&file.to_string_lossy())).map(|it| it.reference.language);
        let language = lang
            .or_else(|| Language::of_file(file))
            .or(of_header)
            .or(task.repository().map(|_| &DIFF));
        let source = language.map_or_else(|| read_code(file), |it| it.read(file))?;
        let language = language.ok_or_else(|| {
            Failure::bad_input(format!(
                "{}: its ending names no language that fairlap judges; pass --lang with one of {}",
                file.display(),
                language_names()
            ))
        })?;
        if let Some(kernel) = native.filter(|it| it.reference.language == language) {
            check_files_beside(file, &source, kernel)?;
        }
        Ok((task, Candidate { language, source }))
    }
}

pub(super) fn exit_for(verdict: &Verdict, options: &Options) -> Exit {
    let grade = verdict.grade(options);
    if let Some(flag) = options.forbidden_in(verdict).filter(|_| grade.is_forbidden) {
        output::note(&format!("--forbid {flag} is not met"));
    }
    if !grade.passes {
        return if verdict.status.is_judged() { Exit::Failed } else { Exit::Undecided };
    }
    let Some((exit, outcome)) = requirement_outcome(verdict, options) else { return Exit::Done };
    output::note(&output::plain(&outcome));
    exit
}

/// `None` unless something is required of a correct candidate.
pub(super) fn requirement_outcome(verdict: &Verdict, options: &Options) -> Option<(Exit, String)> {
    let (require, gate) =
        options.require.zip(Gate::of(options)).filter(|_| verdict.status == Status::Correct)?;
    let benchmarks = &verdict.benchmarks;
    let undecided = |why: &str| {
        Some((Exit::Undecided, format!("--require {require} is undecided, since {why}")))
    };
    let is_met = match &verdict.speed {
        _ if !benchmarks.is_empty() => gate.decide(benchmarks),
        Some(speed) => fairlap_judge::meets(require, speed),
        None => return undecided("the candidate was not timed"),
    };
    let is_strict = options.rules == Rules::Strict;
    let is_refusal = |flag: &Flag| {
        matches!(flag, Flag::FixedTime | Flag::FailingBench)
            || is_strict && *flag == Flag::UncheckedBench
    };
    if is_met == Some(true) && verdict.flags.iter().any(is_refusal) {
        return undecided("a benchmark was not timed");
    }
    if let Some(moved) =
        benchmarks.iter().find(|it| it.may_have_moved_work()).filter(|_| is_met.is_none())
    {
        return undecided(&format!(
            "setup() of {} has grown by more than its run() saves",
            moved.name
        ));
    } else if is_met.is_none() && benchmarks.iter().any(|it| it.low.is_none()) {
        return undecided(
            "there are too few --rounds for an interval; 1 benchmark takes 7, and 20 take 12",
        );
    }
    let named = |is_not_slower, words| {
        let all = benchmarks.iter().filter(|it| gate.is_not_slower(it) == is_not_slower);
        let names = listed(all.map(|it| &it.name).take(MOST_NAMED));
        let has_any = benchmarks.iter().any(|it| gate.is_not_slower(it) == is_not_slower);
        if has_any && benchmarks.len() > 1 { format!(" ({words}: {names})") } else { String::new() }
    };
    let (exit, outcome) = match is_met {
        Some(true) => (Exit::Done, "is met".to_owned()),
        Some(false) => (Exit::Failed, format!("is not met{}", named(Some(false), "slower"))),
        None => {
            let margin = if options.margin.is_some() { " or a wider --margin" } else { "" };
            let open = named(None, "possibly slower");
            (
                Exit::Undecided,
                format!(
                    "is undecided{open}; allow more --rounds{margin}, or use a quieter machine"
                ),
            )
        }
    };
    Some((exit, format!("--require {require} {outcome}")))
}
