//! Token counts.

use serde::{Deserialize, Serialize};

/// What the meter counts for each call. The first four are disjoint. A count that the server does
/// not give is unknown, and not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Prompt tokens that are not known to be read from a cache or written to one.
    pub input: Option<u64>,
    /// Prompt tokens that were read from a cache.
    pub cache_read: Option<u64>,
    /// Prompt tokens that were written to one.
    pub cache_write: Option<u64>,
    /// The reply's tokens, with its reasoning.
    pub output: Option<u64>,
    /// The part of `output` that is reasoning.
    pub reasoning: Option<u64>,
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

    /// What a cache that never misses would have held: the prompt before each, unless that is longer.
    pub fn ideally_cached(calls: &[Self]) -> Option<u64> {
        let prompts = calls.iter().map(Self::prompt).collect::<Option<Vec<_>>>()?;
        let growing = prompts.windows(2).filter(|it| it[0] <= it[1]);
        Some(growing.fold(0, |sum, it| it[0].saturating_add(sum)))
    }

    /// From a format whose prompt count includes the cache's.
    pub fn with_whole_prompt(self) -> Self {
        let cached = self.cache_read.unwrap_or(0).saturating_add(self.cache_write.unwrap_or(0));
        Self { input: self.input.map(|it| it.saturating_sub(cached)), ..self }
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
}
