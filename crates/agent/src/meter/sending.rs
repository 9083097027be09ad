//! Gets one call answered: from the store, or from the provider with all its tries.

use std::time::{Duration, Instant};

use fairlap_sandbox::Deadline;

use super::replay::Replayed;
use super::tries::{Failure, Next, Tries};
use super::upstream::{Request, Response, Upstream};
use super::{Meter, State};
use crate::wire::Reading;
use crate::{Call, Ending, Label, locked};

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// A call may outlast the episode by this much, so that its tokens are counted.
const GRACE: Duration = Duration::from_secs(30);
/// Over this long, trials come back that another's rate limit has held.
const RETURN_SPREAD: Duration = Duration::from_millis(500);

impl Meter {
    /// A reply, or the provider's refusal of this request. `None` once the episode is over.
    pub(crate) async fn call(&self, mut request: Request) -> Option<Response> {
        let (upstream, _open_call) = (self.upstream.as_deref()?, self.open_calls.read().await);
        if !self.begin_turn() {
            return None;
        }
        if let Some(replayed) = self.replay(&request) {
            return replayed.filter(|_| !self.is_over());
        }
        upstream.apply_settings(&mut request);
        self.set_waiting(true);
        let (response, worked) = self.send_with_retries(upstream, &request).await.unzip();
        locked(&self.state).stopwatch.resume(Instant::now(), worked.unwrap_or_default());
        if self.is_over() { None } else { response.flatten() }
    }

    /// `None` once all stored calls have been given.
    fn replay(&self, request: &Request) -> Option<Option<Response>> {
        let asked = || request.provider.messages(&request.body);
        let mut state = locked(&self.state);
        let State { replay, transcript, .. } = &mut *state;
        let call = match replay.next(|reply| transcript.news(asked(), reply)) {
            Replayed::Over => return None,
            Replayed::Answer(call) => *call,
            Replayed::Diverged => {
                state.has_diverged = true;
                drop(state);
                self.end(Ending::Unavailable, None);
                return Some(None);
            }
        };
        let Call { tokens, usage, finish, .. } = call;
        let (items, message) = (call.items.unwrap_or_default(), call.reply.unwrap_or_default());
        let reading = Reading { items, message, finish, usage, tokens, ..Reading::default() };
        state.earlier_work += Duration::try_from_secs_f64(call.seconds).unwrap_or_default();
        self.charge(&mut state, &asked(), &reading);
        self.note_use(&mut state, &call.messages);
        Some(Some(Response { status: call.status, reading, ..Response::default() }))
    }

    /// With the time that the last try took, unless that was the provider's loss.
    async fn send_with_retries(
        &self,
        upstream: &Upstream,
        request: &Request,
    ) -> Option<(Option<Response>, Duration)> {
        let (mut delay, mut tries) = (Duration::ZERO, Tries::new(upstream.model.retries));
        loop {
            self.await_turn(upstream, Instant::now() + delay).await?;
            let started = Instant::now();
            let response = tokio::select! {
                response = upstream.send(request) => Some(response),
                () = self.wait_until_too_late(started) => None,
            };
            let took = started.elapsed();
            let Some(response) = response else {
                self.abandon(upstream, request, took).await;
                return Some((None, took));
            };
            self.count(request, &response, took);
            let Some(blame) = response.blame else { return Some((Some(response), took)) };
            let failure =
                Failure { blame, status: response.meant_status, hint: response.hint, took };
            let mut next = tries.failed(failure, lot());
            if next == Next::Examine {
                next = tries.examined(failure, upstream.examine().await.map(|it| it.0), lot());
            }
            match next {
                Next::RetryAfter(wait) => delay = wait,
                Next::Outage => {
                    self.end(Ending::Outage, response.reading.fault);
                    return None;
                }
                Next::Refused | Next::Examine => {
                    self.note_refusal(&response);
                    return Some((Some(response), took));
                }
            }
            upstream.hold_back(response.hint.unwrap_or_default());
        }
    }

    fn note_refusal(&self, response: &Response) {
        let mut state = locked(&self.state);
        state.refusal = Some((response.reading.fault.clone(), response.is_of_the_conversation()));
        state.labels.extend(response.is_filtered().then_some(Label::Filtered));
    }

    /// `None` once the episode is over.
    async fn await_turn(&self, upstream: &Upstream, mut earliest: Instant) -> Option<()> {
        let spread = RETURN_SPREAD.mul_f64(lot());
        loop {
            let (now, not_before) = (Instant::now(), upstream.not_before());
            if not_before > now {
                earliest = earliest.max(not_before + spread);
            }
            let Some(left) = earliest.checked_duration_since(now) else { return Some(()) };
            if self.is_over() {
                return None;
            }
            tokio::time::sleep(left.min(LOOK_INTERVAL)).await;
        }
    }

    /// The model took too long, unless its server has stalled.
    async fn abandon(&self, upstream: &Upstream, request: &Request, took: Duration) {
        self.count(request, &Response::abandoned(), took);
        locked(&self.state).labels.insert(Label::AbandonedCall);
        if !self.is_over()
            && let Some((_, fault)) = upstream.examine().await
        {
            self.end(Ending::Outage, Some(fault));
        }
    }

    async fn wait_until_too_late(&self, started: Instant) {
        let limit = self.limits.time();
        let (left, grace) = (limit.saturating_sub(self.working()), GRACE.min(limit));
        let ended = || locked(&self.state).end.as_ref().map(|it| it.2);
        while !self.journal.is_stopping()
            && started.elapsed() < left + grace
            && ended().is_none_or(|it| it.elapsed() < grace)
        {
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }
}

/// From 0 to 1.
fn lot() -> f64 {
    f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX)
}
