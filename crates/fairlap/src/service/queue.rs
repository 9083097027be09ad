//! Runs jobs in order of arrival, as many at once as have cores of their own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

use fairlap_judge::{Progress, until_cancelled};
use tokio::sync::{Semaphore, oneshot, watch};

use super::STACK_BYTES;
use super::refusal::{Refusal, Result};
use crate::output;

const LONGEST_RETRY_SECONDS: u64 = 60;

pub(crate) struct Queue {
    most_waiting: usize,
    pub(crate) cores: usize,
    free_cores: Arc<Semaphore>,
    load: watch::Sender<Load>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    pub(crate) waiting: usize,
    pub(crate) running: usize,
    pub(crate) is_closed: bool,
    /// Between the ends of two jobs, of late.
    pace_seconds: f64,
}

/// A place in the queue, and then on the cores.
pub(crate) struct Ticket {
    load: watch::Sender<Load>,
    /// `None` while it waits.
    stage: watch::Sender<Option<String>>,
}

/// Cancels a job when nobody waits for it any more.
struct Interest(Arc<AtomicBool>);

impl Queue {
    pub(crate) fn new(most_waiting: usize, cores: usize) -> Self {
        let free_cores = Arc::new(Semaphore::new(cores));
        Self { most_waiting, cores, free_cores, load: watch::Sender::default() }
    }

    pub(crate) fn load(&self) -> Load {
        *self.load.borrow()
    }

    pub(crate) fn admit(&self) -> Result<Ticket> {
        let mut refusal = None;
        self.load.send_modify(|load| {
            if load.is_closed {
                refusal = Some(Refusal::Stopping);
            } else if load.waiting >= self.most_waiting {
                let seconds = load.pace_seconds.ceil() as u64;
                refusal = Some(Refusal::Busy(seconds.clamp(1, LONGEST_RETRY_SECONDS)));
            } else {
                load.waiting += 1;
            }
        });
        let ticket = || Ticket { load: self.load.clone(), stage: watch::Sender::new(None) };
        refusal.map_or_else(|| Ok(ticket()), Err)
    }

    /// Dropping the future cancels the work.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        ticket: Ticket,
        cores: usize,
        work: impl FnOnce(&dyn Fn(Progress)) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let cores = cores.min(self.cores);
        let held = self.free_cores.clone().acquire_many_owned(cores as u32).await;
        let held = held.map_err(|_| Refusal::Stopping)?;
        ticket.start();

        let (interest, (reply, answer)) = (Interest(Arc::default()), oneshot::channel());
        let (cancelled, share) = (interest.0.clone(), cores as f64 / self.cores as f64);
        let job = move || {
            let started = Instant::now();
            let work = AssertUnwindSafe(|| work(&|progress| ticket.show(progress)));
            let outcome = until_cancelled(cancelled, || catch_unwind(work));
            let seconds = share * started.elapsed().as_secs_f64();
            ticket.load.send_modify(|it| it.pace_seconds += (seconds - it.pace_seconds) / 8.0);
            // Whoever has the answer finds the room that it took free.
            drop((ticket, held));
            let _ = outcome.map(|it| reply.send(it));
        };
        // A sandboxed tree dies with the thread that started it, so no pool's thread will do.
        let spawned = thread::Builder::new().stack_size(STACK_BYTES).spawn(job);
        spawned.map_err(|error| Refusal::Broken(format!("cannot start a thread: {error}")))?;
        answer.await.unwrap_or_else(|_| Err(super::panicked()))
    }

    /// Admits no more.
    pub(crate) fn close(&self) {
        self.load.send_modify(|load| load.is_closed = true);
    }

    /// Also turns away those that wait.
    pub(crate) fn abandon(&self) {
        self.close();
        self.free_cores.close();
    }

    pub(crate) async fn emptied(&self) {
        let _ = self.load.subscribe().wait_for(|it| it.waiting + it.running == 0).await;
    }
}

impl Ticket {
    pub(crate) fn stages(&self) -> watch::Receiver<Option<String>> {
        self.stage.subscribe()
    }

    fn start(&self) {
        self.stage.send_replace(Some("starting".to_owned()));
        self.load.send_modify(|it| (it.waiting, it.running) = (it.waiting - 1, it.running + 1));
    }

    fn show(&self, progress: Progress) {
        let (Progress::Stage(text) | Progress::Note(text)) = progress;
        if matches!(progress, Progress::Note(_)) {
            output::note(&output::plain(text));
        }
        self.stage.send_replace(Some(text.to_owned()));
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let has_started = self.stage.borrow().is_some();
        self.load.send_modify(|load| match has_started {
            true => load.running -= 1,
            false => load.waiting -= 1,
        });
    }
}

impl Drop for Interest {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_costs_one_answer_and_frees_its_place() {
        let queue = Queue::new(1, 1);
        let ticket = queue.admit().unwrap();
        assert_eq!(queue.admit().err(), Some(Refusal::Busy(1)));
        let outcome: Result<()> = queue.run(ticket, 1, |_| panic!("on purpose")).await;
        assert!(matches!(outcome, Err(Refusal::Broken(_))));
        assert_eq!(queue.run(queue.admit().unwrap(), 8, |_| Ok(7)).await, Ok(7));
        queue.emptied().await;
    }
}
