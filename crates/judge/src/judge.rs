//! The steps of one verdict, in order.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use fairlap_sandbox::{CoreLease, Sandbox, Strength};
use fairlap_task::{Bindings, Domain, Number, Program, Role, Task};
use indexmap::IndexMap;

use crate::cache::Entry;
use crate::contest::{Contest, Programs};
use crate::context::Context;
use crate::inputs::{self, Variation};
use crate::prepare::{self, Prepared, Preparer};
use crate::seeds::Seeds;
use crate::stop::{Result, Stop};
use crate::toolchain::{self, Author, Runnable};
use crate::verdict::SCHEMA;
use crate::{
    Candidate, Clock, Confinement, Device, Error, Evidence, Extent, Flag, Freshness, Home, Machine,
    Options, Rules, SandboxStrength, Seconds, Speed, Status, Verdict, Workers, baseline, machine,
    rounds,
};

const SHORTEST_CALL_NS: u64 = 1_000_000;
/// No core writes faster than this many bytes in a nanosecond.
const MOST_BYTES_PER_NS: f64 = 256.0;
/// Preparing draws from its own seed, so that a verdict's inputs do not depend on the cache.
const PREPARING_SEED: u64 = 0;

pub struct Judge {
    home: Home,
    options: Options,
}

pub enum Progress<'a> {
    /// What is going on now; the next one replaces it.
    Stage(&'a str),
    /// Worth a line of its own.
    Note(&'a str),
}

pub struct Judgement {
    pub verdict: Verdict,
    /// What preparing the task found, for a run to keep.
    pub prepared: Option<serde_json::Value>,
}

impl Judge {
    pub fn new(home: Home, mut options: Options) -> std::result::Result<Self, Error> {
        options.libraries.extend(home.settings()?.libraries);
        options.libraries.dedup();
        options.validate()?;
        Ok(Self { home, options })
    }

    /// A candidate's failure and the judge's own are both verdicts; see [`Status::is_judged`].
    pub fn judge(
        &self,
        task: &Task,
        candidate: &Candidate,
        progress: &dyn Fn(Progress),
    ) -> std::result::Result<Judgement, Error> {
        let started = Instant::now();
        let seed = self.options.seed.map_or_else(getrandom::u64, Ok);
        let mut judgement =
            Judgement { verdict: self.blank_verdict(task, seed.unwrap_or(0)), prepared: None };
        let seed = seed.map_err(|error| {
            Stop::JudgeError(format!("there is no source of secret seeds: {error}"))
        });
        let outcome =
            seed.and_then(|seed| self.context(task, seed, progress)).and_then(|context| {
                let outcome = assess(&context, task, candidate, &mut judgement);
                judgement.verdict.seconds.build = context.building.get().as_secs_f64();
                judgement.verdict.seconds.calls = context.calling.get().as_secs_f64();
                outcome.map_err(|stop| with_signature_hint(stop, &context, candidate))
            });
        // An interrupt also ends the user's own tools, whose failure then means nothing.
        if outcome.is_err() && crate::interruption_flag().load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        let verdict = &mut judgement.verdict;
        (verdict.status, verdict.message) = match outcome {
            Ok(()) => (Status::Correct, String::new()),
            Err(stop) => stop.into_status()?,
        };
        verdict.seconds.total = started.elapsed().as_secs_f64();
        Ok(judgement)
    }

    /// Ranges for a task's varying sizes at which its baseline takes some 20 ms. None
    /// where the baseline cannot be run.
    pub fn fit_sizes(
        &self,
        task: &Task,
        progress: &dyn Fn(Progress),
    ) -> std::result::Result<IndexMap<String, [i64; 2]>, Error> {
        let fit = || {
            let context = self.context(task, PREPARING_SEED, progress)?;
            let Domain::Declared(minimums) = &task.kernel.sizes.domain else {
                return Ok(IndexMap::new());
            };
            let _cores = take_cores(&context)?;
            let baseline = build_own(&context, task.kernel.default_baseline(), "the reference")?;
            let declared = context.draw_sizes(&task.kernel.sizes.presets["full"])?;
            let rung = |size| {
                declared
                    .clone()
                    .into_iter()
                    .chain(minimums.keys().map(|name| (name.clone(), Number::Int(size))))
                    .collect()
            };
            let ladder: [Bindings; 3] = [31, 10_007, 100_000_007].map(rung);
            let space = Preparer::new(&context, &baseline, None).fit(&ladder)?;
            let ends = |(name, extent)| match extent {
                Extent::Fixed(size) => Some((name, [size.as_int()?; 2])),
                Extent::Range([low, high]) => Some((name, [low.as_int()?, high.as_int()?])),
            };
            let varying = inputs::bounds(&space, &Bindings::new())
                .into_iter()
                .filter(|(name, _)| minimums.contains_key(name));
            Ok(varying.filter_map(ends).collect())
        };
        fit().or_else(|stop: Stop| stop.into_status().map(|_| IndexMap::new()))
    }

    /// Fails where the options do not suit this task, as judging it would.
    pub fn check_options(&self, task: &Task) -> std::result::Result<(), Error> {
        let check = || {
            let context = self.context(task, PREPARING_SEED, &|_| ())?;
            prepare::requested(&context)?;
            baseline::choose(&context.kernel, self.options.baseline.as_deref()).map(drop)
        };
        match check() {
            Err(Stop::NoVerdict(Error::Usage(cause))) => {
                Err(Error::Usage(format!("{}: {cause}", task.id)))
            }
            _ => Ok(()),
        }
    }

    /// How many verdicts can each have their own cores.
    pub fn verdicts_at_once(&self) -> usize {
        fairlap_sandbox::leases_at_once(self.cores())
    }

    fn cores(&self) -> usize {
        self.options.cores.unwrap_or_else(fairlap_sandbox::usable_core_count)
    }

    fn context<'a>(
        &'a self,
        task: &Task,
        seed: u64,
        progress: &'a dyn Fn(Progress),
    ) -> Result<Context<'a>> {
        let (options, precisions) = (&self.options, &task.kernel.precisions);
        let precision = options.precision.unwrap_or(precisions[0]);
        if !precisions.contains(&precision) {
            let known: Vec<_> = precisions.iter().map(ToString::to_string).collect();
            return Err(Stop::usage(format!(
                "this task has no {precision} form; choose from {}",
                known.join(", ")
            )));
        }
        if options.device != Device::Cpu || options.ranks.is_some_and(|ranks| ranks > 1) {
            return Err(Stop::Unsupported(
                "this version judges on the CPU, with one rank; leave out `device` and `ranks`"
                    .to_owned(),
            ));
        }
        let sandbox =
            if options.sandbox == Confinement::None { Sandbox::none() } else { Sandbox::detect()? };
        if sandbox.strength() == Strength::None && options.sandbox != Confinement::None {
            let remedy = "`fairlap doctor` shows what is missing; `--sandbox none` runs code that you trust without it";
            return Err(Stop::Unsupported(format!(
                "this machine cannot confine a candidate. {remedy}"
            )));
        }
        Ok(Context {
            home: &self.home,
            options,
            kernel: task.kernel.at_precision(precision),
            sandbox,
            cores: self.cores(),
            seeds: Seeds::new(seed),
            progress,
            building: Cell::default(),
            calling: Cell::default(),
        })
    }

    fn blank_verdict(&self, task: &Task, seed: u64) -> Verdict {
        Verdict {
            schema: SCHEMA,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            task: task.id.clone(),
            task_hash: task.hash.clone(),
            seed: seed.to_string(),
            rules: self.options.rules,
            device: self.options.device,
            precision: self.options.precision.unwrap_or(task.kernel.precisions[0]),
            size: IndexMap::new(),
            status: Status::JudgeError,
            message: String::new(),
            flags: Vec::new(),
            speed: None,
            evidence: Evidence {
                inputs: Freshness::Fresh,
                clock: Clock::Judge,
                workers: Workers::Fresh,
                sandbox: SandboxStrength::None,
            },
            seconds: Seconds::default(),
            machine: Machine {
                cpu: machine::cpu_name(),
                cores: self.cores(),
                compiler: String::new(),
            },
        }
    }
}

