//! Judges PyTorch modules. `docs/kernelbench.md` describes how.

mod ahead;
mod build;
mod constants;
mod contest;
mod environment;
mod fit;
mod gpu;
mod headers;
mod inputs;
mod referee;
mod reference;
mod shrink;
mod steps;
mod study;
mod tensor;
mod tolerance;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use fit::requested;
use std::time::Duration;

pub(crate) use ahead::{build_ahead, may_compile};
use environment::Torch;
pub(crate) use environment::Warm;
use fairlap_task::{CPP, MODULE_PRECISIONS, Module, Precision};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub(crate) use steps::assess;

use crate::cache::Entry;
use crate::steps::take_cores;
use crate::stop::{Result, Stop};
use crate::toolchain::{Installed, PYTORCH, Python};
use crate::worker::package_hash;
use crate::{Options, machine};

/// Of what is cached, and kept in runs.
const FORMAT: u32 = 2;
/// The default limit for one call is the larger of these.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const TIMEOUT_IN_REFERENCES: u32 = 20;

pub(crate) type Context<'a> = crate::context::Context<'a, &'a Module>;

/// What all workers on one problem share.
struct Bench<'a> {
    context: &'a Context<'a>,
    warm: &'a Warm,
    precision: Precision,
    /// The folders of the models that the problem loads.
    pretrained: Vec<PathBuf>,
    /// On a GPU, the library that masks inputs and digests outputs.
    masks: Option<PathBuf>,
    /// Changes when Python, its packages, our workers, the compiler or the GPU do.
    tools: String,
}

#[derive(Clone, Copy)]
enum BaselineName {
    Eager,
    Compile,
    Best,
}

impl<'a> Bench<'a> {
    fn new(context: &'a Context, warm: &'a Warm) -> Result<Self> {
        let masks = gpu::take(context)?;
        environment::python(context)?;
        let gpu = context.gpu.get().map(|it| (&it.name, &masks));
        let pretrained = context.kernel.pretrained.iter();
        let compiler = CPP.compiler.as_ref().and_then(|it| Installed::find(it).ok());
        let python = Python::identity_of(&PYTORCH, context.home);
        Ok(Self {
            context,
            warm,
            precision: context.options.precision.unwrap_or(MODULE_PRECISIONS[0]),
            pretrained: pretrained
                .map(|it| environment::pretrained(context, it))
                .collect::<Result<_>>()?,
            tools: format!(
                "{python} {} {:?} {gpu:?}",
                package_hash(),
                compiler.map(|it| it.identity)
            ),
            masks,
        })
    }

    fn torch(&self) -> Result<Arc<Torch>> {
        self.warm.torch(self.context)
    }

    fn entry(&self, shelf: &str, key: &impl Serialize) -> Entry {
        let key = (FORMAT, self.context.task_hash, &self.tools, machine::cpu_identity(), key);
        Entry::new(&self.context.home.cache, shelf, &key)
    }

    fn cached<T: Serialize + DeserializeOwned>(
        &self,
        shelf: &str,
        key: &impl Serialize,
        find: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let entry = self.entry(shelf, key);
        if let Some(known) = entry.load() {
            return Ok(known);
        }
        let found = find()?;
        entry.store(&found, &[]).map(|()| found)
    }
}

impl BaselineName {
    fn parse(name: Option<&str>) -> Result<Self> {
        match name.map(str::to_lowercase).as_deref() {
            None | Some("eager" | "reference") => Ok(Self::Eager),
            Some("compile" | "torch.compile") => Ok(Self::Compile),
            Some("best") => Ok(Self::Best),
            Some(name) => Err(Stop::usage(format!(
                "a PyTorch problem has no baseline `{name}`; choose from eager, compile, best"
            ))),
        }
    }
}

fn call_timeout(context: &Context, study: Option<&study::Study>) -> Duration {
    let of_references = study.map(|it| it.call_time * TIMEOUT_IN_REFERENCES);
    context.timeout().unwrap_or(CALL_TIMEOUT.max(of_references.unwrap_or_default()))
}

/// Fails where the options do not suit the problem. Nothing is run.
pub(crate) fn check_options(module: &Module, options: &Options) -> Result<()> {
    requested(module, options)?;
    BaselineName::parse(options.baseline.as_deref()).map(drop)
}

/// The problem's file as it is judged.
pub(crate) fn problem(context: &Context, warm: &Warm) -> Result<String> {
    let bench = Bench::new(context, warm)?;
    let _cores = take_cores(context)?;
    Ok(fit::Fit::find(&bench)?.text(context.kernel))
}

/// The candidate that is the problem itself.
pub(crate) fn unchanged(problem: &str) -> String {
    format!("{}\n\n\nModelNew = Model\n", problem.trim_end())
}
