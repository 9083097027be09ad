//! Gemini's generateContent.

use serde_json::{Value, json};

use super::json::{keep_tools, list, role_of, set_given, text_of, without_empty};
use super::provider::{Format, Provider, Sampling, ToolSpec};
use crate::{Message, Tokens, ToolCall};

pub(crate) static GEMINI: Provider = Provider {
    name: "gemini",
    base_url: "https://generativelanguage.googleapis.com",
    url_variable: "GOOGLE_GEMINI_BASE_URL",
    key_variable: "GEMINI_API_KEY",
    key_header: ("x-goog-api-key", ""),
    path: "/v1beta/models/{model}:generateContent",
    format: &Gemini,
};

struct Gemini;

impl Format for Gemini {
    fn request(&self, system: &str, items: &[Value], tools: &[ToolSpec]) -> Value {
        // An object without properties would be refused.
        let tool = |it: &ToolSpec| {
            without_empty(
                json!({ "name": it.name, "description": it.purpose, "parameters": it.parameter.map(|_| it.schema()) }),
            )
        };
        without_empty(json!({
            "systemInstruction": (!system.is_empty()).then(|| json!({ "parts": [{ "text": system }] })),
            "contents": items,
            "tools": (!tools.is_empty()).then(|| json!([{ "functionDeclarations": Vec::from_iter(tools.iter().map(tool)) }])),
        }))
    }

    fn stream(&self, _: &mut Value) -> Option<&'static str> {
        Some("/v1beta/models/{model}:streamGenerateContent?alt=sse")
    }

    fn user_item(&self, text: &str) -> Value {
        json!({ "role": "user", "parts": [{ "text": text }] })
    }

    fn result_items(&self, results: &[(ToolCall, String)]) -> Vec<Value> {
        let part = |(call, text): &(ToolCall, String)| json!({ "functionResponse": without_empty(json!({ "id": call.id, "name": call.name, "response": { "output": text } })) });
        vec![json!({ "role": "user", "parts": Vec::from_iter(results.iter().map(part)) })]
    }

    fn impose(&self, sampling: &Sampling, request: &mut Value) {
        if sampling.temperature.is_some() || sampling.max_output_tokens.is_some() {
            let config = &mut request["generationConfig"];
            set_given(config, "temperature", sampling.temperature);
            set_given(config, "maxOutputTokens", sampling.max_output_tokens);
        }
        let is_declaration = |key: &String| {
            ["functionDeclarations", "function_declarations"].contains(&key.as_str())
        };
        keep_tools(request, |it| it.as_object().is_some_and(|it| it.keys().all(is_declaration)));
    }

    fn parts<'a>(&self, request: &'a Value) -> (&'a Value, &'a Value) {
        let system = request.get("systemInstruction").unwrap_or(&request["system_instruction"]);
        (system, &request["contents"])
    }

    fn pieces(&self, item: &Value) -> Vec<Message> {
        let piece = |part: &Value| match (part.get("functionCall"), part.get("functionResponse")) {
            (Some(call), _) => {
                Message::calling(text_of(&call["id"]), text_of(&call["name"]), &call["args"])
            }
            (_, Some(result)) => {
                let response = &result["response"];
                Message::result(
                    text_of(&result["id"]),
                    response["output"].as_str().map_or_else(|| response.to_string(), str::to_owned),
                )
            }
            _ if part["thought"] == true => Message::thinking(text_of(part)),
            _ => Message::new(role_of(item), text_of(part)),
        };
        list(&item["parts"]).iter().map(piece).collect()
    }

    fn assemble(&self, events: &[Value]) -> (Value, bool) {
        let candidates = || events.iter().map(|it| &it["candidates"][0]);
        let parts: Vec<_> = candidates().flat_map(|it| list(&it["content"]["parts"])).collect();
        let finish = candidates().find_map(|it| it["finishReason"].as_str());
        let mut usages = events.iter().map(|it| &it["usageMetadata"]);
        let usage = usages.rfind(|it| it["promptTokenCount"].is_u64());
        let block = events.iter().find(|it| is_blocked(it)).map(|it| &it["promptFeedback"]);
        let reply = json!({ "candidates": [{ "content": { "parts": parts }, "finishReason": finish }], "usageMetadata": usage, "promptFeedback": block });
        (reply, finish.is_some() || block.is_some())
    }

    fn reply_items(&self, reply: &Value) -> Option<Vec<Value>> {
        // A stream often ends with an empty text, which would be refused.
        let parts = list(&reply["candidates"][0]["content"]["parts"]).iter();
        let parts = Vec::from_iter(parts.filter(|part| **part != json!({ "text": "" })));
        let item = (!parts.is_empty()).then(|| json!({ "role": "model", "parts": parts }));
        (reply["candidates"].is_array() || is_blocked(reply)).then(|| Vec::from_iter(item))
    }

    fn finish<'a>(&self, reply: &'a Value) -> Option<&'a str> {
        if is_blocked(reply) {
            Some("blocked")
        } else {
            reply["candidates"][0]["finishReason"].as_str()
        }
    }

    fn usage<'a>(&self, reply: &'a Value) -> &'a Value {
        &reply["usageMetadata"]
    }

    fn tokens(&self, usage: &Value) -> Tokens {
        let (input, reasoning) =
            (usage["promptTokenCount"].as_u64(), usage["thoughtsTokenCount"].as_u64());
        // The format leaves out a count that is zero.
        let plus = |count: Option<u64>, key: &str| {
            Some(count?.saturating_add(usage[key].as_u64().unwrap_or(0)))
        };
        let tokens = Tokens {
            input: plus(input, "toolUsePromptTokenCount"),
            cache_read: usage["cachedContentTokenCount"].as_u64(),
            cache_write: None,
            output: plus(input.and(Some(reasoning.unwrap_or(0))), "candidatesTokenCount"),
            reasoning,
        };
        tokens.with_whole_prompt()
    }
}

fn is_blocked(reply: &Value) -> bool {
    reply["promptFeedback"]["blockReason"].is_string()
}
