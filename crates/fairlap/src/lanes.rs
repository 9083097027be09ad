//! Works through tasks, as many at a time as the judge has cores for.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use fairlap_judge::Judge;

use crate::failure::Result;

/// The results keep the order of the items. After a failure, no further item is begun.
pub(crate) fn side_by_side<'a, T: Sync, R: Send>(
    judge: &Judge,
    items: &'a [T],
    work: impl Fn(&'a T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let lane = || -> Result<Vec<(usize, R)>> {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let results = places.map_while(|at| Some(work(items.get(at)?).map(|it| (at, it))));
        results.collect::<Result<_>>().inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    let lanes: Result<Vec<_>> = thread::scope(|scope| {
        let lanes: Vec<_> = (0..judge.verdicts_at_once()).map(|_| scope.spawn(lane)).collect();
        let joined = lanes.into_iter().map(|it| it.join());
        joined.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    let mut results: Vec<_> = lanes?.into_iter().flatten().collect();
    results.sort_by_key(|it| it.0);
    Ok(results.into_iter().map(|it| it.1).collect())
}
