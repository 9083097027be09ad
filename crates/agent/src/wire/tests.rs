use proptest::prelude::*;
use serde_json::{Value, json};

use super::json::list;
use super::*;
use crate::{Message, Role, Tokens, ToolCall};

/// One prompt of 1,000 tokens, 800 of them read from the cache, and 30 of output, 10 of them reasoning.
fn streams() -> [(&'static Provider, Vec<Value>); 4] {
    let delta = |delta| json!({ "choices": [{ "index": 0, "delta": delta }] });
    let chat = vec![
        delta(json!({ "reasoning_content": "Hm." })),
        delta(json!({ "content": "Let me " })),
        delta(
            json!({ "content": "look.", "tool_calls": [{ "index": 0, "id": "c", "function": { "name": "shell", "arguments": "{\"comm" } }] }),
        ),
        delta(
            json!({ "tool_calls": [{ "index": 0, "function": { "arguments": "and\":\"ls\"}" } }] }),
        ),
        json!({ "choices": [{ "delta": {}, "finish_reason": "tool_calls" }], "usage": {
            "prompt_tokens": 1000, "prompt_tokens_details": { "cached_tokens": 800 },
            "completion_tokens": 30, "completion_tokens_details": { "reasoning_tokens": 10 } } }),
    ];
    let done = |item| json!({ "type": "response.output_item.done", "item": item });
    let responses = vec![
        done(
            json!({ "type": "reasoning", "summary": [{ "type": "summary_text", "text": "Hm." }] }),
        ),
        done(
            json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "Let me look." }] }),
        ),
        done(
            json!({ "type": "function_call", "call_id": "c", "name": "shell", "arguments": "{\"command\":\"ls\"}" }),
        ),
        json!({ "type": "response.completed", "response": { "error": null, "usage": {
            "input_tokens": 1000, "input_tokens_details": { "cached_tokens": 800 },
            "output_tokens": 30, "output_tokens_details": { "reasoning_tokens": 10 } } } }),
    ];
    let start = |index: u8, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let more =
        |index: u8, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let messages = vec![
        json!({ "type": "message_start", "message": { "usage": { "input_tokens": 200, "cache_read_input_tokens": 800, "output_tokens": 1 } } }),
        start(0, json!({ "type": "thinking", "thinking": "" })),
        more(0, json!({ "thinking": "Hm." })),
        start(1, json!({ "type": "text", "text": "Let me " })),
        more(1, json!({ "text": "look." })),
        start(2, json!({ "type": "tool_use", "id": "c", "name": "shell", "input": {} })),
        more(2, json!({ "partial_json": "{\"command\":" })),
        more(2, json!({ "partial_json": "\"ls\"}" })),
        json!({ "type": "message_delta", "delta": {}, "usage": { "output_tokens": 20 } }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" },
                "usage": { "input_tokens": null, "output_tokens": 30, "output_tokens_details": { "thinking_tokens": 10 } } }),
        json!({ "type": "message_stop" }),
    ];
    let part =
        |part| json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] });
    let gemini = vec![
        part(json!({ "text": "Hm.", "thought": true })),
        part(json!({ "text": "Let me look." })),
        part(
            json!({ "functionCall": { "id": "c", "name": "shell", "args": { "command": "ls" } } }),
        ),
        json!({ "candidates": [{ "finishReason": "STOP" }], "usageMetadata": {
            "promptTokenCount": 1000, "cachedContentTokenCount": 800, "candidatesTokenCount": 20, "thoughtsTokenCount": 10 } }),
    ];
    [(&CHAT, chat), (&RESPONSES, responses), (&MESSAGES, messages), (&GEMINI, gemini)]
}

fn body(events: &[Value], end: &str) -> String {
    events.iter().map(|it| format!(": ping{end}data: {it}{end}{end}")).collect()
}

