//! The workers that all steps of preparing share.

use std::collections::BTreeSet;

use fairlap_engine::{Result, Stop};
use fairlap_task::Bindings;
use fairlap_verdict::Status;

use crate::arrays::{Answer, Case, Distribution};
use crate::kinds::function::build::Runnable;
use crate::kinds::function::checker::Checker;
use crate::kinds::function::context::Context;
use crate::kinds::function::inputs::{Inputs, Variation};
use crate::kinds::function::oracle::Oracle;
use crate::kinds::function::worker::{Runner, SharedArena};

pub(super) struct Preparer<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) inputs: Inputs<'a>,
    pub(super) baseline: Runner<'a>,
    /// `None` where the reference is the baseline.
    pub(super) checker: Option<Checker<'a>>,
    /// Meets each input before a translated baseline, which would not notice an invalid one.
    pub(super) guard: Option<Runner<'a>>,
    pub(super) has_probed: bool,
    pub(super) scratch_inputs: BTreeSet<String>,
}

impl<'a> Preparer<'a> {
    pub(super) fn new(
        context: &'a Context,
        baseline: &'a Runnable,
        oracle: Option<Oracle<'a>>,
        guard: Option<&'a Runnable>,
        arena: &SharedArena,
    ) -> Self {
        let name = if oracle.is_some() { "the baseline" } else { "the reference" };
        Self {
            context,
            inputs: Inputs::new(context, Variation::Seeded),
            baseline: Runner::new(context, baseline, name).sharing(arena),
            checker: oracle.map(|it| Checker::new(context, it.sharing(arena))),
            guard: guard.map(|it| Runner::new(context, it, "the translation").sharing(arena)),
            has_probed: false,
            scratch_inputs: BTreeSet::new(),
        }
    }

    pub(super) fn make(&mut self, sizes: &Bindings, distribution: Distribution) -> Result<Case> {
        self.inputs.make(sizes, distribution).map_err(|stop| stop.blame("making inputs"))
    }

    pub(super) fn call_baseline(&mut self, case: &Case) -> Result<Answer> {
        if let Some(guard) = &mut self.guard {
            guard.try_within(case, self.context.time.for_task())?;
        }
        let answer = self.baseline.call(case)?;
        let contents = &answer.contents;
        let wrote = contents.overrun.as_ref().map(|name| format!("wrote outside `{name}`"));
        let read = || contents.has_read_a_guard().then(|| "read outside an array".to_owned());
        if let Some(what) = wrote.or_else(read) {
            let message = format!("it {what}; is a shape in task.toml too small?");
            return Err(Stop::Fault(Status::WrongAnswer, message)
                .during(&case.describe(&self.context.task)));
        }
        self.scratch_inputs.extend(answer.contents.changed_inputs.iter().cloned());
        Ok(answer)
    }

    pub(super) fn disagreement(&self, case: &Case, how: &str) -> Stop {
        let call = case.describe(&self.context.task);
        Stop::JudgeError(format!("the baseline disagrees with the reference {call}: {how}"))
    }
}
