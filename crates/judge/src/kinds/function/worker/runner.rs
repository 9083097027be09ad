//! Calls the task's own code outside any timing, with a worker that starts when it is needed.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use fairlap_engine::{Result, unless_fault};

use super::Worker;
use crate::arrays::{Answer, Arena, Case, Layout, Reading, Value};
use crate::kinds::function::build::Runnable;
use crate::kinds::function::context::Context;

/// The arena to start with, so that growing sizes do not restart the worker.
const FIRST_ARENA_BYTES: usize = 8 << 20;
const MOST_ROOM_TO_GROW: usize = 64 << 20;

/// Runners take turns, and all run the task's own code, so one arena serves any number of them.
/// Touching a large one's pages for the first time takes as long as dozens of calls.
#[derive(Clone, Default)]
pub(crate) struct SharedArena(Rc<RefCell<Option<Arena>>>);

pub(crate) struct Runner<'a> {
    context: &'a Context<'a>,
    pub(crate) runnable: &'a Runnable,
    /// "the baseline" or "the reference".
    pub(crate) name: &'static str,
    /// Of the latest call, which is free of a first call's costs.
    pub(crate) last_time: Duration,
    pub(crate) has_loose_types: bool,
    running: Option<Worker<'a>>,
    pub(crate) arena: SharedArena,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(context: &'a Context, runnable: &'a Runnable, name: &'static str) -> Self {
        Self {
            context,
            runnable,
            name,
            last_time: Duration::MAX,
            has_loose_types: false,
            running: None,
            arena: SharedArena::default(),
        }
    }

    pub(crate) fn sharing(self, arena: &SharedArena) -> Self {
        Self { arena: arena.clone(), ..self }
    }

    /// A fault is the call's; failing to load is the judge's error already.
    pub(crate) fn call(&mut self, case: &Case) -> Result<Answer> {
        self.call_within(case, self.context.time.for_task())
    }

    pub(crate) fn outputs_unless_fault(&mut self, case: &Case) -> Result<Option<Vec<Value>>> {
        let answer = self.call_reading(case, self.context.time.for_task(), Reading::Outputs);
        Ok(unless_fault(answer)?.map(|answer| answer.contents.outputs))
    }

    pub(crate) fn call_within(&mut self, case: &Case, timeout: Duration) -> Result<Answer> {
        self.call_reading(case, timeout, Reading::Inputs)
    }

    /// For its time, or to see that it is not refused. The answer has no outputs.
    pub(crate) fn try_within(&mut self, case: &Case, timeout: Duration) -> Result<Answer> {
        self.call_reading(case, timeout, Reading::Guards)
    }

    fn call_reading(&mut self, case: &Case, timeout: Duration, reading: Reading) -> Result<Answer> {
        self.context.time.check_deadline()?;
        let layout = Layout::draw(case, 0, &mut self.context.seeds.rng());
        let mut shared = self.arena.0.borrow_mut();
        shared.take_if(|arena| arena.capacity() < layout.bytes());
        let arena = match &mut *shared {
            Some(arena) => arena,
            none => none.insert(arena_for(layout.bytes())?),
        };
        self.running.take_if(|worker| !worker.usable || worker.arena_bytes != arena.capacity());
        let worker = match &mut self.running {
            Some(running) => running,
            none => {
                let mut worker = Worker::start(self.context, self.runnable, arena, None)?;
                worker
                    .await_ready(self.context.time.for_task())
                    .map_err(|stop| stop.during("while loading").blame(self.name))?;
                none.insert(worker)
            }
        };
        worker.reading = reading;
        let timeout = self.context.time.for_task_within(timeout);
        let answer = worker.call(arena, case, &layout, timeout)?;
        self.last_time = answer.own_time;
        self.has_loose_types |= worker.has_loose_types;
        Ok(answer)
    }
}

fn arena_for(bytes: usize) -> Result<Arena> {
    match bytes + (bytes / 2).min(MOST_ROOM_TO_GROW) {
        room if room > FIRST_ARENA_BYTES => Arena::for_rounds(room),
        _ => Arena::for_bytes(FIRST_ARENA_BYTES),
    }
}
