//! The routes for a loop around a model: the code in its reply, and a verdict in words for it.

use axum::Json;
use fairlap_agent::feedback;
use fairlap_verdict::{Options, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::reply::Body;
use crate::service::{Result, language_named, run_blocking};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = serde_json::json!({ "reply": "```c\nvoid kernel() {}\n```", "language": "c" }))]
pub(super) struct ModelReply {
    reply: String,
    /// This and `entry` are those of the task's statement.
    language: String,
    entry: Option<String>,
    /// Whether the reply was cut off at a limit of tokens.
    #[serde(default)]
    cut_off: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Extracted {
    /// Null if the reply holds no candidate.
    source: Option<String>,
    /// What to tell the model in that case.
    feedback: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Judged {
    /// As this judge gave it.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    verdict: Verdict,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Feedback {
    text: String,
}

pub(super) async fn extract(Body(asked): Body<ModelReply>) -> Result<Json<Extracted>> {
    let language = language_named(&asked.language)?;
    run_blocking(move || {
        let (reply, entry) = (&asked.reply, asked.entry.as_deref());
        let found = fairlap_agent::code_in(reply, asked.cut_off, language, entry);
        let feedback = found.as_ref().err().map(|lack| feedback::without_code(lack));
        Ok(Json(Extracted { source: found.ok(), feedback }))
    })
    .await
}

pub(super) async fn feedback(Body(Judged { verdict }): Body<Judged>) -> Json<Feedback> {
    let options = Options { forbid: Vec::from_iter(verdict.forbidden), ..Options::default() };
    Json(Feedback { text: feedback::describe(&verdict, &options) })
}
