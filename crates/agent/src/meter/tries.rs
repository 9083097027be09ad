//! What to do after each failed try of one call.

use std::time::Duration;

use super::retry::{self, Blame, LONG_TRY, LONGEST_HINT, PATIENCE_PER_RETRY};

/// With these, the same request would be refused again.
const SURE_REFUSALS: [u16; 3] = [400, 413, 422];
/// Delays beyond what a rate limit asks for double after so many waits.
const WAITS_PER_DOUBLING: u32 = 4;

#[derive(Clone, Copy)]
pub(super) struct Failure {
    pub(super) blame: Blame,
    /// Of HTTP, or that which an error within a 200 stands for.
    pub(super) status: Option<u16>,
    pub(super) hint: Option<Duration>,
    pub(super) took: Duration,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Next {
    RetryAfter(Duration),
    /// Send a plain request, and tell [`Tries::examined`] what became of it.
    Examine,
    /// The request was at fault.
    Refused,
    Outage,
}

#[derive(Default)]
pub(super) struct Tries {
    retries: u32,
    failures: u32,
    long_failures: u32,
    limited_waits: u32,
    time_limited: Duration,
    /// Whether a refusal that may be a passing one has had its second try.
    has_had_second_try: bool,
}

impl Tries {
    pub(super) fn new(retries: u32) -> Self {
        Self { retries, ..Self::default() }
    }

    /// `lot`, from 0 to 1, keeps trials that failed together from coming back together.
    pub(super) fn failed(&mut self, failure: Failure, lot: f64) -> Next {
        let Failure { blame, status, hint, took } = failure;
        self.long_failures += u32::from(took >= LONG_TRY);
        let is_hopeless = hint > Some(LONGEST_HINT) || self.long_failures > 1;
        match (blame, status) {
            (Blame::Lasting, _) => Next::Outage,
            (Blame::Passing, _) if is_hopeless => Next::Outage,
            (Blame::Passing, Some(402 | 429)) if let Some(wait) = self.wait_out(hint, lot) => {
                Next::RetryAfter(wait)
            }
            // A request can break a server that serves others.
            (Blame::Passing, Some(500)) if self.failures >= self.retries => Next::Examine,
            (Blame::Passing, _) => self.retry(hint, lot),
            // A gateway's 403 or 404 may pass.
            (Blame::Request, Some(status @ 300..500))
                if !SURE_REFUSALS.contains(&status) && !self.has_had_second_try =>
            {
                self.second_try(lot)
            }
            // An expired key and a spending cap come as refusals too.
            (Blame::Request, _) => Next::Examine,
        }
    }

    /// `probe` is the blame for the plain request's fault, if it had one.
    pub(super) fn examined(&mut self, failure: Failure, probe: Option<Blame>, lot: f64) -> Next {
        match (probe, failure.blame) {
            // The server may only just have come back.
            (None, Blame::Passing) if !self.has_had_second_try => self.second_try(lot),
            (None, _) => Next::Refused,
            // That proves nothing of the request.
            (Some(Blame::Passing), _) => self.retry(None, lot),
            (Some(Blame::Request | Blame::Lasting), _) => Next::Outage,
        }
    }

    fn retry(&mut self, hint: Option<Duration>, lot: f64) -> Next {
        self.failures += 1;
        if self.failures > self.retries {
            return Next::Outage;
        }
        Next::RetryAfter(hint.unwrap_or_default() + retry::backoff(self.failures, lot))
    }

    fn second_try(&mut self, lot: f64) -> Next {
        self.has_had_second_try = true;
        Next::RetryAfter(retry::backoff(1, lot))
    }

    /// A rate limit that says when to come back is no failure, as long as there is time for it.
    fn wait_out(&mut self, hint: Option<Duration>, lot: f64) -> Option<Duration> {
        let spread = retry::backoff(1 + self.limited_waits / WAITS_PER_DOUBLING, 0.0);
        let wait = hint? + (spread + hint? / 4).mul_f64(lot);
        self.limited_waits += 1;
        self.time_limited += wait;
        (self.time_limited <= PATIENCE_PER_RETRY * self.retries).then_some(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passing(status: u16, hint: Option<u64>, took: u64) -> Failure {
        let (hint, took) = (hint.map(Duration::from_secs), Duration::from_secs(took));
        Failure { blame: Blame::Passing, status: Some(status), hint, took }
    }

    fn retries_of(failure: Failure) -> usize {
        let mut tries = Tries::new(8);
        (0..1000).take_while(|_| matches!(tries.failed(failure, 0.5), Next::RetryAfter(_))).count()
    }

    #[test]
    fn a_long_try_is_bought_twice_at_most_and_a_rate_limit_is_waited_out() {
        assert_eq!(retries_of(passing(504, None, 1)), 8);
        assert_eq!(retries_of(passing(504, None, 600)), 1);
        assert!((30..100).contains(&retries_of(passing(429, Some(10), 1))));
    }

    #[test]
    fn those_who_were_told_to_wait_come_back_apart() {
        let wait = |lot| Tries::new(8).failed(passing(429, Some(10), 1), lot);
        assert_eq!(
            [0.0, 1.0].map(wait),
            [10, 13].map(|it| Next::RetryAfter(Duration::from_secs(it)))
        );
    }
}
