//! Generators derived from the verdict's secret seed.

use std::cell::Cell;

use rand::SeedableRng;

pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// For all that must be the same on every machine, such as preparing a task.
pub const PUBLIC_SEED: u64 = 0;

/// A fast generator's state can be worked out from its output, which a candidate sees. So each
/// use gets its own, through a keyed hash that gives away nothing about the next.
pub struct Seeds {
    root: Key,
    /// That of the step which draws now.
    key: Cell<Key>,
    used: Cell<u64>,
}

/// Stands for any number of generators, which threads can make.
#[derive(Clone, Copy)]
pub struct Key([u8; 32]);

impl Key {
    pub fn rng(&self, index: u64) -> Rng {
        Rng::from_seed(self.derive(index))
    }

    fn derive(&self, index: u64) -> [u8; 32] {
        blake3::keyed_hash(&self.0, &index.to_le_bytes()).into()
    }
}

impl Seeds {
    pub fn new(seed: u64) -> Self {
        let root = Key(blake3::derive_key("fairlap verdict seed", &seed.to_le_bytes()));
        Self { root, key: root.into(), used: Cell::new(0) }
    }

    /// What is drawn from here on depends on this step's name alone, and not on what was drawn
    /// before, which a cache may have spared.
    pub(crate) fn enter(&self, purpose: &str, indices: &[usize]) {
        let name = format!("step {purpose} {indices:?}");
        self.key.set(Key(blake3::keyed_hash(&self.root.0, name.as_bytes()).into()));
        self.used.set(0);
    }

    pub fn rng(&self) -> Rng {
        Rng::from_seed(self.fork().0)
    }

    pub fn fork(&self) -> Key {
        Key(self.key.get().derive(self.used.replace(self.used.get() + 1)))
    }
}
