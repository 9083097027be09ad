//! The order in which trials get the judge: the oldest first, so that begun work ends before more begins.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, PoisonError};

use fairlap_agent::locked;

/// Enough to keep a slot busy while a new trial's model writes.
const WAITING_PER_SLOT: usize = 3;

pub(super) struct JudgeQueue {
    slots: usize,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    running: usize,
    /// Each job's rank, and its number of arrival.
    waiting: BTreeSet<(usize, u64)>,
    arrivals: u64,
}

/// Frees its slot when it is dropped.
pub(super) struct Slot<'a>(&'a JudgeQueue);

impl JudgeQueue {
    pub(super) fn new(slots: usize) -> Self {
        Self { slots, state: Mutex::default(), changed: Condvar::new() }
    }

    /// The lowest rank goes first.
    pub(super) fn wait(&self, rank: usize) -> Slot<'_> {
        let mut state = locked(&self.state);
        state.arrivals += 1;
        let own = (rank, state.arrivals);
        state.waiting.insert(own);
        let must_wait =
            |it: &mut State| it.running == self.slots || it.waiting.first() != Some(&own);
        state = self.changed.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
        state.waiting.remove(&own);
        state.running += 1;
        self.changed.notify_all();
        Slot(self)
    }

    /// Whether more trials would only wait.
    pub(super) fn is_backed_up(&self) -> bool {
        locked(&self.state).waiting.len() >= WAITING_PER_SLOT * self.slots
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        locked(&self.0.state).running -= 1;
        self.0.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn the_oldest_trial_goes_first_however_late_it_asks() {
        let (queue, served) = (JudgeQueue::new(1), Mutex::new(Vec::new()));
        thread::scope(|scope| {
            let (_held, queue, served) = (queue.wait(0), &queue, &served);
            for rank in [3, 1, 2] {
                scope.spawn(move || {
                    let _slot = queue.wait(rank);
                    locked(served).push(rank);
                });
            }
            while !queue.is_backed_up() {
                thread::yield_now();
            }
        });
        assert_eq!(*locked(&served), [1, 2, 3]);
    }
}
