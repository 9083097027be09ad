use std::collections::HashMap;
use std::num::NonZero;
use std::path::PathBuf;

use fairlap_report::Scores;
use fairlap_run::{Rejudging, Trial, is_overturned, read_run};

use crate::failure::{Failure, Result};
use crate::judge_flags::JudgeFlags;
use crate::output::{self, count, table};
use crate::run_text::{outcome, summary, trial_name};
use crate::running;

#[derive(clap::Args)]
#[command(
    after_help = "The run's size, precision, baseline, libraries and forbidden flags stay, unless you give others."
)]
pub(crate) struct Arguments {
    /// The run folder whose candidates to judge; it is not changed
    run: PathBuf,
    /// The run folder for the new verdicts; an existing one is resumed
    #[arg(long, value_name = "RUN2")]
    out: PathBuf,
    /// Only N of the candidates, drawn by lot
    #[arg(long, value_name = "N")]
    sample: Option<NonZero<usize>>,
    #[command(flatten)]
    flags: JudgeFlags,
}

pub(crate) fn run(Arguments { run, out, sample, flags }: Arguments) -> Result {
    let stored = read_run(&run)?;
    if out.canonicalize().is_ok_and(|out| {
        run.canonicalize().is_ok_and(|it| it == out || it == out.join("run.sqlite"))
    }) {
        return Err(Failure::bad_input("--out names the run itself; choose another folder"));
    }
    let is_lost =
        |it: &&fairlap_run::StoredTrial| it.candidate.is_none() && it.trial.status().is_some();
    let lost = stored.iter().flat_map(|it| &it.trials).filter(is_lost).count();
    if stored.iter().flat_map(|it| &it.trials).all(|it| it.candidate.is_none()) {
        return Err(Failure::bad_input(format!("{} holds no candidate's source", run.display())));
    }
    let parts = Rejudging::of(&super::catalog()?, stored, &flags.into(), sample.map(NonZero::get))?;
    let judges: Vec<_> =
        parts.iter().map(|it| running::judge_for(&it.plan)).collect::<Result<_>>()?;

    crate::enter_judging();
    let mut all_scores = Vec::new();
    for (Rejudging { plan, before }, judge) in parts.iter().zip(judges) {
        let trials = running::carry_out(plan, &judge, &out)?;
        let scores = Scores::of(&trials, &plan.setup.options);
        output::print(&(summary(&plan.setup, &trials, &scores) + &disagreements(before, &trials)))?;
        all_scores.push(scores);
    }
    if lost > 0 {
        output::print(&format!("Left out for want of a source: {}.", count(lost, "result")))?;
    }
    let (ending, exit) = running::ending(&all_scores, &out);
    output::print(&ending).map(|()| exit)
}

fn disagreements(before: &[Trial], after: &[Trial]) -> String {
    let is_judged = |it: &&Trial| it.status().is_some_and(|it| it.is_judged());
    let after: HashMap<_, _> =
        after.iter().filter(is_judged).map(|it| ((&it.task, it.repeat), it)).collect();
    let judged = before.iter().filter(is_judged);
    let pairs: Vec<_> =
        judged.filter_map(|it| Some((it, *after.get(&(&it.task, it.repeat))?))).collect();
    let row = |&(old, new): &(&Trial, &Trial)| {
        is_overturned(old, new)
            .then(|| [trial_name(&old.task, old.repeat), outcome(old), outcome(new)])
    };
    let rows: Vec<_> = pairs.iter().filter_map(row).collect();
    let text = format!(
        "Disagreements: {} of {} judged both times.\n",
        rows.len(),
        count(pairs.len(), "candidate")
    );
    if rows.is_empty() {
        return text;
    }
    let head = ["", "before", "now"].map(str::to_owned);
    format!("{text}\n{}\n", table([head].into_iter().chain(rows)))
}
