//! What every step of one verdict shares.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use fairlap_sandbox::{Limits, Sandbox};
use fairlap_task::{Api, Bindings, Domain, Kernel, SizeSpace};

use crate::device::Accelerator;
use crate::inputs::draw_sizes;
use crate::seeds::Seeds;
use crate::stop::{Result, Stop};
use crate::{Home, Options, Progress};

const DEFAULT_MEMORY: u64 = 4 << 30;
/// The task's own code and the compilers get at least this, whatever the candidate is held to.
const TRUSTED_MEMORY: u64 = 8 << 30;
const TRUSTED_TIMEOUT: Duration = Duration::from_secs(300);
/// In their place, for a task that is not trusted.
const DISTRUSTED: (u64, Duration) = (2 << 30, Duration::from_secs(30));

pub(crate) struct Context<'a, K = Kernel> {
    pub(crate) home: &'a Home,
    pub(crate) options: &'a Options,
    pub(crate) task_hash: &'a str,
    /// A function at the chosen precision, or a module.
    pub(crate) kernel: K,
    pub(crate) sandbox: Sandbox,
    pub(crate) cores: usize,
    pub(crate) seeds: Seeds,
    pub(crate) progress: &'a dyn Fn(Progress),
    pub(crate) building: Cell<Duration>,
    pub(crate) calling: Cell<Duration>,
    pub(crate) waiting: Cell<Duration>,
    /// For a program or a module, once it is taken.
    pub(crate) gpu: Rc<OnceCell<Accelerator>>,
    /// When preparing gives up, and how long it has had by then.
    pub(crate) deadline: Option<(Instant, Duration)>,
}

impl<K: Copy> Context<'_, K> {
    /// Its builds and calls are counted apart.
    pub(crate) fn with_seed(&self, seed: u64) -> Self {
        let (sandbox, seeds) = (self.sandbox.clone(), Seeds::new(seed));
        let [building, calling, waiting] = Default::default();
        Self { sandbox, seeds, building, calling, waiting, gpu: self.gpu.clone(), ..*self }
    }
}

impl<K> Context<'_, K> {
    /// Waits for an NVIDIA GPU, if there is any. That comes before the wait for cores.
    pub(crate) fn take_gpu(&self) -> Result<Option<&Accelerator>> {
        Ok(Accelerator::take(self, Api::Cuda)?.map(|gpu| self.gpu.get_or_init(|| gpu)))
    }

    pub(crate) fn limits(&self, trusted: bool) -> Limits {
        let asked = self.options.memory.unwrap_or(DEFAULT_MEMORY);
        let defaults = Limits::default();
        Limits {
            memory_bytes: if trusted { asked.max(self.least_for_task().0) } else { asked },
            processes: defaults.processes + self.cores,
            threads: defaults.threads + 2 * self.cores,
            ..defaults
        }
    }

    /// For build systems, test runners and agents. Base and patch get the same, so that no patch
    /// fails for what the base needs.
    pub(crate) fn tool_limits(&self) -> Limits {
        let usual = self.limits(self.options.memory.is_none());
        Limits {
            processes: 8 * usual.processes,
            threads: 8 * usual.threads,
            output_bytes: 1 << 30,
            file_bytes: 8 << 30,
            ..usual
        }
    }

    pub(crate) fn check_data(&self, bytes: usize) -> Result<()> {
        match self.options.most_data.filter(|most| bytes as u64 > *most) {
            Some(most) => Err(Stop::usage(format!(
                "this size takes {} MiB, and this judge allows {} MiB; choose a smaller one",
                bytes >> 20,
                most >> 20
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        self.options.timeout.map(Duration::from_secs_f64)
    }

    pub(crate) fn trusted_timeout(&self) -> Duration {
        self.timeout().unwrap_or_default().max(self.least_for_task().1)
    }

    fn least_for_task(&self) -> (u64, Duration) {
        if self.options.distrusts_task { DISTRUSTED } else { (TRUSTED_MEMORY, TRUSTED_TIMEOUT) }
    }

    pub(crate) fn check_deadline(&self) -> Result<()> {
        match self.deadline {
            Some((end, limit)) if Instant::now() > end => Err(Stop::Unsupported(format!(
                "preparing the task took over {limit:.0?}; choose a smaller --size or another \
                 --baseline, or raise --timeout, of which it may take ten"
            ))),
            _ => Ok(()),
        }
    }
}

impl Context<'_> {
    /// In the timed configuration, unless the space says otherwise.
    pub(crate) fn draw_sizes(&self, space: &SizeSpace) -> Result<Bindings> {
        let sizes = &self.kernel.sizes;
        draw_sizes(space, &sizes.configurations[0], &sizes.constraints, &mut self.seeds.rng())
            .ok_or_else(|| {
                Stop::JudgeError("no size in the task's ranges meets its constraints".to_owned())
            })
    }

    /// Otherwise sizes and values are our guesses, which the task's own code may refuse.
    pub(crate) fn has_declared_domain(&self) -> bool {
        matches!(self.kernel.sizes.domain, Domain::Declared(_))
    }
}
