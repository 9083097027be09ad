//! What statements read and write.

use std::collections::HashSet;

use crate::ir::{Access, Buffer, Draft, Expr, Function, Stmt, Var};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Var(Var),
    Buffer(Buffer),
}

#[derive(Default)]
pub(super) struct Uses {
    pub(super) read: HashSet<Place>,
    pub(super) written: HashSet<Place>,
}

impl Uses {
    /// With all that is nested in them.
    pub(super) fn of<'s>(function: &Function, stmts: impl IntoIterator<Item = &'s Stmt>) -> Self {
        let mut uses = Self::default();
        for stmt in stmts.into_iter().flat_map(Stmt::nodes) {
            uses.read.extend(reads(function, stmt));
            uses.written.extend(written(stmt));
        }
        uses
    }

    pub(super) fn has(&self, place: Place) -> bool {
        self.read.contains(&place) || self.written.contains(&place)
    }

    /// What one writes and the other uses.
    pub(super) fn conflicts(&self, other: &Self) -> Vec<Place> {
        let own = self.written.iter().filter(|it| other.has(**it));
        own.chain(other.written.iter().filter(|it| self.has(**it))).copied().collect()
    }
}

/// Of the statement itself. To use a buffer is to read its extents.
pub(super) fn reads(function: &Function, stmt: &Stmt) -> Vec<Place> {
    let exprs = stmt.exprs();
    let mut places: Vec<_> = exprs.iter().flat_map(|it| it.vars()).map(Place::Var).collect();
    let mut buffers: Vec<_> = exprs.iter().flat_map(|it| it.loads()).map(|it| it.buffer).collect();
    if let Stmt::Draft(Draft::Copy { from, .. }) = stmt {
        buffers.push(*from);
    }
    places.extend(buffers.iter().copied().map(Place::Buffer));
    if let Some(Place::Buffer(buffer)) = written(stmt) {
        buffers.push(buffer);
    }
    let extents = buffers.into_iter().flat_map(|it| function.extents(it));
    places.extend(extents.flat_map(Expr::vars).map(Place::Var));
    places
}

pub(super) fn written(stmt: &Stmt) -> Option<Place> {
    match *stmt {
        Stmt::Assign(var, _) => Some(Place::Var(var)),
        Stmt::Store(Access { buffer, .. }, _)
        | Stmt::Allocate(buffer)
        | Stmt::Resize(buffer)
        | Stmt::Draft(Draft::Copy { to: buffer, .. }) => Some(Place::Buffer(buffer)),
        _ => None,
    }
}

/// Every load and store, in the order of the statements; within one, the store comes last.
pub(super) fn each_access(stmts: &mut [Stmt], visit: &mut impl FnMut(&mut Access)) {
    for stmt in stmts {
        stmt.walk_mut(&mut |stmt| {
            for expr in stmt.exprs_mut() {
                expr.rewrite(&mut |it| {
                    if let Expr::Load(access) = it {
                        visit(access);
                    }
                });
            }
            if let Stmt::Store(access, _) = stmt {
                visit(access);
            }
        });
    }
}
