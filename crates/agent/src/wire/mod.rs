//! The providers' wire formats, one module each.

mod chat;
mod events;
mod finish;
mod gemini;
mod json;
mod messages;
mod provider;
mod responses;
#[cfg(test)]
mod tests;

pub(crate) use chat::CHAT;
pub(crate) use events::{is_event_stream, without_usage_chunk};
pub(crate) use finish::Finish;
pub(crate) use gemini::GEMINI;
pub(crate) use json::merge;
pub(crate) use messages::{MESSAGES, written_for_an_hour};
pub(crate) use provider::{Provider, Reading, Sampling, ToolSpec, complaint};
pub(crate) use responses::RESPONSES;

pub(crate) static PROVIDERS: [&Provider; 4] = [&CHAT, &RESPONSES, &MESSAGES, &GEMINI];
