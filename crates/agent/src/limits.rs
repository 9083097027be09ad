//! What one trial may take.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Ending;

const USUAL_SECONDS: f64 = 3600.0;
const MOST_SECONDS: f64 = 1e7;

/// Turns, tokens and spend are checked before each call, so the last call can pass a limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of limits")]
pub struct Limits {
    /// The time of the model's replies, the agent's commands and its checks. A tool's report costs
    /// at most 2 s. Failed calls and waiting for cores cost nothing. Default: 3,600.
    pub seconds: Option<f64>,
    /// The number of model calls.
    pub turns: Option<u32>,
    /// All tokens together. If the server counts none, four bytes of text count as a token.
    pub tokens: Option<u64>,
    /// What those tokens cost at the set-up's `prices`.
    pub spend: Option<f64>,
}

impl Limits {
    pub fn time(&self) -> Duration {
        Duration::from_secs_f64(self.seconds.unwrap_or(USUAL_SECONDS).min(MOST_SECONDS))
    }

    /// The limit that forbids another call.
    pub(crate) fn reached(
        &self,
        turns: u32,
        tokens: Option<u64>,
        spend: Option<f64>,
    ) -> Option<Ending> {
        let limits = [
            (self.turns.is_some_and(|it| turns >= it), Ending::TurnLimit),
            (self.tokens.is_some() && tokens >= self.tokens, Ending::TokenLimit),
            (self.spend.is_some() && spend >= self.spend, Ending::SpendLimit),
        ];
        limits.into_iter().find_map(|(is_reached, ending)| is_reached.then_some(ending))
    }

    /// The key of one that is not above zero.
    pub(crate) fn first_empty(&self) -> Option<&'static str> {
        let all = [
            ("limits.seconds", self.seconds),
            ("limits.turns", self.turns.map(f64::from)),
            ("limits.tokens", self.tokens.map(|it| it as f64)),
            ("limits.spend", self.spend),
        ];
        let is_empty = |limit: f64| limit <= 0.0 || !limit.is_finite();
        all.into_iter().find(|it| it.1.is_some_and(is_empty)).map(|it| it.0)
    }
}
