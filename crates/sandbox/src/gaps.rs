//! Runs a tree on whichever cores no verdict holds, and freezes it while there are none.

use std::time::{Duration, Instant};

use crate::cores::CoreShare;
use crate::watchdog::Watchdog;
use crate::{Command, Ending, Error, Limits, Process, Result, Sandbox, allowed_cores};

/// A busy tree keeps its cores this long, so that a queue of verdicts cannot starve it.
const SLICE: Duration = Duration::from_millis(500);
/// Longer than the interval at which a running tree is held to its limits.
const LOOK_INTERVAL: Duration = Duration::from_millis(30);
const FREEZING_TIME: Duration = Duration::from_millis(100);
const MOST_FREEZINGS: usize = 200;

/// When a tree must end, by a clock that stands still while it waits for cores.
pub trait Deadline {
    fn is_over(&self) -> bool;
    /// Each `true` is followed by a `false`.
    fn set_waiting(&self, is_waiting: bool);
}

pub struct Finished {
    /// `TimedOut` where the deadline had passed.
    pub ending: Ending,
    pub output: Vec<u8>,
}

impl Finished {
    /// The output, for a message.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.output).into_owned()
    }
}

impl Sandbox {
    pub fn run_in_gaps(
        &self,
        command: &Command,
        limits: Limits,
        deadline: &dyn Deadline,
    ) -> Result<Finished> {
        let mut share = await_share(deadline)?;
        if deadline.is_over() {
            return Ok(Finished { ending: Ending::TimedOut, output: Vec::new() });
        }
        let mut process = self.spawn(command, limits)?;
        let _watchdog = self.namespaces.is_err().then(|| Watchdog::over(&process)).transpose()?;
        let ending = loop {
            match use_share(&mut process, &share, deadline) {
                Err(Error::Ended(ending)) => break ending,
                other => other?,
            }
            drop(share);
            // Even killing it takes a core.
            share = await_share(deadline)?;
            if deadline.is_over() {
                break Ending::TimedOut;
            }
            process.resume_on(&allowed_cores()?);
        };
        process.kill();
        Ok(Finished { ending, output: process.take_bytes() })
    }
}

/// Returns with the tree frozen, once a verdict needs the cores.
fn use_share(process: &mut Process, share: &CoreShare, deadline: &dyn Deadline) -> Result<()> {
    let (started, mut freezings) = (Instant::now(), 0);
    loop {
        match process.wait_for_end(Instant::now() + LOOK_INTERVAL)? {
            Ending::TimedOut if !deadline.is_over() => {}
            ending => return Err(Error::Ended(ending)),
        }
        if !share.is_wanted()? || started.elapsed() < SLICE && !process.is_idle() {
            continue;
        }
        match process.freeze(Instant::now() + FREEZING_TIME) {
            // A parent in `vfork` cannot stop until its child has moved on.
            Err(Error::Ended(Ending::TimedOut)) if freezings < MOST_FREEZINGS => {
                process.resume_on(&allowed_cores()?)
            }
            Err(Error::Ended(Ending::TimedOut)) => {
                let what = "could not be paused for a verdict";
                return Err(Error::Ended(Ending::Violation(what.to_owned())));
            }
            frozen => return frozen.map(drop),
        }
        freezings += 1;
    }
}

fn await_share(deadline: &dyn Deadline) -> Result<CoreShare> {
    deadline.set_waiting(true);
    let share = CoreShare::take(LOOK_INTERVAL);
    deadline.set_waiting(false);
    share
}

/// For a chore that must be done, even if the run is interrupted.
pub fn in_a_gap(chore: impl FnOnce()) {
    let _share = CoreShare::take(LOOK_INTERVAL);
    chore();
}
