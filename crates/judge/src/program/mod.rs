//! Judges a source file that is linked into the task's own harness. `docs/perfcodebench.md`
//! describes how.

mod build;
mod contest;
mod harness;
mod prepare;
mod process;

use std::time::{Duration, Instant};

use build::Workshop;
pub(crate) use build::remarks;
use contest::Contest;
use fairlap_task::{Api, CUDA, Harness, Number};
use prepare::Prepared;
use process::Draw;

use crate::bound::{Lap, Settled};
use crate::device::Accelerator;
use crate::inspect::perf::Perf;
use crate::steps::{SHORTEST_CALL_NS, take_cores};
use crate::stop::{Result, Stop};
use crate::toolchain::Author;
use crate::{
    Baseline, CacheState, Candidate, Clock, Device, Extent, Flag, Freshness, Gpu, Judgement,
    Options, Origin, Progress, Residency, Rules, Secrecy, Verdict, rounds,
};

/// Draws that a candidate gets where no rounds follow.
const CHECKS: usize = 3;
/// Rounds end early once a candidate has lagged this far behind in each, for this long in all.
const FAR_BEHIND: (u32, Duration) = (20, Duration::from_secs(20));

const PROFILE_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) type Context<'a> = crate::context::Context<'a, &'a Harness>;

/// Fills in the verdict as far as judging gets.
pub(crate) fn assess(
    context: &Context,
    candidate: &Candidate,
    judgement: &mut Judgement,
) -> Result<()> {
    let (task, options, verdict) = (context.kernel, context.options, &mut judgement.verdict);
    let stage = |text: &str| (context.progress)(Progress::Stage(text));
    if candidate.language != task.language {
        let (wanted, given) = (task.language.title, candidate.language.title);
        return Err(Stop::usage(format!(
            "this task is solved in {wanted}, not {given}; `fairlap show` prints its baseline"
        )));
    }
    let (baseline_name, baseline) = baseline(task, options)?;
    let is_strict = options.rules == Rules::Strict;
    verdict.evidence.clock = if is_strict { Clock::Bounded } else { Clock::Own };
    let shop = Workshop::new(context)?;
    verdict.machine.compiler = shop.version().to_owned();

    if *task.language == CUDA {
        context.take_gpu()?;
    }
    let _cores = take_cores(context)?;
    if *task.language == CUDA {
        verdict.device = Device::Cuda;
        let name = require_gpu(&shop, context, candidate)?.name.clone();
        verdict.gpu = Some(Gpu { name, residency: Residency::Host, cache: CacheState::Written });
    }
    let started = Instant::now();
    let prepared = prepare::prepared(context, &shop)?;
    verdict.seconds.prepare = started.elapsed().as_secs_f64();
    judgement.prepared = serde_json::to_value(&prepared).ok();
    describe(&prepared, verdict);
    let name = baseline_name.to_owned();
    verdict.baseline =
        Some(Baseline { name, origin: Origin::Task, parallelizer: None, fallback: None });

    stage("building");
    let mut contest = Contest::new(&shop, context, &prepared, baseline, &candidate.source)?;
    stage("checking");
    contest.check(Draw::new(context).repeated())?;
    if options.check_only {
        return (1..CHECKS).try_for_each(|_| contest.check(Draw::new(context)).map(drop));
    }
    let (settle, mut laps) =
        (if is_strict { Settled::bounded } else { Settled::on_trust }, Vec::new());
    let measured = rounds::measure_all(options, baseline_name, |round| {
        stage(&format!("timing, round {round}"));
        laps.push(contest.round()?);
        Ok((!is_far_behind(&laps)).then(|| settle(&laps).rounds))
    })?;
    let (settled, was_cut_short) = (settle(&laps), measured.is_none());
    let mut speed = measured.unwrap_or_else(|| rounds::far_slower(baseline_name, &settled.rounds));
    let flags = [
        (settled.add_expert(&mut speed) == Some(false), Flag::ExpertNoFaster),
        (settled.has_untimed_work, Flag::UntimedWork),
        (speed.baseline_ns.min(speed.candidate_ns) < SHORTEST_CALL_NS, Flag::TooShort),
        (was_cut_short, Flag::CutShort),
    ];
    verdict.flags.extend(flags.into_iter().filter_map(|(applies, flag)| applies.then_some(flag)));
    verdict.speed = Some(speed);
    Ok(())
}

