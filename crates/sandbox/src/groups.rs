//! Signals to a process group, in a tree whose tools only believe that they have made groups.
//!
//! `timeout` signals its own group, and a harness that of a command which took too long. Neither
//! means the whole tree, so a group is taken to be a process with its descendants.

use crate::sys::Pid;
use crate::usage;

/// `target` is as `kill` takes it, in the numbers of the tree's own namespace.
pub(crate) fn meant_by(target: Pid, caller: Pid, members: &[Pid]) -> Vec<Pid> {
    let facts: Vec<_> =
        members.iter().map(|&pid| (pid, usage::numbers(pid, ["NSpid", "PPid"]))).collect();
    let first = match target {
        0 => usage::numbers(caller, ["Tgid"])[0].filter(|it| members.contains(it)),
        _ => facts
            .iter()
            .find(|(pid, [inner, _])| Some(inner.unwrap_or(*pid)) == target.checked_neg())
            .map(|it| it.0),
    };
    let (mut group, mut seen) = (Vec::from_iter(first), 0);
    while let Some(&parent) = group.get(seen).filter(|_| seen < members.len()) {
        group.extend(facts.iter().filter(|(_, [_, of])| *of == Some(parent)).map(|it| it.0));
        seen += 1;
    }
    group
}
