//! Removes what no argument's contents depend on.

use std::collections::{HashMap, HashSet};
use std::mem::{swap, take};

use super::uses::{Place, reads, written};
use crate::ir::{Expr, Function, Op, Parameter, Stmt, replace_each};

pub(super) fn remove(function: &Function, body: &mut Vec<Stmt>) {
    // Each loop or branch that goes may leave its bounds or its condition unused.
    let mut has_emptied = true;
    while take(&mut has_emptied) {
        let needed = needed(function, body);
        replace_each(body, &mut |stmt| {
            let is_dead = match stmt {
                Stmt::Assign(var, value) if *value == Expr::Var(*var) => true,
                Stmt::For(it) => it.body.iter().all(is_comment),
                Stmt::If(test, then, otherwise) if then.iter().all(is_comment) => {
                    *test = test.clone().under(Op::Not);
                    swap(then, otherwise);
                    otherwise.clear();
                    then.iter().all(is_comment) && !may_abort(stmt)
                }
                _ => written(stmt).is_some_and(|it| !needed.contains(&it)),
            };
            has_emptied |= is_dead && !stmt.blocks().is_empty();
            is_dead.then(Vec::new)
        });
    }
}

fn is_comment(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Comment(_))
}

fn may_abort(stmt: &Stmt) -> bool {
    stmt.exprs().iter().any(|it| it.contains(&|it| matches!(it, Expr::Op(Op::Checked, ..))))
}

fn needed(function: &Function, body: &[Stmt]) -> HashSet<Place> {
    let outputs = function.parameters.iter().filter_map(|it| match it {
        Parameter::Array { buffer, .. } => Some(Place::Buffer(*buffer)),
        Parameter::Scalar(_) => None,
    });
    let (mut open, mut sources) = (outputs.collect::<Vec<_>>(), HashMap::<_, Vec<_>>::new());
    for stmt in body.iter().flat_map(Stmt::nodes) {
        match written(stmt) {
            Some(place) => {
                sources.entry(place).or_default().extend(reads(function, stmt));
                open.extend(may_abort(stmt).then_some(place));
            }
            None => open.extend(reads(function, stmt)),
        }
    }
    let mut needed = HashSet::new();
    while let Some(place) = open.pop() {
        needed.insert(place);
        open.extend(sources.remove(&place).unwrap_or_default());
    }
    needed
}
