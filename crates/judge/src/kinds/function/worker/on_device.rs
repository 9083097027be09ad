//! One call on a device. With resident arrays it takes three windows, of which the second is timed.

use std::time::Duration;

use fairlap_engine::Result;
use fairlap_task::Role;
use fairlap_verdict::Status;

use super::{Worker, native};
use crate::arrays::{Answer, Arena, Case, Layout, Reading};
use crate::transports::device::{Key, LATE_WORK, WORD, mask_in, overtime};

/// As `device.c` numbers them.
#[derive(Clone, Copy)]
enum Step {
    Stage,
    Call,
    Fetch,
}

impl Worker<'_> {
    pub(super) fn call_on_device(
        &mut self,
        arena: &mut Arena,
        case: &Case,
        layout: &Layout,
        timeout: Duration,
    ) -> Result<Answer> {
        let (kernel, is_resident) =
            (&self.context.task, self.runnable.placement.abi().is_resident());
        let key = Key::draw(&mut self.context.seeds.rng());
        let mut take = |step, key: Key| {
            let mut digest = [0; WORD];
            let time = self.window(&request(step, key, case, layout), timeout, &mut digest)?;
            Result::Ok((time, u64::from_ne_bytes(digest)))
        };
        arena.load(case, layout);
        if is_resident {
            for ((arg, value), &offset) in kernel.args.iter().zip(&case.values).zip(&layout.offsets)
            {
                if arg.shape.is_some() && arg.role != Role::Out {
                    mask_in(arena.memory(), key, offset, value.byte_count());
                }
            }
            take(Step::Stage, Key([0; 2]))?;
        }
        let (mut time, digest) = take(Step::Call, key)?;
        if is_resident {
            time += overtime(take(Step::Fetch, key)?.0, layout.bytes());
        }
        let contents = arena.unload(kernel, case, layout, Reading::Inputs);
        let digests = contents.outputs.iter().map(|it| key.digest(it.bytes()));
        if is_resident && digests.fold(0, u64::wrapping_add) != digest {
            return Err(self.link.fault(Status::Violation, LATE_WORK));
        }
        Ok(Answer { contents, time, own_time: time })
    }
}

fn request(step: Step, key: Key, case: &Case, layout: &Layout) -> Vec<u8> {
    let lengths = case.values.iter().map(|it| it.byte_count()).chain([layout.workspace.len()]);
    let words = [step as u64, layout.bytes() as u64].into_iter().chain(key.0);
    let more = words.chain(lengths.map(|it| it as u64)).flat_map(u64::to_ne_bytes);
    native::request(layout, layout.workspace.len()).into_iter().chain(more).collect()
}