#[test]
fn all_formats_give_the_same_counts_and_conversation() {
    let tokens = Tokens {
        input: Some(200),
        cache_read: Some(800),
        cache_write: None,
        output: Some(30),
        reasoning: Some(10),
    };
    let call =
        ToolCall { id: "c".into(), name: "shell".into(), arguments: json!({ "command": "ls" }) };
    let said = Message {
        reasoning: "Hm.".into(),
        calls: vec![call.clone()],
        ..Message::new(Role::Assistant, "Let me look.")
    };
    for (provider, events) in streams() {
        let format = provider.format;
        for text in
            [body(&events, "\n"), body(&events, "\r\n"), format.assemble(&events).0.to_string()]
        {
            let reading = provider.read(&text);
            assert_eq!(
                (&reading.fault, reading.tokens, &reading.message),
                (&None, tokens, &said),
                "{}",
                provider.name
            );
            let items = [
                vec![format.user_item("Go.")],
                reading.items,
                format.result_items(&[(call.clone(), "a.c".into())]),
            ]
            .concat();
            let whole = [
                Message::new(Role::System, "Be quick."),
                Message::new(Role::User, "Go."),
                said.clone(),
                Message::result("c".into(), "a.c".into()),
            ];
            assert_eq!(
                provider.messages(&format.request("Be quick.", &items, &[])),
                whole,
                "{}",
                provider.name
            );
        }
    }
}

#[test]
fn a_stream_that_breaks_anywhere_or_holds_an_error_is_no_reply() {
    for (provider, mut events) in streams() {
        let whole = body(&events, "\n");
        for end in 0..whole.trim_end().len() {
            assert!(
                provider.read(&whole[..end]).fault.is_some(),
                "{}: {}",
                provider.name,
                &whole[..end]
            );
        }
        events.insert(1, json!({ "type": "error", "error": { "message": "overloaded" } }));
        assert_eq!(provider.read(&body(&events, "\n")).fault.unwrap(), "overloaded");
    }
}

#[test]
fn a_harness_chooses_neither_the_model_nor_the_web() {
    let sampling = Sampling {
        model: "ours",
        temperature: Some(0.5),
        max_output_tokens: Some(9),
        is_openais: false,
    };
    let mut request = json!({ "model": "theirs", "stream": true, "max_completion_tokens": 99, "web_search_options": {} });
    CHAT.format.impose(&sampling, &mut request);
    assert_eq!(
        request,
        json!({ "model": "ours", "stream": true, "temperature": 0.5, "max_tokens": 9, "stream_options": { "include_usage": true } })
    );
    for (provider, own, hosted) in [
        (&RESPONSES, json!({ "type": "function" }), json!({ "type": "web_search" })),
        (&MESSAGES, json!({ "name": "web_tool" }), json!({ "type": "web_fetch_20250910" })),
        (&GEMINI, json!({ "functionDeclarations": [] }), json!({ "urlContext": {} })),
    ] {
        let mut request = json!({ "tools": [hosted, own] });
        provider.format.impose(&sampling, &mut request);
        assert_eq!(request["tools"], json!([own]));
    }
}

fn places(json: &Value, pointer: &str) -> Vec<String> {
    let keys: Vec<_> = match json {
        Value::Object(fields) => fields.keys().cloned().collect(),
        _ => (0..list(json).len()).map(|it| it.to_string()).collect(),
    };
    let within =
        |key| places(json.pointer(&format!("/{key}")).unwrap(), &format!("{pointer}/{key}"));
    keys.into_iter().flat_map(within).chain([pointer.to_owned()]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn a_value_of_the_wrong_type_is_survived(format in 0..4_usize, place: prop::sample::Index, stranger in 0..6_usize) {
        let (provider, events) = &streams()[format];
        let mut events = json!(events);
        let place = place.get(&places(&events, "")).clone();
        *events.pointer_mut(&place).unwrap() = json!([null, u64::MAX, "text", [1], { "a": 1 }, -1])[stranger].clone();
        let reading = provider.read(&body(list(&events), "\n"));
        prop_assert!(reading.tokens.prompt() >= reading.tokens.input);
    }
}

#[test]
fn fuzzing_streamed_usage() {
    for (provider, events) in streams() {
        let stream: String = events.iter().map(|it| format!("data: {it}\n\n")).collect();
        let whole = provider.format.assemble(&events).0.to_string();
        fairlap_fuzz::fuzz(&[stream, whole], 1000, |body| {
            let reading = provider.read(&without_usage_chunk(body));
            provider.messages(&provider.format.request("", &reading.items, &[]));
            reading.fault.is_none()
        });
    }
}
