use std::num::NonZero;
use std::path::PathBuf;

use fairlap_agent::Agent;
use fairlap_run::{Executed, Experiment, Plan};
use fairlap_task::Language;
use fairlap_verdict::OptionOverrides;

use crate::executor_flags::ExecutorFlags;
use crate::failure::Result;
use crate::forecast_text::Design;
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
    /// The most that the whole run may cost, in the currency of the set-ups' prices
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    max_spend: Option<f64>,
    #[command(flatten)]
    executor: ExecutorFlags,
    /// Print the plan, what it may take and what it can detect; call no model, and judge nothing
    #[arg(long)]
    dry_run: bool,
    /// A small run of the same set-ups, from which a dry run estimates
    #[arg(long, value_name = "RUN", requires = "dry_run")]
    pilot: Option<PathBuf>,
    #[command(flatten)]
    setup: SetupFlags,
    #[command(flatten)]
    flags: OptionOverrides,
}

fn amount(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|it| fairlap_run::is_an_amount(*it));
    number.ok_or("write a number above 0 without a currency, such as 25.50")
}

pub(crate) fn run(arguments: Arguments) -> Result {
    let mut experiment = match &arguments.experiment {
        Some(file) => Experiment::read(file)?,
        None => arguments.setup.experiment()?,
    };
    experiment.select(&arguments.tasks);
    experiment.repeats = arguments.repeats.map_or(experiment.repeats, u32::from);
    experiment.max_spend = arguments.max_spend.or(experiment.max_spend);
    experiment.options = arguments.flags.over(experiment.options.clone());
    let slurm = arguments.executor.over(experiment.slurm.clone())?;
    let plans = experiment.plans(&super::catalog()?, arguments.limit)?;
    let judge = running::judge_for(&plans[0], slurm.as_ref())?;
    let out = arguments.out.unwrap_or_else(|| experiment.usual_folder(&plans));
    for error in plans.iter().filter_map(|plan| plan.check_settings().err()) {
        // What has been begun with such a setting can be finished with it.
        if !out.exists() {
            return Err(error.into());
        }
        output::note(&format!("warning: {}", plain(&error.to_string())));
    }
    if let Some(warning) = slurm.as_ref().and_then(|it| it.warning(&plans)) {
        output::note(&format!("warning: {warning}"));
    }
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
        let (repeats, max_spend) = (experiment.repeats, experiment.max_spend);
        let design = Design {
            plans: &plans,
            repeats,
            verdicts_at_once: judge.verdicts_at_once(),
            max_spend,
        };
        let forecast = match &arguments.pilot {
            Some(pilot) => design.forecast(&runs::read(pilot)?)?,
            None => design.bounds(),
        };
        design.warning().inspect(|it| output::note(&format!("warning: {it}.")));
        return output::finish(&format!("{text}\n\n{forecast}"));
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
    let executed =
        running::carry_out(&plans, &judge, slurm.as_ref(), folder, experiment.max_spend)?;

    let begun = Vec::from_iter(plans.iter().zip(&executed).filter(|it| !it.1.trials.is_empty()));
    let setups = Vec::from_iter(begun.iter().map(|(plan, _)| &plan.setup));
    let scores = if begun.is_empty() { Vec::new() } else { run_text::scores(&out, &setups)? };
    let mut text = String::new();
    for ((plan, Executed { trials, waste, .. }), scores) in begun.into_iter().zip(&scores) {
        text += &run_text::summary(&plan.setup, scores);
        text += &effort_text::summary(trials, *waste);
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
    let usual = if task.module().is_some() || task.python().is_some() { "py" } else { "c" };
    let ending = task.language().map_or(usual, Language::ending);
    let (file, id) = (file.display(), &task.id);
    Some(plain(&format!(
        "A candidate is named after its task, such as {file}.{ending} for {id}.\n"
    )))
}
