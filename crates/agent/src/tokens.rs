//! Token counts and their price.

use serde::{Deserialize, Serialize};

/// The first four are disjoint. `None` is unknown, which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Of the prompt, those that are not known to be read from a cache or written to one.
    pub input: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub output: Option<u64>,
    /// A part of `output`.
    pub reasoning: Option<u64>,
}

/// For a million tokens, in the user's currency.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { input = 3.0, output = 15.0 }")]
pub(crate) struct Prices {
    pub input: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    pub output: f64,
}

impl Tokens {
    pub fn prompt(&self) -> Option<u64> {
        let cached = self.cache_read.unwrap_or(0).saturating_add(self.cache_write.unwrap_or(0));
        Some(self.input?.saturating_add(cached))
    }

    pub fn total(&self) -> Option<u64> {
        Some(self.prompt()?.saturating_add(self.output?))
    }

    /// Servers leave out a count that is zero, so a cache's is unknown only if no call has it.
    pub fn sum(calls: &[Self]) -> Self {
        let counts = |count: fn(&Self) -> Option<u64>| calls.iter().map(count);
        let of_all =
            |count| counts(count).try_fold(0, |sum: u64, it| Some(sum.saturating_add(it?)));
        let of_any = |count| {
            counts(count).flatten().reduce(u64::saturating_add).or(calls.is_empty().then_some(0))
        };
        Self {
            input: of_all(|it| it.input),
            cache_read: of_any(|it| it.cache_read),
            cache_write: of_any(|it| it.cache_write),
            output: of_all(|it| it.output),
            reasoning: of_any(|it| it.reasoning),
        }
    }

    /// What a cache that never misses would have held: each prompt's forerunner, unless that is longer.
    pub(crate) fn ideally_cached(calls: &[Self]) -> Option<u64> {
        let prompts = calls.iter().map(Self::prompt).collect::<Option<Vec<_>>>()?;
        Some(
            prompts
                .windows(2)
                .filter(|it| it[0] <= it[1])
                .fold(0, |sum, it| it[0].saturating_add(sum)),
        )
    }

    /// From a format whose prompt count includes the cache's.
    pub(crate) fn with_whole_prompt(self) -> Self {
        let cached = self.cache_read.unwrap_or(0).saturating_add(self.cache_write.unwrap_or(0));
        Self { input: self.input.map(|it| it.saturating_sub(cached)), ..self }
    }
}

impl Prices {
    /// Cached tokens without a price of their own cost as input does.
    pub(crate) fn of(&self, tokens: &Tokens) -> Option<f64> {
        let cached = |count: Option<u64>, price: Option<f64>| {
            count.unwrap_or(0) as f64 * price.unwrap_or(self.input)
        };
        let plain = tokens.input? as f64 * self.input + tokens.output? as f64 * self.output;
        Some(
            (plain
                + cached(tokens.cache_read, self.cache_read)
                + cached(tokens.cache_write, self.cache_write))
                / 1e6,
        )
    }

    pub(crate) fn are_valid(&self) -> bool {
        let all = [Some(self.input), self.cache_read, self.cache_write, Some(self.output)];
        all.into_iter().flatten().all(|it| it.is_finite() && it >= 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(input: u64, cache_read: Option<u64>) -> Tokens {
        Tokens { input: Some(input), cache_read, output: Some(10), ..Tokens::default() }
    }

    #[test]
    fn unknown_is_never_taken_for_zero() {
        let sum = Tokens::sum(&[call(5, None), call(7, Some(3))]);
        assert_eq!(
            (sum.input, sum.cache_read, sum.cache_write, sum.total()),
            (Some(12), Some(3), None, Some(35))
        );
        assert_eq!(Tokens::sum(&[call(5, None), Tokens::default()]).total(), None);
        assert_eq!(Tokens::sum(&[]).cache_read, Some(0));
    }

    #[test]
    fn an_ideal_cache_holds_nothing_of_a_shortened_prompt() {
        let calls = [call(100, None), call(50, Some(100)), call(40, None), call(90, None)];
        assert_eq!(Tokens::ideally_cached(&calls), Some(140));
    }

    #[test]
    fn each_count_has_its_price() {
        let prices = Prices { input: 2.0, cache_read: Some(0.5), cache_write: None, output: 100.0 };
        let tokens = Tokens { cache_write: Some(1000), ..call(500, Some(2000)) };
        assert_eq!(prices.of(&tokens), Some(0.005));
    }
}
