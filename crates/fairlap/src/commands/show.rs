use std::path::PathBuf;

use fairlap_judge::{Home, Judge, Site};
use fairlap_task::{DIFF, Language, hint_section};
use fairlap_verdict::{OptionOverrides, Options};

use crate::failure::{Failure, Result};
use crate::judge_flags::{only_options, parse_language};
use crate::judging;
use crate::{output, progress};

#[derive(clap::Args)]
#[command(mut_args = only_options(&[
    "size", "precision", "rules", "baseline", "device", "residency", "cores", "ranks", "libraries",
    "forbid", "backward", "other_shapes", "timeout", "memory", "sandbox",
]))]
#[command(
    after_help = "The task is prepared first, so as to name the timed sizes and the baseline."
)]
pub(crate) struct Arguments {
    /// SUITE/ID, or the path of a task folder, manifest or PyTorch problem file
    task: String,
    /// The language to solve it in [default: the baseline's if that is compiled, else c]
    #[arg(long, value_parser = parse_language)]
    lang: Option<&'static Language>,
    /// For a patch task, also make this new folder a repository whose one commit is the base
    #[arg(long, value_name = "DIR")]
    checkout: Option<PathBuf>,
    /// Add the task's hint, which names the optimization, where it has one
    #[arg(long)]
    hints: bool,
    #[command(flatten)]
    flags: OptionOverrides,
}

pub(crate) fn run(Arguments { task, lang, checkout, hints, flags }: Arguments) -> Result {
    let (task, home) = (super::catalog()?.task(&task)?, Home::from_environment()?);
    let options = flags.over(Options::default());
    let language = options.language_for(&task, lang);
    let refusal = if checkout.is_some() && task.repository().is_none() {
        Some("only a patch task has a repository; leave out --checkout".to_owned())
    } else {
        let verb = if *language == DIFF { "takes" } else { "is solved in" };
        lang.filter(|it| *it != language)
            .map(|_| format!("this task {verb} {}; leave out --lang", language.title))
    };
    if let Some(message) = refusal {
        return Err(Failure::bad_input(message));
    }
    if let Some((folder, repository)) = checkout.as_ref().zip(task.repository()) {
        super::make_empty_folder(folder)?;
        repository.base.check_out(folder, &home.clones())?;
        output::note(&format!("The base is in {}.", folder.display()));
    }
    let judge = Judge::new(home, options)?;
    judging::enter();
    let status = progress::Status::line();
    let brief = judge.brief(&task, lang, Site::Here, &|it| status.show(&task.id, it))?;
    drop(status);
    let hint = if hints { hint_section(&task) } else { String::new() };
    output::finish(&output::plain(&(brief.statement + &hint)))
}
