//! A task's baseline and calibration: from the cache, or prepared now.

use fairlap_engine::{Result, Stop, machine};
use fairlap_verdict::Options;

use super::prepared::{FORMAT, Prepared};
use super::selection::Selection;
use crate::kinds::function::baseline::{self, Choice};
use crate::kinds::function::build::{Runnable, tools_identity};
use crate::kinds::function::context::{Context, check_unchanged};
use crate::kinds::function::vetting::StandIn;
use crate::toolchain::{BUILD_TIMEOUT, Form};

/// With the task's own programs, which a verdict may still need.
pub(crate) struct PreparedTask {
    pub(crate) prepared: Prepared,
    pub(crate) baseline: Choice,
    pub(crate) reference: Runnable,
    pub(crate) stand_in: StandIn,
}

impl PreparedTask {
    pub(crate) fn find(context: &Context) -> Result<Self> {
        let Options { rules, precision, size, libraries, baseline: asked, .. } = context.options;
        let mut baselines = baseline::choices(context, asked.as_deref())?;
        if let Some(stored) = &context.task.pinned.baseline {
            baselines.choices.retain(|choice| choice.record().identity() == *stored);
            if baselines.choices.is_empty() {
                return Err(Stop::Unsupported(format!(
                    "the run's baseline `{}` is not available here; choose another --baseline",
                    stored.0
                )));
            }
        }
        let reference = Runnable::build_reference(context)?;
        let stand_in = StandIn::new(context, &baselines);

        let identity = |language, form| tools_identity(context, language, form).ok();
        let describe = |choice: &Choice| {
            let Choice { program, form, .. } = choice;
            (choice.record(), program.text.clone(), identity(program.language, *form))
        };
        let checked = stand_in.program.as_ref().ok();
        let key = (
            (FORMAT, context.task_hash),
            baselines.choices.iter().map(describe).collect::<Vec<_>>(),
            (&baselines.absent, baseline::is_default(asked.as_deref())),
            checked.map(|program| (&program.text, identity(program.language, Form::Plain))),
            identity(context.task.reference.language, Form::Plain),
            (rules, precision, size, &context.task.pinned.sizes, libraries),
            // More time may bring a translation through its build or its comparison.
            context.time.asked.filter(|timeout| *timeout > BUILD_TIMEOUT),
            (context.cores, machine::cpu_identity()),
        );
        let prepared = context.prepared("prepared", &key, |public| {
            let found = Selection::new(public, &baselines, &reference, &stand_in)
                .and_then(|it| it.prepare());
            check_unchanged(public).and(found)
        })?;
        let baseline = baselines.choices.swap_remove(prepared.choice);
        Ok(Self { prepared, baseline, reference, stand_in })
    }

    pub(crate) fn build_baseline(&self, context: &Context) -> Result<Runnable> {
        match self.baseline.is_reference {
            true => Runnable::build_reference(context),
            false => self.baseline.build(context),
        }
    }
}
