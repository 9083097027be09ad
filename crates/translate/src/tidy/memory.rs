//! Allocates a buffer once for all iterations where its size allows, and frees it after its last
//! use.

use std::collections::{HashMap, HashSet};
use std::mem::take;

use super::jumps::may_leave;
use super::uses::{Place, Uses, reads};
use crate::ir::{Buffer, Function, Label, Stmt, replace_each};

/// What lies between a statement and the function's top, outermost first.
#[derive(PartialEq)]
enum Open {
    Buffer(Buffer),
    Loop,
    Block(Label),
}

pub(super) fn manage(function: &Function, body: &mut Vec<Stmt>, movable: &HashSet<Buffer>) {
    replace_each(body, &mut |stmt| hoist(function, stmt, movable));
    free(function, body, &mut Vec::new());
}

/// Only what every iteration allocates: a size may make no sense on a path that is not taken.
fn hoist(function: &Function, stmt: &mut Stmt, movable: &HashSet<Buffer>) -> Option<Vec<Stmt>> {
    let is_movable = |it: &Stmt| matches!(it, Stmt::Allocate(buffer) if movable.contains(buffer));
    let (body, counter) = match stmt {
        Stmt::For(it) => (&mut it.body, Some(Place::Var(it.counter))),
        Stmt::While(_, body) => (body, None),
        _ => return None,
    };
    if !body.iter().any(is_movable) {
        return None;
    }
    let mut changing = Uses::of(function, &*body).written;
    changing.extend(counter);
    let is_steady = |it: &mut Stmt| {
        is_movable(it) && !reads(function, it).iter().any(|it| changing.contains(it))
    };
    let certain = body.iter().position(may_leave).unwrap_or(body.len());
    let mut hoisted: Vec<_> = body.extract_if(..certain, is_steady).collect();
    hoisted.push(std::mem::replace(stmt, Stmt::Return));
    Some(hoisted)
}

fn free(function: &Function, block: &mut Vec<Stmt>, open: &mut Vec<Open>) {
    let mut last_use = HashMap::new();
    if block.iter().any(|it| matches!(it, Stmt::Allocate(_))) {
        for (at, stmt) in block.iter().enumerate() {
            let Uses { read, written } = Uses::of(function, [stmt]);
            last_use.extend(read.into_iter().chain(written).map(|it| (it, at)));
        }
    }
    let outer = open.len();
    for (at, mut stmt) in take(block).into_iter().enumerate() {
        let (target, own) = match &stmt {
            Stmt::Break | Stmt::Continue => (open.iter().rposition(|it| *it == Open::Loop), None),
            Stmt::Exit(label) => (open.iter().rposition(|it| *it == Open::Block(*label)), None),
            Stmt::Return => (Some(0), None),
            Stmt::For(_) | Stmt::While(..) => (None, Some(Open::Loop)),
            Stmt::Block(label, _) => (None, Some(Open::Block(*label))),
            Stmt::Allocate(buffer) => {
                open.push(Open::Buffer(*buffer));
                (None, None)
            }
            _ => (None, None),
        };
        block.extend(target.into_iter().flat_map(|it| &open[it..]).filter_map(freeing));
        let depth = open.len();
        open.extend(own);
        stmt.blocks_mut().into_iter().for_each(|it| free(function, it, open));
        open.truncate(depth);
        block.push(stmt);
        let is_done =
            |it: &mut Open| matches!(it, Open::Buffer(it) if last_use[&Place::Buffer(*it)] == at);
        block.extend(open.extract_if(outer.., is_done).filter_map(|it| freeing(&it)));
    }
}

fn freeing(open: &Open) -> Option<Stmt> {
    if let Open::Buffer(buffer) = open { Some(Stmt::Free(*buffer)) } else { None }
}
