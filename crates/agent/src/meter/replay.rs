//! The stored calls of an episode that was cut short, which a built-in agent is given in place of new ones.

use std::collections::VecDeque;

use crate::{Call, Message};

#[derive(Default)]
pub(super) struct Replay {
    calls: VecDeque<Call>,
    /// Of the next request, stored already with a try that failed.
    stored_messages: Vec<Message>,
}

pub(super) enum Replayed {
    Answer(Box<Call>),
    /// The agent now says something else than it did, so the stored reply is no answer to it.
    Diverged,
    Over,
}

impl Replay {
    pub(super) fn new(calls: Vec<Call>) -> Self {
        Self { calls: calls.into(), stored_messages: Vec::new() }
    }

    pub(super) fn has_answers(&self) -> bool {
        self.calls.iter().any(|call| call.error.is_none())
    }

    /// `news` gives the messages that are new in the request, given its reply.
    pub(super) fn next(&mut self, news: impl FnOnce(Option<&Message>) -> Vec<Message>) -> Replayed {
        let mut stored = Vec::new();
        while let Some(mut call) = self.calls.pop_front() {
            stored.append(&mut call.messages);
            if call.error.is_some() {
                continue;
            }
            call.messages = news(call.reply.as_ref());
            let is_alike = stored.iter().map(gist).eq(call.messages.iter().map(gist));
            return if is_alike { Replayed::Answer(call.into()) } else { Replayed::Diverged };
        }
        self.stored_messages.append(&mut stored);
        Replayed::Over
    }

    /// Those of `messages` that the run folder lacks.
    pub(super) fn unstored(&mut self, mut messages: Vec<Message>) -> Vec<Message> {
        let stored = std::mem::take(&mut self.stored_messages);
        let same = stored.iter().zip(&messages).take_while(|(old, new)| old == new).count();
        messages.split_off(same)
    }
}

/// A command that is run again prints other times.
fn gist(message: &Message) -> String {
    message.text.replace(|it: char| it.is_ascii_digit() || it.is_whitespace(), "")
}
