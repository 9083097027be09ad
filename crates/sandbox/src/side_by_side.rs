//! Does a few long jobs at once.

use std::panic::resume_unwind;
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::interruption::{cancellation, heeding};

/// Gives the results in the jobs' order. The calling thread is one of the `lanes`, and
/// cancelling it cancels all.
pub fn side_by_side<Job: Send, R: Send>(
    jobs: impl IntoIterator<Item = Job>,
    lanes: usize,
    work: impl Fn(Job) -> R + Sync,
) -> Vec<R> {
    let jobs = Vec::from_iter(jobs.into_iter().enumerate());
    let lanes = lanes.min(jobs.len());
    let pending = Mutex::new(jobs.into_iter());
    let next = || pending.lock().unwrap_or_else(PoisonError::into_inner).next();
    let lane = || Vec::from_iter(std::iter::from_fn(next).map(|(at, job)| (at, work(job))));
    let mut results = thread::scope(|scope| {
        let start = |flag| scope.spawn(move || heeding(flag, lane));
        let others = Vec::from_iter((1..lanes).map(|_| start(cancellation())));
        let mut results = lane();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_on_any_number_of_lanes() {
        for lanes in [0, 1, 3, 200] {
            assert_eq!(
                side_by_side(0..100, lanes, |job| 2 * job),
                Vec::from_iter((0..200).step_by(2))
            );
        }
    }
}
