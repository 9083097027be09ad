//! Decides who may ask, and how much, before any route is looked at.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use rustix::process::geteuid;

use super::connections::Place;
use super::peer::Peer;
use super::reply::error;
use crate::service::Refusal;

/// These run nothing and tell no secret.
pub(super) const OPEN_ROUTES: [&str; 3] = ["/health", "/metrics", "/openapi.json"];
/// Is followed by the token, for clients that can set nothing but a URL.
const TOKEN_PREFIX: &str = "/token/";
const BODY_TIMEOUT: Duration = Duration::from_secs(60);
/// A client that is cut off while it sends never sees the answer, so this much is read in vain.
const MOST_SKIPPED_BYTES: usize = 256 << 20;

pub(crate) struct Guard {
    /// Hashes compare in constant time.
    token: Option<blake3::Hash>,
    most_bytes: usize,
}

/// The connection that a request came on.
pub(super) struct Caller {
    pub(super) place: Place,
    pub(super) peer: Peer,
}

impl Guard {
    pub(crate) fn new(token: Option<&str>, most_bytes: usize) -> Self {
        Self { token: token.map(|it| blake3::hash(it.as_bytes())), most_bytes }
    }

    pub(super) fn has_token(&self) -> bool {
        self.token.is_some()
    }

    fn refusal(&self, headers: &HeaderMap, uri: &mut Uri, peer: Peer) -> Option<Response> {
        let text = |name: &str| headers.get(name).map(|it| it.to_str().unwrap_or_default());
        if text("origin").is_some() || text("sec-fetch-site").is_some_and(|it| it != "none") {
            let cause = "a web page cannot use this judge; call it from a program";
            return Some(error(StatusCode::FORBIDDEN, cause));
        }
        let Some(token) = self.token else {
            // A page's own name can be made to lead here, which makes it no other origin.
            let cause = if !text("host").is_none_or(is_loopback) {
                "without a token, this judge answers to localhost and loopback addresses alone"
            } else if OPEN_ROUTES.contains(&uri.path()) || peer.user() == Some(geteuid().as_raw()) {
                return None;
            } else {
                "without a token, this judge serves only the user who started it; \
                 start your own, or have it started with FAIRLAP_TOKEN and send that"
            };
            return Some(error(StatusCode::FORBIDDEN, cause));
        };
        let bearer = text("authorization").and_then(|it| it.split_once(' '));
        let bearer = bearer.filter(|it| it.0.eq_ignore_ascii_case("bearer")).map(|it| it.1.trim());
        let given = take_token(uri).or(bearer.map(str::to_owned));
        if given.is_some_and(|it| blake3::hash(it.as_bytes()) == token)
            || OPEN_ROUTES.contains(&uri.path())
        {
            return None;
        }
        let remedy = "send this judge's token as `Authorization: Bearer TOKEN`";
        let mut response = error(StatusCode::UNAUTHORIZED, remedy);
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        Some(response)
    }
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    Extension(caller): Extension<Arc<Caller>>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let refusal = guard.refusal(&parts.headers, &mut parts.uri, caller.peer);
    let is_wanted = refusal.is_none() && !OPEN_ROUTES.contains(&parts.uri.path());
    let most = if is_wanted { guard.most_bytes } else { 0 };
    let upload = read_up_to(body, most, &caller.place);
    match (refusal, tokio::time::timeout(BODY_TIMEOUT, upload).await) {
        (Some(refusal), _) => refusal,
        (None, Ok(Ok(Upload::Whole(_)))) if is_wanted && !caller.place.await_answer() => {
            Refusal::Busy(1).into_response()
        }
        (None, Ok(Ok(Upload::WithoutRoom))) => Refusal::Busy(1).into_response(),
        (None, Ok(Ok(Upload::Whole(bytes)))) => {
            next.run(Request::from_parts(parts, bytes.into())).await
        }
        (None, Ok(Ok(Upload::TooLarge))) => error(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!(
                "the request has over {most} bytes; send less, or raise the judge's --max-request"
            ),
        ),
        (None, Ok(Err(cause))) => {
            error(StatusCode::BAD_REQUEST, format!("the request broke off: {cause}"))
        }
        (None, Err(_)) => error(StatusCode::REQUEST_TIMEOUT, "the request took too long to arrive"),
    }
}

enum Upload {
    Whole(Vec<u8>),
    TooLarge,
    /// Other uploads take all the memory that there is for them.
    WithoutRoom,
}

async fn read_up_to(body: Body, most: usize, place: &Place) -> Result<Upload, axum::Error> {
    let (mut chunks, mut kept, mut total) = (body.into_data_stream(), Some(Vec::new()), 0);
    while total <= most.saturating_add(MOST_SKIPPED_BYTES)
        && let Some(chunk) = chunks.next().await.transpose()?
    {
        total += chunk.len();
        if let Some(bytes) = kept.as_mut().filter(|_| total <= most) {
            bytes.extend_from_slice(&chunk);
            kept.take_if(|bytes| !place.hold(bytes.capacity(), Instant::now()));
        }
    }
    Ok(if total > most {
        Upload::TooLarge
    } else {
        kept.map_or(Upload::WithoutRoom, Upload::Whole)
    })
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|it| {
        let address = it.host().trim_matches(['[', ']']).parse::<IpAddr>();
        it.host().eq_ignore_ascii_case("localhost") || address.is_ok_and(|it| it.is_loopback())
    })
}

/// Leaves the route behind.
fn take_token(uri: &mut Uri) -> Option<String> {
    let rest = uri.path_and_query()?.as_str().strip_prefix(TOKEN_PREFIX)?;
    let (token, route) = rest.split_at(rest.find('/')?);
    let token = token.to_owned();
    *uri = route.parse().ok()?;
    Some(token)
}
