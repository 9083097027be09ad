//! Where a function's candidate runs: on the host, on a device, or on MPI ranks.

use std::sync::Arc;

use fairlap_engine::{Result, Stop};
use fairlap_task::{Abi, Kernel, Language};
use fairlap_verdict::{Candidate, Options, Residency};

use super::device::Accelerator;
use super::ranks::Spread;
use crate::toolchain::KernelContext;

#[derive(Clone, Default)]
pub(crate) enum Placement {
    #[default]
    Host,
    /// Without an accelerator, it can still be built.
    Device {
        abi: Abi,
        accelerator: Option<Arc<Accelerator>>,
    },
    Ranks(Arc<Spread>),
}

/// Says why a kernel cannot be called so.
pub(crate) fn placement_objection(
    kernel: &Kernel,
    language: &Language,
    options: &Options,
) -> Option<String> {
    let abi = options.abi_for(language);
    let (place, is_on_device) = match abi {
        Abi::Plain => ("a CPU".to_owned(), false),
        Abi::Mpi => ("MPI ranks".to_owned(), false),
        Abi::Device { .. } => (format!("the device `{}`", options.device_for(language)), true),
    };
    if !abi.languages().contains(&language) {
        let known = Vec::from_iter(abi.languages().iter().map(|it| it.title)).join(", ");
        Some(format!(
            "a kernel cannot be judged in {} on {place}; write it in one of {known}",
            language.title
        ))
    } else if is_on_device && options.ranks.is_some() {
        Some("a kernel on several GPUs, one for each rank, is not supported; leave out `ranks`, or write it for the CPU".to_owned())
    } else if !is_on_device && options.residency == Some(Residency::Device) {
        Some("`residency` needs a `device` other than cpu".to_owned())
    } else if kernel.returns.is_some() && (abi == Abi::Mpi || abi.is_resident()) {
        Some(format!("a value cannot be returned from {place}; make it an array with shape = [1]"))
    } else {
        None
    }
}

impl Placement {
    /// Waits for a device. That comes before the wait for cores, so that no two wait for each other.
    pub(crate) fn take(context: &mut KernelContext, candidate: &Candidate) -> Result<Self> {
        if let Some(cause) = placement_objection(&context.task, candidate.language, context.options)
        {
            return Err(Stop::Unsupported(cause));
        }
        Ok(match context.options.abi_for(candidate.language) {
            Abi::Plain => Self::Host,
            Abi::Mpi => Self::Ranks(Spread::of(context, candidate)?.into()),
            abi @ Abi::Device { api, .. } => {
                Self::Device { abi, accelerator: Accelerator::take(context, api)?.map(Arc::new) }
            }
        })
    }

    pub(crate) fn abi(&self) -> Abi {
        match self {
            Self::Host => Abi::Plain,
            Self::Device { abi, .. } => *abi,
            Self::Ranks(_) => Abi::Mpi,
        }
    }

    pub(crate) fn accelerator(&self) -> Option<&Accelerator> {
        if let Self::Device { accelerator, .. } = self { accelerator.as_deref() } else { None }
    }

    pub(crate) fn capability(&self) -> Option<&str> {
        self.accelerator()?.capability.as_deref()
    }

    /// Once the candidate has been built, which needs no device.
    pub(crate) fn require_device(&self) -> Result<()> {
        match self {
            Self::Device { abi: Abi::Device { api, .. }, accelerator: None } => {
                Err(Accelerator::missing(*api, "it builds, but "))
            }
            _ => Ok(()),
        }
    }
}
