//! Runs the judge's work in order of arrival, as many jobs at once as there are slots for.
//!
//! Each job has a new thread, since a sandboxed process dies with the thread that started it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, thread};

use fairlap_judge::until_cancelled;
use tokio::sync::{Semaphore, oneshot};

/// Parsers recurse. Only the pages that are used cost memory.
pub const STACK_BYTES: usize = 256 << 20;

pub struct Scheduler {
    free_slots: Arc<Semaphore>,
    /// Cancels the jobs of [`Self::run_blocking`] and [`Self::map`].
    is_cancelled: Arc<AtomicBool>,
}

/// Why a job has no result.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error("interrupted")]
    Cancelled,
    #[error("fairlap failed on this job, which is a bug; its standard error has the place")]
    Panicked,
    #[error("cannot start a thread: {0}")]
    NoThread(#[from] io::Error),
}

struct CancelOnDrop(Arc<AtomicBool>);

impl Scheduler {
    pub fn new(slots: usize) -> Self {
        Self { free_slots: Semaphore::new(slots).into(), is_cancelled: Arc::default() }
    }

    /// Dropping the future cancels the job.
    pub async fn run<T: Send + 'static>(
        &self,
        slots: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, JobError> {
        let cancel = CancelOnDrop(Arc::default());
        let job = self.admit(slots, cancel.0.clone(), work).await?;
        let (reply, answer) = oneshot::channel();
        job_thread().spawn(move || drop(reply.send(job())))?;
        answer.await.unwrap_or(Err(JobError::Panicked))
    }

    /// The job takes one slot.
    pub fn run_blocking<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T, JobError> {
        let job = pollster::block_on(self.admit(1, self.is_cancelled.clone(), work))?;
        thread::scope(|scope| {
            job_thread().spawn_scoped(scope, job)?.join().unwrap_or(Err(JobError::Panicked))
        })
    }

    /// One job for each item, with the results in their order. After an error, no further job starts.
    pub fn map<'a, T: Sync, R: Send, E: Send + From<JobError>>(
        self,
        items: &'a [T],
        work: impl Fn(&'a T) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        thread::scope(|scope| {
            let mut answers = Vec::new();
            for item in items {
                let work = || work(item).inspect_err(|_| self.free_slots.close());
                let Ok(job) = pollster::block_on(self.admit(1, self.is_cancelled.clone(), work))
                else {
                    break;
                };
                // A thread that waits to be joined would keep its stack.
                let (reply, answer) = oneshot::channel();
                job_thread()
                    .spawn_scoped(scope, move || drop(reply.send(job())))
                    .map_err(JobError::from)?;
                answers.push(answer);
            }
            answers
                .into_iter()
                .map(|answer| answer.blocking_recv().unwrap_or(Err(JobError::Panicked))?)
                .collect()
        })
    }

    /// Refuses the jobs that wait and all later ones, and cancels those that run for a blocked caller.
    pub fn cancel(&self) {
        self.free_slots.close();
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// Waits for the slots. The job frees them as it ends, before its caller has the result.
    async fn admit<T, W: FnOnce() -> T>(
        &self,
        slots: usize,
        is_cancelled: Arc<AtomicBool>,
        work: W,
    ) -> Result<impl FnOnce() -> Result<T, JobError> + use<T, W>, JobError> {
        let held = self.free_slots.clone().acquire_many_owned(slots as u32).await;
        let held = held.map_err(|_| JobError::Cancelled)?;
        Ok(move || {
            let outcome = until_cancelled(is_cancelled, || catch_unwind(AssertUnwindSafe(work)));
            drop(held);
            outcome.map_err(|_| JobError::Panicked)
        })
    }
}

fn job_thread() -> thread::Builder {
    thread::Builder::new().stack_size(STACK_BYTES)
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl From<JobError> for fairlap_judge::Error {
    fn from(error: JobError) -> Self {
        match error {
            JobError::Cancelled => Self::Interrupted,
            JobError::Panicked | JobError::NoThread(_) => Self::Unavailable(error.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use fairlap_judge::{Error, is_interrupted};

    use super::*;

    #[test]
    fn a_panic_costs_one_result_and_a_job_has_a_large_stack() {
        let scheduler = Scheduler::new(1);
        assert!(matches!(scheduler.run_blocking(|| panic!("on purpose")), Err(JobError::Panicked)));
        let use_stack = || std::hint::black_box(&[7_u8; 1].map(|byte| [byte; 16 << 20]))[0][0];
        assert_eq!(scheduler.run_blocking(use_stack).unwrap(), 7);
    }

    #[test]
    fn cancelling_reaches_the_job_that_runs_and_refuses_the_next() {
        let scheduler = Scheduler::new(1);
        let cancel_itself = || {
            [is_interrupted(), {
                scheduler.cancel();
                is_interrupted()
            }]
        };
        assert_eq!(scheduler.run_blocking(cancel_itself).unwrap(), [false, true]);
        assert!(matches!(scheduler.run_blocking(|| ()), Err(JobError::Cancelled)));
    }

    #[test]
    fn a_map_keeps_its_order_and_starts_nothing_after_an_error() {
        let double = |number: &u8| number.checked_mul(2).ok_or(Error::Interrupted);
        assert_eq!(Scheduler::new(2).map(&[3, 1, 2], double).unwrap(), [6, 2, 4]);
        let has_reached_the_last = AtomicBool::new(false);
        let outcome = Scheduler::new(1).map(&[1, 200, 9], |number| {
            has_reached_the_last.store(*number == 9, Ordering::Relaxed);
            double(number)
        });
        assert!(outcome.is_err() && !has_reached_the_last.into_inner());
    }
}
