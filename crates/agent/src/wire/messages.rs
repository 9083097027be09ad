//! Anthropic's messages.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::json::{append, keep_tools, remove, role_of, set_given, slot, text_of, without_empty};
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

struct Messages;

impl Format for Messages {
    fn request(&self, system: &str, items: &[Value], tools: &[ToolSpec]) -> Value {
        let tool = |it: &ToolSpec| json!({ "name": it.name, "description": it.purpose, "input_schema": it.schema() });
        let tools = Vec::from_iter(tools.iter().map(tool));
        without_empty(
            json!({ "max_tokens": USUAL_MAX_TOKENS, "system": system, "messages": items, "tools": tools }),
        )
    }

    fn result_items(&self, results: &[(ToolCall, String)]) -> Vec<Value> {
        let blocks = results.iter().map(|(call, text)| json!({ "type": "tool_result", "tool_use_id": call.id, "content": text }));
        vec![json!({ "role": "user", "content": Vec::from_iter(blocks) })]
    }

    fn impose(&self, sampling: &Sampling, request: &mut Value) {
        request["model"] = sampling.model.into();
        set_given(request, "temperature", sampling.temperature);
        set_given(request, "max_tokens", sampling.max_output_tokens);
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

    fn is_cut_off(&self, reply: &Value) -> bool {
        reply["stop_reason"] == "max_tokens"
    }

    fn tokens(&self, usage: &Value) -> Tokens {
        Tokens {
            input: usage["input_tokens"].as_u64(),
            cache_read: usage["cache_read_input_tokens"].as_u64(),
            cache_write: usage["cache_creation_input_tokens"].as_u64(),
            output: usage["output_tokens"].as_u64(),
            reasoning: usage["output_tokens_details"]["thinking_tokens"].as_u64(),
        }
    }
}
