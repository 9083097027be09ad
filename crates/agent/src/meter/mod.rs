//! Every model call of an episode passes here, to be counted, retried, kept and held to the limits.

mod retry;
mod stopwatch;
mod transcript;
mod upstream;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use fairlap_sandbox::Deadline;
use retry::Blame;
use stopwatch::Stopwatch;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::RwLock;
use transcript::Transcript;
pub(crate) use upstream::{FEW_TOKENS, Request, Response, Upstream};

use crate::{Call, Effort, Ending, Journal, Label, Limits, Message, Tokens, locked};

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// A call may outlast the episode by this much, so that its tokens are counted.
const GRACE: Duration = Duration::from_secs(30);
/// For the limits alone, where a server gives no counts.
const BYTES_PER_TOKEN: usize = 4;

pub(crate) struct Meter {
    pub(crate) upstream: Option<Arc<Upstream>>,
    pub(crate) journal: Arc<dyn Journal>,
    limits: Limits,
    /// By intervention, words that show it to have reached the model.
    marks: Vec<(String, String)>,
    /// Each call in flight reads it.
    open_calls: RwLock<()>,
    state: Mutex<State>,
}

struct State {
    stopwatch: Stopwatch,
    transcript: Transcript,
    /// Those in flight too.
    turns: u32,
    failed_calls: u32,
    answered: Vec<Tokens>,
    has_abandoned: bool,
    /// With estimates in the place of what is unknown.
    charged: Tokens,
    used: BTreeMap<String, bool>,
    end: Option<(Ending, Option<String>, Instant)>,
}

/// One thread serves all trials, and leaves the cores to the judge.
pub(crate) fn runtime() -> &'static Runtime {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    RUNTIME.get_or_init(|| {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        runtime.expect("a thread can be started")
    })
}

impl Meter {
    pub(crate) fn new(
        upstream: Option<Arc<Upstream>>,
        journal: Arc<dyn Journal>,
        limits: Limits,
        marks: Vec<(String, String)>,
    ) -> Self {
        let watched = marks.iter().filter(|_| upstream.is_some());
        let state = State {
            stopwatch: Stopwatch::new(Instant::now()),
            transcript: Transcript::default(),
            turns: 0,
            failed_calls: 0,
            answered: Vec::new(),
            has_abandoned: false,
            charged: Tokens::sum(&[]),
            used: watched.map(|it| (it.0.clone(), false)).collect(),
            end: None,
        };
        let open_calls = RwLock::default();
        Self { upstream, journal, limits, marks, open_calls, state: state.into() }
    }

    /// A reply, or the provider's refusal of this request. `None` once the episode is over.
    pub(crate) async fn call(&self, mut request: Request) -> Option<Response> {
        let (upstream, _open_call) = (self.upstream.as_deref()?, self.open_calls.read().await);
        if !self.begin_turn(upstream) {
            return None;
        }
        upstream.apply_settings(&mut request);
        self.set_waiting(true);
        let (response, worked) = self.send_with_retries(upstream, &request).await.unzip();
        locked(&self.state).stopwatch.resume(Instant::now(), worked.unwrap_or_default());
        if self.is_over() { None } else { response.flatten() }
    }

    /// With the time that the last try took, unless that was the provider's loss.
    async fn send_with_retries(
        &self,
        upstream: &Upstream,
        request: &Request,
    ) -> Option<(Option<Response>, Duration)> {
        let (mut delay, mut is_in_service) = (Duration::ZERO, false);
        for failures in 1.. {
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
            let is_outage = match (response.blame, response.status) {
                (None, _) => return Some((Some(response), took)),
                (Some(Blame::Passing), _) if response.hint > Some(retry::LONGEST_HINT) => true,
                (Some(Blame::Passing), _) if failures <= upstream.model.retries => false,
                // A request can break a server that serves others. It gets one more try.
                (Some(Blame::Passing), Some(500)) if !is_in_service => {
                    is_in_service = upstream.examine().await.is_none();
                    !is_in_service
                }
                (Some(Blame::Passing), Some(500)) => return Some((Some(response), took)),
                (Some(Blame::Passing | Blame::Lasting), _) => true,
                // An expired key and a spending cap come as refusals too.
                (Some(Blame::Request), _) => match upstream.examine().await {
                    Some((Blame::Request | Blame::Lasting, _)) => true,
                    _ => return Some((Some(response), took)),
                },
            };
            if is_outage {
                self.end(Ending::Outage, response.reading.fault);
                break;
            }
            let lot = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
            delay = retry::backoff(failures, lot);
            upstream.hold_back(response.hint.unwrap_or_default());
        }
        None
    }

    /// `None` once the episode is over.
    async fn await_turn(&self, upstream: &Upstream, earliest: Instant) -> Option<()> {
        while let Some(left) =
            upstream.not_before().max(earliest).checked_duration_since(Instant::now())
        {
            if self.is_over() {
                return None;
            }
            tokio::time::sleep(left.min(LOOK_INTERVAL)).await;
        }
        Some(())
    }

