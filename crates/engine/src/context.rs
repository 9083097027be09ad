//! What every step of one verdict shares.

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use fairlap_sandbox::{CoreLease, DeviceLease, Limits, Sandbox, Strength, side_by_side};
use fairlap_verdict::{Confinement, Options};
use rand::RngExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cache::Entry;
use crate::disks::check_disks;
use crate::home::Home;
use crate::seeds::{PUBLIC_SEED, Seeds};
use crate::stop::{Result, Stop};
use crate::time_limits::TimeLimits;
use crate::warm::Warm;
use crate::window::Stopwatch;

pub const THREAD_VARIABLES: [&str; 4] =
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"];
/// Has `malloc` keep the pages that are freed. Otherwise page faults can be most of a call, and
/// whether they are depends on what the process allocated before.
pub const KEPT_HEAP: [(&str, &str); 2] =
    [("MALLOC_MMAP_MAX_", "0"), ("MALLOC_TRIM_THRESHOLD_", "1099511627776")];
const DEFAULT_MEMORY: u64 = 4 << 30;
/// The task's own code and the compilers get at least this, whatever the candidate is held to.
const TRUSTED_MEMORY: u64 = 8 << 30;
const DISTRUSTED_MEMORY: u64 = 2 << 30;

pub enum Progress<'a> {
    /// What is going on now; the next one replaces it.
    Stage(&'a str),
    /// Worth a line of its own.
    Note(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    /// Beside other work that is not timed.
    Shared,
    Exclusive,
}

#[derive(Clone)]
pub struct Context<'a, T = ()> {
    pub home: &'a Home,
    pub options: &'a Options,
    pub warm: &'a Warm,
    pub progress: &'a dyn Fn(Progress),
    pub task_hash: &'a str,
    /// The task, as its kind sees it.
    pub task: T,
    pub sandbox: Sandbox,
    pub cores: usize,
    pub seeds: Rc<Seeds>,
    pub time: TimeLimits,
    pub(crate) usage: Rc<Usage>,
}

/// What one verdict holds and has spent, through all of its contexts.
#[derive(Default)]
pub struct Usage {
    cores: RefCell<Option<(Hold, CoreLease)>>,
    pub(crate) building: Cell<Duration>,
    pub(crate) calling: Cell<Duration>,
    pub(crate) waiting: Cell<Duration>,
    preparing: Cell<Duration>,
}

impl Usage {
    /// Waiting for others, and preparing the task. No candidate has a say in either.
    pub fn overhead(&self) -> Duration {
        self.waiting.get() + self.preparing.get()
    }
}

impl<'a> Context<'a> {
    pub fn new(
        home: &'a Home,
        options: &'a Options,
        warm: &'a Warm,
        task_hash: &'a str,
        seed: u64,
        progress: &'a dyn Fn(Progress),
    ) -> Result<Self> {
        let is_confined = options.sandbox != Confinement::None;
        let sandbox = if is_confined { Sandbox::detect()? } else { Sandbox::none() };
        if is_confined && sandbox.strength() == Strength::None {
            return Err(Stop::Unsupported(
                "this machine cannot confine a candidate. `fairlap doctor` shows what is missing; \
                 `--sandbox none` runs code that you trust without it"
                    .to_owned(),
            ));
        }
        Ok(Self {
            home,
            options,
            warm,
            progress,
            task_hash,
            task: (),
            sandbox,
            cores: options.cores.unwrap_or_else(fairlap_sandbox::usable_core_count),
            seeds: Seeds::new(seed).into(),
            time: TimeLimits::new(options),
            usage: Rc::default(),
        })
    }
}

impl<'a, T> Context<'a, T> {
    pub fn counting_in(self, usage: Rc<Usage>) -> Self {
        Self { usage, ..self }
    }