/// Fills in the verdict as far as judging gets.
fn assess(
    context: &Context,
    task: &Task,
    candidate: &Candidate,
    judgement: &mut Judgement,
) -> Result<()> {
    let (kernel, verdict) = (&context.kernel, &mut judgement.verdict);
    let stage = |text: &str| (context.progress)(Progress::Stage(text));
    let size_of = |space| inputs::bounds(space, &kernel.sizes.configurations[0]);
    verdict.evidence.sandbox = match context.sandbox.strength() {
        Strength::Full => SandboxStrength::Full,
        Strength::Partial => SandboxStrength::Partial,
        Strength::None => SandboxStrength::None,
    };
    let requested = prepare::requested(context)?;
    verdict.size = requested.as_ref().map(size_of).unwrap_or_default();
    let (baseline_name, baseline_program) =
        baseline::choose(kernel, context.options.baseline.as_deref())?;
    verdict.machine.compiler = toolchain::version(context, candidate.language)?;

    let _cores = take_cores(context)?;
    stage("building");
    let reference = build_own(context, &kernel.reference, "the reference")?;
    let own_baseline = (!ptr::eq(baseline_program, &kernel.reference))
        .then(|| build_own(context, baseline_program, "the baseline"))
        .transpose()?;
    let workspace = candidate.workspace(kernel)?;
    let built = Runnable::build(context, &candidate.program(kernel), Author::Candidate)?;
    let programs = Programs {
        reference: &reference,
        baseline: own_baseline.as_ref().unwrap_or(&reference),
        candidate: &built,
    };

    let started = Instant::now();
    let prepared = prepared(context, task, baseline_program, programs)?;
    verdict.seconds.prepare = started.elapsed().as_secs_f64();
    judgement.prepared = serde_json::to_value(&prepared).ok();
    verdict.size = size_of(&prepared.timed);
    verdict.flags.clone_from(&prepared.flags);
    if prepared.variation == Variation::Fixed
        || context.options.rules == Rules::Published && kernel.published.seed.is_some()
    {
        verdict.evidence.inputs = Freshness::Fixed;
    }

    stage("checking");
    let mut contest = Contest::new(context, &prepared, programs, workspace.as_ref())?;
    let speed = contest.check().and_then(|()| {
        if context.options.check_only {
            return Ok(None);
        }
        contest.play_decoys()?;
        let play = |round| {
            stage(&format!("timing, round {round}"));
            contest.round()
        };
        rounds::measure(context.options, baseline_name, play).map(Some)
    });
    verdict.seconds.setup = contest.longest_setup.as_secs_f64();
    verdict.speed = speed?;
    verdict.flags.extend(contest.was_cold.then_some(Flag::NoWarmUp));
    if let Some(speed) = &verdict.speed {
        verdict.flags.extend(timing_flags(context, &prepared, speed, verdict.evidence.inputs)?);
    }
    Ok(())
}