/// Of one run. `annotated` is the task with its source lines built in.
pub(crate) fn profile(
    context: &Context,
    annotated: &Context,
    solution: &str,
    perf: &Perf,
) -> Result<String> {
    let rewrite = prepare::prepared(context, &Workshop::new(context)?)?.rewrite;
    let (shop, text) = (
        Workshop::new(annotated)?,
        harness::copy(context.kernel, rewrite, harness::Oracle::Removed),
    );
    let host = shop.host(text, rewrite.gate).map_err(|stop| stop.blame("building the harness"))?;
    let program = shop.link(&host, solution, Author::Candidate)?;
    let runner = process::Runner {
        context,
        author: Author::Candidate,
        timeout: context.timeout().unwrap_or(PROFILE_TIMEOUT),
    };
    runner
        .profile(&program, Draw::new(context), perf)?
        .report(context, Some((&context.kernel.solution_name, solution)))
}

fn is_far_behind(laps: &[Lap]) -> bool {
    laps.iter().all(|it| it.candidate.window() > FAR_BEHIND.0 * it.baseline.window())
        && laps.iter().map(|it| it.candidate.window()).sum::<Duration>() > FAR_BEHIND.1
}

/// Without a GPU, a candidate can still fail to build.
fn require_gpu<'a>(
    shop: &Workshop,
    context: &'a Context,
    candidate: &Candidate,
) -> Result<&'a Accelerator> {
    if let Some(gpu) = context.gpu.get() {
        return Ok(gpu);
    }
    let task = context.kernel;
    let host = shop.host(task.main.clone(), false);
    let own = host.and_then(|host| shop.link(&host, &task.baseline, Author::Task).map(|_| host));
    shop.link(
        &own.map_err(|stop| stop.blame("building the task's own code"))?,
        &candidate.source,
        Author::Candidate,
    )?;
    Err(Accelerator::missing(Api::Cuda, "it builds, but "))
}

fn describe(prepared: &Prepared, verdict: &mut Verdict) {
    let is_fresh = prepared.answers > 1;
    verdict.evidence.inputs = if is_fresh { Freshness::Fresh } else { Freshness::Fixed };
    verdict.evidence.answer =
        Some(if prepared.rewrite.gate { Secrecy::Hidden } else { Secrecy::Exposed });
    let range = |size| Extent::Range([Draw::least_size(size), size].map(Number::Int));
    verdict.size = prepared.size.iter().map(|(name, size)| (name.clone(), range(*size))).collect();
    verdict.flags.extend((is_fresh && prepared.size.is_some()).then_some(Flag::FreshBySize));
    let is_self_checked = !prepared.rewrite.gate && prepared.compared.is_empty();
    verdict
        .flags
        .extend((is_self_checked && verdict.rules == Rules::Strict).then_some(Flag::SelfChecked));
    verdict.flags.extend(prepared.has_repeat_loop.then_some(Flag::RepeatLoop));
}

/// Its name and its source.
fn baseline<'a>(task: &'a Harness, options: &Options) -> Result<(&'a str, &'a str)> {
    if options.size.as_ref().is_some_and(|it| *it != crate::SizeChoice::Preset("full".into())) {
        return Err(Stop::usage(
            "a program's size is set in its harness; leave out `size`, or choose another task of its family",
        ));
    }
    match (options.baseline.as_deref().map(str::to_lowercase).as_deref(), &task.expert) {
        (None | Some("baseline"), _) => Ok((task.language.name, &task.baseline)),
        (Some(name), _) if name == task.language.name => Ok((task.language.name, &task.baseline)),
        (Some("expert"), Some(expert)) => Ok(("expert", expert)),
        (Some(name), expert) => {
            let others = if expert.is_some() { ", expert" } else { "" };
            Err(Stop::usage(format!(
                "this task has no baseline `{name}`; choose from {}{others}",
                task.language.name
            )))
        }
    }
}

/// Fails where the options do not suit the task. Nothing is run.
pub(crate) fn check_options(task: &Harness, options: &Options) -> Result<()> {
    baseline(task, options).map(drop)
}
