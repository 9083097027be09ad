//! What every wire format supplies, and how a reply is read with that.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::events::{self, is_event_stream};
use super::finish::Finish;
use super::json::{list, text_of};
use crate::{Message, Role, Tokens, ToolCall};

/// What its maker's own SDK assumes.
pub(crate) struct Provider {
    pub(crate) name: &'static str,
    pub(crate) base_url: &'static str,
    pub(crate) url_variable: &'static str,
    pub(crate) key_variable: &'static str,
    /// The header, and what comes before the key in it.
    pub(crate) key_header: (&'static str, &'static str),
    /// After the base URL.
    pub(crate) path: &'static str,
    pub(crate) format: &'static dyn Format,
}

pub(crate) struct ToolSpec {
    pub(crate) name: String,
    pub(crate) purpose: &'static str,
    /// The one text that it takes.
    pub(crate) parameter: Option<&'static str>,
}

/// What the set-up decides, whatever a harness asks for.
pub(crate) struct Sampling<'a> {
    pub(crate) model: &'a str,
    pub(crate) temperature: Option<f64>,
    pub(crate) max_output_tokens: Option<u64>,
    /// Whether the model is one of OpenAI's, by its name or its host.
    pub(crate) is_openais: bool,
}

/// An item is one entry of a conversation, as the format itself has it.
pub(crate) trait Format: Sync {
    fn request(&self, system: &str, items: &[Value], tools: &[ToolSpec]) -> Value;
    /// Asks for the reply as a stream. Gives the path, where that is another.
    fn stream(&self, request: &mut Value) -> Option<&'static str> {
        request["stream"] = true.into();
        None
    }
    /// Asks that the prompt be cached, where the provider does not do that unasked.
    fn cache(&self, _request: &mut Value) {}
    fn user_item(&self, text: &str) -> Value {
        json!({ "role": "user", "content": text })
    }
    fn result_items(&self, results: &[(ToolCall, String)]) -> Vec<Value>;
    /// Also takes out the provider's own tools that would reach the web.
    fn impose(&self, sampling: &Sampling, request: &mut Value);
    /// The system prompt and the items of a request.
    fn parts<'a>(&self, request: &'a Value) -> (&'a Value, &'a Value);
    fn pieces(&self, item: &Value) -> Vec<Message>;

    /// What would have come without streaming, and whether the stream was complete.
    fn assemble(&self, events: &[Value]) -> (Value, bool);
    /// To be sent back unchanged, signatures and all. `None` where this is no reply.
    fn reply_items(&self, reply: &Value) -> Option<Vec<Value>>;
    /// Less what the provider would refuse, as it does parts of a reply that was cut off.
    fn fit_to_resend(&self, items: Vec<Value>) -> Vec<Value> {
        items
    }
    /// Why it ended, in the provider's word.
    fn finish<'a>(&self, reply: &'a Value) -> Option<&'a str>;
    fn usage<'a>(&self, reply: &'a Value) -> &'a Value {
        &reply["usage"]
    }
    fn tokens(&self, usage: &Value) -> Tokens;
}

#[derive(Debug, Default)]
pub(crate) struct Reading {
    pub(crate) items: Vec<Value>,
    pub(crate) message: Message,
    /// Why it ended, in the provider's word.
    pub(crate) finish: Option<String>,
    pub(crate) usage: Value,
    pub(crate) tokens: Tokens,
    /// Why this is no whole reply.
    pub(crate) fault: Option<String>,
    /// The provider's own, with its code.
    pub(crate) error: Value,
}

impl Reading {
    pub(crate) fn ending(&self) -> Finish {
        Finish::of(self.finish.as_deref())
    }

    pub(crate) fn is_cut_off(&self) -> bool {
        self.ending() == Finish::CutOff
    }

    /// Whether it gives nothing to go on with, for no other reason.
    pub(crate) fn is_empty(&self) -> bool {
        let has_nothing = self.message.text.trim().is_empty();
        self.message.calls.is_empty()
            && (self.ending() == Finish::Malformed || self.ending() == Finish::Whole && has_nothing)
    }
}

