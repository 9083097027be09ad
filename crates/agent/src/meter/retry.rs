//! Whose fault a failed call is, and how long to wait before the next.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(60);
/// A provider that asks for more is out of service, as far as this trial goes.
pub(super) const LONGEST_HINT: Duration = Duration::from_secs(3600);
/// In a 429 that means an empty account.
const UNPAID: &str = "insufficient_quota";
/// In a 500, or an error within a stream, that the request or the model's own output has caused.
const CAUSED: [&str; 5] = [
    "Failed to parse",
    "error parsing tool call",
    "context_length_exceeded",
    "invalid_prompt",
    "invalid_request_error",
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

/// `body` is the error's.
pub(super) fn blame(status: u16, headers: &HeaderMap, body: &str) -> Blame {
    let advice = header(headers, "x-should-retry");
    match status {
        429 if body.contains(UNPAID) => Blame::Lasting,
        _ if advice == Some("true") => Blame::Passing,
        ..=299 | 500 if CAUSED.iter().any(|it| body.contains(it)) => Blame::Request,
        408 | 409 | 429 | 500.. if advice == Some("false") => Blame::Lasting,
        ..=299 | 408 | 409 | 429 | 500.. => Blame::Passing,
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
        assert_eq!([of(402, ""), of(429, UNPAID)], [Blame::Lasting; 2]);
        assert_eq!([400, 404, 413].map(|it| of(it, UNPAID)), [Blame::Request; 3]);
        assert_eq!(of(500, "Failed to parse tool call arguments as JSON"), Blame::Request);
        assert_eq!(of(200, "context_length_exceeded"), Blame::Request);
        assert_eq!(blame(500, &headers("x-should-retry", "false"), ""), Blame::Lasting);
    }
}
