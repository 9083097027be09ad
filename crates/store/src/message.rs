//! A conversation's messages, in one shape for all wire formats.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    pub role: Role,
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The call that a tool's message answers.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub call_id: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    #[default]
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// An object, or the text that should have been one.
    pub arguments: Value,
}

impl Message {
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), ..Self::default() }
    }

    pub fn result(call_id: String, text: String) -> Self {
        Self { call_id, ..Self::new(Role::Tool, text) }
    }

    pub fn calling(id: String, name: String, arguments: &Value) -> Self {
        let arguments = match arguments.as_str() {
            Some("") => Value::Object(Default::default()),
            Some(text) => serde_json::from_str(text).unwrap_or_else(|_| arguments.clone()),
            None => arguments.clone(),
        };
        Self { calls: vec![ToolCall { id, name, arguments }], ..Self::new(Role::Assistant, "") }
    }

    pub fn thinking(reasoning: String) -> Self {
        Self { reasoning, ..Self::new(Role::Assistant, "") }
    }
}
