//! The memory in which a worker finds its arguments.

use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use fairlap_engine::{Result, Rng};
use fairlap_sandbox::SharedMemory;
use fairlap_task::Kernel;
use rand::RngExt;

use super::case::Case;
use super::value::Value;

const ALIGNMENT: usize = 64;
const WORKSPACE_ALIGNMENT: usize = 256;
/// What the buffers of CUDA and OpenCL have at most.
const DEVICE_ALIGNMENT: usize = 512;
/// Gaps are drawn up to a page, so that no one alignment of arrays to each other favours a side.
const LONGEST_GAP: usize = 4096;
/// NaN as a float, so that reading outside an array shows too.
const GUARD: [u8; LONGEST_GAP + DEVICE_ALIGNMENT] = [0xFF; _];

pub(crate) struct Arena {
    memory: SharedMemory,
    /// The next call often leaves the same, which then need not be copied or compared.
    last_outputs: Vec<Value>,
}

/// Where one case lies. Both sides of a pair get the same one, in the same pages.
#[derive(Clone)]
pub(crate) struct Layout {
    pub(crate) offsets: Vec<usize>,
    pub(crate) workspace: Range<usize>,
    /// The guarded bytes before each argument, and after the last.
    gaps: Vec<Range<usize>>,
}

/// How much of what a call has left is looked at. Each step adds a pass over the data.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Reading {
    Guards,
    Outputs,
    Inputs,
}

/// What a call left in the arena.
pub(crate) struct Contents {
    /// One for each output argument.
    pub(crate) outputs: Vec<Value>,
    pub(crate) changed_inputs: Vec<String>,
    /// The argument nearest to a write that was outside all of them.
    pub(crate) overrun: Option<String>,
}

pub(crate) struct Answer {
    pub(crate) contents: Contents,
    /// Its window.
    pub(crate) time: Duration,
    /// By the worker's own clock, where it has one.
    pub(crate) own_time: Duration,
}

impl Contents {
    /// Arithmetic hands on a NaN's bits, and makes none of its own like the guard's.
    pub(crate) fn has_read_a_guard(&self) -> bool {
        const SINGLE_PAYLOAD: u64 = 0x7FFF_FFFF_E000_0000;
        let is_guard = |number: f64| number.to_bits() & SINGLE_PAYLOAD == SINGLE_PAYLOAD;
        let mut suspects = self.outputs.iter().filter(|output| !output.is_finite());
        suspects.any(|output| output.floats().any(is_guard))
    }
}

impl Layout {
    pub(crate) fn draw(case: &Case, workspace_bytes: usize, rng: &mut Rng) -> Self {
        Self::aligned(case, workspace_bytes, ALIGNMENT, rng)
    }

    pub(crate) fn draw_for_device(case: &Case, workspace_bytes: usize, rng: &mut Rng) -> Self {
        Self::aligned(case, workspace_bytes, DEVICE_ALIGNMENT, rng)
    }

    fn aligned(case: &Case, workspace_bytes: usize, least: usize, rng: &mut Rng) -> Self {
        let (mut offsets, mut gaps, mut end) = (Vec::new(), Vec::new(), 0_usize);
        let mut place = |length: usize, alignment| {
            let start =
                (end + rng.random_range(ALIGNMENT..=LONGEST_GAP)).next_multiple_of(alignment);
            gaps.push(end..start);
            end = start + length;
            start..end
        };
        offsets.extend(case.values.iter().map(|value| place(value.byte_count(), least).start));
        let workspace = place(workspace_bytes, WORKSPACE_ALIGNMENT.max(least));
        Self { offsets, workspace, gaps }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.workspace.end
    }
}

/// So that the next draw of sizes usually fits too.
fn with_spare_room(bytes: usize) -> usize {
    bytes + (bytes / 16).clamp(256 << 10, 16 << 20)
}

impl Arena {
    pub(crate) fn for_bytes(bytes: usize) -> Result<Self> {
        Ok(Self::of(SharedMemory::new(with_spare_room(bytes))?))
    }

    /// For one that outlasts many workers.
    pub(crate) fn for_rounds(bytes: usize) -> Result<Self> {
        Ok(Self::of(SharedMemory::for_many_workers(with_spare_room(bytes))?))
    }

    fn of(memory: SharedMemory) -> Self {
        Self { memory, last_outputs: Vec::new() }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.memory.capacity()
    }

    pub(crate) fn memory(&mut self) -> &mut SharedMemory {
        &mut self.memory
    }

    /// Before new workers start, so that they learn nothing from the last ones.
    pub(crate) fn wipe(&mut self) {
        self.memory.fill(0, self.capacity(), GUARD[0]);
    }

    pub(crate) fn load(&mut self, case: &Case, layout: &Layout) {
        self.memory.fill(layout.workspace.start, layout.workspace.len(), 0);
        for gap in &layout.gaps {
            self.memory.write(gap.start, &GUARD[..gap.len()]);
        }
        for (value, &offset) in case.values.iter().zip(&layout.offsets) {
            self.memory.write_pieces(offset, value.byte_count(), |start| value.piece(start));
        }
    }

    pub(crate) fn unload(
        &mut self,
        kernel: &Kernel,
        case: &Case,
        layout: &Layout,
        reading: Reading,
    ) -> Contents {
        let (mut outputs, mut changed_inputs) = (Vec::new(), Vec::new());
        let mut last_outputs = std::mem::take(&mut self.last_outputs).into_iter();
        for ((arg, value), &offset) in kernel.args.iter().zip(&case.values).zip(&layout.offsets) {
            if arg.is_output() && reading >= Reading::Outputs {
                let is_there = |last: &Value| {
                    (last.dtype, &last.shape) == (value.dtype, &value.shape)
                        && self.memory.holds(offset, last.bytes())
                };
                let read = |start, piece: &mut [u8]| self.memory.read(offset + start, piece);
                let copy = || Value::by_pieces(value.dtype, value.shape.clone(), read);
                outputs.push(last_outputs.next().filter(is_there).unwrap_or_else(copy));
            } else if !arg.is_output()
                && reading >= Reading::Inputs
                && !self.memory.holds(offset, value.bytes())
            {
                changed_inputs.push(arg.name.clone());
            }
        }
        self.last_outputs.clone_from(&outputs);
        let holds_guard = |start, length| self.memory.holds(start, &GUARD[..length]);
        let overrun =
            layout.gaps.iter().position(|gap| !holds_guard(gap.start, gap.len())).map(|index| {
                let ran_past_the_end = !holds_guard(layout.gaps[index].start, ALIGNMENT / 2);
                let nearest = index.saturating_sub(usize::from(ran_past_the_end));
                kernel.args.get(nearest).map_or("workspace", |arg| &arg.name).to_owned()
            });
        Contents { outputs, changed_inputs, overrun }
    }
}

impl AsFd for Arena {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.memory.as_fd()
    }
}
