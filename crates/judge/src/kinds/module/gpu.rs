//! A model on a GPU. Each call takes three windows, of which the second is timed.

use std::time::Duration;

use fairlap_engine::Result;
use fairlap_sandbox::SharedMemory;
use fairlap_verdict::Status;
use serde::Deserialize;
use serde_json::json;

use super::inputs::Inputs;
use super::tensor::Tensor;
use super::worker::{Reply, Worker};
use crate::transports::device::{Key, LATE_WORK};

/// For moving the tensors, on top of the limit for a call.
const COPYING: Duration = Duration::from_secs(10);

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
        let (key, copying) = (Key::draw(&mut self.context.seeds.rng()), timeout + COPYING);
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
