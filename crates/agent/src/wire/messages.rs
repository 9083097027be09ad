//! Anthropic's messages.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::json::{
    append, keep_tools, list, remove, role_of, set_given, slot, text_of, without_empty,
};
use super::provider::{Format, Provider, Sampling, ToolSpec};
use crate::{Message, Tokens, ToolCall};

pub(crate) static MESSAGES: Provider = Provider {
    name: "anthropic",
    base_url: "https://api.anthropic.com",
    url_variable: "ANTHROPIC_BASE_URL",
    key_variable: "ANTHROPIC_API_KEY",
    key_header: ("x-api-key", ""),
    path: "/v1/messages",
    format: &Messages,
};

/// The format has no default.
const USUAL_MAX_TOKENS: u64 = 16_384;
/// Their thinking counts towards it.
const MAX_TOKENS_OF_CLAUDE: u64 = 64_000;

struct Messages;

impl Format for Messages {
    fn request(&self, system: &str, items: &[Value], tools: &[ToolSpec]) -> Value {
        let tool = |it: &ToolSpec| json!({ "name": it.name, "description": it.purpose, "input_schema": it.schema() });
        let tools = Vec::from_iter(tools.iter().map(tool));
        without_empty(json!({ "system": system, "messages": items, "tools": tools }))
    }

    /// On the last block, which every server of this format takes, and not on the request.
    fn cache(&self, request: &mut Value) {
        let last = request["messages"].as_array_mut().and_then(|it| it.last_mut());
        let Some(content) = last.map(|message| &mut message["content"]) else { return };
        if content.is_string() {
            *content = json!([{ "type": "text", "text": content }]);
        }
        if let Some(block) = content.as_array_mut().and_then(|it| it.last_mut()) {
            block["cache_control"] = json!({ "type": "ephemeral" });
        }
    }

    fn result_items(&self, results: &[(ToolCall, String)]) -> Vec<Value> {
        let blocks = results.iter().map(|(call, text)| json!({ "type": "tool_result", "tool_use_id": call.id, "content": text }));
        vec![json!({ "role": "user", "content": Vec::from_iter(blocks) })]
    }

    fn impose(&self, sampling: &Sampling, request: &mut Value) {
        request["model"] = sampling.model.into();
        set_given(request, "temperature", sampling.temperature);
        let is_claude = sampling.model.contains("claude");
        let usual = if is_claude { MAX_TOKENS_OF_CLAUDE } else { USUAL_MAX_TOKENS };
        let asked = sampling.max_output_tokens.or(request["max_tokens"].as_u64());
        request["max_tokens"] = asked.unwrap_or(usual).into();
        keep_tools(request, |it| {
            !["web_", "mcp_"].iter().any(|kind| text_of(&it["type"]).starts_with(kind))
        });
        remove(request, "mcp_servers");
    }

    fn parts<'a>(&self, request: &'a Value) -> (&'a Value, &'a Value) {
        (&request["system"], &request["messages"])
    }

    fn pieces(&self, item: &Value) -> Vec<Message> {
        let piece = |block: &Value| match block["type"].as_str() {
            Some("thinking") => Message::thinking(text_of(&block["thinking"])),
            Some("tool_use") => {
                Message::calling(text_of(&block["id"]), text_of(&block["name"]), &block["input"])
            }
            Some("tool_result") => {
                Message::result(text_of(&block["tool_use_id"]), text_of(&block["content"]))
            }
            _ => Message::new(role_of(item), text_of(block)),
        };
        let content = &item["content"];
        content.as_array().map_or_else(|| vec![piece(content)], |it| it.iter().map(piece).collect())
    }

    fn assemble(&self, events: &[Value]) -> (Value, bool) {
        let (mut reply, mut blocks) = (json!({}), BTreeMap::<_, Value>::new());
        for event in events {
            let (index, delta) = (event["index"].as_u64(), &event["delta"]);
            match event["type"].as_str().unwrap_or_default() {
                "message_start" => reply["usage"] = event["message"]["usage"].clone(),
                "content_block_start" => _ = blocks.insert(index, event["content_block"].clone()),
                "content_block_delta" => {
                    let keys = ["text", "thinking", "signature", "partial_json"];
                    for key in keys.into_iter().filter(|it| delta[it].is_string()) {
                        append(blocks.entry(index).or_default(), key, &delta[key]);
                    }
                }
                "message_delta" => {
                    reply["stop_reason"] = delta["stop_reason"].clone();
                    // These counts are totals so far.
                    let counts = event["usage"].as_object().into_iter().flatten();
                    for (key, count) in counts.filter(|it| !it.1.is_null()) {
                        *slot(&mut reply["usage"], key) = count.clone();
                    }
                }
                _ => {}
            }
        }
        for block in blocks.values_mut() {
            let input = remove(block, "partial_json")
                .and_then(|it| serde_json::from_str::<Value>(it.as_str()?).ok());
            set_given(block, "input", input);
        }
        reply["content"] = blocks.into_values().collect();
        (reply, events.iter().any(|it| it["type"] == "message_stop"))
    }

    fn reply_items(&self, reply: &Value) -> Option<Vec<Value>> {
        // An empty turn, or an empty text in one, would be refused.
        let blocks: Vec<_> =
            reply["content"].as_array()?.iter().filter(|it| it["text"] != "").collect();
        let item = (!blocks.is_empty()).then(|| json!({ "role": "assistant", "content": blocks }));
        Some(Vec::from_iter(item))
    }

    fn fit_to_resend(&self, mut items: Vec<Value>) -> Vec<Value> {
        items.retain_mut(|item| {
            item["content"].as_array_mut().is_some_and(|blocks| {
                while blocks.pop_if(|it| text_of(&it["type"]).ends_with("thinking")).is_some() {}
                !blocks.is_empty()
            })
        });
        items
    }

    fn finish<'a>(&self, reply: &'a Value) -> Option<&'a str> {
        reply["stop_reason"].as_str()
    }

    fn tokens(&self, usage: &Value) -> Tokens {
        let of_step = |usage: &Value| Tokens {
            input: usage["input_tokens"].as_u64(),
            cache_read: usage["cache_read_input_tokens"].as_u64(),
            cache_write: usage["cache_creation_input_tokens"].as_u64(),
            output: usage["output_tokens"].as_u64(),
            reasoning: usage["output_tokens_details"]["thinking_tokens"].as_u64(),
        };
        let sum = Tokens::sum(&Vec::from_iter(steps(usage).iter().map(of_step)));
        Tokens { reasoning: sum.reasoning.or(of_step(usage).reasoning), ..sum }
    }
}

/// The counts at the top leave out what the server did by itself, such as compacting.
fn steps(usage: &Value) -> &[Value] {
    match list(&usage["iterations"]) {
        [] => std::slice::from_ref(usage),
        steps => steps,
    }
}

/// Of the tokens that were written to the cache, those that cost more.
pub(crate) fn written_for_an_hour(usage: &Value) -> u64 {
    let count = |step: &Value| step["cache_creation"]["ephemeral_1h_input_tokens"].as_u64();
    steps(usage).iter().filter_map(count).fold(0, u64::saturating_add)
}
