//! Keeps a device's transfers out of the timed window, and the work inside it.
//!
//! Inputs travel under a key that the worker gets only as the window opens. To close it, the worker
//! must name a digest of the outputs, which it sends later. `mask.h` is the device's half.

use std::time::Duration;

use fairlap_engine::Rng;
use fairlap_sandbox::SharedMemory;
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
        let (words, rest) = bytes.as_chunks::<WORD>();
        let mut last = [0; WORD];
        last[..rest.len()].copy_from_slice(rest);
        let words = words.iter().chain((!rest.is_empty()).then_some(&last)).enumerate();
        words.fold(0, |sum, (index, word)| {
            sum.wrapping_add(mix(u64::from_ne_bytes(*word) ^ self.pad(index)))
        })
    }
}

/// Masks these bytes of an arena, and the rest of their last word.
pub(crate) fn mask_in(arena: &mut SharedMemory, key: Key, offset: usize, length: usize) {
    let (mut buffer, end) = ([0; 32 << 10], offset + length.next_multiple_of(WORD));
    for start in (offset..end).step_by(buffer.len()) {
        let part = &mut buffer[..(32 << 10).min(end - start)];
        arena.read(start, part);
        key.mask(start, part);
        arena.write(start, part);
    }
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