fn take_cores(context: &Context) -> Result<CoreLease> {
    let on_wait =
        || (context.progress)(Progress::Stage("waiting for cores that another fairlap holds"));
    Ok(CoreLease::take(context.cores, on_wait)?)
}

fn build_own(context: &Context, program: &Program, name: &str) -> Result<Runnable> {
    Runnable::build(context, program, Author::Task)
        .map_err(|stop| stop.blame(&format!("building {name}")))
}

fn prepared(
    context: &Context,
    task: &Task,
    baseline: &Program,
    programs: Programs,
) -> Result<Prepared> {
    let Options { rules, precision, size, libraries, .. } = context.options;
    let tools = [context.kernel.reference.language, baseline.language]
        .map(|it| toolchain::identity(context.home, it).ok());
    let key = (
        prepare::FORMAT,
        &task.hash,
        &baseline.text,
        (rules, precision, size, libraries),
        tools,
        context.cores,
        machine::cpu_identity(),
    );
    let entry = Entry::new(&context.home.cache, "prepared", &key);
    if let Some(prepared) = entry.load() {
        return Ok(prepared);
    }
    (context.progress)(Progress::Stage("preparing the task (once)"));
    let own = Context {
        kernel: context.kernel.clone(),
        sandbox: context.sandbox.clone(),
        seeds: Seeds::new(PREPARING_SEED),
        building: Cell::default(),
        calling: Cell::new(Duration::ZERO),
        ..*context
    };
    let reference = (!ptr::eq(programs.reference, programs.baseline)).then_some(programs.reference);
    let prepared = Preparer::new(&own, programs.baseline, reference)
        .prepare()
        .map_err(|stop| stop.blame("preparing the task"));
    context.calling.update(|time| time + own.calling.get());
    let prepared = prepared?;
    entry.store(&prepared, &[])?;
    Ok(prepared)
}

fn timing_flags(
    context: &Context,
    prepared: &Prepared,
    speed: &Speed,
    inputs: Freshness,
) -> Result<Vec<Flag>> {
    let written: Vec<_> =
        context.kernel.args.iter().filter(|arg| arg.role == Role::Out).cloned().collect();
    let bytes = inputs::declared_bytes(&written, &context.draw_sizes(&prepared.timed)?);
    let flags = [
        (speed.baseline_ns.min(speed.candidate_ns) < SHORTEST_CALL_NS, Flag::TooShort),
        (
            bytes as f64 / speed.candidate_ns as f64 > MOST_BYTES_PER_NS * context.cores as f64,
            Flag::Implausible,
        ),
        (prepared.one_input && inputs == Freshness::Fresh, Flag::OneTimedInput),
    ];
    Ok(flags.into_iter().filter_map(|(applies, flag)| applies.then_some(flag)).collect())
}

/// A wrong signature shows as a crash or a wrong answer, which would puzzle its author.
fn with_signature_hint(stop: Stop, context: &Context, candidate: &Candidate) -> Stop {
    let Stop::Fault(status, message) = stop else { return stop };
    let Some(mismatch) =
        fairlap_task::signature_mismatch(&context.kernel, &candidate.program(&context.kernel))
    else {
        return Stop::Fault(status, message);
    };
    let signature = fairlap_task::signature(&context.kernel, candidate.language);
    Stop::Fault(
        status,
        format!("{message}\nIts signature is not the task's ({mismatch}). Write:\n{signature}"),
    )
}
