//! Builds a run's candidates side by side, before any of them is timed.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use fairlap_engine::{Error, Hold, Progress, Result, Stop, machine, or_reason};
use fairlap_task::{Code, Module, Task};
use fairlap_verdict::{Candidate, Device, Options};

use super::build::{Attempt, Build, Program};
use super::context::{Context, context, without_gpu};
use super::environment::FailedBuilds;
use super::fit::Fit;
use super::kept_files::COMPILING_TIMEOUT;
use super::{extensions, headers};
use crate::kinds::task_kind::Request;

/// A header costs about one and a half builds, and saves over a third of each.
const FEWEST_SHARING_A_HEADER: usize = 4;
/// A compiler takes five times this, as [`machine::can_hold`] counts.
const COMPILER_BYTES: usize = 600 << 20;

/// Runs `work` on a request about that task.
type WithRequest<'a> = dyn Fn(&Task, &dyn Fn(&Request) -> Result<()>) -> Result<()> + Sync + 'a;

/// Whatever fails here is left for the verdict to report.
pub(crate) fn build_ahead(
    options: &Options,
    trials: &[(&Task, &Candidate)],
    with_request: &WithRequest,
) -> std::result::Result<(), Error> {
    if options.device == Device::Cuda {
        return side_by_side(trials.iter(), |&(task, candidate)| {
            let Some(module) = task.module() else { return Ok(()) };
            with_request(task, &|request| {
                compile_without_gpu(request, module, &candidate.source).map(drop)
            })
        });
    }
    let slow = trials.iter().filter_map(|&(task, candidate)| {
        let (module, program) = (task.module()?, Program::Candidate(&candidate.source));
        (options.device == Device::Cpu && program.may_compile()).then_some((task, module, program))
    });
    let jobs: Vec<_> = slow.collect();
    let with_cores = |job: usize, work: &dyn Fn(&Context) -> Result<()>| {
        let (task, module, _) = jobs[job];
        with_request(task, &|request| {
            let context = &context(request, module)?;
            context.with_cores(Hold::Shared, || work(context))
        })
    };
    // Fitting holds the cores alone, and would wait for every build that is under way.
    side_by_side(0..jobs.len(), |job| with_cores(job, &|context| Fit::find(context).map(drop)))?;
    let wanted = Mutex::new(BTreeMap::<Vec<String>, Vec<usize>>::new());
    let build = |job: usize, asks_for_header| {
        with_cores(job, &|context| {
            let fit = Fit::find(context)?;
            fit.check_memory(context)?;
            let build = Build::new(context, &fit, jobs[job].2);
            match build.attempt(COMPILING_TIMEOUT, asks_for_header) {
                Ok(Attempt::WantsHeader(flags)) => {
                    let mut wanted = wanted.lock().unwrap_or_else(PoisonError::into_inner);
                    wanted.entry(flags).or_default().push(job);
                }
                Err(Stop::Fault(status, message)) => context
                    .warm
                    .get::<FailedBuilds>()
                    .note_failure(build.entry.path(), status, message),
                other => drop(other?),
            }
            Ok(())
        })
    };
    side_by_side(0..jobs.len(), |job| build(job, true))?;
    let wanted = std::mem::take(&mut *wanted.lock().unwrap_or_else(PoisonError::into_inner));
    let shared = wanted.iter().filter(|(_, jobs)| jobs.len() >= FEWEST_SHARING_A_HEADER);
    side_by_side(shared, |(flags, sharing)| {
        with_cores(sharing[0], &|context| {
            if let Err(reason) = or_reason(headers::precompile(context, flags))? {
                let note = format!("Building without a precompiled header: {reason}");
                (context.progress)(Progress::Note(&note));
            }
            Ok(())
        })
    })?;
    side_by_side(wanted.into_values().flatten(), |job| build(job, false))
}

/// A compiler takes a minute, in which other verdicts can have the GPU.
pub(super) fn compile_without_gpu(
    request: &Request,
    module: &Module,
    source: &Code,
) -> Result<Duration> {
    if request.options.device != Device::Cuda || !extensions::are_wanted(source) {
        return Ok(Duration::ZERO);
    }
    let context = context(request, module)?;
    let fit = Fit::find(&context)?;
    fit.check_memory(&context)?;
    extensions::compile(&without_gpu(context), &fit, source)
}

fn side_by_side<T: Send>(
    jobs: impl Iterator<Item = T>,
    work: impl Fn(T) -> Result<()> + Sync,
) -> std::result::Result<(), Error> {
    let jobs: Vec<_> = jobs.collect();
    let fits = |lanes: &usize| *lanes == 1 || machine::can_hold(lanes * COMPILER_BYTES);
    let lanes = (1..=fairlap_sandbox::leases_at_once(1).min(jobs.len())).filter(fits).count();
    let attempt = |job| match work(job) {
        Err(Stop::NoVerdict(error)) => Err(error),
        _ => Ok(()),
    };
    fairlap_sandbox::side_by_side(jobs, lanes, attempt).into_iter().collect()
}
