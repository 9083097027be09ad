use fairlap_judge::{NoTranslation, TRANSLATED_LANGUAGES, translate};
use fairlap_task::{Entry, Kind, Language};
use fairlap_verdict::{OptionOverrides, Options};

use crate::failure::{Failure, Result};
use crate::judge_flags::only_options;
use crate::judging;
use crate::{coverage, output};

const TIMEOUT_HELP: &str = "Seconds that one task's reference may take in all [default: 30]";

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 done; 1 a checked translation is wrong; 2 bad usage or input; \
                        3 the reference cannot be translated."
)]
#[command(mut_args = only_options(&["precision", "timeout", "sandbox"]))]
#[command(mut_arg("sandbox", |flag| flag.requires("check")))]
#[command(mut_arg("timeout", |flag| flag.requires("check").help(TIMEOUT_HELP)))]
pub(crate) struct Arguments {
    /// SUITE/ID, or the path of a task; with --check, any selectors
    #[arg(required = true, value_name = "TASK")]
    tasks: Vec<String>,
    /// c or fortran [default with --check: both]
    #[arg(long, value_name = "LANG", required_unless_present = "check", value_parser = parse_target)]
    to: Option<&'static Language>,
    /// Build each translation, and compare it with the reference at small sizes
    #[arg(long)]
    check: bool,
    /// Print the checks as JSON
    #[arg(long, requires = "check")]
    json: bool,
    #[command(flatten)]
    flags: OptionOverrides,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let options = arguments.flags.clone().over(Options { cores: Some(1), ..Options::default() });
    match (&arguments.tasks[..], arguments.to) {
        (selectors, to) if arguments.check => {
            let judge = judging::judge(options)?;
            let languages = to.map_or(TRANSLATED_LANGUAGES.to_vec(), |it| vec![it]);
            let mut entries = super::select_all(selectors)?;
            // A suite may mix kinds, and only a kernel has something to translate.
            let has_nothing = |it: &Entry| matches!(it.kind, Kind::Patch | Kind::Python);
            if !entries.iter().all(has_nothing) {
                entries.retain(|it| !has_nothing(it));
            }
            coverage::run(&judge, &entries, &languages, arguments.json)
        }
        ([task], Some(language)) => {
            match translate(&super::catalog()?.task(task)?, language, &options) {
                Ok(translation) => output::finish(&output::plain(&translation.source)),
                Err(NoTranslation::Usage(message)) => Err(Failure::bad_input(message)),
                Err(NoTranslation::Unsupported(message)) => Err(Failure::undecided(message)),
            }
        }
        _ => Err(Failure::bad_input("one task is printed at a time; --check takes several")),
    }
}

fn parse_target(name: &str) -> std::result::Result<&'static Language, &'static str> {
    Language::named(name)
        .filter(|it| TRANSLATED_LANGUAGES.contains(it))
        .ok_or("choose c or fortran")
}
