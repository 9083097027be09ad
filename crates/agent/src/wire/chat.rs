//! OpenAI's chat completions, which most local servers speak.

use serde_json::{Value, json};

use super::json::{append, list, remove, role_of, set_given, slot, text_of, without_empty};
use super::provider::{Format, Provider, Sampling, ToolSpec};
use crate::{Message, Tokens, ToolCall};

pub(crate) static CHAT: Provider = Provider {
    name: "openai",
    base_url: "https://api.openai.com/v1",
    url_variable: "OPENAI_BASE_URL",
    key_variable: "OPENAI_API_KEY",
    key_header: ("authorization", "Bearer "),
    path: "/chat/completions",
    format: &Chat,
};

/// Servers differ.
const REASONING: [&str; 2] = ["reasoning_content", "reasoning"];

struct Chat;

impl Format for Chat {
    fn request(&self, system: &str, items: &[Value], tools: &[ToolSpec]) -> Value {
        let system = (!system.is_empty()).then(|| json!({ "role": "system", "content": system }));
        let tool = |it: &ToolSpec| json!({ "type": "function", "function": { "name": it.name, "description": it.purpose, "parameters": it.schema() } });
        without_empty(
            json!({ "messages": Vec::from_iter(system.iter().chain(items)), "tools": Vec::from_iter(tools.iter().map(tool)) }),
        )
    }

    fn result_items(&self, results: &[(ToolCall, String)]) -> Vec<Value> {
        let item = |(call, text): &(ToolCall, String)| json!({ "role": "tool", "tool_call_id": call.id, "content": text });
        results.iter().map(item).collect()
    }

    fn impose(&self, sampling: &Sampling, request: &mut Value) {
        request["model"] = sampling.model.into();
        set_given(request, "temperature", sampling.temperature);
        if let Some(most) = sampling.max_output_tokens {
            // OpenAI refuses the old name for its newer models, and Ollama knows no other.
            let mut names = ["max_tokens", "max_completion_tokens"];
            names.rotate_left(usize::from(sampling.is_openais));
            request[names[0]] = most.into();
            remove(request, names[1]);
        }
        if request["stream"] == true {
            *slot(&mut request["stream_options"], "include_usage") = true.into();
        }
        remove(request, "web_search_options");
    }

    fn parts<'a>(&self, request: &'a Value) -> (&'a Value, &'a Value) {
        (&Value::Null, &request["messages"])
    }

    fn pieces(&self, item: &Value) -> Vec<Message> {
        let reasoning = REASONING.iter().find_map(|key| item[key].as_str());
        let said = Message {
            reasoning: reasoning.unwrap_or_default().to_owned(),
            call_id: text_of(&item["tool_call_id"]),
            ..Message::new(role_of(item), text_of(&item["content"]) + &text_of(&item["refusal"]))
        };
        let call = |it: &Value| {
            let function = &it["function"];
            Message::calling(text_of(&it["id"]), text_of(&function["name"]), &function["arguments"])
        };
        [said].into_iter().chain(list(&item["tool_calls"]).iter().map(call)).collect()
    }

    fn assemble(&self, events: &[Value]) -> (Value, bool) {
        let (mut message, mut calls) = (json!({ "role": "assistant", "content": "" }), Vec::new());
        let is_first = |choice: &&Value| choice["index"].as_u64().unwrap_or(0) == 0;
        let choices = || events.iter().flat_map(|it| list(&it["choices"])).filter(is_first);
        for (key, part) in choices().filter_map(|it| it["delta"].as_object()).flatten() {
            match (&key[..], part) {
                ("role", _) | (_, Value::Null) => {}
                ("tool_calls", _) => list(part).iter().for_each(|it| add_call(&mut calls, it)),
                ("content", _) => append(&mut message, key, &text_of(part).into()),
                ("reasoning_content" | "reasoning" | "refusal", _) => {
                    append(&mut message, key, part)
                }
                (_, Value::Array(parts)) => {
                    parts.iter().for_each(|it| add_detail(&mut message[key], it))
                }
                _ => message[key] = part.clone(),
            }
        }
        message["tool_calls"] = calls.into_iter().map(|(_, call)| call).collect();
        let finish =
            choices().filter_map(|it| it["finish_reason"].as_str()).rfind(|it| !it.is_empty());
        let usage = events.iter().map(|it| &it["usage"]).rfind(|it| it.is_object());
        let reply =
            json!({ "choices": [{ "message": message, "finish_reason": finish }], "usage": usage });
        (reply, finish.is_some() || events.iter().any(|it| it == "[DONE]"))
    }

    fn reply_items(&self, reply: &Value) -> Option<Vec<Value>> {
        let given = &reply["choices"][0]["message"];
        let mut message = without_empty(given.as_object()?.clone().into());
        // DeepSeek wants it back even where it is empty.
        set_given(&mut message, REASONING[0], given[REASONING[0]].as_str());
        message["role"] = "assistant".into();
        if message["content"].is_null() {
            message["content"] = "".into();
        }
        Some(vec![message])
    }

    fn fit_to_resend(&self, mut items: Vec<Value>) -> Vec<Value> {
        // Moonshot refuses an empty turn.
        items.retain(|it| it["content"] != "" || it.get("tool_calls").is_some());
        let calls = items.iter_mut().filter_map(|it| it.get_mut("tool_calls")?.as_array_mut());
        for arguments in calls.flatten().filter_map(|it| it.pointer_mut("/function/arguments")) {
            if arguments.as_str().is_some_and(|it| serde_json::from_str::<Value>(it).is_err()) {
                *arguments = "{}".into();
            }
        }
        items
    }

    fn finish<'a>(&self, reply: &'a Value) -> Option<&'a str> {
        let choice = &reply["choices"][0];
        let is_refusal = !text_of(&choice["message"]["refusal"]).is_empty();
        if is_refusal { Some("refusal") } else { choice["finish_reason"].as_str() }
    }

    fn tokens(&self, usage: &Value) -> Tokens {
        openai_tokens(usage, "prompt_tokens", "completion_tokens")
    }
}

