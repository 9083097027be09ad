//! Which model a set-up calls, where, and how.

use std::env;

use fairlap_task::text::is_identifier;
use fairlap_task::{Error, listed};
use reqwest::Url;
use serde_json::{Map, Value};

use crate::prices::Prices;
use crate::wire::{PROVIDERS, Provider, Sampling};
use crate::{Mistake, Settings};

/// With the delays between them, about two minutes.
const USUAL_RETRIES: u32 = 8;

#[derive(Clone)]
pub(crate) struct Model {
    pub(crate) provider: &'static Provider,
    pub(crate) name: String,
    pub(crate) base_url: Option<String>,
    key_variable: Option<String>,
    pub(crate) temperature: Option<f64>,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) extra_body: Map<String, Value>,
    pub(crate) prices: Option<Prices>,
    pub(crate) retries: u32,
    /// This and the next say what the agent's requests are like, so that a probe is alike.
    pub(crate) is_offered_tools: bool,
    pub(crate) is_for_built_in: bool,
}

impl Model {
    pub(crate) fn new(given: &str, settings: &Settings) -> Result<Self, Mistake> {
        let names = PROVIDERS.map(|it| it.name);
        let (provider, name) = given.trim().split_once('/').unwrap_or_default();
        let Some(provider) =
            PROVIDERS.into_iter().find(|it| it.name == provider && !name.is_empty())
        else {
            let remedy = format!(
                "write PROVIDER/MODEL, where the provider is one of {}; for vLLM, llama.cpp and Ollama it is `openai`, with a `base_url`",
                listed(names)
            );
            let error = Error::new(format!("`{given}` names no provider and model"), remedy);
            return Err(Mistake { key: "model", error: error.suggest(provider, names) });
        };
        let checked = |url: &str, key, source: &str| {
            let remedy =
                format!("write what the provider's own SDK takes, such as {}", provider.base_url);
            checked_url(url).map_err(|cause| Mistake::new(key, format!("{source} {cause}"), remedy))
        };
        let base_url = match (&settings.base_url, variable(provider.url_variable)) {
            (Some(url), _) => Some(checked(url, "base_url", "`base_url`")?),
            (None, Some(url)) => Some(checked(&url, "model", provider.url_variable)?),
            (None, None) => None,
        };
        if settings.api_key_env.as_ref().is_some_and(|it| !is_identifier(it) || is_like_a_key(it)) {
            let remedy = "name the variable that holds the key, such as \"MY_KEY\"; the key itself must not stand here";
            let cause = "`api_key_env` is not the name of a variable";
            return Err(Mistake::new("api_key_env", cause, remedy));
        }
        if settings.temperature.is_some_and(|it| !it.is_finite() || it < 0.0) {
            let remedy = "write a number such as 0.7";
            return Err(Mistake::new("temperature", "`temperature` is below 0", remedy));
        }
        if settings.prices.is_some_and(|it| !it.are_valid()) {
            let remedy = "write what a million tokens cost";
            return Err(Mistake::new("prices", "a price is below 0", remedy));
        }
        Ok(Self {
            provider,
            name: name.to_owned(),
            base_url,
            key_variable: settings.api_key_env.clone(),
            temperature: settings.temperature,
            max_output_tokens: settings.max_output_tokens.map(Into::into),
            extra_body: settings.extra_body.clone(),
            prices: settings.prices,
            retries: settings.retries.unwrap_or(USUAL_RETRIES),
            is_offered_tools: false,
            is_for_built_in: false,
        })
    }

    pub(crate) fn id(&self) -> String {
        format!("{}/{}", self.provider.name, self.name)
    }

    pub(crate) fn url(&self) -> &str {
        self.base_url.as_deref().unwrap_or(self.provider.base_url)
    }

    /// `path` and the base URL may each have a query.
    pub(crate) fn url_of(&self, path: &str) -> String {
        let Some((base, query)) = self.url().split_once('?') else {
            return format!("{}{path}", self.url());
        };
        let mark = if path.contains('?') { '&' } else { '?' };
        format!("{}{path}{mark}{query}", base.trim_end_matches('/'))
    }

    pub(crate) fn is_hosted_by(&self, domains: &[&str]) -> bool {
        let url = Url::parse(self.url()).ok();
        let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
        domains.iter().any(|domain| host.ends_with(domain))
    }

    pub(crate) fn sampling(&self) -> Sampling<'_> {
        // Behind a gateway only the name tells. Others serve gpt-oss, and its name has no number there.
        let version = self.name.strip_prefix("gpt-").or(self.name.strip_prefix('o'));
        let is_openais = version.is_some_and(|it| it.starts_with(|it: char| it.is_ascii_digit()))
            || self.is_hosted_by(&[".openai.com", ".azure.com", ".azure-api.net"]);
        Sampling {
            model: &self.name,
            temperature: self.temperature,
            max_output_tokens: self.max_output_tokens,
            is_openais,
        }
    }

    /// The variable's name, and the key of the set-up that chose it.
    pub(crate) fn key_source(&self) -> (&str, &'static str) {
        let named = self.key_variable.as_ref();
        named.map_or((self.provider.key_variable, "model"), |it| (it, "api_key_env"))
    }

    /// A server of the user's own may need none.
    pub(crate) fn key(&self) -> Result<Option<String>, Mistake> {
        let (name, place) = self.key_source();
        match variable(name) {
            None if self.key_variable.is_some() || self.base_url.is_none() => Err(Mistake::new(
                place,
                format!("there is no API key for {}: the variable {name} is not set", self.id()),
                "export it, or name another in `api_key_env`",
            )),
            Some(key) if !key.chars().all(|it| it.is_ascii_graphic()) => Err(Mistake::new(
                place,
                format!("the key in {name} has a space or a special character"),
                "copy it again",
            )),
            key => Ok(key),
        }
    }
}

fn is_like_a_key(name: &str) -> bool {
    name.len() >= 24 && name != name.to_uppercase()
}

fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|it| !it.is_empty())
}

fn checked_url(text: &str) -> Result<String, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|it| ["http", "https"].contains(&it.scheme()));
    let url = url.ok_or("is no http or https address")?;
    let has_login = url.password().is_some() || !url.username().is_empty();
    let has_query = url.query_pairs().any(|(name, _)| name != "api-version");
    if has_login || has_query || url.fragment().is_some() {
        return Err(
            "has a password, or a query other than `api-version`, which would be stored with the run",
        );
    }
    Ok(url.as_str().trim_end_matches('/').to_owned())
}
