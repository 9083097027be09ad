//! The one definition of "passes" and "wins", and of the best among several candidates.

use crate::{Finding, Options, Rules, Status, Verdict};

/// What one result is worth under a set of rules.
#[derive(Clone, Copy, Debug, Default)]
pub struct Grade {
    /// True if it says anything about the agent. A missing candidate does.
    pub is_judged: bool,
    /// Correct, and without a forbidden flag.
    pub passes: bool,
    /// `None` unless it passes and was timed.
    pub speedup: Option<f64>,
    /// It passes, and is faster than the baseline.
    pub wins: bool,
    /// Correct, but with a forbidden flag.
    pub is_forbidden: bool,
}

impl Grade {
    /// Also for another harness's result, which may have a speedup without a finding.
    pub fn new(
        status: Status,
        speedup: Option<f64>,
        finding: Option<Finding>,
        rules: Rules,
    ) -> Self {
        let passes = status == Status::Correct;
        let speedup = speedup.filter(|_| passes);
        // Under strict rules noise earns nothing: half of all unchanged code has a median above 1.
        let wins = match (rules, finding) {
            (Rules::Strict, Some(finding)) => passes && finding == Finding::Faster,
            _ => speedup.is_some_and(|speedup| speedup > 1.0),
        };
        Self { is_judged: status.is_judged(), passes, speedup, wins, is_forbidden: false }
    }

    pub fn failed(self) -> Self {
        Self { is_judged: self.is_judged, ..Self::default() }
    }

    /// True if it counts towards fast_p for this p.
    pub fn is_fast(self, threshold: f64) -> bool {
        match threshold {
            0.0 => self.passes,
            1.0 => self.wins,
            // A higher bar is never easier to pass.
            _ if threshold > 1.0 && !self.wins => false,
            _ => self.speedup.is_some_and(|speedup| speedup > threshold),
        }
    }

    /// A pass beats a failure, and then the higher speedup is better. Of equals, the later is kept.
    pub fn replaces(self, earlier: Self) -> bool {
        let merit = |grade: Self| (grade.passes, grade.speedup, grade.is_judged);
        merit(self) >= merit(earlier)
    }
}

/// The best by [`Grade::replaces`].
pub fn best<T>(items: impl IntoIterator<Item = T>, grade: impl Fn(&T) -> Grade) -> Option<T> {
    items
        .into_iter()
        .reduce(|best, next| if grade(&next).replaces(grade(&best)) { next } else { best })
}

impl Verdict {
    /// By the rules that it was judged under.
    pub fn grade(&self, options: &Options) -> Grade {
        self.grade_under(self.rules, options)
    }

    pub fn grade_under(&self, rules: Rules, options: &Options) -> Grade {
        let (speedup, finding) =
            self.speed.as_ref().map(|speed| (speed.speedup, speed.finding)).unzip();
        let grade = Grade::new(self.status_under(rules), speedup, finding, rules);
        if grade.passes && options.forbidden_in(self).is_some() {
            return Grade { is_forbidden: true, ..grade.failed() };
        }
        Grade { is_judged: self.counts(), ..grade }
    }

    /// A patch's strict verdict also has its status under published rules.
    pub fn status_under(&self, rules: Rules) -> Status {
        match (self.patch, self.rules, rules) {
            (Some(patch), Rules::Strict, Rules::Published) => patch.published,
            _ => self.status,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_wins_under_published_rules_alone() {
        let wins = |finding, rules| Grade::new(Status::Correct, Some(1.01), finding, rules).wins;
        assert!(!wins(Some(Finding::Same), Rules::Strict));
        assert!(wins(Some(Finding::Same), Rules::Published) && wins(None, Rules::Strict));
    }

    #[test]
    fn the_share_that_is_fast_never_rises_with_the_threshold() {
        for finding in [Finding::Faster, Finding::Inconclusive] {
            let grade = Grade::new(Status::Correct, Some(3.0), Some(finding), Rules::Strict);
            let hits = [0.0, 0.5, 1.0, 1.5, 2.0, 4.0].map(|threshold| grade.is_fast(threshold));
            assert!(hits.is_sorted_by(|lower, higher| lower >= higher), "{hits:?}");
            assert_eq!(hits[4], finding == Finding::Faster);
        }
    }

    #[test]
    fn the_best_is_the_fastest_that_passes_and_of_equals_the_later() {
        let results = [
            (Status::Correct, 2.0),
            (Status::Correct, 2.0),
            (Status::WrongAnswer, 9.0),
            (Status::Correct, 1.0),
        ];
        let grade = |&index: &usize| {
            Grade::new(results[index].0, Some(results[index].1), None, Rules::Strict)
        };
        assert_eq!(best(0..results.len(), grade), Some(1));
    }
}
