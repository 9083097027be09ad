//! Whose fault a failed call is, and how long to wait before the next.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(60);
/// A provider that asks for more is out of service, as far as this trial goes.
pub(super) const LONGEST_HINT: Duration = Duration::from_secs(3600);
/// For each of a set-up's `retries`, how long a call may wait out rate limits without using one.
pub(super) const PATIENCE_PER_RETRY: Duration = Duration::from_secs(120);
/// A try that failed after this long has likely been paid for, so it is repeated only once.
pub(super) const LONG_TRY: Duration = Duration::from_secs(300);
/// In an error that means an empty account.
const UNPAID: [&str; 3] =
    ["insufficient_quota", "credit_balance_exhausted", "spend_limit_exceeded"];
/// In an error within a stream that means a rate limit.
const LIMITED: [&str; 2] = ["rate_limit_exceeded", "rate_limit_error"];
/// In an error by which a filter refuses what was said.
const FILTERED: [&str; 6] = [
    "invalid_prompt",
    "content_filter",
    "content_policy",
    "cyber_policy",
    "bio_policy",
    "policy_violation",
];
/// In an error about a prompt that is too long, or about the model's own output. In lower case.
const OF_THE_CONVERSATION: [&str; 12] = [
    "context_length",
    "context length",
    "context size",
    "context window",
    "is too long",
    "maximum prompt length",
    "input token count",
    "model token limit",
    "request_too_large",
    "failed to parse tool call",
    "failed to parse input",
    "error parsing tool call",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blame {
    /// The provider's, and it may pass.
    Passing,
    /// The provider's or the account's, and it will not.
    Lasting,
    /// The request's, if the provider serves a plain one.
    Request,
}

pub(super) fn is_filtered(error: &str) -> bool {
    FILTERED.iter().any(|word| error.contains(word))
}

/// Whether the error is about what was said, and not about the form of the request.
pub(super) fn is_of_the_conversation(error: &str) -> bool {
    let error = error.to_lowercase();
    is_filtered(&error) || OF_THE_CONVERSATION.iter().any(|word| error.contains(word))
}

/// The status that an error within a 200 stands for.
pub(super) fn status_of(error: &Value) -> u16 {
    let code = &error["code"];
    let number = code.as_u64().or_else(|| code.as_str()?.parse().ok());
    match number {
        Some(status @ 400..600) => status as u16,
        _ if LIMITED.iter().any(|word| error.to_string().contains(word)) => 429,
        _ => 200,
    }
}

/// `body` is the error's.
pub(super) fn blame(status: u16, headers: &HeaderMap, body: &str) -> Blame {
    let advice = header(headers, "x-should-retry");
    let is_caused = || is_of_the_conversation(body) || body.contains("invalid_request_error");
    match status {
        ..=299 | 429 if UNPAID.iter().any(|word| body.contains(word)) => Blame::Lasting,
        _ if advice == Some("true") => Blame::Passing,
        ..=299 | 500 if is_caused() => Blame::Request,
        408 | 409 | 429 | 499.. if advice == Some("false") => Blame::Lasting,
        ..=299 | 408 | 409 | 429 | 499.. => Blame::Passing,
        // OpenRouter's way to say that too much is under way.
        402 if header(headers, "retry-after").is_some() => Blame::Passing,
        402 => Blame::Lasting,
        _ => Blame::Request,
    }
}

/// What the provider asks for.
pub(super) fn hint(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let number = |name, scale: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? * scale).ok()
    };
    let date = || {
        httpdate::parse_http_date(header(headers, "retry-after")?).ok()?.duration_since(now).ok()
    };
    number("retry-after-ms", 1e-3).or_else(|| number("retry-after", 1.0)).or_else(date)
}

/// Gemini's `"retryDelay": "12s"`, and OpenAI's "Please try again in 20ms".
pub(super) fn hint_in(error: &str) -> Option<Duration> {
    let (_, rest) = error.split_once("retryDelay").or_else(|| error.split_once("try again in"))?;
    let rest = rest.trim_start_matches(['"', '\\', ':', ' ']);
    let (number, unit) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit() && it != '.')?);
    let units = [("ms", 1e-3), ("s", 1.0), ("m", 60.0)];
    let (_, scale) = units.into_iter().find(|(name, _)| unit.trim_start().starts_with(name))?;
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * scale).ok()
}

/// `lot`, from 0 to 1, keeps trials that failed together from coming back together.
pub(super) fn backoff(failures: u32, lot: f64) -> Duration {
    let doubled = FIRST_DELAY.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1)));
    doubled.min(LONGEST_DELAY).mul_f64(1.0 - 0.25 * lot)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(name: &'static str, value: &str) -> HeaderMap {
        HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())])
    }

    #[test]
    fn a_hint_is_read_in_each_of_its_forms() {
        let now = httpdate::parse_http_date("Wed, 21 Oct 2015 07:28:00 GMT").unwrap();
        let read = |name, value| hint(&headers(name, value), now).map(|it| it.as_millis());
        assert_eq!(read("retry-after", "7"), Some(7000));
        assert_eq!(read("retry-after-ms", "250"), Some(250));
        assert_eq!(read("retry-after", "Wed, 21 Oct 2015 07:28:30 GMT"), Some(30_000));
        assert_eq!(["-1", "soon", "NaN", "1e99"].map(|it| read("retry-after", it)), [None; 4]);
        let errors = [r#"{"retryDelay": "12s"}"#, "Please try again in 1.5s.", "try again in 20ms"];
        assert_eq!(errors.map(|it| hint_in(it).unwrap().as_millis()), [12_000, 1500, 20]);
    }

    #[test]
    fn delays_double_up_to_a_minute() {
        assert_eq!([1, 2, 5, 99].map(|it| backoff(it, 0.0).as_millis()), [500, 1000, 8000, 60_000]);
        assert_eq!(backoff(2, 1.0).as_millis(), 750);
    }

    #[test]
    fn only_a_bad_request_is_the_agents() {
        let of = |status, body| blame(status, &HeaderMap::new(), body);
        assert_eq!([429, 500, 529].map(|it| of(it, "")), [Blame::Passing; 3]);
        assert_eq!([of(402, ""), of(429, UNPAID[0])], [Blame::Lasting; 2]);
        assert_eq!([400, 404, 413].map(|it| of(it, UNPAID[0])), [Blame::Request; 3]);
        assert_eq!(of(500, "Failed to parse tool call arguments as JSON"), Blame::Request);
        let of_a_gateway = ["Failed to parse the upstream's reply", "it took too long"];
        assert_eq!(of_a_gateway.map(|it| of(500, it)), [Blame::Passing; 2]);
        assert_eq!(of(200, "context_length_exceeded"), Blame::Request);
        assert_eq!(blame(500, &headers("x-should-retry", "false"), ""), Blame::Lasting);
    }
}
