//! Takes a candidate through the sizes at which blocked code changes its path, unless that turns out
//! to cost far more than was planned.

use std::time::Duration;

use fairlap_engine::Stopwatch;
use fairlap_task::Bindings;

use super::sizes::Boundary;

/// For the calls and the task's initializer. Waiting for a busy core does not count, since a busy
/// machine must not mean fewer checks.
const MOST_SPENT: Duration = Duration::from_secs(5);
const LONGEST: Duration = Duration::from_secs(30);
/// A symbol is left once the task's own code has refused so many of its values in a row.
const MOST_REFUSALS: usize = 8;
/// A check that was to take this long, and took this many times as long, ends the sweep. Only
/// costlier ones are left, and a candidate that slow is not worth them.
const FAR_SLOWER: (Duration, u32) = (Duration::from_millis(5), 20);
/// Honest code, such as a Fourier transform, can be quadratic at a prime. After a large odd size has
/// taken this long, and that many times what was planned, the larger ones are left out.
const SLOW_AT_ODD_SIZE: Duration = Duration::from_millis(80);

pub(crate) struct Sweep {
    boundaries: Vec<Boundary>,
    started: Stopwatch,
    spent: Duration,
    /// The check that is under way, and what had been spent before it.
    open: Option<(usize, Duration)>,
    /// By axis.
    refusals: Vec<usize>,
    skips_odd_sizes: bool,
    has_ended: bool,
}

impl Sweep {
    pub(crate) fn new(boundaries: Vec<Boundary>) -> Self {
        let refusals = vec![0; boundaries.iter().map(|it| it.axis + 1).max().unwrap_or(0)];
        let (started, spent) = (Stopwatch::start(), Duration::ZERO);
        Self {
            boundaries,
            started,
            spent,
            open: None,
            refusals,
            skips_odd_sizes: false,
            has_ended: false,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.boundaries.len()
    }

    /// `None` where this check is passed over. Each candidate begins with the first.
    pub(crate) fn open(&mut self, index: usize) -> Option<&Bindings> {
        if index == 0 {
            *self = Self::new(std::mem::take(&mut self.boundaries));
        }
        if let Some((refused, _)) = self.open.take() {
            self.refusals[self.boundaries[refused].axis] += 1;
        }
        let Boundary { sizes, axis, is_large_and_odd, .. } = &self.boundaries[index];
        if self.has_ended
            || self.skips_odd_sizes && *is_large_and_odd
            || self.spent > MOST_SPENT
            || self.started.elapsed() > LONGEST
            || self.refusals[*axis] >= MOST_REFUSALS
        {
            return None;
        }
        self.open = Some((index, self.spent));
        Some(sizes)
    }

    /// A worker's own time will do: one that understates it only gets more checks.
    pub(crate) fn spend(&mut self, time: Duration) {
        if self.open.is_some() {
            self.spent += time;
        }
    }

    /// The candidate has passed whatever check was the latest.
    pub(crate) fn close(&mut self) {
        let Some((index, spent_before)) = self.open.take() else { return };
        let Boundary { axis, cost, is_large_and_odd, .. } = self.boundaries[index];
        self.refusals[axis] = 0;
        let took = self.spent - spent_before;
        if took > FAR_SLOWER.1 * cost {
            self.skips_odd_sizes |= is_large_and_odd && took > SLOW_AT_ODD_SIZE;
            self.has_ended |= !is_large_and_odd && cost >= FAR_SLOWER.0;
        }
    }
}
