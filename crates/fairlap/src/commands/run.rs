use std::fs;
use std::path::{Path, PathBuf};

use fairlap_agent::{Agent, Submission};
use fairlap_judge::TRANSLATED_LANGUAGES;
use fairlap_report::Scores;
use fairlap_run::{Plan, Planned};
use fairlap_task::{C, Language};

use crate::failure::{Exit, Failure, Result};
use crate::judge_flags::{JudgeFlags, parse_language};
use crate::output::{self, plain, table};
use crate::run_text::{no_candidate, summary};
use crate::running;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A suite, an id prefix, a glob, SUITE@TAG or a path; may be repeated
    #[arg(long, required = true, num_args = 1.., value_name = "SELECTOR")]
    tasks: Vec<String>,
    /// Whose candidates to judge
    #[arg(long)]
    agent: AgentName,
    /// For the agent `folder`: where its candidates are, each named after its task
    #[arg(long, value_name = "DIR", required_if_eq("agent", "folder"))]
    path: Option<PathBuf>,
    /// For `folder`, take only files in this language; for `autopar`, c (the default) or fortran
    #[arg(long, value_parser = parse_language)]
    lang: Option<&'static Language>,
    /// The run folder; an existing one is resumed [default: a new one under runs/]
    #[arg(long, value_name = "RUN")]
    out: Option<PathBuf>,
    /// Only the first N tasks
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print the plan, and judge nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    flags: JudgeFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum AgentName {
    /// Each task's expert solution
    Expert,
    /// Each task's default baseline, as a control
    Baseline,
    /// Each task's translation, built with GCC's parallelizer
    Autopar,
    /// The files in --path
    Folder,
}

pub(crate) fn run(arguments: Arguments) -> Result {
    let agent = agent(&arguments)?;
    let (catalog, options) = (super::catalog()?, arguments.flags.into());
    let plan = Plan::new(&catalog, &arguments.tasks, arguments.limit, &agent, options)?;
    let judge = running::judge_for(&plan)?;
    if arguments.dry_run {
        output::print(&table(plan.trials.iter().map(|it| [it.task.id.clone(), language(it)])))?;
        return Ok(Exit::Done);
    }
    let out = arguments.out.unwrap_or_else(|| unused_folder(agent.name()));
    crate::enter_judging();
    let trials = running::carry_out(&plan, &judge, &out)?;

    let scores = Scores::of(&trials, &plan.setup.options);
    let text =
        summary(&plan.setup, &trials, &scores) + &naming_hint(&agent, &plan).unwrap_or_default();
    let (ending, exit) = running::ending(&[scores], &out);
    output::print(&(text + &ending)).map(|()| exit)
}

fn language(planned: &Planned) -> String {
    match &planned.submission {
        Submission::Code(candidate) => candidate.language.title.to_owned(),
        Submission::Baseline if planned.task.module().is_some() => "Python".to_owned(),
        Submission::Baseline => "Python or C, whichever is faster".to_owned(),
        Submission::Missing(reason) => no_candidate(reason.as_deref()),
    }
}

fn agent(arguments: &Arguments) -> Result<Agent> {
    match (arguments.agent, &arguments.path) {
        (AgentName::Expert | AgentName::Baseline, _) if arguments.lang.is_some() => {
            Err(Failure::bad_input("--lang goes with `--agent folder` or `--agent autopar`"))
        }
        (AgentName::Autopar, None) => match arguments.lang.unwrap_or(&C) {
            language if TRANSLATED_LANGUAGES.contains(&language) => {
                Ok(Agent::Autopar { language: language.name })
            }
            _ => Err(Failure::bad_input("the agent `autopar` takes --lang c or --lang fortran")),
        },
        (AgentName::Expert, None) => Ok(Agent::Expert),
        (AgentName::Baseline, None) => Ok(Agent::Baseline),
        (AgentName::Folder, Some(path)) => {
            let path = fs::read_dir(path).and_then(|_| path.canonicalize()).map_err(|error| {
                Failure::bad_input(format!(
                    "{}: {error}; --path names a folder of candidates",
                    path.display()
                ))
            })?;
            Ok(Agent::Folder { path, language: arguments.lang.map(|it| it.name) })
        }
        _ => Err(Failure::bad_input("--path goes with `--agent folder`, and only with it")),
    }
}

fn unused_folder(agent: &str) -> PathBuf {
    let mut folders = (1..).map(|number| Path::new("runs").join(format!("{agent}-{number}")));
    folders.find(|it| !it.exists()).unwrap_or_default()
}

fn naming_hint(agent: &Agent, plan: &Plan) -> Option<String> {
    let Agent::Folder { path, .. } = agent else { return None };
    let task = &plan.trials.iter().find(|it| it.submission.code().is_none())?.task;
    let file = path.join(task.id.rsplit('/').next().unwrap_or_default());
    let usual = if task.module().is_some() { "py" } else { "c" };
    let ending = task.language().map_or(usual, Language::ending);
    let (file, id) = (file.display(), &task.id);
    Some(plain(&format!(
        "A candidate is named after its task, such as {file}.{ending} for {id}.\n"
    )))
}
