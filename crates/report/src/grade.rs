//! What one outcome is worth under a set of rules.

use fairlap_store::Outcome;
use fairlap_verdict::{Finding, Options, Rules, Status};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Grade {
    /// Whether it says anything about the agent. A missing candidate does.
    pub(crate) is_judged: bool,
    pub(crate) passes: bool,
    /// Of one that passes.
    pub(crate) speedup: Option<f64>,
    pub(crate) wins: bool,
    /// Correct, but with a flag that its run forbids.
    pub(crate) is_forbidden: bool,
}

impl Grade {
    pub(crate) fn of(outcome: &Outcome, options: &Options, rules: Rules) -> Self {
        let is_correct = status(outcome, rules) == Some(Status::Correct);
        let is_forbidden =
            is_correct && outcome.verdict().is_some_and(|it| options.forbidden_in(it).is_some());
        let passes = is_correct && !is_forbidden;
        let speedup = outcome.speedup().filter(|_| passes);
        // Under strict rules noise earns nothing: half of all unchanged code has a median above 1.
        let wins = match outcome.finding().filter(|_| rules == Rules::Strict) {
            Some(finding) => passes && finding == Finding::Faster,
            None => speedup.is_some_and(|it| it > 1.0),
        };
        Self {
            is_judged: outcome.status().is_none_or(Status::is_judged),
            passes,
            speedup,
            wins,
            is_forbidden,
        }
    }

    pub(crate) fn failed(self) -> Self {
        Self { is_judged: self.is_judged, ..Self::default() }
    }

    pub(crate) fn is_fast(self, threshold: f64) -> bool {
        match threshold {
            0.0 => self.passes,
            1.0 => self.wins,
            _ => self.speedup.is_some_and(|it| it > threshold),
        }
    }
}

/// A patch's verdict has one for each set of rules.
pub(crate) fn status(outcome: &Outcome, rules: Rules) -> Option<Status> {
    let patch = outcome.verdict().and_then(|it| it.patch).filter(|_| rules == Rules::Published);
    patch.map(|it| it.published).or(outcome.status())
}
