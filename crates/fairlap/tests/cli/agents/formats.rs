//! A scripted reply in each provider's format.

use serde_json::{Value, json};

use super::model::{Reply, Request};

/// What every reply reports: input, cache read and output.
pub(super) const COUNTS: [u64; 3] = [70, 30, 10];

struct Said<'a> {
    id: String,
    text: &'a str,
    call: Option<(&'a str, &'a Value)>,
    is_cut_off: bool,
}

pub(super) fn body(request: &Request, reply: &Reply) -> String {
    let (text, call) = match reply {
        Reply::Text(text) | Reply::CutOff(text) => (&text[..], None),
        Reply::Call(name, arguments) => ("", Some((&name[..], arguments))),
        _ => unreachable!("this is no reply"),
    };
    let (id, is_cut_off) = (format!("id_{}", request.number), matches!(reply, Reply::CutOff(_)));
    let (said, path) = (Said { id, text, call, is_cut_off }, request.path());
    let (whole, events) = match path.rsplit('/').next().unwrap() {
        "completions" => chat(&said, request.body["stream_options"]["include_usage"] == true),
        "responses" => responses(&said),
        "messages" => messages(&said),
        _ => gemini(&said),
    };
    if !request.is_streamed() {
        return whole.to_string();
    }
    let event = |it: &Value| match it["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {it}\n\n"),
        None => format!("data: {it}\n\n"),
    };
    let end = if path.ends_with("completions") { "data: [DONE]\n\n" } else { "" };
    events.iter().map(event).collect::<String>() + end
}

fn chat(Said { id, text, call, is_cut_off }: &Said, streams_usage: bool) -> (Value, Vec<Value>) {
    let mut message = json!({ "role": "assistant", "content": text });
    let mut reason = if *is_cut_off { "length" } else { "stop" };
    if let Some((name, arguments)) = call {
        let function = json!({ "name": name, "arguments": arguments.to_string() });
        message["tool_calls"] =
            json!([{ "index": 0, "id": id, "type": "function", "function": function }]);
        reason = "tool_calls";
    }
    let usage = json!({
        "prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110,
        "prompt_tokens_details": { "cached_tokens": 30 },
    });
    let whole = json!({
        "id": id, "object": "chat.completion", "created": 0, "model": "small", "usage": usage,
        "choices": [{ "index": 0, "message": message, "finish_reason": reason }],
    });
    let mut events = vec![
        json!({ "choices": [{ "index": 0, "delta": message }] }),
        json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }] }),
    ];
    events.extend(streams_usage.then(|| json!({ "choices": [], "usage": usage })));
    (whole, events)
}

fn responses(Said { id, text, call, is_cut_off }: &Said) -> (Value, Vec<Value>) {
    let item = match call {
        Some((name, arguments)) => {
            let (namespace, name) =
                name.split_once('.').map_or((None, *name), |it| (Some(it.0), it.1));
            json!({
                "type": "function_call", "id": id, "call_id": id, "namespace": namespace,
                "name": name, "arguments": arguments.to_string(),
            })
        }
        None => json!({
            "type": "message", "id": id, "role": "assistant",
            "content": [{ "type": "output_text", "text": text }],
        }),
    };
    let whole = json!({
        "id": id, "object": "response", "created_at": 0, "model": "small", "output": [item],
        "status": if *is_cut_off { "incomplete" } else { "completed" },
        "incomplete_details": is_cut_off.then(|| json!({ "reason": "max_output_tokens" })),
        "usage": {
            "input_tokens": 100, "output_tokens": 10, "total_tokens": 110,
            "input_tokens_details": { "cached_tokens": 30 },
        },
    });
    let events = vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "output_index": 0, "item": item }),
        json!({ "type": "response.completed", "response": whole }),
    ];
    (whole, events)
}

fn messages(Said { id, text, call, is_cut_off }: &Said) -> (Value, Vec<Value>) {
    let (block, start, delta, reason) = match call {
        Some((name, input)) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": input }),
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": text }),
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            if *is_cut_off { "max_tokens" } else { "end_turn" },
        ),
    };
    let message = |content: Value, reason: Option<&str>, output: u32| {
        json!({
            "id": id, "type": "message", "role": "assistant", "model": "small",
            "content": content, "stop_reason": reason,
            "usage": { "input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": output },
        })
    };
    let events = vec![
        json!({ "type": "message_start", "message": message(json!([]), None, 1) }),
        json!({ "type": "content_block_start", "index": 0, "content_block": start }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": 10 } }),
        json!({ "type": "message_stop" }),
    ];
    (message(json!([block]), Some(reason), 10), events)
}

fn gemini(Said { text, call, is_cut_off, .. }: &Said) -> (Value, Vec<Value>) {
    let part = call.map_or(
        json!({ "text": text }),
        |(name, arguments)| json!({ "functionCall": { "name": name, "args": arguments } }),
    );
    let whole = json!({
        "candidates": [{
            "content": { "role": "model", "parts": [part] },
            "finishReason": if *is_cut_off { "MAX_TOKENS" } else { "STOP" },
        }],
        "usageMetadata": {
            "promptTokenCount": 100, "cachedContentTokenCount": 30,
            "candidatesTokenCount": 6, "thoughtsTokenCount": 4, "totalTokenCount": 110,
        },
    });
    (whole.clone(), vec![whole])
}
