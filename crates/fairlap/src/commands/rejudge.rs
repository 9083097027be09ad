use std::num::NonZero;
use std::path::PathBuf;

use fairlap_run::{Rejudging, Sample};
use fairlap_store::Outcome;
use fairlap_verdict::OptionOverrides;

use crate::executor_flags::ExecutorFlags;
use crate::failure::{Failure, Result};
use crate::judging;
use crate::output::{self, count};
use crate::rejudge_text::{Changes, disagreements, judged_twice};
use crate::run_text::{scores, summary};
use crate::running;
use crate::runs;

#[derive(clap::Args)]
#[command(
    after_help = "The run's size, precision, baseline, device, ranks, libraries, forbidden flags, --expert, --backward and --other-shapes stay, unless you give others."
)]
pub(crate) struct Arguments {
    /// The run folder whose candidates to judge; it is not changed
    run: PathBuf,
    /// The run folder for the new verdicts; an existing one is resumed
    #[arg(long, value_name = "RUN2")]
    out: PathBuf,
    /// Only N of the candidates, drawn at random
    #[arg(long, value_name = "N")]
    sample: Option<NonZero<usize>>,
    /// Draws another sample
    #[arg(long, value_name = "N", default_value_t = 0, requires = "sample")]
    seed: u64,
    #[command(flatten)]
    executor: ExecutorFlags,
    #[command(flatten)]
    flags: OptionOverrides,
}

pub(crate) fn run(Arguments { run, out, sample, seed, executor, flags }: Arguments) -> Result {
    let slurm = executor.over(Default::default())?;
    let stored = runs::read(&run)?.setups;
    if out.canonicalize().is_ok_and(|out| {
        run.canonicalize().is_ok_and(|it| it == out || it == out.join("run.sqlite"))
    }) {
        return Err(Failure::bad_input("--out names the run itself; choose another folder"));
    }
    let is_lost = |it: &&fairlap_store::StoredTrial| {
        it.candidate.is_none() && matches!(it.trial.outcome, Outcome::Imported(_))
    };
    let lost = stored.iter().flat_map(|it| &it.trials).filter(is_lost).count();
    if stored.iter().flat_map(|it| &it.trials).all(|it| it.candidate.is_none()) {
        return Err(Failure::bad_input(format!("{} holds no candidate's source", run.display())));
    }
    let sample = sample.map(|size| Sample { size: size.get(), seed });
    let parts = Rejudging::of(&super::catalog()?, stored, &flags, sample)?;
    let judges = parts.iter().map(|part| running::judge_for(&part.plan, slurm.as_ref()));
    let judges = judges.collect::<Result<Vec<_>>>()?;

    judging::enter();
    let mut executed = Vec::new();
    for (part, judge) in parts.iter().zip(&judges) {
        let plans = std::slice::from_ref(&part.plan);
        executed.extend(running::carry_out(plans, judge, slurm.as_ref(), runs::open(&out)?, None)?);
    }
    let scores = scores(&out, &Vec::from_iter(parts.iter().map(|part| &part.plan.setup)))?;
    let mut changes = Changes::default();
    for ((Rejudging { plan, before }, now), scores) in parts.iter().zip(&executed).zip(&scores) {
        let pairs = judged_twice(before, &now.trials, &plan.setup.options);
        output::print(&(summary(&plan.setup, scores) + &disagreements(&pairs)))?;
        changes.add(&pairs);
    }
    if parts.len() > 1 {
        let table = changes.table();
        output::print(&format!("\nAll set-ups, before (rows) and now (columns)\n\n{table}\n"))?;
    }
    if lost > 0 {
        output::print(&format!("Left out for want of a source: {}.", count(lost, "result")))?;
    }
    let (ending, exit) = running::ending(&executed, &out);
    output::print(&ending).map(|()| exit)
}