/// A piece of a streamed call. Fields that we do not know, such as a signature, must go back too.
fn add_call(calls: &mut Vec<(Value, Value)>, piece: &Value) {
    // Some servers give every call the index 0, or none, and some repeat the id in every piece.
    let id = text_of(&piece["id"]);
    let is_same = |(index, call): &(Value, Value)| {
        *index == piece["index"] && (id.is_empty() || call["id"] == id || call["id"].is_null())
    };
    let place = calls.iter().rposition(is_same).unwrap_or_else(|| {
        calls.push((piece["index"].clone(), json!({ "type": "function" })));
        calls.len() - 1
    });
    let call = &mut calls[place].1;
    for (key, part) in piece.as_object().into_iter().flatten() {
        if key == "function" {
            if call[key]["name"] != part["name"] {
                append(&mut call[key], "name", &part["name"]);
            }
            append(&mut call[key], "arguments", &part["arguments"]);
        } else if key != "index" && !part.is_null() && *part != "" {
            call[key] = part.clone();
        }
    }
}

/// To a list such as OpenRouter's `reasoning_details`, whose texts come in pieces.
fn add_detail(details: &mut Value, piece: &Value) {
    const TEXTS: [&str; 2] = ["text", "summary"];
    if !details.is_array() {
        *details = json!([]);
    }
    let Value::Array(details) = details else { return };
    let is_continued = |last: &&mut Value| {
        ["type", "index"].iter().all(|key| last[key] == piece[key])
            && TEXTS.iter().any(|key| last[key].is_string())
    };
    let (Some(last), Some(fields)) = (details.last_mut().filter(is_continued), piece.as_object())
    else {
        return details.push(piece.clone());
    };
    for (key, part) in fields.iter().filter(|(_, part)| !part.is_null() && **part != "") {
        if TEXTS.contains(&&key[..]) { append(last, key, part) } else { last[key] = part.clone() }
    }
}

/// OpenAI's two formats differ only in what they call the two counts.
pub(super) fn openai_tokens(usage: &Value, input: &str, output: &str) -> Tokens {
    let details = |count: &str| &usage[format!("{count}_details")];
    // Some servers count reasoning apart, and only the total has it.
    let beyond_prompt = || usage["total_tokens"].as_u64()?.checked_sub(usage[input].as_u64()?);
    let tokens = Tokens {
        input: usage[input].as_u64(),
        cache_read: details(input)["cached_tokens"].as_u64(),
        cache_write: details(input)["cache_write_tokens"].as_u64(),
        output: usage[output].as_u64().max(beyond_prompt()),
        reasoning: details(output)["reasoning_tokens"].as_u64(),
    };
    tokens.with_whole_prompt()
}
