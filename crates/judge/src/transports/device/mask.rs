//! Keeps a device's transfers out of the timed window, and the work inside it.
//!
//! Inputs travel under a key that the worker gets only as the window opens. To close it, the worker
//! must name a digest of the outputs, which it sends later. `mask.h` is the device's half.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fairlap_engine::Rng;
use fairlap_sandbox::{SharedMemory, all_pieces};
use rand::RngExt;

pub(crate) const WORD: usize = 8;
/// Well below the speed of any bus, and above the time to wake a worker.
const FETCHED_BYTES_A_SECOND: f64 = 1e9;
const FETCH_LATENCY: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub(crate) struct Key(pub(crate) [u64; 2]);

fn mix(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    word = (word ^ word >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    word ^ word >> 31
}

impl Key {
    pub(crate) fn draw(rng: &mut Rng) -> Self {
        Self(rng.random())
    }

    /// For one of several arrays, so that no two have the same mask.
    pub(crate) fn for_array(self, index: usize) -> Self {
        Self([self.0[0], self.0[1].wrapping_add(index as u64)])
    }

    fn pad(self, index: usize) -> u64 {
        let step = (index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        mix(mix(step.wrapping_add(self.0[0])) ^ self.0[1])
    }

    /// Whole words, which lie at `offset`. Masking twice undoes it.
    pub(crate) fn mask(self, offset: usize, bytes: &mut [u8]) {
        for (index, word) in (offset / WORD..).zip(bytes.as_chunks_mut::<WORD>().0) {
            *word = (u64::from_ne_bytes(*word) ^ self.pad(index)).to_ne_bytes();
        }
    }

    /// A last word that is not whole is filled with zeros.
    pub(crate) fn digest(self, bytes: &[u8]) -> u64 {
        let sum = AtomicU64::new(0);
        all_pieces(bytes, |offset, piece| {
            sum.fetch_add(self.digest_piece(offset, piece), Ordering::Relaxed);
            true
        });
        sum.into_inner()
    }

    fn digest_piece(self, offset: usize, bytes: &[u8]) -> u64 {
        let (words, rest) = bytes.as_chunks::<WORD>();
        let mut last = [0; WORD];
        last[..rest.len()].copy_from_slice(rest);
        let words = (offset / WORD..).zip(words.iter().chain((!rest.is_empty()).then_some(&last)));
        words.fold(0, |sum, (index, word)| {
            sum.wrapping_add(mix(u64::from_ne_bytes(*word) ^ self.pad(index)))
        })
    }
}

/// Masks these bytes of an arena, and the rest of their last word.
pub(crate) fn mask_in(arena: &mut SharedMemory, key: Key, offset: usize, length: usize) {
    let mask = |start, piece: &mut [u8]| key.mask(offset + start, piece);
    arena.change_pieces(offset, length.next_multiple_of(WORD), mask);
}

/// The arena never holds them in the clear, where a kernel that was left running could read them.
/// They are masked as if they lay at its start.
pub(crate) fn write_masked(arena: &mut SharedMemory, key: Key, offset: usize, bytes: &[u8]) {
    arena.change_pieces(offset, bytes.len().next_multiple_of(WORD), |start, piece| {
        let own = &bytes[start..bytes.len().min(start + piece.len())];
        piece[..own.len()].copy_from_slice(own);
        key.mask(start, piece);
    });
}

/// What a fetch took beyond a copy. It counts as the call's, since a digest can be forged: a worker
/// could name any, work while it is to fetch, and then bend low bits until they fit.
pub(crate) fn overtime(fetching: Duration, bytes: usize) -> Duration {
    let copying = Duration::from_secs_f64(bytes as f64 / FETCHED_BYTES_A_SECOND);
    fetching.saturating_sub(FETCH_LATENCY + copying)
}

pub(crate) const LATE_WORK: &str = "its outputs changed after it had said that the call was done";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fetch_is_free_only_while_it_could_be_a_copy() {
        let charged = |millis, bytes| overtime(Duration::from_millis(millis), bytes).as_millis();
        assert_eq!([charged(1, 0), charged(100, 100_000_000), charged(50, 4_000_000)], [0, 0, 45]);
    }

    #[test]
    fn pieces_are_masked_and_digested_as_the_whole_would_be() {
        let (key, length) = (Key([3, 4]), 9 * fairlap_sandbox::PIECE_BYTES + 3);
        let plain = Vec::from_iter((0..length).map(|at| (at % 251) as u8));
        assert_eq!(key.digest(&plain), key.digest_piece(0, &plain));
        let mut arena = SharedMemory::new(2 * length).unwrap();
        write_masked(&mut arena, key, 0, &plain);
        assert!(!arena.holds(length - WORD, &plain[length - WORD..]));
        mask_in(&mut arena, key, 0, length);
        assert!(arena.holds(0, &plain));
    }

    #[test]
    fn a_mask_hides_every_word_and_a_digest_tells_every_bit_and_place() {
        let (key, plain) = (Key([1, 2]), [7_u8; 3 * WORD]);
        let mut masked = plain;
        key.mask(WORD, &mut masked);
        let words = masked.as_chunks::<WORD>().0;
        assert!(words[0] != words[1] && words.iter().all(|it| *it != [7; WORD]));
        assert_ne!(
            key.digest(&[words[0], words[1]].concat()),
            key.digest(&[words[1], words[0]].concat())
        );
        key.mask(WORD, &mut masked);
        assert_eq!(masked, plain);
        for bit in 0..8 * 20 {
            let mut changed = plain;
            changed[bit / 8] ^= 1 << (bit % 8);
            assert_ne!(key.digest(&changed[..20]), key.digest(&plain[..20]));
        }
    }
}
