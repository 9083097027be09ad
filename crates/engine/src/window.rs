//! The clock. A window opens as a worker is let run, and closes once none of its processes can.

use std::time::{Duration, Instant};

use fairlap_sandbox::{Ending, Process, Result};

#[derive(Clone, Copy)]
pub struct Window {
    opened: Instant,
    pub limit: Duration,
}

impl Window {
    /// For a process that is running already.
    pub fn open(limit: Duration) -> Self {
        Self { opened: Instant::now(), limit }
    }

    pub(crate) fn thaw(process: &mut Process, limit: Duration) -> Result<Self> {
        Ok(Self { opened: process.thaw()?, limit })
    }

    pub fn deadline(self) -> Instant {
        self.opened + self.limit
    }

    pub(crate) fn close_by_freezing(self, process: &mut Process) -> Result<Duration> {
        Ok(process.freeze(self.deadline())? - self.opened)
    }

    /// Waits for the first process to end. What it leaves running is killed before the clock stops.
    pub fn close_at_exit(self, process: &mut Process) -> Result<(Ending, Duration)> {
        let ending = process.wait_for_end(self.deadline())?;
        process.kill();
        Ok((ending, self.opened.elapsed()))
    }

    /// As [`Self::close_at_exit`], but the tree is let run only for an eighth of the time.
    pub fn close_at_throttled_exit(self, process: &mut Process) -> Result<(Ending, Duration)> {
        let ending = process.wait_for_end_throttled(self.deadline())?;
        process.kill();
        Ok((ending, self.opened.elapsed()))
    }

    /// For a worker whose whole answer has arrived, so that it can change nothing any more.
    pub fn close(self) -> Duration {
        self.opened.elapsed()
    }
}

/// For budgets and progress. A time that counts for a side comes from a [`Window`].
#[derive(Clone, Copy)]
pub struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn elapsed(self) -> Duration {
        self.0.elapsed()
    }
}
