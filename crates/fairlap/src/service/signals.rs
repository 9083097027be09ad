//! The signals that stop a service.

use std::sync::atomic::Ordering;

use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Service;
use crate::failure::{Failure, Result};
use crate::judging;

pub(crate) struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hangup: Option<Signal>,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Stop {
    AfterWork,
    AtOnce,
}

impl Signals {
    pub(crate) fn catch() -> Result<Self> {
        let catch = |kind| {
            signal(kind)
                .map_err(|error| Failure::undecided(format!("cannot catch signals: {error}")))
        };
        Ok(Self {
            hangup: (!judging::ignores_hangups())
                .then(|| catch(SignalKind::hangup()))
                .transpose()?,
            terminate: catch(SignalKind::terminate())?,
            interrupt: catch(SignalKind::interrupt())?,
        })
    }

    pub(crate) async fn next(&mut self) -> Stop {
        tokio::select! {
            _ = self.terminate.recv() => Stop::AfterWork,
            _ = self.interrupt.recv() => Stop::AtOnce,
            Some(()) = async { self.hangup.as_mut()?.recv().await } => Stop::AtOnce,
        }
    }
}

impl Service {
    /// Ends once every worker is dead and its files are gone.
    pub(crate) async fn cancel_all(&self) {
        self.queue.abandon();
        fairlap_judge::interruption_flag().store(true, Ordering::Relaxed);
        self.queue.emptied().await;
    }
}
