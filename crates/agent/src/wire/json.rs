//! Reads and edits the JSON of requests and replies, whatever shape it has.

use itertools::Itertools;
use serde_json::Value;

use crate::Role;

pub(super) fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// Of a string, or of the parts that have one.
pub(super) fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_of).filter(|it| !it.is_empty()).join("\n"),
        Value::Object(_) => ["text", "refusal", "parts"].map(|key| text_of(&content[key])).concat(),
        _ => String::new(),
    }
}

pub(super) fn role_of(item: &Value) -> Role {
    match item["role"].as_str() {
        Some("system" | "developer") => Role::System,
        Some("assistant" | "model") => Role::Assistant,
        Some("tool") => Role::Tool,
        _ => Role::User,
    }
}

/// The place for `key`, in what is made an object if it is none.
pub(super) fn slot<'a>(json: &'a mut Value, key: &str) -> &'a mut Value {
    if !json.is_object() {
        *json = Value::Null;
    }
    &mut json[key]
}

pub(super) fn append(json: &mut Value, key: &str, more: &Value) {
    match (slot(json, key), more) {
        (Value::String(text), Value::String(more)) => text.push_str(more),
        (place, Value::String(_)) => *place = more.clone(),
        _ => {}
    }
}

pub(super) fn set_given(json: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        *slot(json, key) = value.into();
    }
}

pub(super) fn remove(json: &mut Value, key: &str) -> Option<Value> {
    json.as_object_mut()?.shift_remove(key)
}

pub(super) fn keep_tools(request: &mut Value, is_kept: impl Fn(&Value) -> bool) {
    if let Some(Value::Array(tools)) = request.get_mut("tools") {
        tools.retain(is_kept);
    }
}

/// Some servers refuse an empty system prompt or list of tools.
pub(super) fn without_empty(mut request: Value) -> Value {
    if let Value::Object(fields) = &mut request {
        fields.retain(|_, it| {
            !it.is_null() && *it != "" && it.as_array().is_none_or(|it| !it.is_empty())
        });
    }
    request
}

/// Objects are merged, and all else is replaced.
pub(crate) fn merge(json: &mut Value, more: &serde_json::Map<String, Value>) {
    for (key, value) in more {
        match value {
            Value::Object(inner) => merge(slot(json, key), inner),
            _ => *slot(json, key) = value.clone(),
        }
    }
}
