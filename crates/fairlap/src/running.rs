//! Carries out a plan in view of the user.

use std::path::Path;

use fairlap_judge::{Home, Judge};
use fairlap_report::Scores;
use fairlap_run::{Event, Plan, RunFolder, Trial, execute};

use crate::failure::{Exit, Failure, Result};
use crate::output::{count, shell_word};
use crate::{progress, run_text};

/// Fails if an option does not suit one of the tasks.
pub(crate) fn judge_for(plan: &Plan) -> Result<Judge> {
    let judge = Judge::new(Home::from_environment()?, plan.setup.options.clone())?;
    plan.trials.iter().try_for_each(|it| judge.check_options(&it.task))?;
    Ok(judge)
}

pub(crate) fn carry_out(plan: &Plan, judge: &Judge, out: &Path) -> Result<Vec<Trial>> {
    let folder = RunFolder::open(out)?;
    let status = progress::Status::counting(plan.trials.len());
    let names = plan.trials.iter().map(|it| run_text::trial_name(&it.task.id, it.repeat));
    let width = progress::column_width(names.collect::<Vec<_>>().iter().map(String::as_str));
    let observe = |event: Event| match event {
        Event::Resumed([]) => {}
        Event::Resumed(trials) => {
            status.skip(trials.len());
            let trials = count(trials.len(), "trial");
            status.note(&format!("Resuming: {trials} already in {}", out.display()));
        }
        Event::Progress { task, progress } => status.show(task, progress),
        Event::Finished(trial) => {
            status.advance();
            status.note(&run_text::trial_line(trial, width));
        }
    };
    execute(plan, judge, folder, &observe).map_err(Failure::from).map_err(|mut failure| {
        if failure.exit == Exit::Interrupted {
            failure.message += &format!("; the same command with {} resumes", resume(out));
        }
        failure
    })
}

/// The last lines of a summary, and the exit status.
pub(crate) fn ending(scores: &[Scores], out: &Path) -> (String, Exit) {
    let kept = format!("Trials are kept in {}.", out.display());
    match scores.iter().map(|it| it.unjudged).sum() {
        0 => (kept, Exit::Done),
        unjudged => {
            let (unjudged, resume) = (count(unjudged, "task"), resume(out));
            let text = format!(
                "Not judged here, and so in no score: {unjudged}. Once that is mended, {resume} tries them again.\n{kept}"
            );
            (text, Exit::Undecided)
        }
    }
}

fn resume(out: &Path) -> String {
    format!("--out {}", shell_word(&out.to_string_lossy()))
}
