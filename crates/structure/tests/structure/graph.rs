//! Reachability, for modules and for crates.

use std::collections::BTreeSet;

/// Every node that one or more edges lead to from `start`.
pub(crate) fn reachable<T: Ord + Clone>(edges: &[(T, T)], start: &T) -> BTreeSet<T> {
    let mut reached = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(node) = pending.pop() {
        for (from, to) in edges {
            if from == node && reached.insert(to.clone()) {
                pending.push(to);
            }
        }
    }
    reached
}