impl Provider {
    pub(crate) fn messages(&self, request: &Value) -> Vec<Message> {
        let (system, items) = self.format.parts(request);
        let plain = items.as_str().map(|it| Message::new(Role::User, it));
        let pieces = list(items).iter().flat_map(|it| self.format.pieces(it));
        joined([Message::new(Role::System, text_of(system))].into_iter().chain(plain).chain(pieces))
    }

    /// The body of a response that claims success, streamed or not.
    pub(crate) fn read(&self, body: &str) -> Reading {
        let format = self.format;
        let events = match serde_json::from_str(body) {
            Ok(Value::Array(chunks)) => Err(chunks),
            Ok(reply) => Ok(reply),
            Err(_) if is_event_stream(body) => Err(events::data(body)),
            Err(_) => Ok(Value::Null),
        };
        let (error, (reply, is_complete)) = match events {
            Ok(reply) => (error_in(&reply).cloned(), (reply, true)),
            Err(events) => (events.iter().find_map(error_in).cloned(), format.assemble(&events)),
        };
        // A stream can break after its last word and before its counts.
        let is_cut = is_event_stream(body) && !body.ends_with(['\n', ']', '}']);
        let is_complete = is_complete && (!is_cut || format.usage(&reply).is_object());
        let (items, finish) = (format.reply_items(&reply), format.finish(&reply));
        let fault = match &error {
            Some(error) => Some(message_of(error)),
            None if Finish::of(finish) == Finish::Failed => {
                finish.map(|word| format!("the provider ended the reply with `{word}`"))
            }
            None if !is_complete => Some("the stream ended early".to_owned()),
            None => items.is_none().then(|| {
                format!("this is no reply in the format `{}`: {}", self.name, complaint(body))
            }),
        };
        let (items, usage) = (items.unwrap_or_default(), format.usage(&reply).clone());
        let message = joined(items.iter().flat_map(|it| format.pieces(it))).pop();
        Reading {
            message: message.unwrap_or_else(|| Message::new(Role::Assistant, "")),
            finish: finish.map(str::to_owned),
            tokens: format.tokens(&usage),
            items: format.fit_to_resend(items),
            usage,
            fault,
            error: error.unwrap_or_default(),
        }
    }
}

/// The gist of an error's body.
pub(crate) fn complaint(body: &str) -> String {
    const MOST_CHARACTERS: usize = 400;
    let json = serde_json::from_str(body).unwrap_or_default();
    let text = error_in(&json).map_or_else(|| body.to_owned(), message_of);
    text.split_whitespace().join(" ").chars().take(MOST_CHARACTERS).collect()
}

fn error_in(json: &Value) -> Option<&Value> {
    let whole = (json["type"] == "error").then_some(json);
    [&json["error"], &json["response"]["error"], &json["choices"][0]["error"]]
        .into_iter()
        .chain(whole)
        .find(|it| !it.is_null())
}

fn message_of(error: &Value) -> String {
    error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned)
}

impl ToolSpec {
    pub(crate) fn schema(&self) -> Value {
        let property = |name: &str| (name.to_owned(), json!({ "type": "string" }));
        let properties = Map::from_iter(self.parameter.map(property));
        json!({ "type": "object", "properties": properties, "required": Vec::from_iter(self.parameter) })
    }
}

/// Drops empty pieces, and joins those of each assistant's turn.
fn joined(pieces: impl IntoIterator<Item = Message>) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    for piece in
        pieces.into_iter().filter(|it| *it != Message::new(it.role, "") || it.role == Role::Tool)
    {
        match messages.last_mut() {
            Some(last) if [last.role, piece.role] == [Role::Assistant; 2] => {
                last.text += &piece.text;
                last.reasoning += &piece.reasoning;
                last.calls.extend(piece.calls);
            }
            _ => messages.push(piece),
        }
    }
    messages
}
