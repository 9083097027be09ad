//! One set-up under way: its preflight, and each of its trials.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fairlap_agent::{Ready, Unready};
use fairlap_judge::{Error, Progress};
use fairlap_store::{
    Effort, Ending, Episode, EpisodeId, Outcome, Planned, Step, Submission, Trial, TrialDetails,
    Unfinished,
};
use fairlap_task::Task;
use fairlap_verdict::{Candidate, Grade, Options, Rules, Status};
use serde_json::Value;

use super::judges::Judges;
use super::state::{EpisodeJournal, RunState};
use crate::plan::{Event, Observer};
use crate::{JobError, Plan, Result};

/// Each has had all its retries, so further trials would only wait as long.
const MOST_OUTAGES_IN_A_ROW: usize = 3;

pub(super) struct SetupRunner<'a> {
    pub(super) plan: &'a Plan,
    judges: &'a Judges<'a>,
    state: &'a Arc<RunState>,
    /// `None` where no agent has work left.
    ready: Option<Ready<'a>>,
    outages_in_a_row: AtomicUsize,
}

impl<'a> SetupRunner<'a> {
    pub(super) fn prepare(
        plan: &'a Plan,
        pending: &[&Planned],
        judges: &'a Judges<'a>,
        state: &'a Arc<RunState>,
        observe: Observer,
    ) -> Result<Self> {
        let (name, mut tasks) = (&plan.setup.name, Vec::new());
        for planned in pending.iter().filter(|_| plan.solver().is_some()) {
            if state.folder().episode_for(name, planned)?.is_none() {
                tasks.push(&*planned.task);
            }
        }
        tasks.dedup_by_key(|it| &it.id);
        let mut runner =
            Self { plan, judges, state, ready: None, outages_in_a_row: AtomicUsize::default() };
        let Some(solver) = plan.solver().filter(|_| !tasks.is_empty()) else { return Ok(runner) };

        observe(Event::Progress { task: name, progress: Progress::Stage("trying the set-up") });
        let is_a_job = state.folder().part_of.is_some();
        let ready =
            solver.preflight(&tasks, judges, is_a_job).map_err(|unready| match unready {
                Unready::Mistake(mistake) => crate::Error::Input(plan.keys.locate(mistake)),
                Unready::Unavailable(mistake) => {
                    Error::Unavailable(plan.keys.locate(mistake).to_string()).into()
                }
                Unready::Unserved(mistake) => {
                    crate::Error::Unserved(plan.keys.locate(mistake).to_string())
                }
                Unready::Interrupted => Error::Interrupted.into(),
            })?;
        ready.harness.iter().try_for_each(|version| state.folder().admit_harness(name, version))?;
        for warning in &ready.warnings {
            let note = format!("{name}: {warning}");
            observe(Event::Progress { task: name, progress: Progress::Note(&note) });
        }
        runner.ready = Some(ready);
        Ok(runner)
    }

    /// The agent's work is in the run folder when this returns, and the trial is yet to be stored.
    pub(super) fn carry_out(
        &self,
        planned: &Planned,
        rank: usize,
    ) -> Result<(Trial, TrialDetails)> {
        let (judges, state) = (&self.judges.ranked(rank), self.state);
        let mut trial = planned.trial(Outcome::Missing(None));
        let mut details = TrialDetails::default();
        let submission = match &planned.submission {
            Submission::Code(candidate) => Ok(candidate.clone()),
            Submission::Baseline => {
                let work = |progress: &dyn Fn(Progress)| {
                    judges.scoring.default_baseline(&planned.task, progress)
                };
                aborted_if_lost(judges.schedule(&planned.task, work))?
            }
            Submission::Missing(reason) => Err(Outcome::Missing(reason.clone())),
            Submission::Unwritten => {
                let (id, Episode { submission, reason, effort, .. }) =
                    self.episode(judges, planned)?;
                let lack = if effort.ending.is_void() {
                    Outcome::Aborted(reason.unwrap_or_default())
                } else {
                    Outcome::Missing(reason)
                };
                (details.episode, trial.effort) = (id, Some(effort));
                submission.ok_or(lack)
            }
        };
        trial.outcome = match submission {
            Ok(candidate) => {
                let (outcome, prepared) = judge(judges, &planned.task, &candidate)?;
                (details.candidate, details.prepared) = (Some(candidate), prepared);
                outcome
            }
            Err(lack) => lack,
        };
        let attempts = details.episode.map(|it| state.folder().checked_attempts(it)).transpose()?;
        let options = &self.plan.setup.options;
        let turns = trial.effort.as_ref().and_then(|it| it.turns).unwrap_or(0);
        details.steps =
            attempts.map(|it| best_by_turn(it, turns, options)).or_else(|| planned.steps.clone());
        // Published scores take the feedback as it was.
        let is_scored =
            options.rules == Rules::Strict && trial.status().is_none_or(Status::is_judged);
        for step in details.steps.iter_mut().flatten() {
            step.rejudged = match (step.code.as_ref().filter(|_| is_scored), &details.candidate) {
                (None, _) => None,
                (Some(own), Some(last)) if own.source == last.source => Some(trial.outcome.clone()),
                (Some(own), _) => Some(judge(judges, &planned.task, own)?.0),
            };
        }
        Ok((trial, details))
    }

