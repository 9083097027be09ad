//! Sends requests to a provider. The API key lives here and nowhere else.

use std::error::Error;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use serde_json::Value;

use super::retry::{self, Blame};
use crate::locked;
use crate::model::Model;
use crate::wire::{MESSAGES, Provider, Reading, complaint, merge};

const CONNECTING_TIME: Duration = Duration::from_secs(20);
/// Without streaming, a model that reasons is silent for long.
const LONGEST_SILENCE: Duration = Duration::from_secs(1800);
const MOST_REPLY_BYTES: usize = 256 << 20;
/// A shorter key is a placeholder, and may well be a word in the model's code.
const SHORTEST_SECRET: usize = 8;
/// The least that OpenAI's responses take.
const PROBE_TOKENS: u64 = 16;
const PROBE_TIME: Duration = Duration::from_secs(60);
/// OpenAI's models that reason say so with an error, when a probe's tokens run out.
pub(crate) const FEW_TOKENS: &str = "output limit was reached";
const ANTHROPIC_VERSION: (&str, &str) = ("anthropic-version", "2023-06-01");

pub(crate) struct Upstream {
    pub(crate) model: Model,
    key: Option<String>,
    client: Client,
    /// One trial's rate limit is that of all.
    not_before: Mutex<Instant>,
}

pub(crate) struct Request {
    pub(crate) provider: &'static Provider,
    /// After the base URL.
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

#[derive(Default)]
pub(crate) struct Response {
    pub(crate) status: Option<u16>,
    pub(crate) body: String,
    pub(crate) reading: Reading,
    pub(super) blame: Option<Blame>,
    pub(super) hint: Option<Duration>,
}

impl Request {
    pub(crate) fn new(provider: &'static Provider, body: Value) -> Self {
        Self { provider, path: provider.path.to_owned(), headers: HeaderMap::new(), body }
    }
}

impl Response {
    pub(super) fn abandoned() -> Self {
        let fault = Some("the episode ended before the reply did".to_owned());
        let reading = Reading { fault, ..Reading::default() };
        Self { reading, blame: Some(Blame::Request), ..Self::default() }
    }
}

impl Upstream {
    pub(crate) fn new(model: Model, key: Option<String>) -> Result<Self, String> {
        let url = Url::parse(model.url()).map_err(|error| error.to_string())?;
        // A redirect would take the key elsewhere.
        let mut client = Client::builder()
            .redirect(Policy::none())
            .connect_timeout(CONNECTING_TIME)
            .read_timeout(LONGEST_SILENCE);
        let is_local =
            |host: &str| ["localhost", "[::1]"].contains(&host) || host.starts_with("127.");
        if url.host_str().is_some_and(is_local) {
            client = client.no_proxy();
        }
        if url.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        let client = client.user_agent(concat!("fairlap/", env!("CARGO_PKG_VERSION")));
        let client = client.build().map_err(|error| causes(&error))?;
        Ok(Self { model, key, client, not_before: Instant::now().into() })
    }

    pub(super) fn not_before(&self) -> Instant {
        *locked(&self.not_before)
    }

    pub(super) fn hold_back(&self, delay: Duration) {
        let mut not_before = locked(&self.not_before);
        *not_before = (Instant::now() + delay).max(*not_before);
    }

    /// Once. A failure is in `reading.fault`.
    pub(crate) async fn send(&self, request: &Request) -> Response {
        let (mut head, mut bytes) = (None, Vec::new());
        let broken = self.receive(request, &mut head, &mut bytes).await.err();
        let (status, headers): (_, Option<HeaderMap>) = head.unzip();
        let headers = headers.unwrap_or_default();
        let body = self.redacted(String::from_utf8_lossy(&bytes).into_owned());
        let (reading, blame) = match status {
            Some(status @ 300..) => {
                let fault = Some(format!("HTTP {status}: {}", complaint(&body)));
                (Reading { fault, ..Reading::default() }, retry::blame(status, &headers, &body))
            }
            _ => {
                let reading = request.provider.read(&body);
                // A connection that breaks after the last event has lost nothing but perhaps the usage.
                let is_whole = reading.fault.is_none() && reading.usage.is_object();
                let fault =
                    broken.filter(|_| !is_whole).map(|it| self.redacted(it)).or(reading.fault);
                let blame = retry::blame(200, &headers, &reading.error.to_string());
                (Reading { fault, ..reading }, blame)
            }
        };
        let blame = reading.fault.is_some().then_some(blame);
        Response { status, body, reading, blame, hint: retry::hint(&headers, SystemTime::now()) }
    }

