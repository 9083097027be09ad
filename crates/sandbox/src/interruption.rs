//! Ends waits early: all of them on a signal, or one thread's when its work is no longer wanted.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use crate::{Error, Result};

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

thread_local! {
    static CANCELLED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Once this is set, every wait gives [`Error::Interrupted`], and unwinding cleans up.
pub fn interruption_flag() -> Arc<AtomicBool> {
    Arc::clone(&INTERRUPTED)
}

/// During `work`, this flag does for the calling thread what [`interruption_flag`] does for all.
pub fn until_cancelled<T>(flag: Arc<AtomicBool>, work: impl FnOnce() -> T) -> T {
    heeding(Some(flag), work)
}

/// For work that other threads depend on.
pub(crate) fn even_if_cancelled<T>(work: impl FnOnce() -> T) -> T {
    heeding(None, work)
}

pub(crate) fn cancellation() -> Option<Arc<AtomicBool>> {
    CANCELLED.with_borrow(Clone::clone)
}

pub(crate) fn heeding<T>(flag: Option<Arc<AtomicBool>>, work: impl FnOnce() -> T) -> T {
    let before = CANCELLED.replace(flag);
    let outcome = work();
    CANCELLED.set(before);
    outcome
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
        || CANCELLED.with_borrow(|flag| flag.as_ref().is_some_and(|it| it.load(Ordering::Relaxed)))
}

pub(crate) fn check_interruption() -> Result<()> {
    if is_interrupted() { Err(Error::Interrupted) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancelling_reaches_one_thread_and_spares_shared_work() {
        until_cancelled(Arc::new(true.into()), || {
            assert!(!even_if_cancelled(is_interrupted));
            assert!(!std::thread::spawn(is_interrupted).join().unwrap());
            assert!(is_interrupted());
        });
        assert!(!is_interrupted());
    }
}