    fn episode(&self, judges: &Judges, planned: &Planned) -> Result<(Option<EpisodeId>, Episode)> {
        let state = self.state;
        let name = &self.plan.setup.name;
        if let Some((id, episode)) = state.folder().episode_for(name, planned)? {
            return Ok((Some(id), episode));
        }
        if self.outages_in_a_row.load(Ordering::Relaxed) >= MOST_OUTAGES_IN_A_ROW {
            let reason = Some(format!(
                "not tried, since the provider was out of service for {MOST_OUTAGES_IN_A_ROW} trials in a row"
            ));
            let effort = Effort { ending: Ending::Outage, ..Effort::default() };
            return Ok((None, Episode { submission: None, reason, effort, output: None }));
        }
        let ready = self.ready.as_ref().expect("a set-up with work left has had its preflight");
        // It is stored before preparing is waited for, since it was paid for.
        let (id, episode) = judges.preparing(&planned.task, || {
            let mut unfinished = state.folder().unfinished_episode(name, planned)?;
            loop {
                let (id, earlier) = match unfinished.take() {
                    Some(unfinished) => unfinished,
                    None => (state.folder().begin_episode(name, planned)?, Unfinished::default()),
                };
                let journal = Arc::new(EpisodeJournal { state: state.clone(), episode: id });
                if let Some(episode) = ready.solve(&planned.task, judges, journal, earlier)? {
                    state.folder().end_episode(id, &episode)?;
                    return Result::<_>::Ok((id, episode));
                }
            }
        })?;
        match episode.effort.ending {
            Ending::Outage => _ = self.outages_in_a_row.fetch_add(1, Ordering::Relaxed),
            _ => self.outages_in_a_row.store(0, Ordering::Relaxed),
        }
        Ok((Some(id), episode))
    }
}

/// Also gives what the judge prepared for the task.
fn judge(judges: &Judges, task: &Task, candidate: &Candidate) -> Result<(Outcome, Option<Value>)> {
    let job = judges.schedule(task, |progress| judges.scoring.judge(task, candidate, progress));
    Ok(match aborted_if_lost(job)? {
        Ok(judgement) => (Outcome::Judged(judgement.verdict.into()), judgement.prepared),
        Err(aborted) => (aborted, None),
    })
}

/// A job that panics costs one trial, which the next start tries again.
fn aborted_if_lost<T>(job: Result<Result<T, Error>, JobError>) -> Result<Result<T, Outcome>> {
    match job {
        Ok(result) => Ok(Ok(result?)),
        Err(JobError::Cancelled) => Err(Error::Interrupted.into()),
        Err(lost) => Ok(Err(Outcome::Aborted(lost.to_string()))),
    }
}

/// Those that passed, and were the best so far at the end of a turn before the last.
fn best_by_turn(attempts: Vec<Step>, turns: u32, options: &Options) -> Vec<Step> {
    let (mut best_by_turn, mut best) = (Vec::<Step>::new(), Grade::default());
    for step in attempts.into_iter().filter(|it| it.turn < turns) {
        let grade = step.feedback.grade_under(options.rules, options);
        if grade.passes && grade.replaces(best) {
            best_by_turn.pop_if(|it| it.turn == step.turn);
            best_by_turn.push(step);
            best = grade;
        }
    }
    best_by_turn
}
