//! Generators derived from the verdict's secret seed.

use std::cell::Cell;

use rand::SeedableRng;

pub(crate) type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// A fast generator's state can be worked out from its output, which a candidate sees. So each
/// use gets its own, through a keyed hash that gives away nothing about the next.
pub(crate) struct Seeds {
    key: Key,
    used: Cell<u64>,
}

/// Stands for any number of generators, which threads can make.
pub(crate) struct Key([u8; 32]);

impl Key {
    pub(crate) fn rng(&self, index: u64) -> Rng {
        Rng::from_seed(self.derive(index))
    }

    fn derive(&self, index: u64) -> [u8; 32] {
        blake3::keyed_hash(&self.0, &index.to_le_bytes()).into()
    }
}

impl Seeds {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            key: Key(blake3::derive_key("fairlap verdict seed", &seed.to_le_bytes())),
            used: Cell::new(0),
        }
    }

    /// Makes what is drawn next independent of how much was drawn before, as after a step that a
    /// cache may have skipped.
    pub(crate) fn skip_ahead(&self) {
        self.used.update(|used| (used | u64::from(u32::MAX)) + 1);
    }

    pub(crate) fn rng(&self) -> Rng {
        Rng::from_seed(self.fork().0)
    }

    pub(crate) fn fork(&self) -> Key {
        Key(self.key.derive(self.used.replace(self.used.get() + 1)))
    }
}