    /// The model took too long, unless its server has stalled.
    async fn abandon(&self, upstream: &Upstream, request: &Request, took: Duration) {
        self.count(request, &Response::abandoned(), took);
        locked(&self.state).has_abandoned = true;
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

    fn begin_turn(&self, upstream: &Upstream) -> bool {
        if self.is_over() {
            return false;
        }
        let mut state = locked(&self.state);
        let spend = upstream.model.prices.and_then(|it| it.of(&state.charged));
        let Some(ending) = self.limits.reached(state.turns, state.charged.total(), spend) else {
            state.turns += 1;
            return true;
        };
        drop(state);
        self.end(ending, None);
        false
    }

    fn count(&self, request: &Request, response: &Response, took: Duration) {
        let Response { status, reading, blame, .. } = response;
        let reply = blame.is_none().then(|| reading.message.clone());
        let (asked, mut state) = (request.provider.messages(&request.body), locked(&self.state));
        if let Some(reply) = &reply {
            let guess = |said: &[Message]| {
                Some((serde_json::json!(said).to_string().len() / BYTES_PER_TOKEN) as u64)
            };
            let input = reading.tokens.input.or_else(|| guess(&asked));
            let output = reading.tokens.output.or_else(|| guess(std::slice::from_ref(reply)));
            state.charged =
                Tokens::sum(&[state.charged, Tokens { input, output, ..reading.tokens }]);
            state.answered.push(reading.tokens);
        }
        state.failed_calls += u32::from(matches!(blame, Some(Blame::Passing | Blame::Lasting)));
        let messages = state.transcript.news(asked, reply.as_ref());
        let is_sent = |mark: &str| messages.iter().any(|it| it.text.contains(mark));
        for (name, _) in self.marks.iter().filter(|(_, mark)| is_sent(mark)) {
            state.used.insert(name.clone(), true);
        }
        drop(state);
        let (error, usage) = (reading.fault.clone(), reading.usage.clone());
        self.journal.add_call(&Call {
            status: *status,
            error,
            seconds: took.as_secs_f64(),
            tokens: reading.tokens,
            usage,
            messages,
            reply,
        });
    }

    /// The first ending stands, unless a later one voids the episode.
    pub(crate) fn end(&self, ending: Ending, reason: Option<String>) {
        let mut state = locked(&self.state);
        if state.end.as_ref().is_none_or(|it| ending.is_void() && !it.0.is_void()) {
            state.end = Some((ending, reason, Instant::now()));
        }
    }

    pub(crate) fn ending(&self) -> Option<Ending> {
        Some(locked(&self.state).end.as_ref()?.0)
    }

    /// `wait` gives its result, and how much of its time was work.
    pub(crate) fn waiting_for<T, E>(
        &self,
        wait: impl FnOnce() -> Result<(T, Duration), E>,
    ) -> Result<T, E> {
        self.set_waiting(true);
        let outcome = wait();
        let worked = outcome.as_ref().map_or(Duration::ZERO, |it| it.1);
        locked(&self.state).stopwatch.resume(Instant::now(), worked);
        outcome.map(|it| it.0)
    }

    pub(crate) fn working(&self) -> Duration {
        locked(&self.state).stopwatch.working(Instant::now())
    }

    /// Those that were answered.
    pub(crate) fn turns(&self) -> u32 {
        locked(&self.state).answered.len() as u32
    }

    /// Ends the episode, waits for the calls in flight, and sums up. With the reason for the ending.
    pub(crate) fn close(&self) -> (Effort, Option<String>) {
        self.end(Ending::Finished, None);
        let _all_ended = self.open_calls.blocking_write();
        let (state, now) = (locked(&self.state), Instant::now());
        let (ending, reason, _) = state.end.clone().expect("it was just ended");
        let model = self.upstream.as_ref().map(|it| &it.model);
        let is_known = model.is_some() && !(state.has_abandoned && state.answered.is_empty());
        let tokens = if is_known { Tokens::sum(&state.answered) } else { Tokens::default() };
        let effort = Effort {
            ending,
            labels: state.has_abandoned.then_some(Label::AbandonedCall).into_iter().collect(),
            turns: model.map(|_| state.answered.len() as u32),
            failed_calls: model.map(|_| state.failed_calls),
            tokens,
            ideally_cached: model.and_then(|_| Tokens::ideally_cached(&state.answered)),
            spend: model.and_then(|it| it.prices?.of(&tokens)),
            seconds: Some(state.stopwatch.working(now).as_secs_f64()),
            waiting_seconds: Some(state.stopwatch.waiting(now).as_secs_f64()),
            used: state.used.clone(),
            ..Effort::default()
        };
        (effort, reason)
    }
}

impl Deadline for Meter {
    fn is_over(&self) -> bool {
        if self.working() >= self.limits.time() {
            self.end(Ending::TimeLimit, None);
        }
        self.ending().is_some() || self.journal.is_stopping()
    }

    fn set_waiting(&self, is_waiting: bool) {
        let stopwatch = &mut locked(&self.state).stopwatch;
        if is_waiting {
            stopwatch.pause(Instant::now())
        } else {
            stopwatch.resume(Instant::now(), Duration::ZERO)
        }
    }
}
