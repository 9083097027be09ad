//! Reads requests and words refusals, so that every error is JSON of one shape.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use fairlap_task::text::decode;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::service::{self, Refusal};

#[derive(Serialize, JsonSchema)]
pub(super) struct Error {
    /// The cause and the remedy.
    error: String,
}

pub(super) struct Body<T>(pub(super) T);
pub(super) struct Parameters<T>(pub(super) T);
/// The variable part of a route.
pub(super) struct Name(pub(super) String);

pub(super) fn error(status: StatusCode, message: impl Into<String>) -> Response {
    (status, Json(Error { error: message.into() })).into_response()
}

pub(super) fn status_of(refusal: &Refusal) -> StatusCode {
    match refusal {
        Refusal::BadInput(_) => StatusCode::BAD_REQUEST,
        Refusal::Unknown(_) => StatusCode::NOT_FOUND,
        Refusal::Unavailable(_) => StatusCode::UNPROCESSABLE_ENTITY,
        Refusal::WrongRank(_) => StatusCode::MISDIRECTED_REQUEST,
        Refusal::Busy(_) => StatusCode::TOO_MANY_REQUESTS,
        Refusal::Stopping => StatusCode::SERVICE_UNAVAILABLE,
        Refusal::Broken(_) => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = error(status_of(&self), self.to_string());
        if let Self::Busy(seconds) = self {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        response
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        // A page can post a form or plain text anywhere, but JSON only with our leave.
        let kind = request.headers().get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let kind = kind.and_then(|it| it.split(';').next()).unwrap_or_default();
        if !kind.trim().eq_ignore_ascii_case("application/json") {
            let remedy = "send JSON, with the header `Content-Type: application/json`";
            return Err(error(StatusCode::UNSUPPORTED_MEDIA_TYPE, remedy));
        }
        let bytes = Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|it| error(it.status(), it.body_text()))?;
        read(&bytes).map(Self).map_err(Refusal::into_response)
    }
}

fn read<T: DeserializeOwned>(bytes: &[u8]) -> service::Result<T> {
    let unreadable =
        |cause: String| Refusal::BadInput(format!("the request is no JSON object: {cause}"));
    let text =
        decode(bytes, "request.json".as_ref()).map_err(|error| unreadable(error.to_string()))?;
    let object = serde_json::from_str(&text).map_err(|error| unreadable(error.to_string()))?;
    service::read(serde_json::Value::Object(object))
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Parameters<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> service::Result<Self> {
        let query = Query::try_from_uri(&parts.uri);
        query.map(|it| Self(it.0)).map_err(|it| Refusal::BadInput(it.body_text()))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> service::Result<Self> {
        let name = Path::from_request_parts(parts, state).await;
        name.map(|it| Self(it.0)).map_err(|it| Refusal::BadInput(it.body_text()))
    }
}
