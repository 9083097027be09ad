//! The run folder, as all of a run's threads share it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use fairlap_agent::{Journal, locked};
use fairlap_judge::interruption_flag;
use fairlap_store::{Attempt, Call, EpisodeId, RunFolder};

use crate::Error;

pub(super) struct Ledger {
    folder: Mutex<RunFolder>,
    /// The first, which ends the run.
    failure: Mutex<Option<Error>>,
    tokens: AtomicU64,
}

/// One episode's part.
pub(super) struct Page {
    pub(super) ledger: Arc<Ledger>,
    pub(super) episode: EpisodeId,
}

impl Ledger {
    pub(super) fn new(folder: RunFolder) -> Self {
        Self { folder: folder.into(), failure: Mutex::default(), tokens: AtomicU64::default() }
    }

    pub(super) fn folder(&self) -> MutexGuard<'_, RunFolder> {
        locked(&self.folder)
    }

    /// Since this start.
    pub(super) fn tokens(&self) -> u64 {
        self.tokens.load(Ordering::Relaxed)
    }

    pub(super) fn stop_on<T>(&self, outcome: Result<T, impl Into<Error>>) -> Option<T> {
        outcome.map_err(|error| _ = locked(&self.failure).get_or_insert(error.into())).ok()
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

impl Journal for Page {
    fn add_call(&self, call: &Call) {
        self.ledger.tokens.fetch_add(call.tokens.total().unwrap_or(0), Ordering::Relaxed);
        self.ledger.stop_on(self.ledger.folder().add_call(self.episode, call));
    }

    fn add_attempt(&self, attempt: &Attempt) {
        self.ledger.stop_on(self.ledger.folder().add_attempt(self.episode, attempt));
    }

    fn is_stopping(&self) -> bool {
        self.ledger.is_stopping()
    }
}
