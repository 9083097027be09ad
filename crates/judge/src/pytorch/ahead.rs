//! Builds a run's candidates side by side, before any of them is timed.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::thread;

use fairlap_sandbox::CoreLease;

use super::build::{Attempt, Build, Program};
use super::fit::Fit;
use super::{Bench, Context, Warm, call_timeout, headers};
use crate::steps::take_cores;
use crate::stop::{Result, Stop};
use crate::{Error, Progress, machine};

/// A header costs about one and a half builds, and saves over a third of each.
const FEWEST_SHARING_A_HEADER: usize = 4;
/// A compiler takes five times this, as [`machine::can_hold`] counts.
const COMPILER_BYTES: usize = 600 << 20;

/// Runs `work` in the context of the job with that index.
pub(crate) type InContext<'a> =
    dyn Fn(usize, &mut dyn FnMut(&Context) -> Result<()>) -> Result<()> + Sync + 'a;

pub(crate) fn may_compile(source: &str) -> bool {
    Program::Candidate(source).may_compile()
}

/// Whatever fails here is left for the verdict to report.
pub(crate) fn build_ahead(
    warm: &Warm,
    sources: &[&str],
    in_context: &InContext,
) -> std::result::Result<(), Error> {
    // The server sizes its thread pools by the cores that it starts on.
    side_by_side([0].into_iter().take(sources.len()).collect(), |job| {
        in_context(job, &mut |context| {
            take_cores(context).and_then(|_held| warm.torch(context).map(drop))
        })
    })?;
    let wanted = Mutex::new(BTreeMap::<Vec<String>, Vec<usize>>::new());
    let on_one_core = |job, work: &dyn Fn(&Bench) -> Result<()>| {
        in_context(job, &mut |context| {
            let _core = CoreLease::take(1, || ())?;
            work(&Bench::new(context, warm)?)
        })
    };
    let build = |job: usize, asks_for_header| {
        on_one_core(job, &|bench| {
            let fit = Fit::find(bench)?;
            fit.check_memory(bench)?;
            let build = Build::new(bench, &fit, Program::Candidate(sources[job]));
            match build.attempt(None, call_timeout(bench.context, None), asks_for_header) {
                Ok(Attempt::WantsHeader(flags)) => {
                    let mut wanted = wanted.lock().unwrap_or_else(PoisonError::into_inner);
                    wanted.entry(flags).or_default().push(job);
                }
                Err(Stop::Fault(status, message)) => {
                    warm.note_failure(build.entry.path(), status, message)
                }
                other => drop(other?),
            }
            Ok(())
        })
    };
    side_by_side((0..sources.len()).collect(), |job| build(job, true))?;
    let wanted = std::mem::take(&mut *wanted.lock().unwrap_or_else(PoisonError::into_inner));
    let shared = wanted.iter().filter(|(_, jobs)| jobs.len() >= FEWEST_SHARING_A_HEADER);
    side_by_side(shared.collect(), |(flags, jobs)| {
        on_one_core(jobs[0], &|bench| {
            if let Err(stop) = headers::precompile(bench, flags) {
                let note = format!(
                    "Building without a precompiled header: {}",
                    stop.into_status().map_err(Stop::NoVerdict)?.1
                );
                (bench.context.progress)(Progress::Note(&note));
            }
            Ok(())
        })
    })?;
    side_by_side(wanted.into_values().flatten().collect(), |job| build(job, false))
}

fn side_by_side<T: Send>(
    jobs: Vec<T>,
    work: impl Fn(T) -> Result<()> + Sync,
) -> std::result::Result<(), Error> {
    let fits = |lanes: &usize| *lanes == 1 || machine::can_hold(lanes * COMPILER_BYTES);
    let lanes = (1..=fairlap_sandbox::leases_at_once(1).min(jobs.len())).filter(fits).count();
    let pending = Mutex::new(jobs.into_iter());
    let next = || pending.lock().unwrap_or_else(PoisonError::into_inner).next();
    let lane = || {
        std::iter::from_fn(next).try_for_each(|job| match work(job) {
            Err(Stop::NoVerdict(error)) => Err(error),
            _ => Ok(()),
        })
    };
    thread::scope(|scope| {
        let lanes: Vec<_> = (0..lanes).map(|_| scope.spawn(lane)).collect();
        lanes
            .into_iter()
            .try_for_each(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
