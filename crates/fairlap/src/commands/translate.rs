use fairlap_judge::{Home, Judge, NoTranslation, TRANSLATED_LANGUAGES, translate};
use fairlap_task::{Kind, Language, Precision};
use fairlap_verdict::{Confinement, Options};

use crate::failure::{Exit, Failure, Result};
use crate::judge_flags::{PRECISIONS, one_of};
use crate::{coverage, output};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 done; 1 a checked translation is wrong; 2 bad usage or input; \
                        3 the reference cannot be translated."
)]
pub(crate) struct Arguments {
    /// SUITE/ID, or the path of a task; with --check, any selectors
    #[arg(required = true, value_name = "TASK")]
    tasks: Vec<String>,
    /// c or fortran [default with --check: both]
    #[arg(long, value_name = "LANG", required_unless_present = "check", value_parser = parse_target)]
    to: Option<&'static Language>,
    /// Where the task allows it [default: the task's]
    #[arg(long, value_parser = one_of::<Precision>(&PRECISIONS))]
    precision: Option<Precision>,
    /// Build each translation, and compare it with the reference at small sizes
    #[arg(long)]
    check: bool,
    /// Print the checks as JSON
    #[arg(long, requires = "check")]
    json: bool,
    /// Seconds that one task's reference may take in all [default: 30]
    #[arg(long, value_name = "SECONDS", requires = "check")]
    timeout: Option<f64>,
    /// `none` runs the tasks' code with all your rights
    #[arg(long, requires = "check", value_parser = one_of::<Confinement>(&["auto", "none"]))]
    sandbox: Option<Confinement>,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let catalog = super::catalog()?;
    let options = Options {
        precision: arguments.precision,
        timeout: arguments.timeout,
        sandbox: arguments.sandbox.unwrap_or_default(),
        cores: Some(1),
        ..Options::default()
    };
    match (&arguments.tasks[..], arguments.to) {
        (selectors, to) if arguments.check => {
            let judge = Judge::new(Home::from_environment()?, options)?;
            let languages = to.map_or(TRANSLATED_LANGUAGES.to_vec(), |it| vec![it]);
            let entries = selectors
                .iter()
                .map(|it| catalog.select(it))
                .collect::<fairlap_task::Result<Vec<_>>>()?;
            let mut entries = entries.concat();
            // A suite may mix kinds, and a patch task has nothing to translate.
            if entries.iter().any(|it| it.kind != Kind::Patch) {
                entries.retain(|it| it.kind != Kind::Patch);
            }
            coverage::run(&judge, &entries, &languages, arguments.json)
        }
        ([task], Some(language)) => match translate(&catalog.task(task)?, language, &options) {
            Ok(translation) => {
                output::print(&output::plain(&translation.source)).map(|()| Exit::Done)
            }
            Err(NoTranslation::Usage(message)) => Err(Failure::bad_input(message)),
            Err(NoTranslation::Unsupported(message)) => Err(Failure::undecided(message)),
        },
        _ => Err(Failure::bad_input("one task is printed at a time; --check takes several")),
    }
}

fn parse_target(name: &str) -> std::result::Result<&'static Language, &'static str> {
    Language::named(name)
        .filter(|it| TRANSLATED_LANGUAGES.contains(it))
        .ok_or("choose c or fortran")
}
