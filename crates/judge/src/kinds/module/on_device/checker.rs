//! The trusted worker that draws and keeps a round's tensors on the GPU.

use std::cell::RefCell;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::time::Duration;

use fairlap_engine::{Result, Stop};
use fairlap_sandbox::{SharedMemory, receive_descriptor};
use rand::RngExt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::batch::{Batch, Kept};
use super::layout::{ALIGNMENT, Layout, Needs};
use crate::kinds::module::context::Context;
use crate::kinds::module::inputs::Source;
use crate::kinds::module::study::Study;
use crate::kinds::module::worker::{DevicePart, Setup, Worker};
use crate::transports::device::build_arena_library;

pub(super) const NAME: &str = "the checker on the GPU";
/// What describing one output takes.
const OUTPUT_TEXT_BYTES: u64 = 128;

pub(in crate::kinds::module) struct DeviceChecker<'a> {
    pub(super) study: &'a Study,
    pub(super) worker: Worker<'a>,
    pub(super) layout: Layout,
    /// For a side's worker.
    part: DevicePart,
    /// No tensor goes through it.
    host_arena: SharedMemory,
    last_id: u64,
    dropped: Rc<RefCell<Vec<u64>>>,
}

#[derive(Deserialize)]
struct Trial {
    nanoseconds: u64,
    text_bytes: u64,
}

impl<'a> DeviceChecker<'a> {
    /// `setup` is that of the problem's own model. A fault or `Unsupported` says why its tensors
    /// cannot stay on the GPU.
    pub(in crate::kinds::module) fn start(
        context: &'a Context<'a>,
        study: &'a Study,
        setup: &Setup,
    ) -> Result<Self> {
        let unsupported = |why: &str| Stop::Unsupported(why.to_owned());
        let timed = study.distributions.first().filter(|_| !study.has_fixed_inputs);
        let timed = timed.ok_or_else(|| unsupported("the inputs are fixed"))?.distribution;
        let gpu = context.task.gpu.as_ref().ok_or_else(|| unsupported("there is no GPU"))?;
        let library = build_arena_library(context, gpu)?;
        let (socket, far_end) = UnixStream::pair()
            .map_err(|error| Stop::JudgeError(format!("cannot make a socket pair: {error}")))?;
        let descriptor = Rc::new(OwnedFd::from(far_end));
        let part = DevicePart { library, descriptor, layout: Json::Null };
        let (host_arena, limit) = (SharedMemory::new(1)?, context.time.for_task());
        let own = Setup { on_device: Some(part.clone()), ..setup.clone() };
        let mut worker = Worker::start_loading(context, &own, &host_arena)?;
        worker.await_loaded(limit)?;

        let request = json!({ "seed": context.seeds.rng().random::<u32>(), "distribution": timed });
        let Trial { nanoseconds, text_bytes } =
            worker.ask_on_device("try_calls", request, limit)?;
        let outputs = study.traits.len() as u64;
        let needs = Needs {
            time: Duration::from_nanos(nanoseconds.max(1)),
            text_bytes: text_bytes + OUTPUT_TEXT_BYTES * outputs,
            input_bytes: study.input_room as u64,
            output_bytes: study.output_bytes as u64 + ALIGNMENT * outputs,
            own_bytes: setup.problem_bytes.saturating_sub(study.input_room as u64),
            stands_alone: study.keeps_state || study.is_random,
        };
        let layout = Layout::choose(needs, gpu.free_bytes.unwrap_or(u64::MAX))
            .ok_or_else(|| unsupported("the GPU lacks the memory"))?;
        let request = json!({ "library": part.library, "layout": layout });
        worker.ask_on_device::<()>("make_arena", request, limit)?;
        let descriptor = Rc::new(receive_descriptor(&socket)?);
        let part = DevicePart { descriptor, layout: json!(layout), ..part };

        let dropped = Rc::default();
        let mut checker = Self { study, worker, layout, part, host_arena, last_id: 0, dropped };
        if checker.draw(Source::Secret(timed))?.has_repeats() {
            return Err(unsupported("the problem has too few inputs to fill a window"));
        }
        Ok(checker)
    }

    pub(in crate::kinds::module) fn calls_in_window(&self) -> usize {
        self.layout.calls
    }

    pub(in crate::kinds::module) fn draw(&mut self, source: Source) -> Result<Batch> {
        let Source::Secret(distribution) = source else {
            unreachable!("only fresh inputs stay on the GPU");
        };
        let (seeds, kept) = (&self.worker.context.seeds, self.keep());
        let (seed, call_seed) = (seeds.rng().random::<u64>() >> 2, seeds.rng().random::<u32>());
        let request = json!({
            "id": kept.id, "seed": seed, "distribution": distribution, "calls": self.layout.calls,
        });
        Ok(Batch { calls: self.ask("draw", request)?, kept, source, call_seed: call_seed.into() })
    }

    /// The last side's worker must have ended.
    pub(in crate::kinds::module) fn start_side(&mut self, setup: Setup) -> Result<Worker<'a>> {
        self.ask::<()>("wipe", json!({}))?;
        let setup = Setup { on_device: Some(self.part.clone()), ..setup };
        Worker::start_loading(self.worker.context, &setup, &self.host_arena)
    }

    pub(super) fn keep(&mut self) -> Kept {
        self.last_id += 1;
        Kept { id: self.last_id, dropped: Rc::clone(&self.dropped) }
    }

    pub(super) fn ask<T: DeserializeOwned>(&mut self, step: &str, mut request: Json) -> Result<T> {
        request["dropped"] = json!(self.dropped.take());
        let limit = self.worker.context.time.for_task();
        self.worker.ask_on_device(step, request, limit).map_err(|stop| stop.blame(NAME))
    }
}
