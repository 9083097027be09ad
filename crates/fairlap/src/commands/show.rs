use std::path::PathBuf;

use fairlap_judge::{Home, Judge};
use fairlap_task::{DIFF, Language};
use fairlap_verdict::{OptionOverrides, Options};

use crate::failure::{Failure, Result};
use crate::judge_flags::{only_options, parse_language};
use crate::judging;
use crate::{output, progress};

#[derive(clap::Args)]
#[command(mut_args = only_options(&["size", "precision", "rules", "device", "residency", "ranks"]))]
#[command(
    after_help = "Only a PyTorch problem's statement depends on --size, --precision and --rules."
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
    #[command(flatten)]
    flags: OptionOverrides,
}

pub(crate) fn run(Arguments { task, lang, checkout, flags }: Arguments) -> Result {
    let (task, home) = (super::catalog()?.task(&task)?, Home::from_environment()?);
    let is_sized = flags.size.is_some() || flags.precision.is_some() || flags.rules.is_some();
    let options = flags.over(Options::default());
    let language = options.language_for(&task, lang);
    let refusal = if checkout.is_some() && task.repository().is_none() {
        Some("only a patch task has a repository; leave out --checkout".to_owned())
    } else if task.module().is_none() && is_sized {
        Some("only a PyTorch problem's statement depends on --size, --precision and --rules; leave them out".to_owned())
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
    let brief = judge.brief(&task, lang, &|it| status.show(&task.id, it))?;
    drop(status);
    output::finish(&output::plain(&brief.statement))
}
