use std::fs;
use std::path::{Path, PathBuf};

use fairlap_agent::{Agent, Submission};
use fairlap_judge::{Home, Judge, Status, TRANSLATED_LANGUAGES};
use fairlap_report::{Scores, Share};
use fairlap_run::{Event, Plan, RunFolder, Trial, execute};
use fairlap_task::{C, Language};

use crate::failure::{Exit, Failure, Result};
use crate::judge_flags::{JudgeFlags, parse_language};
use crate::output::{self, count, plain, rounded, shell_word, table};
use crate::{progress, verdict_text};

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
    let plan = Plan::new(
        &super::catalog()?,
        &arguments.tasks,
        arguments.limit,
        agent,
        arguments.flags.into(),
    )?;
    let judge = Judge::new(Home::from_environment()?, plan.options.clone())?;
    plan.trials.iter().try_for_each(|it| judge.check_options(&it.task))?;
    if arguments.dry_run {
        let language = |it: &fairlap_run::Planned| match &it.submission {
            Submission::Code(candidate) => candidate.language.title.to_owned(),
            Submission::Baseline => "Python or C, whichever is faster".to_owned(),
            Submission::Missing(reason) => no_candidate(reason.as_deref()),
        };
        output::print(&table(plan.trials.iter().map(|it| [it.task.id.clone(), language(it)])))?;
        return Ok(Exit::Done);
    }
    let out = arguments.out.unwrap_or_else(|| unused_folder(plan.agent.name()));
    let folder = RunFolder::open(&out)?;

    crate::enter_judging();
    let status = progress::Status::counting(plan.trials.len());
    let width = progress::column_width(plan.trials.iter().map(|it| &*it.task.id));
    let observe = |event: Event| match event {
        Event::Resumed([]) => {}
        Event::Resumed(trials) => {
            status.skip(trials.len());
            status.note(&format!(
                "Resuming: {} already in {}",
                count(trials.len(), "trial"),
                out.display()
            ));
        }
        Event::Progress { task, progress } => status.show(task, progress),
        Event::Finished(trial) => {
            status.advance();
            status.note(&trial_line(trial, width));
        }
    };
    let resume = format!("--out {}", shell_word(&out.to_string_lossy()));
    let trials = execute(&plan, &judge, folder, &observe).map_err(Failure::from).map_err(
        |mut failure| {
            if failure.exit == Exit::Interrupted {
                failure.message += &format!("; the same command with {resume} resumes");
            }
            failure
        },
    )?;
    drop(status);

    let scores = Scores::of(&trials);
    output::print(&summary(&plan, &scores, &out, &resume))?;
    Ok(if scores.unjudged > 0 { Exit::Undecided } else { Exit::Done })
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

fn no_candidate(reason: Option<&str>) -> String {
    format!("no candidate{}", reason.map(|it| format!(": {}", plain(it))).unwrap_or_default())
}

fn trial_line(trial: &Trial, width: usize) -> String {
    let task = plain(&trial.task);
    let Some(verdict) = &trial.verdict else {
        return format!("{task:width$}  - {}", no_candidate(trial.reason.as_deref()));
    };
    let mut line = format!("{task:width$}  {}", verdict_text::headline(verdict).for_stderr());
    if verdict.status != Status::Correct {
        line += &format!(": {}", output::telling_line(&verdict.message));
    }
    line
}

fn summary(plan: &Plan, scores: &Scores, out: &Path, resume: &str) -> String {
    let row = |name: String, share: &Share, meaning: &str| {
        let percent = |share: f64| format!("{:.0}%", 100.0 * share);
        let (value, interval) =
            share.estimate.map(|it| (percent(it.value), it.interval)).unwrap_or_default();
        let interval = interval.map(|(low, high)| format!("{} to {}", percent(low), percent(high)));
        [
            name,
            value,
            interval.unwrap_or_default(),
            format!("{} of {} {meaning}", share.hits, scores.counted),
        ]
    };
    let mut rows = vec![
        ["", "", "95% interval", ""].map(str::to_owned),
        row("pass rate".to_owned(), &scores.pass_rate, "correct"),
    ];
    for (threshold, share) in &scores.fast {
        let meaning = if *threshold == 1.0 {
            "faster".to_owned()
        } else {
            format!("over {threshold}× faster")
        };
        rows.push(row(format!("fast_{threshold}"), share, &format!("correct and {meaning}")));
    }
    if let Some(geomean) = scores.geomean {
        let interval =
            geomean.interval.map(|(low, high)| format!("{}× to {}×", rounded(low), rounded(high)));
        let meaning = format!("speedup, over the {} correct", scores.timed);
        rows.push([
            "geometric mean".to_owned(),
            format!("{}×", rounded(geomean.value)),
            interval.unwrap_or_default(),
            meaning,
        ]);
    }
    let (agent, tasks) = (plan.agent.name(), count(plan.trials.len(), "task"));
    let mut text =
        format!("\n{agent} on {tasks}, {} rules\n\n{}\n\n", plan.options.rules, table(rows));
    for (caveat, trials) in &scores.caveats {
        text += &format!("In {}, {caveat}.\n", count(*trials, "task"));
    }
    if scores.missing > 0 {
        text +=
            &format!("No candidate, which counts as failed: {}.\n", count(scores.missing, "task"));
    }
    if let (Agent::Folder { path, .. }, Some(first)) =
        (&plan.agent, plan.trials.iter().find(|it| matches!(it.submission, Submission::Missing(_))))
    {
        let file = path.join(first.task.id.rsplit('/').next().unwrap_or_default());
        text += &plain(&format!(
            "A candidate is named after its task, such as {}.c for {}.\n",
            file.display(),
            first.task.id
        ));
    }
    if scores.unjudged > 0 {
        let unjudged = count(scores.unjudged, "task");
        text += &format!(
            "Not judged here, and so in no score: {unjudged}. Once that is mended, {resume} tries them again.\n"
        );
    }
    text + &format!("Trials are kept in {}.", out.display())
}
