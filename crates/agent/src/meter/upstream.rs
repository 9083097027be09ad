//! Sends requests to a provider. The API key lives here and nowhere else.

use std::error::Error;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use serde_json::Value;

use super::retry::{self, Blame};
use crate::locked;
use crate::model::Model;
use crate::wire::{CHAT, GEMINI, MESSAGES, Provider, Reading, ToolSpec, complaint, merge};

const CONNECTING_TIME: Duration = Duration::from_secs(20);
/// Without streaming, a model that reasons is silent for long.
const LONGEST_SILENCE: Duration = Duration::from_secs(1800);
const MOST_REPLY_BYTES: usize = 256 << 20;
/// A shorter key is a placeholder, and may well be a word in the model's code.
const SHORTEST_SECRET: usize = 8;
/// The least that OpenAI's responses take.
const PROBE_TOKENS: u64 = 16;
const PROBE_TIME: Duration = Duration::from_secs(60);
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
    /// A built-in agent's, whose episode can be resumed from its replies.
    pub(crate) is_resumable: bool,
}

#[derive(Default)]
pub(crate) struct Response {
    pub(crate) status: Option<u16>,
    pub(crate) body: String,
    pub(crate) reading: Reading,
    pub(super) blame: Option<Blame>,
    pub(super) hint: Option<Duration>,
    /// The status, or that which an error within a 200 stands for.
    pub(super) meant_status: Option<u16>,
}

impl Response {
    /// Whether a filter refused it.
    pub(super) fn is_filtered(&self) -> bool {
        retry::is_filtered(&self.error())
    }

    /// Whether it was refused for what was said in it, and not for its form.
    pub(super) fn is_of_the_conversation(&self) -> bool {
        self.status == Some(413) || retry::is_of_the_conversation(&self.error())
    }

    /// Without any of the model's own words.
    fn error(&self) -> String {
        if self.status >= Some(300) { self.body.clone() } else { self.reading.error.to_string() }
    }

    pub(super) fn abandoned() -> Self {
        let fault = Some("the episode ended before the reply did".to_owned());
        let reading = Reading { fault, ..Reading::default() };
        Self { reading, blame: Some(Blame::Request), ..Self::default() }
    }
}

impl Upstream {
    pub(crate) fn new(model: Model, key: Option<String>) -> Result<Self, String> {
        let url = Url::parse(model.url()).map_err(|error| error.to_string())?;
        // reqwest's own choice, AWS-LC, is slow to build. This fails only if ring is already set.
        #[expect(deprecated, reason = "ring has no post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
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
        let (reading, meant_status) = match status {
            Some(failed @ 300..) => {
                let fault = Some(format!("HTTP {failed}: {}", complaint(&body)));
                (Reading { fault, ..Reading::default() }, status)
            }
            _ => {
                let reading = request.provider.read(&body);
                // A connection that breaks after the last event has lost nothing but perhaps the usage.
                let is_whole = reading.fault.is_none() && reading.usage.is_object();
                let fault =
                    broken.filter(|_| !is_whole).map(|it| self.redacted(it)).or(reading.fault);
                let meant_status = status.map(|_| retry::status_of(&reading.error));
                (Reading { fault, ..reading }, meant_status)
            }
        };
        let mut response = Response { status, body, reading, meant_status, ..Response::default() };
        if response.reading.fault.is_some() {
            let error = response.error();
            response.blame = Some(retry::blame(meant_status.unwrap_or(200), &headers, &error));
            response.hint =
                retry::hint(&headers, SystemTime::now()).or_else(|| retry::hint_in(&error));
        }
        response
    }

    /// One of our own, in the model's format.
    pub(crate) fn request(&self, mut body: Value) -> Request {
        let provider = self.model.provider;
        let is_turned_off = self.model.extra_body.get("stream").is_some_and(|it| *it == false);
        let is_streamed = self.model.is_for_built_in && !is_turned_off;
        let other_path = is_streamed.then(|| provider.format.stream(&mut body));
        let path = other_path.flatten().unwrap_or(provider.path).to_owned();
        Request { provider, path, headers: HeaderMap::new(), body, is_resumable: false }
    }

