//! Admits verdicts against one budget of memory, each with the most that it may take.

use std::pin::pin;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use fairlap_judge::{Progress, is_interrupted};
use futures_util::FutureExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::refusal::{Refusal, Result};

/// The judge and the workers keep this many copies of a call's data.
const COPIES: u64 = 5;
/// A fitted size aims for no more.
const USUAL_DATA: u64 = 128 << 20;
const DATA_STEP: u64 = 4;
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(crate) struct Budget {
    total_mib: u32,
    free_mib: Semaphore,
    /// The semaphore also counts what it has put aside for one that waits.
    reserved_mib: AtomicU32,
    first_wait: Once,
}

struct Reservation<'a> {
    budget: &'a Budget,
    permit: SemaphorePermit<'a>,
}

impl Budget {
    pub(crate) fn new(bytes: u64) -> Self {
        let total_mib = u32::try_from(bytes >> 20).unwrap_or(u32::MAX).max(1);
        let free_mib = Semaphore::new(total_mib as usize);
        Self { total_mib, free_mib, reserved_mib: 0.into(), first_wait: Once::new() }
    }

    pub(crate) fn total(&self) -> u64 {
        u64::from(self.total_mib) << 20
    }

    pub(crate) fn reserved(&self) -> u64 {
        u64::from(self.reserved_mib.load(Ordering::Relaxed)) << 20
    }

    /// How many verdicts of the usual size fit, whose candidates may take `memory`.
    pub(crate) fn room_for(&self, memory: u64) -> usize {
        (self.total_mib / self.share(memory, Some(USUAL_DATA))) as usize
    }

    /// Gives `work` the most data that it may have, and blocks until there is room for that.
    ///
    /// Only the judge can tell how large a task's data is. It refuses more than it was allowed
    /// before it runs a candidate on it, so the allowance grows until the refusal ends.
    pub(super) fn spend<T>(
        &self,
        memory: u64,
        most_data: Option<u64>,
        progress: &dyn Fn(Progress),
        mut work: impl FnMut(Option<u64>) -> Result<T>,
    ) -> Result<T> {
        let (mut allowance, mut last_refusal) = (USUAL_DATA, None);
        loop {
            let is_last = most_data.is_some_and(|most| most <= allowance)
                || self.share(memory, Some(allowance)) == self.total_mib;
            let data = if is_last { most_data } else { Some(allowance) };
            let _held = self.reserve(self.share(memory, data), progress)?;
            match work(data) {
                // One that reads the same under another allowance is about something else.
                Err(Refusal::BadInput(why)) if !is_last && last_refusal.as_ref() != Some(&why) => {
                    (allowance, last_refusal) = (allowance * DATA_STEP, Some(why));
                }
                outcome => return outcome,
            }
        }
    }

    /// One that may take more than there is runs alone.
    fn share(&self, memory: u64, data: Option<u64>) -> u32 {
        let bytes = memory.saturating_add(data.unwrap_or(u64::MAX).saturating_mul(COPIES));
        bytes.div_ceil(1 << 20).min(self.total_mib.into()) as u32
    }

    /// In order of arrival, so that small ones cannot starve a large one.
    fn reserve(&self, mib: u32, progress: &dyn Fn(Progress)) -> Result<Reservation<'_>> {
        let mut turn = pin!(self.free_mib.acquire_many(mib));
        loop {
            if let Some(held) = turn.as_mut().now_or_never() {
                let permit = held.map_err(|_| Refusal::Stopping)?;
                self.reserved_mib.fetch_add(mib, Ordering::Relaxed);
                return Ok(Reservation { budget: self, permit });
            } else if is_interrupted() {
                return Err(Refusal::Stopping);
            }
            self.first_wait.call_once(|| {
                progress(Progress::Note(&format!(
                    "A verdict that may take {mib} MiB waits, as all together have {} MiB. \
                     A smaller `memory` option lets more run at once.",
                    self.total_mib
                )));
            });
            progress(Progress::Stage("waiting for memory"));
            thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.budget.reserved_mib.fetch_sub(self.permit.num_permits() as u32, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_refusal_that_is_not_about_data_never_takes_the_whole_budget() {
        let (budget, mut most_held) = (Budget::new(64 << 30), 0);
        let refusal = Refusal::BadInput("there is no such baseline".to_owned());
        let outcome: Result<()> = budget.spend(1 << 30, None, &|_| (), |_| {
            most_held = most_held.max(budget.reserved());
            Err(refusal.clone())
        });
        assert_eq!((outcome, most_held), (Err(refusal), (1 << 30) + 5 * (512 << 20)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(27), failure_persistence: None, ..Default::default() })]
        #[test]
        fn work_holds_all_that_it_may_take_and_only_the_limit_refuses_it(
            mib in (1..99_000_u64, 16..9000_u64, 0..9000_u64, prop::option::of(16..9000_u64)),
        ) {
            let (total, memory, data, limit) = (mib.0 << 20, mib.1 << 20, mib.2 << 20, mib.3.map(|it| it << 20));
            let budget = Budget::new(total);
            let held = budget.spend(memory, limit, &|_| (), |allowed| match allowed {
                Some(most) if data > most => Err(Refusal::BadInput(most.to_string())),
                _ => Ok(budget.reserved()),
            });
            match limit.filter(|it| data > *it) {
                Some(most) => prop_assert_eq!(held, Err(Refusal::BadInput(most.to_string()))),
                None => prop_assert!(held.unwrap() >= total.min(memory + 5 * data)),
            }
            prop_assert_eq!(budget.reserved(), 0);
        }
    }
}
