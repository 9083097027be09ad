//! Counts a tree's shared anonymous memory, which is in no process's own figures.
//!
//! A mapping keeps all of its pages for as long as any part of it is mapped anywhere. So each
//! counts with the length that was asked for, until the last part is gone.

use std::collections::{BTreeMap, BTreeSet};

use crate::sys::Pid;

#[derive(Default)]
pub(crate) struct Mappings {
    /// All that was ever asked for.
    asked: u64,
    /// Each thread's latest request, which may be yet to be carried out.
    pending: BTreeMap<Pid, u64>,
    /// At least the length of each mapping that has been seen, by its inode.
    lengths: BTreeMap<u64, u64>,
}

impl Mappings {
    /// The most that the tree holds once `thread` has got `bytes`. `live` are the inodes that it
    /// has mapped, or `None` where they cannot be read.
    pub(crate) fn add(&mut self, thread: Pid, bytes: u64, live: Option<BTreeSet<u64>>) -> u64 {
        self.asked = self.asked.saturating_add(bytes);
        let longest = self.pending.values().copied().max().unwrap_or(0);
        let Some(live) = live else {
            // Its last request may be a mapping that is yet to be seen.
            self.pending.insert(thread, longest.max(bytes));
            return self.asked;
        };
        self.pending.insert(thread, bytes);
        let held = live.into_iter().map(|inode| *self.lengths.entry(inode).or_insert(longest));
        held.chain(self.pending.values().copied()).fold(0, u64::saturating_add).min(self.asked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_counts_in_full_until_it_is_gone() {
        let mut mappings = Mappings::default();
        let mut add = |thread, bytes, live: &[u64]| {
            mappings.add(thread, bytes, Some(live.iter().copied().collect()))
        };
        assert_eq!([add(1, 100, &[]), add(1, 10, &[7]), add(1, 50, &[7, 8])], [100, 110, 160]);
        assert_eq!([add(1, 50, &[8]), add(2, 1, &[8])], [60, 61]);
        assert_eq!(mappings.add(1, 1, None), 212);
    }
}