    pub fn with_task<U>(&self, task: U) -> Context<'a, U> {
        let Self { home, options, warm, progress, task_hash, cores, time, .. } = *self;
        let (sandbox, seeds, usage) =
            (self.sandbox.clone(), self.seeds.clone(), self.usage.clone());
        Context {
            home,
            options,
            warm,
            progress,
            task_hash,
            task,
            sandbox,
            cores,
            seeds,
            time,
            usage,
        }
    }

    /// Keeps the layers under which a GPU's driver can start.
    pub fn confine_for_gpu(&mut self) -> Result<()> {
        self.sandbox = self.sandbox.for_gpu();
        match (&self.sandbox.namespaces, self.sandbox.strength()) {
            (Err(cause), Strength::None) if self.options.sandbox != Confinement::None => {
                Err(Stop::Unsupported(format!(
                    "a candidate with a GPU can have no namespaces here ({cause}), and there is no \
                     Landlock; `--sandbox none` runs code that you trust without them"
                )))
            }
            _ => Ok(()),
        }
    }

    pub fn stage(&self, text: &str) {
        (self.progress)(Progress::Stage(text));
    }

    /// What `learn` finds out about the task, once. It gets a deadline and the public seed, so that
    /// all machines agree, and so that a verdict's inputs do not depend on the cache.
    pub fn prepared<P: Serialize + DeserializeOwned>(
        &self,
        section: &str,
        key: &impl Serialize,
        learn: impl FnOnce(&Self) -> Result<P>,
    ) -> Result<P>
    where
        T: Clone,
    {
        let call_limit = self.time.longest_task_call();
        let for_all = Entry::new(&self.home.cache, section, key);
        let for_this_limit = Entry::new(&self.home.cache, section, &(key, call_limit));
        let known = || for_all.load().or_else(|| for_this_limit.load());
        let learn_and_store = || {
            let (seeds, time) = (Seeds::new(PUBLIC_SEED).into(), self.time.start_preparing());
            let (started, before) = (Stopwatch::start(), self.usage.preparing.get());
            let found = learn(&Self { seeds, time, ..self.clone() });
            self.usage.preparing.set(before + started.elapsed());
            time.check_deadline()?;
            // A build that failed for want of room would have left a weaker baseline.
            check_disks(self.home, "")?;
            let found = found.map_err(|stop| stop.blame("preparing the task"))?;
            // Where a call may have run into the limit, another limit may give another result.
            let entry = if started.elapsed() < call_limit { &for_all } else { &for_this_limit };
            entry.store(&found)?;
            // Another machine may have come first, and all are to time the same problem.
            Ok(entry.load().unwrap_or(found))
        };
        match known() {
            Some(known) => Ok(known),
            // Whoever held the cores may have done it.
            None => self.with_cores(Hold::Exclusive, || known().map_or_else(learn_and_store, Ok)),
        }
    }

    /// No worker may outlive `work`, or be started before it: the cores may be other ones.
    pub fn with_cores<R>(&self, hold: Hold, work: impl FnOnce() -> Result<R>) -> Result<R> {
        let before = self.usage.cores.borrow().as_ref().map(|(held, _)| *held);
        if before >= Some(hold) {
            return work();
        }
        self.change_hold(Some(hold))?;
        let outcome = work();
        self.change_hold(before)?;
        outcome
    }

    fn change_hold(&self, hold: Option<Hold>) -> Result<()> {
        // Two that each waited with a hold would wait for each other.
        self.usage.cores.take();
        let Some(hold) = hold else { return Ok(()) };
        let on_wait = || match &fairlap_sandbox::core_holders()[..] {
            [] => self.stage("waiting for cores that other work holds"),
            holders => self.stage(&format!("waiting for cores, held by {}", holders.join(", "))),
        };
        let lease = count(&self.usage.waiting, || match hold {
            Hold::Shared => CoreLease::share(self.cores, on_wait),
            Hold::Exclusive => CoreLease::take(self.cores, on_wait),
        })?;
        self.usage.cores.replace(Some((hold, lease)));
        Ok(())
    }

    /// Waits for one of `files`. That comes before the wait for cores, so that no two wait for each other.
    pub fn take_device(&self, files: &[PathBuf]) -> Result<(usize, DeviceLease)> {
        let on_wait = || self.stage("waiting for a device that another verdict holds");
        Ok(count(&self.usage.waiting, || DeviceLease::take(files, on_wait))?)
    }

    /// Counts its time as waiting for others.
    pub fn waiting<R>(&self, wait: impl FnOnce() -> R) -> R {
        count(&self.usage.waiting, wait)
    }

    /// Counts its time as building, and none of it as calls.
    pub fn building<R>(&self, build: impl FnOnce() -> R) -> R {
        let calls_before = self.usage.calling.get();
        let built = count(&self.usage.building, build);
        self.usage.calling.set(calls_before);
        built
    }

    /// Makes several builds at once, on the verdict's cores. They report no progress and draw nothing secret.
    pub fn build_side_by_side<Job: Sync, R: Send>(
        &self,
        jobs: &[Job],
        build: impl Fn(&Context<T>, &Job) -> R + Sync,
    ) -> Vec<R>
    where
        T: Clone + Sync,
    {
        let Self { home, options, warm, task_hash, cores, time, ref task, ref sandbox, .. } = *self;
        let in_a_context = |job| {
            let (task, sandbox, progress) = (task.clone(), sandbox.clone(), &|_: Progress| ());
            let (seeds, usage) = (Seeds::new(PUBLIC_SEED).into(), Rc::default());
            let context = Context {
                home,
                options,
                warm,
                progress,
                task_hash,
                task,
                sandbox,
                cores,
                seeds,
                time,
                usage,
            };
            build(&context, job)
        };
        self.building(|| side_by_side(jobs, cores, in_a_context))
    }

    pub fn count_call(&self, time: Duration) {
        self.usage.calling.update(|total| total + time);
    }

    /// The variables under which every timed process runs.
    pub fn conditions(&self) -> Vec<(String, OsString)> {
        // The environment's size moves the stack, which can change a kernel's speed.
        let padding = "x".repeat(self.seeds.rng().random_range(0..4096));
        [self.threads(), vec![("FAIRLAP_PADDING".to_owned(), padding.into())]].concat()
    }

    /// Those for a process that is warmed up and called again.
    pub fn steady_conditions(&self) -> Vec<(String, OsString)> {
        [self.conditions(), kept_heap()].concat()
    }

    /// Those of them that a fork server needs as it starts. Nothing in them comes from the seed.
    pub fn library_settings(&self) -> Vec<(String, OsString)> {
        [self.threads(), kept_heap()].concat()
    }

    fn threads(&self) -> Vec<(String, OsString)> {
        THREAD_VARIABLES.map(|name| (name.to_owned(), self.cores.to_string().into())).into()
    }

    pub fn limits(&self, trusted: bool) -> Limits {
        let asked = self.options.memory.unwrap_or(DEFAULT_MEMORY);
        let for_task = if self.options.distrusts_task { DISTRUSTED_MEMORY } else { TRUSTED_MEMORY };
        let defaults = Limits::default();
        Limits {
            memory_bytes: if trusted { asked.max(for_task) } else { asked },
            processes: defaults.processes + self.cores,
            threads: defaults.threads + 2 * self.cores,
            ..defaults
        }
    }

    /// For build systems, test runners and agents. Base and patch get the same, so that no patch
    /// fails for what the base needs.
    pub fn tool_limits(&self) -> Limits {
        let usual = self.limits(self.options.memory.is_none());
        Limits {
            processes: 8 * usual.processes,
            threads: 8 * usual.threads,
            output_bytes: 1 << 30,
            file_bytes: 8 << 30,
            written_bytes: usual.memory_bytes,
            ..usual
        }
    }

    pub fn check_data(&self, bytes: usize) -> Result<()> {
        match self.options.most_data.filter(|most| bytes as u64 > *most) {
            Some(most) => Err(Stop::usage(format!(
                "this size takes {} MiB, and this judge allows {} MiB; choose a smaller one",
                bytes >> 20,
                most >> 20
            ))),
            None => Ok(()),
        }
    }
}

fn kept_heap() -> Vec<(String, OsString)> {
    KEPT_HEAP.map(|(name, value)| (name.to_owned(), value.into())).into()
}

fn count<R>(total: &Cell<Duration>, work: impl FnOnce() -> R) -> R {
    let started = Stopwatch::start();
    let outcome = work();
    total.update(|time| time + started.elapsed());
    outcome
}
