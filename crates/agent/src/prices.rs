//! What tokens cost.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Tokens;
use crate::wire::written_for_an_hour;

/// Each is the price of a million tokens, in a currency of your choice. Every spend is given in
/// that currency.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { input = 3.0, output = 15.0 }")]
pub(crate) struct Prices {
    /// For prompt tokens that are not cached.
    pub input: f64,
    /// For tokens that are read from a cache. Default: `input`.
    pub cache_read: Option<f64>,
    /// For tokens that are written to one. Default: `input`.
    pub cache_write: Option<f64>,
    /// For tokens that are cached for an hour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_1h: Option<f64>,
    /// For output tokens.
    pub output: f64,
}

impl Prices {
    /// Cached tokens without a price of their own cost as input does.
    pub(crate) fn of(&self, tokens: &Tokens) -> Option<f64> {
        let cached = |count: Option<u64>, price: Option<f64>| {
            count.unwrap_or(0) as f64 * price.unwrap_or(self.input)
        };
        let plain = tokens.input? as f64 * self.input + tokens.output? as f64 * self.output;
        let read = cached(tokens.cache_read, self.cache_read);
        let written = cached(tokens.cache_write, self.cache_write);
        Some((plain + read + written) / 1e6)
    }

    /// Of one call, whose usage may say that some cache writes cost more.
    pub(crate) fn of_call(&self, tokens: &Tokens, usage: &Value) -> Option<f64> {
        let usual = self.cache_write.unwrap_or(self.input);
        let surcharge = self.cache_write_1h.map_or(0.0, |price| price - usual);
        Some(self.of(tokens)? + surcharge * written_for_an_hour(usage) as f64 / 1e6)
    }

    pub(crate) fn are_valid(&self) -> bool {
        let all = [
            Some(self.input),
            self.cache_read,
            self.cache_write,
            self.cache_write_1h,
            Some(self.output),
        ];
        all.into_iter().flatten().all(|it| it.is_finite() && it >= 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_count_has_its_price() {
        let prices = Prices {
            input: 2.0,
            cache_read: Some(0.5),
            cache_write: None,
            cache_write_1h: Some(4.0),
            output: 100.0,
        };
        let tokens = Tokens {
            input: Some(500),
            cache_read: Some(2000),
            cache_write: Some(1000),
            output: Some(10),
            reasoning: None,
        };
        assert_eq!(prices.of(&tokens), Some(0.005));
        let usage = serde_json::json!({ "cache_creation": { "ephemeral_1h_input_tokens": 500 } });
        assert_eq!(prices.of_call(&tokens, &usage), Some(0.006));
    }
}
