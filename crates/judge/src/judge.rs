//! The judge's public face: options in, verdict out.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use fairlap_sandbox::{Sandbox, Strength};
use fairlap_task::{Bindings, CUDA, DIFF, Domain, Language, Module, Number, PYTHON, Task, Work};
use indexmap::IndexMap;

use crate::SCHEMA;
use crate::context::Context;
use crate::oracle::StandIn;
use crate::prepare::{self, PREPARING_SEED, Selection};
use crate::pytorch::{self, Warm};
use crate::seeds::Seeds;
use crate::steps::{assess, build_own, take_cores, with_signature_hint};
use crate::stop::{Result, Stop};
use crate::{
    Authority, Candidate, Clock, Confinement, Device, Error, Evidence, Extent, Freshness, Home,
    Machine, Options, SandboxStrength, Seconds, Status, TranslationCheck, Verdict, Workers,
    baseline, inputs, machine, patch, program, translation,
};

pub struct Judge {
    pub(crate) home: Home,
    pub(crate) options: Options,
    pub(crate) warm: Arc<Warm>,
    /// Verdicts within an audit are not labelled by the last one.
    pub(crate) is_auditing: bool,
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
        options.validate().map_err(Error::Usage)?;
        Ok(Self { home, options, warm: Arc::default(), is_auditing: false })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Shares what this one keeps warm.
    pub fn with_options(&self, options: Options) -> std::result::Result<Self, Error> {
        options.validate().map_err(Error::Usage)?;
        Ok(Self { home: self.home.clone(), options, warm: self.warm.clone(), ..*self })
    }

    /// The same judge for an agent at work, which must learn nothing of hidden tests or of a fixed seed.
    pub fn for_feedback(&self) -> Self {
        let options = Options { without_hidden: true, seed: None, ..self.options.clone() };
        Self { home: self.home.clone(), options, warm: self.warm.clone(), ..*self }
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
        let outcome = seed.and_then(|seed| match &task.work {
            Work::Function(_) => {
                let context = self.context(task, seed, progress)?;
                let outcome = assess(&context, candidate, &mut judgement);
                record(&context, &mut judgement.verdict);
                outcome.map_err(|stop| with_signature_hint(stop, &context, candidate))
            }
            Work::Module(module) => {
                let context = self.context_for(task, module, seed, progress)?;
                let outcome =
                    pytorch::assess(&context, &self.warm, candidate, &mut judgement, None);
                record(&context, &mut judgement.verdict);
                outcome
            }
            Work::Program(harness) => {
                let context = self.context_for(task, &**harness, seed, progress)?;
                let outcome = program::assess(&context, candidate, &mut judgement);
                record(&context, &mut judgement.verdict);
                outcome
            }
            Work::Patch(repository) => {
                let context = self.context_for(task, &**repository, seed, progress)?;
                let outcome = patch::assess(&context, candidate, &mut judgement);
                record(&context, &mut judgement.verdict);
                outcome
            }
        });
        // An interrupt also ends the user's own tools, whose failure then means nothing.
        if outcome.is_err() && fairlap_sandbox::is_interrupted() {
            return Err(Error::Interrupted);
        }
        let verdict = &mut judgement.verdict;
        (verdict.status, verdict.message) = match outcome {
            Ok(()) => (Status::Correct, String::new()),
            Err(stop) => stop.into_status()?,
        };
        self.label(task, verdict);
        verdict.forbidden = self.options.forbidden_in(verdict);
        verdict.seconds.total = started.elapsed().as_secs_f64();
        Ok(judgement)
    }

    /// Builds those candidates that take long to build, side by side, for their verdicts to find.
    pub fn build_ahead(
        &self,
        trials: &[(&Task, &Candidate)],
        progress: &(dyn Fn(&Task, Progress) + Sync),
    ) -> std::result::Result<(), Error> {
        let slow = trials.iter().filter(|(_, candidate)| {
            self.options.device == Device::Cpu && pytorch::may_compile(&candidate.source)
        });
        let (tasks, sources): (Vec<(&Task, &Module)>, Vec<&str>) =
            slow.filter_map(|&(task, it)| Some(((task, task.module()?), &it.source[..]))).unzip();
        pytorch::build_ahead(&self.warm, &sources, &|job, work| {
            let (task, module) = tasks[job];
            work(&self.context_for(task, module, PREPARING_SEED, &|it| progress(task, it))?)
        })
    }

