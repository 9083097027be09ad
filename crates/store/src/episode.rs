//! What is kept of an agent's work on one task: its episode.

use std::collections::{BTreeMap, BTreeSet};

use fairlap_verdict::{Candidate, Verdict, words};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Message, Tokens};

/// One request to the provider.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// Of HTTP, where there was one.
    pub status: Option<u16>,
    /// A call that has one is not charged to the agent.
    pub error: Option<String>,
    pub seconds: f64,
    pub tokens: Tokens,
    /// As the provider gave it.
    pub usage: Value,
    /// Those of the request that no earlier call of the episode had.
    pub messages: Vec<Message>,
    pub reply: Option<Message>,
    /// Why the reply ended, in the provider's word.
    pub finish: Option<String>,
    /// At the set-up's prices.
    pub spend: Option<f64>,
    /// The reply as a built-in agent sends it back. It is kept until the episode ends, to resume it.
    pub items: Option<Vec<Value>>,
}

/// A candidate that the judge saw before the agent was done.
pub struct Attempt<'a> {
    /// The model calls before it.
    pub turn: u32,
    pub candidate: &'a Candidate,
    pub answer: Answer<'a>,
}

pub enum Answer<'a> {
    Verdict(&'a Verdict),
    /// A tool's name, and what it reported.
    Report(&'a str, &'a str),
}

/// An [`Attempt`] as it is read back.
pub struct StoredAttempt {
    pub turn: u32,
    pub candidate: Option<Candidate>,
    pub verdict: Option<Verdict>,
    /// A tool's name, and what it reported.
    pub report: Option<(String, String)>,
}

pub struct Episode {
    pub submission: Option<Candidate>,
    /// Why there is none, or why the work ended as it did.
    pub reason: Option<String>,
    pub effort: Effort,
    /// What an outside agent printed.
    pub output: Option<String>,
}

/// What an episode took.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Effort {
    pub ending: Ending,
    pub labels: BTreeSet<Label>,
    /// Model calls that were answered.
    pub turns: Option<u32>,
    /// Model calls that failed on the provider's side.
    pub failed_calls: Option<u32>,
    pub checks: Option<u32>,
    pub tokens: Tokens,
    /// The prompt tokens that a cache which never misses would have held.
    pub ideally_cached: Option<u64>,
    pub spend: Option<f64>,
    /// As the limit counts them.
    pub seconds: Option<f64>,
    /// For the provider, the judge and free cores.
    pub waiting_seconds: Option<f64>,
    /// By `tool:NAME` and `skill:NAME`, and `instructions`. One is absent where that cannot be seen.
    pub used: BTreeMap<String, bool>,
    /// What an outside harness gave as its version.
    pub harness: Option<String>,
}

words! {
    /// How an agent's work ended. The work so far is scored, except after the last two, which the
    /// same command does again.
    #[derive(Default, PartialOrd, Ord)]
    Ending {
        #[default]
        Finished,
        TimeLimit,
        TurnLimit,
        TokenLimit,
        SpendLimit,
        /// One that outgrew the model's context is an example.
        Refused,
        /// Its solution file is still judged.
        Failed,
        Outage,
        /// The machine lacks something, or the provider refused the form of every request.
        Unavailable,
    }
    /// What happened on the way.
    #[derive(PartialOrd, Ord)]
    Label {
        /// `refine` says so and goes on. With no candidate at all, the trial is `missing`.
        NoCode,
        /// The last whole answer is taken. Diffs of different files are joined.
        SeveralBlocks,
        /// Only a block that was closed counts.
        CutOff,
        /// It is judged.
        Unfenced,
        /// It is judged.
        Unchanged,
        AbandonedCall,
        /// It counts as a reply without code.
        Filtered,
        /// It counts as a reply without code, but `tools` asks again up to twice.
        EmptyReply,
        /// The candidate is still judged.
        ShrunkPrompt,
    }
}

impl Ending {
    /// Whether the episode says nothing of the agent, and is to be done again.
    pub fn is_void(self) -> bool {
        matches!(self, Self::Outage | Self::Unavailable)
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::Finished => "the agent finished",
            Self::TimeLimit => "the agent reached its time limit",
            Self::TurnLimit => "the agent reached its limit of turns",
            Self::TokenLimit => "the agent reached its limit of tokens",
            Self::SpendLimit => "the agent reached its spending limit",
            Self::Refused => "the provider refused a request",
            Self::Failed => "the agent's program failed",
            Self::Outage => "the provider was out of service",
            Self::Unavailable => "the agent could not work here",
        }
    }
}

impl Label {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::NoCode => "a reply held no code",
            Self::SeveralBlocks => "a reply held several blocks of code",
            Self::CutOff => "a reply was cut off at the limit of output tokens",
            Self::Unfenced => "a reply held code without a fence",
            Self::Unchanged => "the agent handed in the starting code unchanged",
            Self::AbandonedCall => "a call was given up, so its tokens are in no count",
            Self::Filtered => {
                "a reply was refused by the model, or withheld by the provider's filter"
            }
            Self::EmptyReply => "a reply was empty, or held a malformed call",
            Self::ShrunkPrompt => {
                "the prompt's count fell as the conversation grew, so the server may have dropped its start"
            }
        }
    }
}
