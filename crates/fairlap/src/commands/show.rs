use std::path::PathBuf;

use fairlap_judge::{Home, Judge, Options, Rules, SizeChoice, translate};
use fairlap_task::{
    C, DIFF, Harness, KERNEL_LANGUAGES, Kernel, Language, Module, PYTHON, Precision, Repository,
    Task, Work, module_statement, patch_statement, program_statement, statement,
};

use crate::failure::{Exit, Failure, Result};
use crate::judge_flags::{PRECISIONS, RULES, one_of, parse_language};
use crate::{output, progress};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// SUITE/ID, or the path of a task folder, manifest or PyTorch problem file
    task: String,
    /// The language to solve it in [default: the baseline's if that is compiled, else c]
    #[arg(long, value_parser = parse_language)]
    lang: Option<&'static Language>,
    /// For a PyTorch problem, the size that it will be judged at: small, tiny, full or NAME=N,...
    /// [default: small]
    #[arg(long)]
    size: Option<SizeChoice>,
    /// For a PyTorch problem, the precision that it will be judged at [default: fp32]
    #[arg(long, value_parser = one_of::<Precision>(&PRECISIONS))]
    precision: Option<Precision>,
    /// For a PyTorch problem, the rules that it will be judged by [default: strict]
    #[arg(long, value_parser = one_of::<Rules>(&RULES))]
    rules: Option<Rules>,
    /// For a patch task, also make this new folder a repository whose one commit is the base
    #[arg(long, value_name = "DIR")]
    checkout: Option<PathBuf>,
}

pub(crate) fn run(arguments: Arguments) -> Result {
    let task = super::catalog()?.task(&arguments.task)?;
    if arguments.checkout.is_some() && task.repository().is_none() {
        return Err(Failure::bad_input("only a patch task has a repository; leave out --checkout"));
    }
    let text = match &task.work {
        Work::Patch(repository) => of_patch(&task, repository, &arguments)?,
        Work::Function(kernel) => of_function(&task, kernel, &arguments)?,
        Work::Program(harness) => of_program(&task, harness, &arguments)?,
        Work::Module(module) => of_module(&task, module, arguments)?,
    };
    output::print(&output::plain(&text))?;
    Ok(Exit::Done)
}

fn refuse_module_flags(arguments: &Arguments) -> Result<()> {
    if arguments.size.is_some() || arguments.precision.is_some() || arguments.rules.is_some() {
        let cause = "only a PyTorch problem's statement depends on --size, --precision and --rules";
        return Err(Failure::bad_input(format!("{cause}; leave them out")));
    }
    Ok(())
}

fn of_patch(task: &Task, repository: &Repository, arguments: &Arguments) -> Result<String> {
    refuse_module_flags(arguments)?;
    if arguments.lang.is_some_and(|it| *it != DIFF) {
        return Err(Failure::bad_input("this task takes a diff; leave out --lang"));
    }
    if let Some(folder) = &arguments.checkout {
        super::make_empty_folder(folder)?;
        repository.base.check_out(folder, &Home::from_environment()?.clones())?;
        output::note(&format!("The base is in {}.", folder.display()));
    }
    Ok(patch_statement(task, repository))
}

fn of_program(task: &Task, harness: &Harness, arguments: &Arguments) -> Result<String> {
    refuse_module_flags(arguments)?;
    if arguments.lang.is_some_and(|it| it != harness.language) {
        let title = harness.language.title;
        return Err(Failure::bad_input(format!(
            "this task is solved in {title}; leave out --lang"
        )));
    }
    Ok(program_statement(task, harness))
}

fn of_function(task: &Task, kernel: &Kernel, arguments: &Arguments) -> Result<String> {
    refuse_module_flags(arguments)?;
    if arguments.lang.is_some_and(|it| !KERNEL_LANGUAGES.contains(&it)) {
        let known = KERNEL_LANGUAGES.map(|it| it.name).join(", ");
        return Err(Failure::bad_input(format!("for a kernel, --lang takes one of {known}")));
    }
    let of_baseline = Some(kernel.own_baseline().language).filter(|it| it.compiler.is_some());
    let translated = |language| Some(translate(task, language, &Options::default()).ok()?.source);
    Ok(statement(task, kernel, arguments.lang.or(of_baseline).unwrap_or(&C), &translated))
}

fn of_module(task: &Task, module: &Module, arguments: Arguments) -> Result<String> {
    let Arguments { lang, size, precision, rules, .. } = arguments;
    if lang.is_some_and(|it| *it != PYTHON) {
        return Err(Failure::bad_input("a PyTorch problem is solved in Python; leave out --lang"));
    }
    let options =
        Options { size, precision, rules: rules.unwrap_or_default(), ..Options::default() };
    let judge = Judge::new(Home::from_environment()?, options)?;
    crate::enter_judging();
    let status = progress::Status::line();
    let text = judge.problem(task, module, &|it| status.show(&task.id, it))?;
    Ok(module_statement(task, &text, precision.unwrap_or(task.precisions()[0])))
}
