//! Work on large buffers, in pieces that fit a core's cache, on all of the calling thread's cores.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{ptr, slice, thread};

use crate::cores::on_own_cores;
use crate::streaming::{BEYOND_CACHE, stream};
use crate::usable_core_count;

/// A multiple of every element's size.
pub const PIECE_BYTES: usize = 256 << 10;
/// Fewer are done sooner than a thread starts.
const PIECES_PER_THREAD: usize = 4;
/// More would only wait for the memory.
const MOST_THREADS: usize = 16;

/// No thread outlives the call, so none runs beside a timed one.
pub(crate) fn on_all_cores<T>(
    pieces: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    let wanted = (pieces.len() / PIECES_PER_THREAD).min(MOST_THREADS);
    if wanted < 2 {
        return pieces.for_each(work);
    }
    let queue = Mutex::new(pieces);
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || std::iter::from_fn(next).for_each(&work);
    on_own_cores(|| {
        thread::scope(|scope| {
            for _ in 1..wanted.min(usable_core_count()) {
                // Whatever a missing helper leaves is done here.
                let _ = thread::Builder::new().spawn_scoped(scope, drain);
            }
            drain();
        })
    });
}

/// Whether `holds` is true of every piece, which it gets with its offset.
pub fn all_pieces(bytes: &[u8], holds: impl Fn(usize, &[u8]) -> bool + Sync) -> bool {
    let has_held = AtomicBool::new(true);
    on_all_cores(bytes.chunks(PIECE_BYTES).enumerate(), |(index, piece)| {
        if has_held.load(Ordering::Relaxed) && !holds(index * PIECE_BYTES, piece) {
            has_held.store(false, Ordering::Relaxed);
        }
    });
    has_held.into_inner()
}

/// `change` gets each piece with its offset.
pub fn each_piece(bytes: &mut [u8], change: impl Fn(usize, &mut [u8]) + Sync) {
    let pieces = bytes.chunks_mut(PIECE_BYTES).enumerate();
    on_all_cores(pieces, |(index, piece)| change(index * PIECE_BYTES, piece));
}

/// A new buffer of this many bytes, rounded up to words. `fill` gets each piece with its offset, just
/// after it was zeroed: zeroing all of them first would be one more pass through memory.
pub fn filled_words(bytes: usize, fill: impl Fn(usize, &mut [u8]) + Sync) -> Vec<u64> {
    let count = bytes.div_ceil(8);
    // Buffers of about one size can then take each other's place. Unused room costs no memory.
    let mut words = Vec::<u64>::with_capacity(count.next_power_of_two());
    let pieces = words.spare_capacity_mut()[..count].chunks_mut(PIECE_BYTES / 8);
    on_all_cores(pieces.enumerate(), |(index, piece)| {
        let (offset, start) = (index * PIECE_BYTES, piece.as_mut_ptr());
        let (length, is_drafted) = (8 * piece.len(), bytes >= BEYOND_CACHE);
        let mut draft = Vec::<u64>::with_capacity(if is_drafted { piece.len() } else { 0 });
        let place = if is_drafted { draft.as_mut_ptr() } else { start.cast() };
        // SAFETY: the place is ours alone, as long as the piece, and set before it is handed out.
        let set = unsafe {
            ptr::write_bytes(place, 0, piece.len());
            slice::from_raw_parts_mut(place.cast(), length)
        };
        fill(offset, &mut set[..length.min(bytes - offset)]);
        if is_drafted {
            // SAFETY: the piece is ours alone, and as long as the draft.
            unsafe { stream(set, start.cast()) };
        }
    });
    // SAFETY: every piece has been set, or else a panic has come through.
    unsafe { words.set_len(count) };
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_filled_and_compared_whatever_the_length() {
        let byte_at = |offset: usize| (offset % 251) as u8;
        for length in [0, 1, PIECE_BYTES, 9 * PIECE_BYTES + 3, BEYOND_CACHE + 3] {
            let words = filled_words(length, |offset, piece| {
                piece.iter_mut().zip(offset..).for_each(|(it, at)| *it = byte_at(at));
            });
            let mut bytes: Vec<_> = words.into_iter().flat_map(u64::to_ne_bytes).collect();
            assert!(bytes.drain(length..).all(|it| it == 0));
            let is_right = |offset, piece: &[u8]| {
                piece.iter().zip(offset..).all(|(&it, at)| it == byte_at(at))
            };
            assert!(all_pieces(&bytes, is_right));
            if let Some(last) = bytes.last_mut() {
                *last ^= 1;
                assert!(!all_pieces(&bytes, is_right));
            }
            each_piece(&mut bytes, |offset, piece| piece.fill(byte_at(offset)));
            assert!(all_pieces(&bytes, |offset, it| it.iter().all(|&it| it == byte_at(offset))));
        }
    }
}
