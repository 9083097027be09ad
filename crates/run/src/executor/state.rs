//! What all of a run's threads share: the folder, the scheduler, and whether to stop.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use fairlap_agent::{Journal, locked};
use fairlap_judge::interruption_flag;
use fairlap_store::{Attempt, Call, EpisodeId, RunFolder};

use super::queue::JudgeQueue;
use crate::{Error, Scheduler};

pub(super) struct RunState {
    folder: Mutex<RunFolder>,
    pub(super) scheduler: Scheduler,
    pub(super) queue: JudgeQueue,
    /// The first, which ends the run.
    failure: Mutex<Option<Error>>,
    tokens: AtomicU64,
    spend: Mutex<f64>,
}

pub(super) struct EpisodeJournal {
    pub(super) state: Arc<RunState>,
    pub(super) episode: EpisodeId,
}

impl RunState {
    /// `slots` is how many verdicts there are cores for.
    pub(super) fn new(folder: RunFolder, slots: usize) -> crate::Result<Self> {
        Ok(Self {
            spend: folder.spend()?.into(),
            folder: folder.into(),
            scheduler: Scheduler::new(slots),
            queue: JudgeQueue::new(slots),
            failure: None.into(),
            tokens: 0.into(),
        })
    }

    /// Since the run's first start.
    pub(super) fn spend(&self) -> f64 {
        *locked(&self.spend)
    }

    pub(super) fn folder(&self) -> MutexGuard<'_, RunFolder> {
        locked(&self.folder)
    }

    /// Since this start.
    pub(super) fn tokens(&self) -> u64 {
        self.tokens.load(Ordering::Relaxed)
    }

    /// An error ends the run, and cancels the judge's other work.
    pub(super) fn stop_on<T>(&self, outcome: Result<T, impl Into<Error>>) -> Option<T> {
        let stop = |error| {
            locked(&self.failure).get_or_insert(error);
            self.scheduler.cancel();
        };
        outcome.map_err(|error| stop(error.into())).ok()
    }

    pub(super) fn is_stopping(&self) -> bool {
        interruption_flag().load(Ordering::Relaxed) || locked(&self.failure).is_some()
    }

    /// Once all work has ended.
    pub(super) fn failure(&self) -> Option<Error> {
        let failure = locked(&self.failure).take();
        failure.or_else(|| self.is_stopping().then(|| fairlap_judge::Error::Interrupted.into()))
    }
}

impl Journal for EpisodeJournal {
    fn add_call(&self, call: &Call) {
        self.state.tokens.fetch_add(call.tokens.total().unwrap_or(0), Ordering::Relaxed);
        *locked(&self.state.spend) += call.spend.unwrap_or(0.0);
        self.state.stop_on(self.state.folder().add_call(self.episode, call));
    }

    fn add_attempt(&self, attempt: &Attempt) {
        self.state.stop_on(self.state.folder().add_attempt(self.episode, attempt));
    }

    fn is_stopping(&self) -> bool {
        self.state.is_stopping()
    }
}
