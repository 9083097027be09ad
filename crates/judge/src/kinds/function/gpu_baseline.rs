//! A task's own code for a GPU, which candidates with resident arrays are timed against.

use fairlap_engine::{Comparison, Result};
use fairlap_task::{Kernel, Language, Program};
use fairlap_verdict::Options;

use super::baseline;
use super::build::{Runnable, tools_version};
use super::calls::FunctionCalls;
use super::context::Context;
use super::prepare::PreparedTask;
use crate::transports::placement::Placement;

pub(super) const NAME: &str = "gpu";

/// For a candidate in this language, unless the user or a run has chosen another baseline.
pub(super) fn of<'a>(
    kernel: &'a Kernel,
    options: &Options,
    language: &Language,
) -> Option<&'a Program> {
    let is_wanted = match &kernel.pinned.baseline {
        Some((name, _)) => name == NAME,
        None => baseline::is_default(options.baseline.as_deref()),
    };
    let suits = |program: &&Program| program.language == language;
    kernel
        .gpu_baseline
        .as_ref()
        .filter(suits)
        .filter(|_| is_wanted && options.abi_for(language).is_resident())
}

/// Its outputs will stand for the reference's, so it has to pass as a candidate would.
pub(super) fn check(
    context: &Context,
    task: &PreparedTask,
    program: &Program,
    placement: &Placement,
) -> Result<()> {
    let tools = tools_version(context, program.language, placement.abi())?;
    let gpu = placement.accelerator().map(|gpu| (&gpu.name, &gpu.capability));
    let key = (context.task_hash, context.options.precision, &task.prepared, tools, gpu);
    context.prepared("gpu-baselines", &key, |public| {
        let checked = || {
            let on_cpu = task.build_baseline(public)?;
            let on_gpu = Runnable::build_on_device(public, program, placement.clone())?;
            let calls = FunctionCalls::new(public, task, &on_gpu)?;
            let mut comparison = Comparison::new(public, calls, &on_cpu);
            comparison.start_over(public.time.for_task());
            comparison.check(&on_gpu).map(drop)
        };
        checked().map_err(|stop| stop.blame("the task's baseline for a GPU"))
    })
}