    /// With all the set-up's settings.
    pub(super) fn apply_settings(&self, request: &mut Request) {
        request.provider.format.impose(&self.model.sampling(), &mut request.body);
        merge(&mut request.body, &self.model.extra_body);
    }

    /// A request that any working model answers at once.
    pub(crate) fn probe(&self) -> Request {
        let (provider, mut sampling) = (self.model.provider, self.model.sampling());
        let question = provider.format.user_item("Reply with the word OK.");
        let mut request = Request::new(provider, provider.format.request("", &[question], &[]));
        // A budget for reasoning in `extra_body` may need more.
        sampling.max_output_tokens = self.model.extra_body.is_empty().then_some(PROBE_TOKENS);
        provider.format.impose(&sampling, &mut request.body);
        request
    }

    /// The fault of a plain request, with its blame.
    pub(super) async fn examine(&self) -> Option<(Blame, String)> {
        let mut request = self.probe();
        self.apply_settings(&mut request);
        let Ok(response) = tokio::time::timeout(PROBE_TIME, self.send(&request)).await else {
            return Some((Blame::Passing, "it does not answer".to_owned()));
        };
        response.blame.zip(response.reading.fault).filter(|it| !it.1.contains(FEW_TOKENS))
    }

    async fn receive(
        &self,
        request: &Request,
        head: &mut Option<(u16, HeaderMap)>,
        bytes: &mut Vec<u8>,
    ) -> Result<(), String> {
        let mut headers = request.headers.clone();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if request.provider.name == MESSAGES.name {
            let (name, version) = ANTHROPIC_VERSION;
            headers.entry(name).or_insert(HeaderValue::from_static(version));
        }
        if let Some(key) = &self.key {
            let (name, start) = request.provider.key_header;
            let mut value = HeaderValue::try_from(format!("{start}{key}"))
                .map_err(|_| "the key cannot stand in a header")?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let path = request.path.replace("{model}", self.model.name.trim_start_matches("models/"));
        let url = format!("{}{path}", self.model.url());
        let sent = self.client.post(url).headers(headers).body(request.body.to_string()).send();
        let mut response = sent.await.map_err(|error| causes(&error))?;
        *head = Some((response.status().as_u16(), response.headers().clone()));
        let broke_off = |error: reqwest::Error| format!("the reply broke off: {}", causes(&error));
        while let Some(chunk) = response.chunk().await.map_err(broke_off)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MOST_REPLY_BYTES {
                return Err(format!("the reply is larger than {} MiB", MOST_REPLY_BYTES >> 20));
            }
        }
        Ok(())
    }

    /// The models that the server lists, if it does.
    pub(crate) async fn models(&self) -> Vec<String> {
        let (name, start) = self.model.provider.key_header;
        let folder = if self.model.provider.name == MESSAGES.name { "/v1" } else { "" };
        let url = format!("{}{folder}/models", self.model.url());
        let mut request = self.client.get(url).timeout(CONNECTING_TIME);
        if let Some(key) = &self.key {
            request = request
                .header(name, format!("{start}{key}"))
                .header(ANTHROPIC_VERSION.0, ANTHROPIC_VERSION.1);
        }
        let listing = async {
            serde_json::from_slice::<Value>(&request.send().await.ok()?.bytes().await.ok()?).ok()
        };
        let listing = listing.await.unwrap_or_default();
        let ids =
            listing["data"].as_array().into_iter().flatten().filter_map(|it| it["id"].as_str());
        ids.map(|it| self.redacted(it.to_owned())).collect()
    }

    /// Servers quote the key in their complaints.
    fn redacted(&self, text: String) -> String {
        match &self.key {
            Some(key) if key.len() >= SHORTEST_SECRET && text.contains(key) => {
                text.replace(key, "[key]")
            }
            _ => text,
        }
    }
}

/// The outermost and the innermost.
fn causes(error: &dyn Error) -> String {
    let innermost = std::iter::successors(error.source(), |&it| it.source()).last();
    innermost.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}
