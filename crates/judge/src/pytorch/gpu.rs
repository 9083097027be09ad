//! A model on a GPU. Each call takes three windows, of which the second is timed.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use fairlap_sandbox::SharedMemory;
use fairlap_task::{Api, CUDA};
use serde::Deserialize;
use serde_json::json;

use super::Context;
use super::inputs::Inputs;
use super::worker::{Reply, Worker};
use crate::device::mask::{Key, LATE_WORK};
use crate::device::{Accelerator, driver_folder};
use crate::stop::{Result, Stop};
use crate::toolchain::{Installed, build_masks};
use crate::{Device, Status};

use super::tensor::Tensor;

type Variables = Vec<(&'static str, OsString)>;

/// Waits for a GPU, if the options ask for one. Gives the library that masks on it.
pub(super) fn take(context: &Context) -> Result<Option<PathBuf>> {
    if context.options.device != Device::Cuda {
        return Ok(None);
    }
    let gpu = context.take_gpu()?.ok_or_else(|| match Accelerator::missing(Api::Cuda, "") {
        Stop::Unsupported(why) => Stop::Unsupported(format!("{why}, or give --device cpu")),
        other => other,
    })?;
    build_masks(context, gpu).map(Some)
}

/// What a PyTorch needs as it starts in order to build CUDA code, and the folders that it reads.
pub(super) fn toolkit() -> Result<(Variables, Vec<PathBuf>)> {
    let nvcc = Installed::find(CUDA.compiler.as_ref().expect("CUDA is compiled"))?;
    let real = nvcc.program.canonicalize().unwrap_or(nvcc.program);
    let home = real.ancestors().nth(2).map(|it| ("CUDA_HOME", it.into()));
    let driver = driver_folder().map(|it| ("LD_LIBRARY_PATH", it.into()));
    Ok((home.into_iter().chain(driver).collect(), nvcc.readable))
}

impl Worker<'_> {
    /// Also gives the call's time by the worker's own clock. `last_time` is that of its window.
    pub(super) fn call_on_gpu(
        &mut self,
        arena: &mut SharedMemory,
        inputs: &Inputs,
        timeout: Duration,
    ) -> Result<(Reply, Vec<Tensor>, Duration)> {
        #[derive(Deserialize)]
        struct Launched {
            nanoseconds: u64,
            digests: Vec<u64>,
        }
        let (key, copying) =
            (Key::draw(&mut self.context().seeds.rng()), self.context().trusted_timeout());
        let request = inputs.lay_out(arena)?;
        inputs.mask(arena, key);
        self.ask::<()>("stage", request, copying)?;
        let Launched { nanoseconds, digests } =
            self.ask("launch", json!({ "key": key.0 }), timeout)?;
        let window = self.last_time;
        let mut reply: Reply = self.ask("fetch", json!({}), copying)?;
        self.last_time = window;
        let outputs = self.read(std::mem::take(&mut reply.tensors))?;
        // One that is too large comes without its contents, and is wrong as it is.
        let is_true =
            |(it, digest): (&Tensor, &u64)| it.bytes.is_empty() || key.digest(&it.bytes) == *digest;
        if outputs.len() != digests.len() || !outputs.iter().zip(&digests).all(is_true) {
            return Err(self.fault(Status::Violation, LATE_WORK));
        }
        Ok((reply, outputs, Duration::from_nanos(nanoseconds)))
    }
}
