use fairlap_judge::{Options, translate};
use fairlap_task::{C, Language, statement};

use crate::failure::{Exit, Result};
use crate::judge_flags::parse_language;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// SUITE/ID, or the path of a task folder or manifest
    task: String,
    /// The language to solve it in [default: the baseline's if that is compiled, else c]
    #[arg(long, value_parser = parse_language)]
    lang: Option<&'static Language>,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let task = super::catalog()?.task(&arguments.task)?;
    let of_baseline = Some(task.kernel.own_baseline().language).filter(|it| it.compiler.is_some());
    let translated = |language| Some(translate(&task, language, &Options::default()).ok()?.source);
    let text = statement(&task, arguments.lang.or(of_baseline).unwrap_or(&C), &translated);
    output::print(&output::plain(&text))?;
    Ok(Exit::Done)
}
