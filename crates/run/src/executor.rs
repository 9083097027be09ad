//! Runs a plan on this machine, with as many verdicts at a time as there are cores for.

use std::sync::{Mutex, PoisonError};
use std::thread;

use fairlap_agent::Submission;
use fairlap_judge::{Judge, Progress};

use crate::{Outcome, Plan, Planned, Result, RunFolder, Trial};

pub enum Event<'a> {
    /// The run folder had these already.
    Resumed(&'a [Trial]),
    Progress {
        task: &'a str,
        progress: Progress<'a>,
    },
    Finished(&'a Trial),
}

struct Shared<'a> {
    folder: RunFolder,
    pending: std::vec::IntoIter<&'a Planned>,
    trials: Vec<Trial>,
}

/// Gives every trial of the plan, those from an earlier start too.
pub fn execute<'a>(
    plan: &'a Plan,
    judge: &Judge,
    folder: RunFolder,
    observe: &(dyn Fn(Event) + Sync),
) -> Result<Vec<Trial>> {
    let setup = &plan.setup.name;
    folder.admit(&plan.setup)?;
    let (mut trials, mut pending) = (Vec::new(), Vec::new());
    for planned in &plan.trials {
        match folder.finished(setup, planned)? {
            Some(trial) => trials.push(trial),
            None => pending.push(planned),
        }
    }
    observe(Event::Resumed(&trials));

    let written = |it: &&'a Planned| Some((&it.task, it.submission.code()?));
    judge.build_ahead(
        &pending.iter().filter_map(written).collect::<Vec<_>>(),
        &|task, progress| observe(Event::Progress { task: &task.id, progress }),
    )?;

    let shared = Mutex::new(Shared { folder, pending: pending.into_iter(), trials });
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || lock().pending.next();
    let work = || -> Result<()> {
        while let Some(planned) = next() {
            let progress =
                |progress: Progress| observe(Event::Progress { task: &planned.task.id, progress });
            let judged = |candidate| -> Result<_> {
                let judgement = judge.judge(&planned.task, &candidate, &progress)?;
                Ok((Some(candidate), Outcome::Judged(judgement.verdict.into()), judgement.prepared))
            };
            let (candidate, outcome, prepared) = match &planned.submission {
                Submission::Code(candidate) => judged(candidate.clone())?,
                Submission::Baseline => judged(judge.default_baseline(&planned.task, &progress)?)?,
                Submission::Missing(reason) => (None, Outcome::Missing(reason.clone()), None),
            };
            let (trial, mut shared) = (planned.trial(outcome), lock());
            shared.folder.add(setup, planned, candidate.as_ref(), &trial, prepared)?;
            observe(Event::Finished(&trial));
            shared.trials.push(trial);
        }
        Ok(())
    };
    let work_or_stop_all = || work().inspect_err(|_| lock().pending = Vec::new().into_iter());
    thread::scope(|scope| {
        let lanes: Vec<_> =
            (0..judge.verdicts_at_once()).map(|_| scope.spawn(work_or_stop_all)).collect();
        lanes.into_iter().try_for_each(|lane| {
            lane.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })?;
    Ok(std::mem::take(&mut lock().trials))
}
