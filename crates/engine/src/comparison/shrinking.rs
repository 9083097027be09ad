//! Looks for a simpler input on which a candidate fails in the same way.

use std::time::Duration;

use fairlap_verdict::Status;

use super::Comparison;
use crate::context::Progress;
use crate::kind::{Calls, Side};
use crate::stop::{Result, Stop, or_reason, unless_fault};
use crate::window::Stopwatch;

/// The verdict is known already, so it waits for this only briefly, unless the input is to be saved.
const TIME: Duration = Duration::from_millis(400);
const TIME_FOR_SMALL_STEPS: Duration = Duration::from_secs(3);
const TIME_BEFORE_SAVING: Duration = Duration::from_secs(10);

impl<'a, C: Calls<'a>> Comparison<'a, C> {
    /// The same fault, with what helps to mend it. Nothing that goes wrong here changes the verdict.
    pub(crate) fn explain(&mut self, candidate: &'a C::Program, stop: Stop) -> Stop {
        let Stop::Fault(status, mut message) = stop else { return stop };
        let mut simplest = None;
        if matches!(status, Status::WrongAnswer | Status::Crashed | Status::Violation) {
            let _ = self.shrink(candidate, status, &mut simplest);
        }
        message.extend(simplest.map(|it| format!("\nSimplified, it fails {it}")));
        if let Ok(Err(reason)) = or_reason(self.calls.show_failure(candidate, &mut message)) {
            (self.context.progress)(Progress::Note(&reason));
        }
        Stop::Fault(status, message)
    }

    fn shrink(
        &mut self,
        candidate: &'a C::Program,
        status: Status,
        simplest: &mut Option<String>,
    ) -> Result<()> {
        let time = match self.context.options.save_failure {
            Some(_) => TIME_BEFORE_SAVING,
            None if self.calls.shrinks_in_small_steps() => TIME_FOR_SMALL_STEPS,
            None => TIME,
        };
        let (started, mut running) = (Stopwatch::start(), (None, None));
        self.context.seeds.enter("shrink", &[]);
        while started.elapsed() < time
            && let Some(input) = self.calls.simpler_input()?
        {
            let mut of_baseline = self.usable(running.0.take(), self.baseline, Side::Baseline)?;
            let expected = unless_fault(self.calls.call(&mut of_baseline, &input, time))?;
            running.0 = Some(of_baseline);
            let Some(expected) = expected.filter(|it| self.calls.is_telling(&input, &it.output))
            else {
                continue;
            };
            let mut worker = self.usable(running.1.take(), candidate, Side::Candidate)?;
            let actual = self.calls.call(&mut worker, &input, time).map(|it| it.output);
            let compared = actual.as_ref().map_err(Stop::clone).and_then(|actual| {
                self.calls.compare(&mut worker, &input, &expected.output, actual)
            });
            running.1 = Some(worker);
            if let Err(Stop::Fault(found, message)) = compared
                && found == status
                && self.calls.admit(&input).is_ok()
            {
                self.calls.note_failure(&input, &expected.output, actual.as_ref().ok());
                *simplest = message.lines().next().map(str::to_owned);
            }
        }
        Ok(())
    }
}
