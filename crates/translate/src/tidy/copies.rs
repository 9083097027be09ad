//! Saves the copy of a buffer that is not used again, and writes the other copies as loops.

use super::jumps::may_leave;
use super::uses::{Place, Uses, each_access};
use crate::ir::{Access, Buffer, Draft, Expr, Function, Loop, Stmt, Type, replace_each};

pub(super) fn resolve(function: &mut Function, body: &mut Vec<Stmt>) {
    forward(function, body);
    replace_each(body, &mut |stmt| {
        let Stmt::Draft(Draft::Copy { to, from }) = *stmt else { return None };
        let extents = function.extents(from).to_vec();
        let counter =
            |it: &Expr| (it.as_int() != Some(1)).then(|| function.new_var("i", Type::I64));
        let counters: Vec<_> = extents.iter().map(counter).collect();
        let indices: Vec<_> =
            counters.iter().map(|it| it.map_or(Expr::index(0), Expr::Var)).collect();
        let element = Expr::Load(Access { buffer: from, indices: indices.clone() });
        let store = vec![Stmt::Store(Access { buffer: to, indices }, element)];
        let levels = counters.iter().zip(&extents).rev().filter_map(|it| Some(((*it.0)?, it.1)));
        Some(levels.fold(store, |body, (counter, extent)| {
            vec![Stmt::For(Loop::implied(counter, extent, body))]
        }))
    });
}

fn forward(function: &mut Function, block: &mut Vec<Stmt>) {
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|it| forward(function, it));
    if !block.iter().any(|it| matches!(it, Stmt::Draft(Draft::Copy { .. }))) {
        return;
    }
    let mut uses: Vec<_> = block.iter().map(|it| Uses::of(function, [it])).collect();
    for at in 0..block.len() {
        let Stmt::Draft(Draft::Copy { to, from }) = block[at] else { continue };
        let allocation = |buffer| block[..at].iter().rposition(|it| *it == Stmt::Allocate(buffer));
        let is_unused =
            |buffer, range: &[Uses]| !range.iter().any(|it| it.has(Place::Buffer(buffer)));
        let Some(made) = allocation(from).filter(|_| is_unused(from, &uses[at + 1..])) else {
            continue;
        };
        // An inner loop may have borrowed the buffer that it now gives back.
        let loan = Stmt::Draft(Draft::Copy { to: from, from: to });
        let lent =
            (made + 1..at).find(|&it| block[it] == loan && is_unused(from, &uses[made + 1..it]));
        let since = lent.map_or(made, |it| it + 1);
        let is_resized = |buffer| {
            block[made..].iter().flat_map(Stmt::nodes).any(|it| *it == Stmt::Resize(buffer))
        };
        let (kept, gone, gone_at) = match allocation(to).filter(|&it| it > made) {
            _ if is_resized(from) || is_resized(to) => continue,
            Some(later) if is_unused(to, &uses[later + 1..at]) => {
                function.buffers[from.id].name = function.buffers[to.id].name.clone();
                (from, to, later)
            }
            None if is_unused(to, &uses[since..at]) && !block[since..at].iter().any(may_leave) => {
                (to, from, made)
            }
            _ => continue,
        };
        // Emptied, and not removed, so that places stay as they are.
        for at in [gone_at, at].into_iter().chain(lent.filter(|_| kept == to)) {
            block[at] = Stmt::If(Expr::bool(true), Vec::new(), Vec::new());
        }
        let users = block.iter_mut().zip(&mut uses).filter(|it| it.1.has(Place::Buffer(gone)));
        for (stmt, uses) in users {
            rename(stmt, gone, kept);
            *uses = Uses::of(function, [&*stmt]);
        }
    }
    block.retain(|it| !matches!(it, Stmt::If(_, then, otherwise) if then.is_empty() && otherwise.is_empty() && it.exprs()[0].is_constant()));
}

fn rename(stmt: &mut Stmt, old: Buffer, new: Buffer) {
    let rename = |buffer: &mut Buffer| {
        if *buffer == old {
            *buffer = new;
        }
    };
    each_access(std::slice::from_mut(stmt), &mut |it| rename(&mut it.buffer));
    stmt.walk_mut(&mut |it| {
        if let Stmt::Draft(Draft::Copy { to, from }) = it {
            [to, from].into_iter().for_each(rename);
        }
    });
}
