//! Admits requests to the scheduler while there is room, and counts those that wait and run.

use std::time::Instant;

use fairlap_judge::Progress;
use fairlap_run::Scheduler;
use tokio::sync::watch;

use super::refusal::{Refusal, Result};
use crate::output;

const LONGEST_RETRY_SECONDS: u64 = 60;

pub(crate) struct Queue {
    most_waiting: usize,
    pub(crate) cores: usize,
    /// With one slot for each core.
    scheduler: Scheduler,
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

impl Queue {
    pub(crate) fn new(most_waiting: usize, cores: usize) -> Self {
        let scheduler = Scheduler::new(cores);
        Self { most_waiting, cores, scheduler, load: watch::Sender::default() }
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
        let share = cores as f64 / self.cores as f64;
        let job = move || {
            ticket.start();
            let started = Instant::now();
            let outcome = work(&|progress| ticket.show(progress));
            let seconds = share * started.elapsed().as_secs_f64();
            ticket
                .load
                .send_modify(|load| load.pace_seconds += (seconds - load.pace_seconds) / 8.0);
            outcome
        };
        self.scheduler.run(cores, job).await?
    }

    /// Admits no more.
    pub(crate) fn close(&self) {
        self.load.send_modify(|load| load.is_closed = true);
    }

    /// Also turns away those that wait.
    pub(crate) fn abandon(&self) {
        self.close();
        self.scheduler.cancel();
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
