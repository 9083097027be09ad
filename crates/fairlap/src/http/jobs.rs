//! Verdicts that a client polls for. It reads no clock of its own.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fairlap_agent::locked;
use fairlap_verdict::Verdict;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::reply::status_of;
use crate::service::{Refusal, Result};

/// A job that nobody has asked about for this long is cancelled and forgotten.
const FORGET_AFTER: Duration = Duration::from_secs(600);
const MOST_KEPT: usize = 4096;

#[derive(Default)]
pub(crate) struct Jobs(Mutex<HashMap<String, Entry>>);

struct Entry {
    stage: watch::Receiver<Option<String>>,
    outcome: watch::Receiver<Option<Result<Verdict>>>,
    work: JoinHandle<()>,
    last_asked: Instant,
    is_collected: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Job {
    pub(super) id: String,
    state: JobState,
    /// What a running job is doing.
    stage: Option<String>,
    /// Once it is `done`.
    verdict: Option<Verdict>,
    /// Once it has `failed`: what `POST /v1/judge` would have said, and with which status.
    error: Option<String>,
    error_status: Option<u16>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum JobState {
    Queued,
    Running,
    Done,
    Failed,
}

impl Jobs {
    pub(super) fn start(
        &self,
        stage: watch::Receiver<Option<String>>,
        work: impl Future<Output = Result<Verdict>> + Send + 'static,
        now: Instant,
    ) -> Result<Job> {
        let id = new_id()?;
        let mut jobs = locked(&self.0);
        if jobs.len() >= MOST_KEPT {
            let collected = jobs.iter().filter(|it| it.1.is_collected);
            let oldest = collected.min_by_key(|it| it.1.last_asked).map(|it| it.0.clone());
            jobs.remove(&oldest.ok_or(Refusal::Busy(60))?);
        }
        let (report, outcome) = watch::channel(None);
        let work = tokio::spawn(async move { drop(report.send(Some(work.await))) });
        let entry = Entry { stage, outcome, work, last_asked: now, is_collected: false };
        let job = entry.job(&id);
        jobs.insert(id, entry);
        Ok(job)
    }

    /// Answers early if the job ends.
    pub(super) async fn poll(&self, id: &str, wait: Duration, now: Instant) -> Result<Job> {
        let mut outcome = self.with(id, |entry| {
            entry.last_asked = now;
            entry.outcome.clone()
        })?;
        let _ = tokio::time::timeout(wait, outcome.wait_for(Option::is_some)).await;
        self.with(id, |entry| {
            entry.is_collected = entry.outcome.borrow().is_some();
            entry.job(id)
        })
    }

    pub(super) fn cancel(&self, id: &str) -> Result<()> {
        locked(&self.0).remove(id).map(drop).ok_or_else(unknown)
    }

    pub(super) fn forget_abandoned(&self, now: Instant) {
        locked(&self.0).retain(|_, it| now - it.last_asked < FORGET_AFTER);
    }

    pub(super) fn are_collected(&self) -> bool {
        locked(&self.0).values().all(|it| it.is_collected)
    }

    fn with<T>(&self, id: &str, look: impl FnOnce(&mut Entry) -> T) -> Result<T> {
        locked(&self.0).get_mut(id).map(look).ok_or_else(unknown)
    }
}

fn unknown() -> Refusal {
    let minutes = FORGET_AFTER.as_secs() / 60;
    Refusal::Unknown(format!(
        "there is no such job; one is forgotten when it is deleted, or not asked about for {minutes} minutes"
    ))
}

impl Entry {
    fn job(&self, id: &str) -> Job {
        let stage = self.stage.borrow().clone();
        let (state, verdict, refusal) = match self.outcome.borrow().clone() {
            Some(Ok(verdict)) => (JobState::Done, Some(verdict), None),
            Some(Err(refusal)) => (JobState::Failed, None, Some(refusal)),
            None if stage.is_some() => (JobState::Running, None, None),
            None => (JobState::Queued, None, None),
        };
        Job {
            id: id.to_owned(),
            stage: stage.filter(|_| matches!(state, JobState::Running)),
            state,
            verdict,
            error: refusal.as_ref().map(ToString::to_string),
            error_status: refusal.as_ref().map(|it| status_of(it).as_u16()),
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.work.abort();
    }
}

pub(super) fn new_id() -> Result<String> {
    let mut id = [0; 16];
    getrandom::fill(&mut id).map_err(|error| Refusal::Broken(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(id)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_job_lives_while_it_is_asked_about_and_is_cancelled_once_it_is_not() {
        let (jobs, start) = (Jobs::default(), Instant::now());
        let (held, released) = tokio::sync::oneshot::channel::<()>();
        let work = async move {
            let _held = held;
            std::future::pending().await
        };
        let id = jobs.start(watch::channel(None).1, work, start).unwrap().id;
        jobs.poll(&id, Duration::ZERO, start + FORGET_AFTER / 2).await.unwrap();
        jobs.forget_abandoned(start + FORGET_AFTER);
        assert!(!jobs.are_collected());
        jobs.forget_abandoned(start + 2 * FORGET_AFTER);
        assert!(released.await.is_err());
        assert_eq!(jobs.cancel(&id), Err(unknown()));
    }
}
