//! Calls that share a window. The judge only moves their inputs, and never reads one.

use std::collections::HashSet;
use std::rc::Rc;

use serde::Serialize;

/// One call's arguments, as a pickle that the task's own code has made.
#[derive(Clone)]
pub(super) struct Call {
    pub(super) bytes: Rc<Vec<u8>>,
    pub(super) hash: blake3::Hash,
}

#[derive(Clone)]
pub(super) struct Batch {
    pub(super) calls: Vec<Call>,
    pub(super) origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Timed,
    /// The same source at smaller sizes.
    Small,
    /// At size 0, which the task has not said that it takes.
    Empty,
    Recorded,
    Awkward(AwkwardDraw),
    /// Cut down from one that failed.
    Shrunk,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub(super) struct AwkwardDraw {
    pub(super) seed: u64,
    pub(super) count: usize,
    /// The largest whole number, unless any may be drawn.
    pub(super) most: Option<i64>,
}

impl Call {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        Self { hash: blake3::hash(&bytes), bytes: bytes.into() }
    }
}

impl Batch {
    /// Without repeats, and without those that are `taken`, to which it adds its own.
    pub(super) fn of_new(
        calls: impl IntoIterator<Item = Call>,
        origin: Origin,
        taken: &mut HashSet<blake3::Hash>,
    ) -> Self {
        Self { calls: calls.into_iter().filter(|call| taken.insert(call.hash)).collect(), origin }
    }

    pub(super) fn hashes(&self) -> impl Iterator<Item = blake3::Hash> {
        self.calls.iter().map(|call| call.hash)
    }
}
