//! Turns the jumps of early returns into `else` branches and plain returns.

use crate::ir::{Stmt, replace_each};

pub(super) fn structure(body: &mut Vec<Stmt>) {
    replace_each(body, &mut |stmt| {
        let Stmt::Block(label, body) = stmt else { return None };
        drop_at_end(body, &Stmt::Exit(*label));
        // What comes before the first jump may be used after the block.
        let first_jump = body.iter().position(|it| it.takes(&Stmt::Exit(*label)));
        let rest = first_jump.map(|at| Stmt::Block(*label, body.split_off(at)));
        Some(body.drain(..).chain(rest).collect())
    });
    if let Some(Stmt::Block(label, mut last)) = body.pop_if(|it| matches!(it, Stmt::Block(..))) {
        replace_each(&mut last, &mut |it| (*it == Stmt::Exit(label)).then(|| vec![Stmt::Return]));
        body.extend(last);
    }
}

/// Whether it may go on anywhere but after itself, short of an abort.
pub(super) fn may_leave(stmt: &Stmt) -> bool {
    let mut labels = Vec::new();
    for inner in stmt.nodes() {
        match inner {
            Stmt::Block(label, _) => labels.push(*label),
            Stmt::Exit(label) if !labels.contains(label) => return true,
            _ => {}
        }
    }
    [Stmt::Return, Stmt::Break, Stmt::Continue].iter().any(|jump| stmt.takes(jump))
}

/// The end of `body` is where `jump` leads.
fn drop_at_end(body: &mut Vec<Stmt>, jump: &Stmt) {
    let is_guard = |it: &Stmt| matches!(it, Stmt::If(_, then, rest) if then.last() == Some(jump) && rest.is_empty());
    if let Some(at) = body.iter().position(is_guard) {
        let rest = body.split_off(at + 1);
        if let Stmt::If(_, _, otherwise) = &mut body[at] {
            *otherwise = rest;
        }
    }
    body.pop_if(|it| it == jump);
    if let Some(Stmt::If(_, then, otherwise)) = body.last_mut() {
        drop_at_end(then, jump);
        drop_at_end(otherwise, jump);
    }
}
