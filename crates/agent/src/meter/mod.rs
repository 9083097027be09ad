//! Every model call of an episode passes here, to be counted, retried, kept and held to the limits.

mod replay;
mod retry;
mod sending;
mod stopwatch;
mod transcript;
mod tries;
mod upstream;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use fairlap_sandbox::Deadline;
use replay::Replay;
use retry::Blame;
use stopwatch::Stopwatch;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::RwLock;
use transcript::Transcript;
pub(crate) use upstream::{Request, Response, Upstream, is_of_few_tokens};

use crate::wire::{Finish, Reading};
use crate::{Call, Effort, Ending, Journal, Label, Limits, Message, Tokens, locked};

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
    labels: BTreeSet<Label>,
    /// How many messages the last answered request had, and how many tokens that was said to be.
    last_prompt: Option<(usize, u64)>,
    /// The last, and whether it was for what had been said.
    refusal: Option<(Option<String>, bool)>,
    replay: Replay,
    has_diverged: bool,
    /// The working time of what was replayed.
    earlier_work: Duration,
    /// With estimates, as `charged`.
    spend: Option<f64>,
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
            labels: BTreeSet::new(),
            last_prompt: None,
            refusal: None,
            replay: Replay::default(),
            has_diverged: false,
            earlier_work: Duration::ZERO,
            spend: upstream.as_ref().and_then(|it| it.model.prices).map(|_| 0.0),
            charged: Tokens::sum(&[]),
            used: watched.map(|it| (it.0.clone(), false)).collect(),
            end: None,
        };
        let open_calls = RwLock::default();
        Self { upstream, journal, limits, marks, open_calls, state: state.into() }
    }

    /// The calls of an earlier start, whose replies are given again before any new one is bought.
    pub(crate) fn resume(&self, calls: Vec<Call>) {
        let mut state = locked(&self.state);
        state.failed_calls =
            calls.iter().filter(|it| it.error.is_some() && it.status.is_some()).count() as u32;
        state.replay = Replay::new(calls);
    }

    /// Charges time that the agent worked in an earlier start.
    pub(crate) fn add_earlier_work(&self, time: Duration) {
        locked(&self.state).earlier_work += time;
    }

    /// Whether the stored calls turned out not to fit, so that the episode must start anew.
    pub(crate) fn has_diverged(&self) -> bool {
        let state = locked(&self.state);
        state.has_diverged || state.replay.has_answers()
    }

    pub(crate) fn was_refused(&self) -> bool {
        locked(&self.state).refusal.is_some()
    }

    fn begin_turn(&self) -> bool {
        if self.is_over() {
            return false;
        }
        let mut state = locked(&self.state);
        let Some(ending) = self.limits.reached(state.turns, state.charged.total(), state.spend)
        else {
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
        let spend = match reply {
            Some(_) => self.charge(&mut state, &asked, reading),
            None => self.price(&reading.tokens, reading),
        };
        state.failed_calls += u32::from(matches!(blame, Some(Blame::Passing | Blame::Lasting)));
        let messages = state.transcript.news(asked, reply.as_ref());
        self.note_use(&mut state, &messages);
        let messages = state.replay.unstored(messages);
        drop(state);
        self.journal.add_call(&Call {
            status: *status,
            error: reading.fault.clone(),
            seconds: took.as_secs_f64(),
            tokens: reading.tokens,
            usage: reading.usage.clone(),
            messages,
            finish: reading.finish.clone(),
            spend,
            items: (request.is_resumable && reply.is_some()).then(|| reading.items.clone()),
            reply,
        });
    }

    /// Charges an answered call to the agent, and gives its price.
    fn charge(&self, state: &mut State, asked: &[Message], reading: &Reading) -> Option<f64> {
        let guess = |said: &[Message]| {
            Some((serde_json::json!(said).to_string().len() / BYTES_PER_TOKEN) as u64)
        };
        let input = reading.tokens.input.or_else(|| guess(asked));
        let output =
            reading.tokens.output.or_else(|| guess(std::slice::from_ref(&reading.message)));
        let tokens = Tokens { input, output, ..reading.tokens };
        let price = self.price(&tokens, reading);
        state.charged = Tokens::sum(&[state.charged, tokens]);
        state.spend = state.spend.zip(price).map(|(sum, price)| sum + price);
        state.answered.push(reading.tokens);

        // Only a built-in agent is known to hold one conversation, which never gets shorter.
        let prompt = reading.tokens.prompt().map(|tokens| (asked.len(), tokens));
        let has_shrunk = std::mem::replace(&mut state.last_prompt, prompt)
            .zip(prompt)
            .is_some_and(|(before, now)| now.0 > before.0 && now.1 < before.1);
        let is_built_in = self.upstream.as_ref().is_some_and(|it| it.model.is_for_built_in);
        let labels = [
            (has_shrunk && is_built_in, Label::ShrunkPrompt),
            (reading.ending() == Finish::Filtered, Label::Filtered),
            (reading.is_empty() && is_built_in, Label::EmptyReply),
        ];
        state.labels.extend(labels.into_iter().filter(|it| it.0).map(|it| it.1));
        price
    }

    fn price(&self, tokens: &Tokens, reading: &Reading) -> Option<f64> {
        self.upstream.as_ref()?.model.prices?.of_call(tokens, &reading.usage)
    }

    fn note_use(&self, state: &mut State, sent: &[Message]) {
        let is_sent = |mark: &str| sent.iter().any(|it| it.text.contains(mark));
        for (name, _) in self.marks.iter().filter(|(_, mark)| is_sent(mark)) {
            state.used.insert(name.clone(), true);
        }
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
        let state = locked(&self.state);
        state.earlier_work + state.stopwatch.working(Instant::now())
    }

    /// Those that were answered.
    pub(crate) fn turns(&self) -> u32 {
        locked(&self.state).answered.len() as u32
    }

    /// Ends the episode, waits for the calls in flight, and sums up. With the reason for the ending.
    pub(crate) fn close(&self, has_own_answer: bool) -> (Effort, Option<String>) {
        self.end(Ending::Finished, None);
        let _all_ended = self.open_calls.blocking_write();
        // A server that takes none of the agent's requests says nothing of its model.
        let refusal = locked(&self.state).refusal.clone();
        if let (Some((fault, false)), 0, false) = (refusal, self.turns(), has_own_answer) {
            let reason = fault.map(|it| format!("the provider refused its first request: {it}"));
            self.end(Ending::Unavailable, reason);
        }
        let (state, now) = (locked(&self.state), Instant::now());
        let (ending, reason, _) = state.end.clone().expect("it was just ended");
        let model = self.upstream.as_ref().map(|it| &it.model);
        let has_abandoned = state.labels.contains(&Label::AbandonedCall);
        let is_known = model.is_some() && !(has_abandoned && state.answered.is_empty());
        let tokens = if is_known { Tokens::sum(&state.answered) } else { Tokens::default() };
        let effort = Effort {
            ending,
            labels: state.labels.clone(),
            turns: model.map(|_| state.answered.len() as u32),
            failed_calls: model.map(|_| state.failed_calls),
            tokens,
            ideally_cached: model.and_then(|_| Tokens::ideally_cached(&state.answered)),
            spend: state.spend.filter(|_| tokens.total().is_some()),
            seconds: Some((state.earlier_work + state.stopwatch.working(now)).as_secs_f64()),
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
