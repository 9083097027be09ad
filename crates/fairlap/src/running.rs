//! Carries out a plan in view of the user.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use fairlap_judge::Judge;
use fairlap_run::{Bounds, Event, Executed, Plan, Slurm, execute, execute_on};
use fairlap_store::{RunFolder, Trial};
use fairlap_verdict::{Status, Verdict};

use crate::failure::{Exit, Failure, Result};
use crate::judging;
use crate::output::{count, plain, price, shell_word};
use crate::{progress, run_text};

/// Fails if an option does not suit one of the tasks.
pub(crate) fn judge_for(plan: &Plan, slurm: Option<&Slurm>) -> Result<Judge> {
    let mut options = plan.setup.options.clone();
    if let Some(slurm) = slurm {
        slurm.flags(&options)?;
        // The nodes' cores count, not this machine's.
        options.cores = options.cores.map(|it| it.min(1));
    }
    let judge = judging::judge(options)?;
    let mut tasks = Vec::from_iter(plan.trials.iter().map(|it| &it.task));
    tasks.dedup_by_key(|it| &it.id);
    tasks.into_iter().try_for_each(|it| judge.check_options(it))?;
    Ok(judge)
}

pub(crate) fn carry_out(
    plans: &[Plan],
    judge: &Judge,
    slurm: Option<&Slurm>,
    folder: RunFolder,
    max_spend: Option<f64>,
) -> Result<Vec<Executed>> {
    let out = folder.path().display().to_string();
    let planned = || plans.iter().flat_map(|it| &it.trials);
    let status = progress::Status::counting(planned().count());
    let names = planned().map(|it| run_text::trial_name(&it.task.id, it.repeat));
    let width = progress::column_width(names.collect::<Vec<_>>().iter().map(String::as_str));
    let setup_width = progress::column_width(plans.iter().map(|it| &it.setup.name[..]));
    let failed = AtomicUsize::new(0);
    let observe = |event: Event| match event {
        Event::Resumed(0) => {}
        Event::Resumed(trials) => {
            status.skip(trials);
            status.note(&format!("Resuming: {} already in {out}", count(trials, "trial")));
        }
        Event::Progress { task, progress } => status.show(task, progress),
        Event::Tokens(tokens) => status.tally(failed.load(Ordering::Relaxed), tokens),
        Event::Finished(plan, trial) => {
            let passes = trial.grade(&plan.setup.options).passes;
            failed.fetch_add(usize::from(!passes), Ordering::Relaxed);
            let setup =
                (plans.len() > 1).then(|| format!("{:setup_width$}  ", plain(&plan.setup.name)));
            status.advance();
            status.note(&(setup.unwrap_or_default() + &run_text::trial_line(trial, width)));
        }
    };
    let executed = match slurm {
        None => {
            execute(plans, judge, folder, Bounds { spend: max_spend, deadline: None }, &observe)
        }
        Some(slurm) => execute_on(slurm, plans, folder, max_spend, &observe),
    };
    executed.map_err(Failure::from).map_err(|mut failure| {
        if failure.exit == Exit::Interrupted {
            failure.message += "; finished trials are kept, and the same command resumes";
        }
        failure
    })
}

/// The last lines of a summary, and the exit status.
pub(crate) fn ending(executed: &[Executed], out: &Path) -> (String, Exit) {
    let (place, word) = (out.display(), shell_word(out));
    let kept = format!(
        "Trials are kept in {place}. For all their scores, and for each trial:\n  fairlap report {word}\n  fairlap log {word}"
    );
    let counts = |trial: &&Trial| {
        trial.status().is_none_or(Status::is_judged) || trial.verdict().is_some_and(Verdict::counts)
    };
    let mut text = String::new();
    if let unjudged @ 1.. =
        executed.iter().flat_map(|part| &part.trials).filter(|it| !counts(it)).count()
    {
        text += &format!(
            "Not judged here, and so in no score: {}. Once that is mended, the same command tries them again.\n",
            count(unjudged, "trial")
        );
    }
    if let unstarted @ 1.. = executed.iter().map(|part| part.unstarted).sum() {
        text += &format!(
            "The run has spent {}, and its limit leaves no room for {}. A higher --max-spend resumes it.\n",
            price(executed[0].run_spend),
            count(unstarted, "more trial")
        );
    }
    let exit = if text.is_empty() { Exit::Done } else { Exit::Undecided };
    (text + &kept, exit)
}
