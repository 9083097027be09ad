use std::num::NonZero;
use std::path::PathBuf;

use fairlap_agent::Agent;
use fairlap_run::{Executed, Experiment, Plan};
use fairlap_task::Language;
use fairlap_verdict::OptionOverrides;

use crate::executor_flags::ExecutorFlags;
use crate::failure::Result;
use crate::judging;
use crate::output::{self, plain};
use crate::plan_text::outline;
use crate::runs;
use crate::setup_flags::SetupFlags;
use crate::{effort_text, run_text, running};

#[derive(clap::Args)]
#[command(
    override_usage = "fairlap run EXPERIMENT.toml [OPTIONS]\n       fairlap run --tasks SELECTOR --agent NAME [--model PROVIDER/MODEL] [OPTIONS]"
)]
pub(crate) struct Arguments {
    /// A file of set-ups; --tasks, --repeats and judge options replace what it says
    #[arg(value_name = "EXPERIMENT.toml")]
    experiment: Option<PathBuf>,
    /// A suite, an id prefix, a glob, SUITE@TAG or a path; may be repeated
    #[arg(long, num_args = 1.., value_name = "SELECTOR")]
    tasks: Vec<String>,
    /// Trials of each set-up on each task [default: 1]
    #[arg(long, value_name = "N")]
    repeats: Option<NonZero<u32>>,
    /// The run folder; an existing one is resumed [default: under runs/, the same for the same command]
    #[arg(long, value_name = "RUN")]
    out: Option<PathBuf>,
    /// Only the first N tasks
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    executor: ExecutorFlags,
    /// Print the plan; call no model, and judge nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    setup: SetupFlags,
    #[command(flatten)]
    flags: OptionOverrides,
}

pub(crate) fn run(arguments: Arguments) -> Result {
    let mut experiment = match &arguments.experiment {
        Some(file) => Experiment::read(file)?,
        None => arguments.setup.experiment()?,
    };
    experiment.select(&arguments.tasks);
    experiment.repeats = arguments.repeats.map_or(experiment.repeats, u32::from);
    experiment.options = arguments.flags.over(experiment.options.clone());
    let slurm = arguments.executor.over(experiment.slurm.clone())?;
    let plans = experiment.plans(&super::catalog()?, arguments.limit)?;
    let judge = running::judge_for(&plans[0], slurm.as_ref())?;
    let out = arguments.out.unwrap_or_else(|| experiment.usual_folder(&plans));
    if arguments.dry_run {
        for error in plans.iter().filter_map(|plan| plan.check_key().err()) {
            output::note(&format!("warning: {}", plain(&error.to_string())));
        }
        let mut text = outline(&plans, experiment.repeats);
        text += &format!(" Trials would be kept in {}.", out.display());
        if let Some(slurm) = &slurm {
            let flags = slurm.flags(&experiment.options)?.join(" ");
            text += &plain(&format!("\nEach job would ask for: {flags}"));
        }
        return output::finish(&text);
    }
    if plans[0].trials.is_empty() {
        return output::finish("No task is selected, so there is nothing to run.");
    }
    if !out.exists() {
        plans.iter().try_for_each(Plan::check_key)?;
    }
    judging::enter();
    let mut folder = runs::open(&out)?;
    experiment.keep_in(&mut folder, &plans)?;
    let executed = running::carry_out(&plans, &judge, slurm.as_ref(), folder)?;

    let scores = run_text::scores(&out, &Vec::from_iter(plans.iter().map(|plan| &plan.setup)))?;
    let mut text = String::new();
    for ((plan, Executed { trials, lost_tokens }), scores) in
        plans.iter().zip(&executed).zip(&scores)
    {
        text += &run_text::summary(&plan.setup, scores);
        text += &effort_text::summary(trials, *lost_tokens);
        text.extend(naming_hint(plan));
    }
    let (ending, exit) = running::ending(&executed, &out);
    output::print(&format!("{text}{}{ending}", if plans.len() > 1 { "\n" } else { "" }))
        .map(|()| exit)
}

fn naming_hint(plan: &Plan) -> Option<String> {
    let Some(Agent::Folder { path, .. }) = &plan.agent else { return None };
    let task = &plan.trials.iter().find(|it| it.submission.code().is_none())?.task;
    let file = path.join(task.id.rsplit('/').next().unwrap_or_default());
    let usual = if task.module().is_some() { "py" } else { "c" };
    let ending = task.language().map_or(usual, Language::ending);
    let (file, id) = (file.display(), &task.id);
    Some(plain(&format!(
        "A candidate is named after its task, such as {file}.{ending} for {id}.\n"
    )))
}
