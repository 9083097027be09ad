//! Runs a solver on one task, and sums up what it did.

use std::sync::Arc;

use fairlap_judge::Error;
use fairlap_store::Unfinished;
use fairlap_task::Task;

use crate::meter::Meter;
use crate::session::{Notes, Outcome, Session};
use crate::solver::Method;
use crate::{Ending, Episode, Journal, JudgeClient, Label, Ready, builtin, skills};

impl Ready<'_> {
    /// An error ends the run. What concerns this task alone is in the episode's ending.
    ///
    /// It goes on from the `earlier` work, and gives `None` if that no longer fits what the agent says.
    pub fn solve(
        &self,
        task: &Task,
        judge: &dyn JudgeClient,
        journal: Arc<dyn Journal>,
        earlier: Unfinished,
    ) -> crate::Result<Option<Episode>> {
        let solver = self.solver;
        let skills = solver.skills.iter().map(|it| (format!("skill:{}", it.name), it.mark()));
        let instructions =
            solver.instructions.iter().map(|it| ("instructions".to_owned(), skills::mark(it, "")));
        let hints = task.hint.iter().filter(|_| solver.hints);
        let hints = hints.map(|hint| ("hints".to_owned(), skills::mark(hint, "")));
        let marks = skills.chain(instructions).chain(hints).collect();
        let meter = Arc::new(Meter::new(self.upstream.clone(), journal, solver.limits, marks));
        let mut notes = Notes::default();
        let outcome = Session::open(self, task, judge, &meter).and_then(|session| {
            session.resume(earlier);
            let outcome = match &solver.method {
                Method::Oneshot { samples } => builtin::sample(&session, *samples),
                Method::Refine { turns, feedback } => builtin::refine(&session, *turns, *feedback),
                Method::Tools => builtin::use_tools(&session),
                Method::Outside(outside) => outside.work(&session),
            };
            notes = session.into_notes();
            outcome
        });
        let outcome = match outcome {
            Err(Error::Unavailable(reason)) => {
                meter.end(Ending::Unavailable, Some(reason.clone()));
                Ok(Outcome { submission: Err(reason), output: None })
            }
            other => other,
        };
        let has_own_answer = outcome.as_ref().is_ok_and(|it| it.submission.is_ok())
            && !notes.labels.contains(&Label::Unchanged);
        let (mut effort, reason) = meter.close(has_own_answer);
        let Outcome { mut submission, output } = outcome?;
        if meter.journal.is_stopping() {
            return Err(Error::Interrupted);
        } else if meter.has_diverged() {
            return Ok(None);
        }
        effort.labels.extend(notes.labels);
        (effort.checks, effort.harness) = (Some(notes.checks), self.harness.clone());
        // The starting code is no answer of a model that never spoke.
        if effort.turns == Some(0) && effort.labels.remove(&Label::Unchanged) {
            submission = Err("the model gave no reply".to_owned());
        }
        let tools = notes.tools.into_iter();
        effort.used.extend(tools.map(|(tool, is_used)| (format!("tool:{tool}"), is_used)));
        let ending = (effort.ending != Ending::Finished).then(|| effort.ending.explanation());
        let reason =
            ending.map(|ending| reason.map_or(ending.to_owned(), |it| format!("{ending}: {it}")));
        let reason = reason.or(submission.as_ref().err().cloned());
        let submission = submission.ok().filter(|_| !effort.ending.is_void());
        Ok(Some(Episode { submission, reason, effort, output }))
    }
}
