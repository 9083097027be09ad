//! A function, as the engine judges it.

use fairlap_engine::{Hold, Judgement, Kind, Result, Side, Stop, TaskFacts, unless_fault};
use fairlap_task::{PYTHON, Program};
use fairlap_verdict::{
    Authority, Baseline, Candidate, Clock, Flag, Freshness, Rules, Verdict, Workers,
};

use super::build::{Runnable, tools_version};
use super::calls::FunctionCalls;
use super::candidate::{candidate_program, workspace};
use super::context::{Context, DrawSizes, check_unchanged};
use super::inputs::Variation;
use super::prepare::{PreparedTask, requested};
use super::sizes::declared_bytes;
use super::worker::start_python_early;
use super::{baseline, gpu_baseline, sizes};
use crate::toolchain::Author;
use crate::transports::placement::Placement;

struct Function<'a> {
    context: &'a Context<'a>,
    candidate: &'a Candidate,
    /// A fault here is reported as the build's.
    placement: Result<Placement>,
    gpu_baseline: Option<Program>,
}

pub(super) fn judge(
    context: &Context,
    candidate: &Candidate,
    judgement: &mut Judgement,
) -> Result<()> {
    let mut context = context.clone();
    let placement = Placement::take(&mut context, candidate);
    let gpu_baseline =
        gpu_baseline::of(&context.task, context.options, candidate.language).cloned();
    if gpu_baseline.is_some() {
        // Sizes and tolerances are still found with a baseline on the CPU, which may be any.
        context.task.pinned.baseline = None;
    }
    let context = &context;
    let (kernel, verdict) = (&context.task, &mut judgement.verdict);
    verdict.device = context.options.device_for(candidate.language);
    let function = Function { context, candidate, placement, gpu_baseline };
    let has_chosen_device = verdict.device != context.options.device;
    let chosen = |stop: Stop| if has_chosen_device { stop.by_own_choice() } else { stop };
    let placement = unless_fault(function.placement.clone()).map_err(chosen)?.unwrap_or_default();
    if let Some(space) = &requested(context)? {
        verdict.size = sizes::bounds(space, &kernel.sizes.configurations[0]);
        if let Ok(sizes) = context.draw_sizes(space) {
            context.check_data(declared_bytes(&kernel.args, &sizes))?;
        }
    }
    baseline::check_name(kernel, context.options.baseline.as_deref())?;
    verdict.machine.compiler =
        tools_version(context, candidate.language, placement.abi()).map_err(chosen)?;
    // Without its device, only a candidate that does not build has a verdict to wait for.
    if let Err(missing) = placement.require_device()
        && unless_fault(context.with_cores(Hold::Shared, || function.build_candidate()))?.is_some()
    {
        return Err(chosen(missing));
    }
    let outcome = fairlap_engine::judge(context, &function, judgement);
    check_unchanged(context)
        .and(outcome)
        .map_err(|stop| stop.reworded(|message| with_signature_hint(message, context, candidate)))
}

impl Function<'_> {
    fn build_candidate(&self) -> Result<Runnable> {
        let placement = self.placement.clone()?;
        let as_called = self.context.task.with_abi(placement.abi());
        let workspace = workspace(self.candidate, &as_called)?;
        let program = candidate_program(self.candidate, &as_called);
        Ok(Runnable { workspace, ..Runnable::build_for(self.context, &program, placement)? })
    }
}

impl Kind for Function<'_> {
    type Prepared = PreparedTask;
    type Program = Runnable;
    type Calls<'a>
        = FunctionCalls<'a>
    where
        Self: 'a;

    fn prepare(&self, _: &mut Verdict) -> Result<(PreparedTask, TaskFacts)> {
        let (kernel, mut task) = (&self.context.task, PreparedTask::find(self.context)?);
        if let Some(program) = &self.gpu_baseline {
            gpu_baseline::check(self.context, &task, program, &self.placement.clone()?)?;
            task.prepared.baseline = Baseline::of_task(gpu_baseline::NAME);
            task.baseline.is_reference = false;
        }
        let has_hooks = kernel.initializer.is_some() || kernel.checker.is_some();
        if has_hooks || *task.baseline.program.language == PYTHON {
            start_python_early(self.context)?;
        }
        let prepared = &task.prepared;
        let has_public_seed =
            self.context.options.rules == Rules::Published && kernel.published.seed.is_some();
        let is_fixed = prepared.variation == Variation::Fixed || has_public_seed;
        let mut flags = prepared.flags.clone();
        if prepared.baseline.fallback.is_some() {
            flags.push(Flag::NoTranslation);
        }
        let is_forked =
            *self.candidate.language == PYTHON && matches!(self.placement, Ok(Placement::Host));
        let facts = TaskFacts {
            record: serde_json::json!(prepared),
            size: sizes::bounds(&prepared.timed, &kernel.sizes.configurations[0]),
            baseline: Some(prepared.baseline.clone()),
            flags,
            weaknesses: prepared.weaknesses.clone(),
            inputs: if is_fixed { Freshness::Fixed } else { Freshness::Fresh },
            oracle: prepared.reach.map_or(Authority::Reference, |_| Authority::Translation),
            clock: Clock::Judge,
            workers: if is_forked { Workers::Forked } else { Workers::Fresh },
            answer: None,
        };
        Ok((task, facts))
    }

    fn build(&self, task: &PreparedTask, side: Side, _: &mut Verdict) -> Result<Option<Runnable>> {
        let context = self.context;
        match side {
            Side::Baseline => match &self.gpu_baseline {
                Some(program) => {
                    Runnable::build_on_device(context, program, self.placement.clone()?).map(Some)
                }
                None => task.build_baseline(context).map(Some),
            },
            Side::Candidate => self.build_candidate().map(Some),
            Side::Expert => {
                let expert = context.task.expert.as_ref();
                expert.map(|program| Runnable::build(context, program, Author::Task)).transpose()
            }
        }
    }

    fn calls<'a>(
        &'a self,
        task: &'a PreparedTask,
        candidate: &'a Runnable,
    ) -> Result<Vec<FunctionCalls<'a>>> {
        candidate.placement.require_device()?;
        let source = candidate_program(
            self.candidate,
            &self.context.task.with_abi(candidate.placement.abi()),
        );
        let mut calls = FunctionCalls::new(self.context, task, candidate)?.with_source(source);
        calls.has_shared_device = self.gpu_baseline.is_some();
        Ok(vec![calls])
    }
}

/// A wrong signature shows as a crash or a wrong answer, which would puzzle its author.
fn with_signature_hint(message: String, context: &Context, candidate: &Candidate) -> String {
    let kernel = context.task.with_abi(context.options.abi_for(candidate.language));
    let program = candidate_program(candidate, &kernel);
    let Some(mismatch) = fairlap_task::signature_mismatch(&kernel, &program) else {
        return message;
    };
    let signature = fairlap_task::signature(&kernel, candidate.language);
    format!("{message}\nIts signature is not the task's ({mismatch}). Write:\n{signature}")
}
