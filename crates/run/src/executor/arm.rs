//! One set-up under way: its preflight, and each of its trials.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fairlap_agent::{Ready, Unready};
use fairlap_judge::{Error, Progress};
use fairlap_store::{
    Effort, Ending, Episode, EpisodeId, Outcome, Planned, Step, Submission, Trial, TrialDetails,
};
use fairlap_verdict::{Grade, Options, Rules, Status};

use super::lanes::Lanes;
use super::ledger::{Ledger, Page};
use super::{Event, Observer};
use crate::{Plan, Result};

/// Each has had all its retries, so further trials would only wait as long.
const MOST_OUTAGES_IN_A_ROW: usize = 3;

pub(super) struct Arm<'a> {
    pub(super) plan: &'a Plan,
    /// `None` where no agent has work left.
    ready: Option<Ready<'a>>,
    outages_in_a_row: AtomicUsize,
}

impl<'a> Arm<'a> {
    pub(super) fn prepare(
        plan: &'a Plan,
        pending: &[&Planned],
        lanes: &Lanes,
        ledger: &Ledger,
        observe: Observer,
    ) -> Result<Self> {
        let (name, mut tasks) = (&plan.setup.name, Vec::new());
        for planned in pending.iter().filter(|_| plan.solver().is_some()) {
            tasks.extend(
                ledger.folder().episode_for(name, planned)?.is_none().then_some(&*planned.task),
            );
        }
        tasks.dedup_by_key(|it| &it.id);
        let mut arm = Self { plan, ready: None, outages_in_a_row: AtomicUsize::default() };
        let Some(solver) = plan.solver().filter(|_| !tasks.is_empty()) else { return Ok(arm) };

        observe(Event::Progress { task: name, progress: Progress::Stage("trying the set-up") });
        let ready = solver.preflight(&tasks, lanes).map_err(|unready| match unready {
            Unready::Mistake(mistake) => crate::Error::Input(plan.keys.locate(mistake)),
            Unready::Unavailable(mistake) => {
                Error::Unavailable(plan.keys.locate(mistake).to_string()).into()
            }
            Unready::Interrupted => Error::Interrupted.into(),
        })?;
        ready
            .harness
            .iter()
            .try_for_each(|version| ledger.folder().admit_harness(name, version))?;
        for warning in &ready.warnings {
            observe(Event::Progress {
                task: name,
                progress: Progress::Note(&format!("{name}: {warning}")),
            });
        }
        arm.ready = Some(ready);
        Ok(arm)
    }

    /// The trial is in the run folder when this returns.
    pub(super) fn carry_out(
        &self,
        planned: &Planned,
        lanes: &Lanes,
        ledger: &Arc<Ledger>,
    ) -> Result<Trial> {
        let (mut trial, mut details) =
            (planned.trial(Outcome::Missing(None)), TrialDetails::default());
        let submission = match &planned.submission {
            Submission::Code(candidate) => Ok(candidate.clone()),
            Submission::Baseline => Ok(lanes.default_baseline(&planned.task)?),
            Submission::Missing(reason) => Err(Outcome::Missing(reason.clone())),
            Submission::Unwritten => {
                let (id, Episode { submission, reason, effort, .. }) =
                    self.episode(planned, lanes, ledger)?;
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
                let judgement = lanes.judge(&planned.task, &candidate)?;
                (details.candidate, details.prepared) = (Some(candidate), judgement.prepared);
                Outcome::Judged(judgement.verdict.into())
            }
            Err(lack) => lack,
        };
        let attempts =
            details.episode.map(|it| ledger.folder().checked_attempts(it)).transpose()?;
        let options = &self.plan.setup.options;
        let turns = trial.effort.as_ref().and_then(|it| it.turns).unwrap_or(0);
        details.steps =
            attempts.map(|it| leaders(it, turns, options)).or_else(|| planned.steps.clone());
        // Published scores take the feedback as it was.
        let is_scored =
            options.rules == Rules::Strict && trial.status().is_none_or(Status::is_judged);
        for step in details.steps.iter_mut().flatten() {
            step.rejudged = match (step.candidate().filter(|_| is_scored), &details.candidate) {
                (None, _) => None,
                (Some(own), Some(last)) if own.source == last.source => Some(trial.outcome.clone()),
                (Some(own), _) => {
                    Some(Outcome::Judged(lanes.judge(&planned.task, &own)?.verdict.into()))
                }
            };
        }
        ledger.folder().add(&self.plan.setup.name, planned, &trial, details)?;
        Ok(trial)
    }

    fn episode(
        &self,
        planned: &Planned,
        lanes: &Lanes,
        ledger: &Arc<Ledger>,
    ) -> Result<(Option<EpisodeId>, Episode)> {
        let name = &self.plan.setup.name;
        if let Some((id, episode)) = ledger.folder().episode_for(name, planned)? {
            return Ok((Some(id), episode));
        }
        if self.outages_in_a_row.load(Ordering::Relaxed) >= MOST_OUTAGES_IN_A_ROW {
            let reason = Some(format!(
                "not tried, since the provider was out of service for {MOST_OUTAGES_IN_A_ROW} trials in a row"
            ));
            return Ok((
                None,
                Episode {
                    submission: None,
                    reason,
                    effort: Effort { ending: Ending::Outage, ..Effort::default() },
                    output: None,
                },
            ));
        }
        let id = ledger.folder().begin_episode(name, planned)?;
        let ready = self.ready.as_ref().expect("a set-up with work left has had its preflight");
        let episode = ready.solve(
            &planned.task,
            lanes,
            Arc::new(Page { ledger: ledger.clone(), episode: id }),
        )?;
        match episode.effort.ending {
            Ending::Outage => _ = self.outages_in_a_row.fetch_add(1, Ordering::Relaxed),
            _ => self.outages_in_a_row.store(0, Ordering::Relaxed),
        }
        ledger.folder().end_episode(id, &episode)?;
        Ok((Some(id), episode))
    }
}

/// Those that passed, and were the best so far at the end of a turn before the last.
fn leaders(attempts: Vec<Step>, turns: u32, options: &Options) -> Vec<Step> {
    let (mut leaders, mut best) = (Vec::<Step>::new(), Grade::default());
    for step in attempts.into_iter().filter(|it| it.turn < turns) {
        let grade = step.feedback.grade_under(options.rules, options);
        if grade.passes && grade.replaces(best) {
            leaders.pop_if(|it| it.turn == step.turn);
            leaders.push(step);
            best = grade;
        }
    }
    leaders
}
