//! OpenAI's responses.

use serde_json::{Value, json};

use super::chat::{CHAT, openai_tokens};
use super::json::{keep_tools, list, role_of, set_given, slot, text_of, without_empty};
use super::provider::{Format, Provider, Sampling, ToolSpec};
use crate::{Message, Tokens, ToolCall};

pub(crate) static RESPONSES: Provider =
    Provider { name: "openai-responses", path: "/responses", format: &Responses, ..CHAT };

struct Responses;

impl Format for Responses {
    fn request(&self, system: &str, items: &[Value], tools: &[ToolSpec]) -> Value {
        let tool = |it: &ToolSpec| json!({ "type": "function", "name": it.name, "description": it.purpose, "parameters": it.schema(), "strict": false });
        without_empty(
            json!({ "instructions": system, "input": items, "tools": Vec::from_iter(tools.iter().map(tool)) }),
        )
    }

    fn result_items(&self, results: &[(ToolCall, String)]) -> Vec<Value> {
        results.iter().map(|(call, text)| json!({ "type": "function_call_output", "call_id": call.id, "output": text })).collect()
    }

    fn impose(&self, sampling: &Sampling, request: &mut Value) {
        request["model"] = sampling.model.into();
        set_given(request, "temperature", sampling.temperature);
        set_given(request, "max_output_tokens", sampling.max_output_tokens);
        keep_tools(request, |it| {
            let kind = text_of(&it["type"]);
            !kind.starts_with("web_") && kind != "mcp"
        });
    }

    fn parts<'a>(&self, request: &'a Value) -> (&'a Value, &'a Value) {
        (&request["instructions"], &request["input"])
    }

    fn pieces(&self, item: &Value) -> Vec<Message> {
        let (kind, call_id) =
            (item["type"].as_str().unwrap_or("message"), text_of(&item["call_id"]));
        vec![match kind {
            "reasoning" => {
                Message::thinking(text_of(&item["summary"]) + &text_of(&item["content"]))
            }
            _ if kind.ends_with("_output") => Message::result(call_id, text_of(&item["output"])),
            _ if kind.ends_with("_call") => {
                let arguments =
                    ["arguments", "input", "action"].into_iter().find_map(|it| item.get(it));
                let name = item["name"].as_str().unwrap_or(kind).to_owned();
                Message::calling(call_id, name, arguments.unwrap_or_default())
            }
            _ => Message::new(role_of(item), text_of(&item["content"])),
        }]
    }

    fn assemble(&self, events: &[Value]) -> (Value, bool) {
        let endings = ["response.completed", "response.incomplete", "response.failed"];
        let is_last = |it: &&Value| endings.iter().any(|kind| it["type"] == *kind);
        let Some(last) = events.iter().rfind(is_last) else { return (Value::Null, false) };
        let mut reply = last["response"].clone();
        if list(&reply["output"]).is_empty() {
            let done = events.iter().filter(|it| it["type"] == "response.output_item.done");
            *slot(&mut reply, "output") = done.map(|it| it["item"].clone()).collect();
        }
        (reply, last["type"] != "response.failed")
    }

    fn reply_items(&self, reply: &Value) -> Option<Vec<Value>> {
        reply["output"].as_array().cloned()
    }

    fn fit_to_resend(&self, mut items: Vec<Value>) -> Vec<Value> {
        while items.pop_if(|it| it["type"] == "reasoning").is_some() {}
        items
    }

    fn finish<'a>(&self, reply: &'a Value) -> Option<&'a str> {
        let mut parts = list(&reply["output"]).iter().flat_map(|item| list(&item["content"]));
        let refusal = parts.any(|part| part["type"] == "refusal").then_some("refusal");
        reply["incomplete_details"]["reason"].as_str().or(refusal).or(reply["status"].as_str())
    }

    fn tokens(&self, usage: &Value) -> Tokens {
        openai_tokens(usage, "input_tokens", "output_tokens")
    }
}
