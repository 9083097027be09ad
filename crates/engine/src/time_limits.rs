//! Every time limit, from the one `timeout` option.

use std::time::{Duration, Instant};

use fairlap_verdict::Options;

use crate::stop::{Result, Stop};

/// By default, a candidate's call may take this many of the baseline's.
const CALL_IN_BASELINES: u32 = 20;
const FOR_TASK: Duration = Duration::from_secs(300);
const FOR_DISTRUSTED_TASK: Duration = Duration::from_secs(30);
/// A reference may be far slower than a candidate, so it gets this many timeouts, or this long.
const TASK_IN_TIMEOUTS: u32 = 10;
const LEAST_FOR_TASK: Duration = Duration::from_secs(10);
/// Preparing may take this many of the task's longest calls, or this long.
const PREPARING_IN_CALLS: u32 = 3;
const LEAST_FOR_PREPARING: Duration = Duration::from_secs(180);
const AUDIT_IN_PREPARINGS: u32 = 8;

#[derive(Clone, Copy)]
pub struct TimeLimits {
    /// The `timeout` option.
    pub asked: Option<Duration>,
    /// For a call of the task's own code, where nothing was asked for.
    pub task_default: Duration,
    /// No limit reaches beyond it.
    pub(crate) deadline: Option<Deadline>,
}

/// The end of a job that is made of many calls.
#[derive(Clone, Copy)]
pub struct Deadline {
    job: &'static str,
    started: Instant,
    limit: Duration,
}

impl TimeLimits {
    pub fn new(options: &Options) -> Self {
        Self {
            asked: options.timeout.map(Duration::from_secs_f64),
            task_default: if options.distrusts_task { FOR_DISTRUSTED_TASK } else { FOR_TASK },
            deadline: None,
        }
    }

    /// For loading a candidate, and for each of its calls. `usual` is the baseline's time.
    pub fn for_candidate(&self, least_default: Duration, usual: Duration) -> Duration {
        self.asked.unwrap_or(least_default.max(CALL_IN_BASELINES * usual))
    }

    /// For loading the task's own code, and for each of its calls.
    pub fn for_task(&self) -> Duration {
        self.before_deadline(self.longest_task_call())
    }

    /// For a call of the task's own code that has a limit of its own.
    pub fn for_task_within(&self, limit: Duration) -> Duration {
        if self.asked.is_some() { limit.min(self.for_task()) } else { self.before_deadline(limit) }
    }

    /// For one run of a compiler, which `timeout` can only lengthen.
    pub fn for_build(&self, least: Duration) -> Duration {
        self.before_deadline(least.max(self.asked.unwrap_or_default()))
    }

    pub fn check_deadline(&self) -> Result<()> {
        self.deadline.map_or(Ok(()), Deadline::check)
    }

    pub fn start_audit(&self) -> Deadline {
        Deadline::start("the audit", AUDIT_IN_PREPARINGS * self.for_preparing())
    }

    pub(crate) fn start_preparing(self) -> Self {
        let deadline = Deadline::start("preparing the task", self.for_preparing());
        Self { deadline: self.deadline.or(Some(deadline)), ..self }
    }

    pub(crate) fn longest_task_call(&self) -> Duration {
        let Some(asked) = self.asked else { return self.task_default };
        (TASK_IN_TIMEOUTS * asked).max(LEAST_FOR_TASK).min(self.task_default.max(asked))
    }

    fn for_preparing(&self) -> Duration {
        let of_timeouts = TASK_IN_TIMEOUTS * self.asked.unwrap_or_default();
        (PREPARING_IN_CALLS * self.longest_task_call()).max(of_timeouts).max(LEAST_FOR_PREPARING)
    }

    fn before_deadline(&self, limit: Duration) -> Duration {
        self.deadline.map_or(limit, |deadline| limit.min(deadline.time_left()))
    }
}

impl Deadline {
    fn start(job: &'static str, limit: Duration) -> Self {
        Self { job, started: Instant::now(), limit }
    }

    /// Time spent waiting for cores does not count.
    pub fn extended_by(self, waited: Duration) -> Self {
        Self { limit: self.limit + waited, ..self }
    }

    fn time_left(self) -> Duration {
        self.limit.saturating_sub(self.started.elapsed())
    }

    pub fn check(self) -> Result<()> {
        if !self.time_left().is_zero() {
            return Ok(());
        }
        Err(Stop::Unsupported(format!(
            "{} took over {:.0?}; choose a smaller --size or another --baseline, or raise --timeout",
            self.job, self.limit
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timeout_bounds_the_task_and_its_preparing_and_only_lengthens_a_build() {
        let seconds = |timeout| {
            let time = TimeLimits::new(&Options { timeout, ..Options::default() });
            let build = time.for_build(Duration::from_secs(60));
            [time.for_task(), build, time.for_preparing()].map(|limit| limit.as_secs())
        };
        assert_eq!(seconds(None), [300, 60, 900]);
        assert_eq!(seconds(Some(1.0)), [10, 60, 180]);
        assert_eq!(seconds(Some(500.0)), [500, 500, 5000]);
    }

    #[test]
    fn nothing_outlasts_a_deadline() {
        let deadline = Some(Deadline::start("preparing the task", Duration::ZERO));
        let time = TimeLimits { deadline, ..TimeLimits::new(&Options::default()) };
        let limits = [time.for_task(), time.for_build(FOR_TASK), time.for_task_within(FOR_TASK)];
        assert_eq!(limits, [Duration::ZERO; 3]);
        assert!(matches!(time.start_preparing().check_deadline(), Err(Stop::Unsupported(_))));
    }
}