    /// With all the set-up's settings. `extra_body` has the last word, and may also turn on a stream,
    /// whose counts must then be asked for.
    pub(super) fn apply_settings(&self, request: &mut Request) {
        merge(&mut request.body, &self.model.extra_body);
        request.provider.format.impose(&self.model.sampling(), &mut request.body);
        merge(&mut request.body, &self.model.extra_body);
        // Its path says that, and it refuses fields that it does not know.
        if let Some(fields) =
            request.body.as_object_mut().filter(|_| request.provider.name == GEMINI.name)
        {
            fields.shift_remove("stream");
        }
    }

    /// A request of the agent's kind that any working model answers at once.
    pub(crate) fn probe(&self) -> Request {
        let (format, mut sampling) = (self.model.provider.format, self.model.sampling());
        let question = format.user_item("Reply with the word OK.");
        let tool = ToolSpec {
            name: "shell".into(),
            purpose: "Runs a command.",
            parameter: Some("command"),
        };
        let tools = Vec::from_iter(self.model.is_offered_tools.then_some(tool));
        let mut request = self.request(format.request("", &[question], &tools));
        // A budget for reasoning in `extra_body` may need more.
        sampling.max_output_tokens = self.model.extra_body.is_empty().then_some(PROBE_TOKENS);
        format.impose(&sampling, &mut request.body);
        request
    }

    /// The fault of a plain request, with its blame.
    pub(super) async fn examine(&self) -> Option<(Blame, String)> {
        let mut request = self.probe();
        self.apply_settings(&mut request);
        let Ok(response) = tokio::time::timeout(PROBE_TIME, self.send(&request)).await else {
            return Some((Blame::Passing, "it does not answer".to_owned()));
        };
        response.blame.zip(response.reading.fault).filter(|it| !is_of_few_tokens(&it.1))
    }

    fn key_headers(&self) -> Result<HeaderMap, String> {
        let Some(key) = &self.key else { return Ok(HeaderMap::new()) };
        // vLLM reads only this header, whatever the format.
        let is_elsewhere = self.model.provider.name == MESSAGES.name
            && !self.model.is_hosted_by(&[".anthropic.com", ".azure.com", ".api.aws"]);
        let bearer = is_elsewhere.then_some(CHAT.key_header);
        let header = |(name, start): (&'static str, &str)| {
            let mut value = HeaderValue::try_from(format!("{start}{key}"))
                .map_err(|_| "the key cannot stand in a header")?;
            value.set_sensitive(true);
            Ok((HeaderName::from_static(name), value))
        };
        [self.model.provider.key_header].into_iter().chain(bearer).map(header).collect()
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
        headers.extend(self.key_headers()?);
        let path = request.path.replace("{model}", self.model.name.trim_start_matches("models/"));
        let url = self.model.url_of(&path);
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
        let folder = if self.model.provider.name == MESSAGES.name { "/v1" } else { "" };
        let request = self.client.get(self.model.url_of(&format!("{folder}/models")));
        let request = request
            .timeout(CONNECTING_TIME)
            .headers(self.key_headers().unwrap_or_default())
            .header(ANTHROPIC_VERSION.0, ANTHROPIC_VERSION.1);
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

/// When a probe's few tokens run out, OpenAI's models that reason say so with an error, and
/// llama.cpp cannot read the half of a call.
pub(crate) fn is_of_few_tokens(error: &str) -> bool {
    ["output limit was reached", "Failed to parse tool call", "Failed to parse input"]
        .iter()
        .any(|words| error.contains(words))
}

/// The outermost and the innermost.
fn causes(error: &dyn Error) -> String {
    let innermost = std::iter::successors(error.source(), |&it| it.source()).last();
    innermost.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}
