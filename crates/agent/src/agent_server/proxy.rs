//! Passes an outside agent's model calls to the meter.
//!
//! A reply goes back only when it is whole, so that a broken stream can be tried again unseen.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::requests::ServerState;
use crate::Ending;
use crate::meter::{Meter, Request};
use crate::wire::{
    CHAT, GEMINI, MESSAGES, Provider, RESPONSES, complaint, is_event_stream, without_usage_chunk,
};

/// Clients give up on a server that is silent for long.
const HEARTBEAT: Duration = Duration::from_secs(30);
/// Once a heartbeat has been sent, an error can no longer have its status. So a reply that is not
/// streamed waits as long as the clients of OpenAI and Anthropic do.
const LONGEST_SILENCE: Duration = Duration::from_secs(280);
const PASSED_HEADERS: [&str; 3] = ["anthropic-version", "anthropic-beta", "openai-beta"];
/// The end of a path, its format, where it leads, and whether it is a call of the model.
static ROUTES: [(&str, &Provider, &str, bool); 7] = [
    ("/chat/completions", &CHAT, CHAT.path, true),
    ("/responses", &RESPONSES, RESPONSES.path, true),
    ("/messages", &MESSAGES, MESSAGES.path, true),
    ("/messages/count_tokens", &MESSAGES, "/v1/messages/count_tokens", false),
    (":generateContent", &GEMINI, GEMINI.path, true),
    (":streamGenerateContent", &GEMINI, "/v1beta/models/{model}:streamGenerateContent", true),
    (":countTokens", &GEMINI, "/v1beta/models/{model}:countTokens", false),
];

pub(super) async fn forward(
    State(ServerState { meter, .. }): State<ServerState>,
    uri: Uri,
    given: HeaderMap,
    body: Bytes,
) -> Response {
    let Some(upstream) = meter.upstream.clone() else {
        return respond(refusal(400, "this set-up has no `model`"));
    };
    let model = &upstream.model;
    if uri.path().ends_with("/models") {
        return respond((200, json!({ "object": "list", "data": [{ "id": model.name, "object": "model" }], "models": [] }).to_string()));
    }
    let Some(&(_, provider, path, is_call)) = ROUTES.iter().find(|it| uri.path().ends_with(it.0))
    else {
        return respond(refusal(404, "only calls of the model pass here"));
    };
    if provider.url_variable != model.provider.url_variable {
        let (id, name) = (model.id(), provider.name);
        let cause =
            format!("this set-up's model is {id}, which takes another format than `{name}`");
        return respond(refusal(400, &cause));
    }
    let Ok(body @ Value::Object(_)) = serde_json::from_slice(&body) else {
        return respond(refusal(400, "the body is no JSON object"));
    };

    let query =
        uri.query().unwrap_or_default().split('&').find(|it| ["alt=sse", "beta=true"].contains(it));
    let passed = given.iter().filter(|it| PASSED_HEADERS.contains(&it.0.as_str()));
    let headers = passed.map(|(name, value)| (name.clone(), value.clone())).collect();
    let is_streamed = body["stream"] == true || query == Some("alt=sse");
    let path = query.map_or(path.to_owned(), |it| format!("{path}?{it}"));
    let mut request = Request { provider, path, headers, body, is_resumable: false };
    if !is_call {
        request.body.get_mut("model").into_iter().for_each(|it| *it = model.name.clone().into());
        let response = upstream.send(&request).await;
        return respond((response.status.unwrap_or(502), response.body));
    }

    // A task of its own, so that the call is counted even if the client leaves.
    let mut call = tokio::spawn(call(meter.clone(), request));
    let is_patient = !is_streamed && provider.name != GEMINI.name;
    let silence = if is_patient { LONGEST_SILENCE } else { HEARTBEAT };
    if let Ok(Ok(answer)) = timeout(silence, &mut call).await {
        return respond(answer);
    }
    let beats = stream::unfold(Some(call), move |call| async move {
        let mut call = call?;
        Some(match timeout(HEARTBEAT, &mut call).await.map(Result::ok) {
            Err(_) => (Ok::<_, Infallible>("\n".to_owned()), Some(call)),
            Ok(Some((300.., error))) if is_streamed => (Ok(error_event(provider, &error)), None),
            Ok(answer) => (Ok(answer?.1), None),
        })
    });
    ([(CONTENT_TYPE, content_type(is_streamed))], Body::from_stream(beats)).into_response()
}

/// An error's body, as the last event of a stream that has begun.
fn error_event(provider: &Provider, body: &str) -> String {
    let given: Value = serde_json::from_str(body).unwrap_or_default();
    let error = match &given["error"] {
        error @ Value::Object(_) => error.clone(),
        _ => json!({ "message": complaint(body) }),
    };
    if provider.name != RESPONSES.name {
        return format!("event: error\ndata: {}\n\n", json!({ "type": "error", "error": error }));
    }
    // Codex skips any other event, and takes only a text for a code.
    let code = error["code"].as_str().or(error["type"].as_str());
    let response =
        json!({ "status": "failed", "error": { "code": code, "message": error["message"] } });
    let event = json!({ "type": "response.failed", "response": response });
    format!("event: response.failed\ndata: {event}\n\n")
}

async fn call(meter: Arc<Meter>, request: Request) -> (u16, String) {
    let is_usage_unasked = request.provider.name == CHAT.name
        && request.body["stream_options"]["include_usage"] != true;
    let Some(response) = meter.call(request).await else {
        let ending = meter.ending().unwrap_or(Ending::Finished);
        return refusal(400, &format!("the trial is over: {}", ending.explanation()));
    };
    let is_filtered = is_usage_unasked && is_event_stream(&response.body);
    let body = if is_filtered { without_usage_chunk(&response.body) } else { response.body };
    (response.status.unwrap_or(502), body)
}

/// In a shape that the clients of all four formats read.
fn refusal(status: u16, message: &str) -> (u16, String) {
    let error = json!({ "type": "invalid_request_error", "code": status, "message": format!("fairlap: {message}") });
    (status, json!({ "type": "error", "error": error }).to_string())
}

fn respond((status, body): (u16, String)) -> Response {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    (status, [(CONTENT_TYPE, content_type(is_event_stream(&body)))], body).into_response()
}

fn content_type(is_streamed: bool) -> &'static str {
    if is_streamed { "text/event-stream" } else { "application/json" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_error_is_an_event_of_the_streams_own_format() {
        let body =
            "{\n\"error\": {\"code\": \"context_length_exceeded\", \"message\": \"too long\"}}";
        for provider in crate::wire::PROVIDERS {
            let reading = provider.read(&error_event(provider, body));
            assert_eq!(reading.error["code"], "context_length_exceeded", "{}", provider.name);
        }
        assert!(error_event(&RESPONSES, body).contains(r#"{"type":"response.failed""#));
    }
}
