//! Joins neighbouring array operations into one loop nest. An array that is then needed only one
//! element at a time becomes a variable.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use super::uses::{Place, Uses, each_access};
use crate::facts::neat;
use crate::ir::{Access, Buffer, Expr, Function, Loop, Op, Stmt, Var, replace_each};

const MOST_STATEMENTS: usize = 48;

pub(super) fn fuse(function: &mut Function, body: &mut Vec<Stmt>) {
    join_within(function, body);
    let mut totals = HashMap::new();
    for stmt in body.iter().flat_map(Stmt::nodes) {
        if let Stmt::Allocate(buffer) = stmt {
            totals.insert(*buffer, 0);
        }
    }
    each_access(body, &mut |it| {
        totals.entry(it.buffer).and_modify(|total| *total += 1);
    });
    let mut gone = HashSet::new();
    replace_each(body, &mut |stmt| {
        if let Stmt::For(Loop { is_implied: true, body, .. }) = stmt
            && is_straight(body)
        {
            gone.extend(contract(function, body, &totals));
        }
        None
    });
    replace_each(body, &mut |stmt| {
        matches!(stmt, Stmt::Allocate(it) | Stmt::Resize(it) if gone.contains(it)).then(Vec::new)
    });
}

fn is_straight(body: &[Stmt]) -> bool {
    body.iter().all(|it| matches!(it, Stmt::Store(..) | Stmt::Assign(..)))
}

/// The counters and bounds of a perfect nest of implied loops, and its straight innermost body.
fn nest(stmt: &mut Stmt) -> Option<(Vec<Var>, Vec<Expr>, &mut Vec<Stmt>)> {
    let Stmt::For(Loop { is_implied: true, counter, stop, body, .. }) = stmt else { return None };
    let (mut counters, mut bounds, body) = match is_straight(body) {
        true => (Vec::new(), Vec::new(), body),
        false if body.len() == 1 => nest(&mut body[0])?,
        false => return None,
    };
    counters.push(*counter);
    bounds.push(neat(stop.clone()));
    Some((counters, bounds, body))
}

fn join_within(function: &Function, block: &mut Vec<Stmt>) {
    // The place of the last nest, if only simple statements have followed it.
    let mut last = None;
    for mut stmt in take(block) {
        if nest(&mut stmt).is_some() {
            if let Some(at) = last.filter(|&at| absorb(function, &mut block[at..], &mut stmt)) {
                block[at..].rotate_left(1);
            } else {
                block.push(stmt);
            }
            last = Some(block.len() - 1);
            continue;
        }
        stmt.blocks_mut().into_iter().for_each(|it| join_within(function, it));
        use Stmt::{Allocate, Assign, Comment, Require};
        if !matches!(stmt, Assign(..) | Allocate(_) | Require(..) | Comment(_)) {
            last = None;
        }
        block.push(stmt);
    }
}

/// Adds the body of `next` to the nest that `earlier` begins with, if that nest may move past the
/// other statements there, and no element that the two share passes between iterations.
fn absorb(function: &Function, earlier: &mut [Stmt], next: &mut Stmt) -> bool {
    let Some((first, between)) = earlier.split_first_mut() else { return false };
    let Some((its_counters, its_bounds, its_body)) = nest(next) else { return false };
    if nest(first).is_none_or(|it| it.1 != its_bounds || it.2.len() >= MOST_STATEMENTS) {
        return false;
    }
    let own = Uses::of(function, [&*first]);
    let Some((counters, _, body)) = nest(first) else { return false };
    let mut added = its_body.clone();
    for expr in added.iter_mut().flat_map(Stmt::exprs_mut) {
        for (old, new) in its_counters.iter().zip(&counters) {
            expr.replace(&Expr::Var(*old), &Expr::Var(*new));
        }
    }
    let mut accesses = Vec::new();
    for part in [&mut *body, &mut added] {
        each_access(part, &mut |it| accesses.push(it.clone()));
    }
    let is_in_step = |place: Place| {
        let mut shared = accesses.iter().filter(|it| Place::Buffer(it.buffer) == place);
        let Some(first) = shared.next() else { return false };
        is_one_to_one(first, &counters) && shared.all(|it| it == first)
    };
    let can_join = own.conflicts(&Uses::of(function, &*between)).is_empty()
        && own.conflicts(&Uses::of(function, &added)).into_iter().all(is_in_step);
    if can_join {
        body.extend(added);
    }
    can_join
}

/// Whether each iteration has an element of its own.
fn is_one_to_one(access: &Access, counters: &[Var]) -> bool {
    let varies = |it: &Expr| it.reads_memory() || it.vars().any(|var| counters.contains(&var));
    let follows = |index: &Expr, counter: &Expr| match index {
        Expr::Op(Op::Add | Op::Sub, _, sides) => {
            sides[0] == *counter && !varies(&sides[1]) || sides[1] == *counter && !varies(&sides[0])
        }
        _ => index == counter,
    };
    counters.iter().all(|counter| access.indices.iter().any(|it| follows(it, &Expr::Var(*counter))))
}

/// Gives the buffers that it has replaced.
fn contract(
    function: &mut Function,
    body: &mut Vec<Stmt>,
    totals: &HashMap<Buffer, usize>,
) -> Vec<Buffer> {
    let mut gone = Vec::new();
    for at in 0..body.len() {
        let Stmt::Store(element, _) = body[at].clone() else { continue };
        let count = |stmts: &mut [Stmt]| {
            let mut count = 0;
            each_access(stmts, &mut |it| count += usize::from(*it == element));
            count
        };
        let is_private =
            totals.get(&element.buffer) == Some(&count(body)) && count(&mut body[..=at]) == 1;
        if !is_private || element.indices.iter().any(Expr::reads_memory) {
            continue;
        }
        let name = function.buffers[element.buffer.id].name.clone();
        let (var, load) = (function.new_var(&name, element.buffer.ty), Expr::Load(element.clone()));
        for stmt in &mut body[at..] {
            stmt.exprs_mut().into_iter().for_each(|it| it.replace(&load, &Expr::Var(var)));
            if let Stmt::Store(access, value) = stmt
                && *access == element
            {
                *stmt = Stmt::Assign(var, value.clone());
            }
        }
        gone.push(element.buffer);
    }
    // A variable that is only stored needs no name.
    for at in (1..body.len()).rev() {
        let others = body[..at].iter().chain(&body[at + 1..]);
        if let [Stmt::Assign(var, value), Stmt::Store(access, Expr::Var(stored))] =
            &body[at - 1..=at]
            && var == stored
            && !gone.is_empty()
            && !Uses::of(function, others).read.contains(&Place::Var(*var))
            && !access.indices.iter().flat_map(Expr::vars).any(|it| it == *var)
        {
            let store = Stmt::Store(access.clone(), value.clone());
            body.splice(at - 1..=at, [store]);
        }
    }
    gone
}
