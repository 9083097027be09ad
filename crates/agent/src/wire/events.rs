//! Server-sent events.

use serde_json::Value;

use super::json::list;

pub(crate) fn is_event_stream(body: &str) -> bool {
    ["data:", "event:", "id:", "retry:", ":"].iter().any(|it| body.trim_start().starts_with(it))
}

/// Each event's data: JSON, or else text.
pub(super) fn data(body: &str) -> Vec<Value> {
    body.replace("\r\n", "\n").split("\n\n").filter_map(data_of).collect()
}

/// For a client that did not ask for the chunk, and may not expect one without choices.
pub(crate) fn without_usage_chunk(body: &str) -> String {
    let is_usage = |it: Value| it["usage"].is_object() && list(&it["choices"]).is_empty();
    let body = body.replace("\r\n", "\n");
    body.split_inclusive("\n\n").filter(|it| !data_of(it).is_some_and(is_usage)).collect()
}

fn data_of(event: &str) -> Option<Value> {
    let lines: Vec<_> = event.lines().filter_map(|it| it.strip_prefix("data:")).collect();
    let text = lines.join("\n");
    (!lines.is_empty()).then(|| serde_json::from_str(&text).unwrap_or_else(|_| text.trim().into()))
}