    /// A PyTorch problem's file at the size that is judged, which is what an agent should be shown.
    pub(crate) fn problem(
        &self,
        task: &Task,
        module: &Module,
        progress: &dyn Fn(Progress),
    ) -> std::result::Result<String, Error> {
        let context = self.context_for(task, module, PREPARING_SEED, progress);
        context.and_then(|it| pytorch::problem(&it, &self.warm)).map_err(Stop::into_error)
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
            let Domain::Declared(minimums) = &context.kernel.sizes.domain else {
                return Ok(IndexMap::new());
            };
            let _cores = take_cores(&context)?;
            let reference = build_own(&context, &context.kernel.reference, "the reference")?;
            let lineup = baseline::lineup(&context, None)?;
            let stand_in = StandIn::new(&context, &lineup);
            let declared = context.draw_sizes(&context.kernel.sizes.presets["full"])?;
            let rung = |size| {
                declared
                    .clone()
                    .into_iter()
                    .chain(minimums.keys().map(|name| (name.clone(), Number::Int(size))))
                    .collect()
            };
            let ladder: [Bindings; 3] = [31, 10_007, 100_000_007].map(rung);
            let space =
                Selection::new(&context, &lineup, &reference, &stand_in)?.settle(None, &ladder)?;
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

    /// The task's default baseline, as a candidate. Where the task cannot be prepared, its own
    /// code, whose verdict will say why.
    pub fn default_baseline(
        &self,
        task: &Task,
        progress: &dyn Fn(Progress),
    ) -> std::result::Result<Candidate, Error> {
        let own = match &task.work {
            Work::Function(kernel) => kernel.own_baseline(),
            Work::Program(it) => {
                return Ok(Candidate { language: it.language, source: it.baseline.clone() });
            }
            Work::Patch(_) => return Ok(Candidate { language: &DIFF, source: String::new() }),
            Work::Module(module) => {
                let text = match self.problem(task, module, progress) {
                    Err(Error::Unavailable(_)) => module.text.clone(),
                    other => other?,
                };
                return Ok(Candidate { language: &PYTHON, source: pytorch::unchanged(&text) });
            }
        };
        let options = Options { baseline: None, ..self.options.clone() };
        let choose = || {
            let context =
                Context { options: &options, ..self.context(task, PREPARING_SEED, progress)? };
            let mut lineup = baseline::lineup(&context, None)?;
            if lineup.contenders.len() == 1 {
                return Ok(own.clone());
            }
            let _cores = take_cores(&context)?;
            let reference = build_own(&context, &context.kernel.reference, "the reference")?;
            let prepared =
                prepare::prepared(&context, &lineup, &reference, &StandIn::new(&context, &lineup))?;
            Ok(lineup.contenders.swap_remove(prepared.contender).program)
        };
        let program = choose().or_else(|stop: Stop| stop.into_status().map(|_| own.clone()))?;
        Ok(Candidate { language: program.language, source: program.text })
    }

    /// Compares the task's translations with its reference at small sizes. The `timeout` option
    /// bounds the time that the reference gets in all.
    pub fn check_translations(
        &self,
        task: &Task,
        languages: &[&'static Language],
        progress: &dyn Fn(Progress),
    ) -> std::result::Result<Vec<TranslationCheck>, Error> {
        let checks = self.context(task, PREPARING_SEED, progress).and_then(|context| {
            let _cores = take_cores(&context)?;
            translation::check(&context, languages)
        });
        if fairlap_sandbox::is_interrupted() {
            return Err(Error::Interrupted);
        }
        checks.or_else(|stop| {
            let reason = stop.into_status().map_or_else(|error| error.to_string(), |it| it.1);
            Ok(vec![TranslationCheck::unchecked(&reason); languages.len()])
        })
    }

    /// Fails where the options do not suit this task, as judging it would.
    pub fn check_options(&self, task: &Task) -> std::result::Result<(), Error> {
        let check = || {
            self.options.precision_of(task).map_err(Stop::usage)?;
            match &task.work {
                Work::Module(module) => return pytorch::check_options(module, &self.options),
                Work::Program(harness) => return program::check_options(harness, &self.options),
                Work::Patch(_) => return patch::check_options(&self.options),
                Work::Function(_) => {}
            }
            let context = self.context(task, PREPARING_SEED, &|_| ())?;
            prepare::requested(&context)?;
            baseline::check_name(&context.kernel, self.options.baseline.as_deref())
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

    /// For one verdict.
    pub fn cores(&self) -> usize {
        self.options.cores.unwrap_or_else(fairlap_sandbox::usable_core_count)
    }

    pub(crate) fn context<'a>(
        &'a self,
        task: &'a Task,
        seed: u64,
        progress: &'a dyn Fn(Progress),
    ) -> Result<Context<'a>> {
        let mut kernel = self.options.kernel_of(task).map_err(Stop::usage)?;
        kernel.sizes.constraints.extend(translation::size_limits(&kernel, &self.options));
        self.context_for(task, kernel, seed, progress)
    }

    pub(crate) fn context_for<'a, K>(
        &'a self,
        task: &'a Task,
        kernel: K,
        seed: u64,
        progress: &'a dyn Fn(Progress),
    ) -> Result<Context<'a, K>> {
        let options = &self.options;
        options.precision_of(task).map_err(Stop::usage)?;
        let (devices, what): (&[_], _) = match &task.work {
            Work::Function(_) => (&[options.device], ""),
            Work::Module(_) => {
                (&[Device::Cpu, Device::Cuda], "a PyTorch problem runs on cpu or cuda")
            }
            Work::Program(it) if *it.language == CUDA => {
                (&[Device::Cpu, Device::Cuda], "this program runs on cuda")
            }
            Work::Program(_) | Work::Patch(_) => (&[Device::Cpu], "this task runs on the CPU"),
        };
        if !devices.contains(&options.device)
            || task.function().is_none() && options.ranks > Some(1)
        {
            return Err(Stop::Unsupported(format!(
                "{what}, and has no ranks; change `device` or `ranks`"
            )));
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
            task_hash: &task.hash,
            kernel,
            sandbox,
            cores: self.cores(),
            seeds: Seeds::new(seed),
            progress,
            building: Cell::default(),
            calling: Cell::default(),
            waiting: Cell::default(),
            gpu: Default::default(),
            deadline: None,
        })
    }

    pub(crate) fn blank_verdict(&self, task: &Task, seed: u64) -> Verdict {
        Verdict {
            schema: SCHEMA,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            task: task.id.clone(),
            task_hash: task.hash.clone(),
            seed: seed.to_string(),
            rules: self.options.rules,
            device: self.options.device,
            precision: self.options.precision.unwrap_or(task.precisions()[0]),
            size: IndexMap::new(),
            status: Status::JudgeError,
            message: String::new(),
            flags: Vec::new(),
            forbidden: None,
            weaknesses: Vec::new(),
            baseline: None,
            speed: None,
            pytorch: None,
            patch: None,
            gpu: None,
            mpi: None,
            evidence: Evidence {
                inputs: Freshness::Fresh,
                oracle: Authority::Reference,
                clock: Clock::Judge,
                workers: Workers::Fresh,
                sandbox: SandboxStrength::None,
                answer: None,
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

/// What every verdict takes from its context, however judging ended.
fn record<K>(context: &Context<K>, verdict: &mut Verdict) {
    verdict.seconds.build = context.building.get().as_secs_f64();
    verdict.seconds.calls = context.calling.get().as_secs_f64();
    verdict.seconds.waiting = context.waiting.get().as_secs_f64();
    verdict.evidence.sandbox = match context.sandbox.strength() {
        Strength::Full => SandboxStrength::Full,
        Strength::Partial => SandboxStrength::Partial,
        Strength::None => SandboxStrength::None,
    };
}
