//! An agent's working time: all of it, less what it spent waiting for others.

use std::ops::Range;
use std::time::{Duration, Instant};

pub(super) struct Stopwatch {
    started: Instant,
    waits: usize,
    waiting_since: Instant,
    excused: Duration,
    /// The spans within waits that were work, apart and in order.
    worked: Vec<Range<Instant>>,
}

impl Stopwatch {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            started: now,
            waits: 0,
            waiting_since: now,
            excused: Duration::ZERO,
            worked: Vec::new(),
        }
    }

    /// Waits may overlap.
    pub(super) fn pause(&mut self, now: Instant) {
        (self.excused, self.waiting_since) = (self.waiting(now), now);
        self.waits += 1;
    }

    /// `worked` is the part of the wait that turned out to be work, such as the call that succeeded.
    pub(super) fn resume(&mut self, now: Instant, worked: Duration) {
        let (mut start, mut charged) = (now - worked.min(now - self.started), Duration::ZERO);
        while let Some(earlier) = self.worked.pop_if(|it| it.end >= start) {
            (start, charged) = (start.min(earlier.start), charged + (earlier.end - earlier.start));
        }
        self.worked.extend((start < now).then_some(start..now));
        let more = (now - start).saturating_sub(charged);
        (self.excused, self.waiting_since) = (self.waiting(now).saturating_sub(more), now);
        self.waits -= 1;
    }

    pub(super) fn waiting(&self, now: Instant) -> Duration {
        self.excused + if self.waits > 0 { now - self.waiting_since } else { Duration::ZERO }
    }

    pub(super) fn working(&self, now: Instant) -> Duration {
        (now - self.started).saturating_sub(self.waiting(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_waits_are_excused_once_and_the_call_that_succeeds_is_work() {
        let start = Instant::now();
        let (at, mut watch) = (|second| start + Duration::from_secs(second), Stopwatch::new(start));
        watch.pause(at(2));
        watch.pause(at(5));
        assert_eq!(watch.working(at(50)).as_secs(), 2);
        watch.resume(at(60), Duration::ZERO);
        watch.resume(at(62), Duration::from_secs(3));
        assert_eq!([watch.working(at(63)), watch.waiting(at(63))].map(|it| it.as_secs()), [6, 57]);
        watch.pause(at(63));
        watch.resume(at(64), Duration::from_secs(1000));
        assert_eq!(watch.working(at(64)).as_secs(), 64);
    }

    #[test]
    fn calls_side_by_side_are_charged_once() {
        let start = Instant::now();
        let (at, mut watch) = (|second| start + Duration::from_secs(second), Stopwatch::new(start));
        (0..3).for_each(|_| watch.pause(at(0)));
        for (end, took) in [(200, 5), (240, 60), (241, 60)] {
            watch.resume(at(end), Duration::from_secs(took));
        }
        assert_eq!(watch.working(at(241)).as_secs(), 61);
    }
}
