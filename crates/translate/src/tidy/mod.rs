//! Rewrites the first draft of a function as a person would have written it. Loops of the source
//! stay as they are: a baseline must not do the work that a candidate is asked for.

mod copies;
mod dead;
mod fuse;
mod jumps;
mod memory;
mod sharing;
mod uses;
mod variables;

use std::collections::HashSet;
use std::mem::take;

use crate::ir::{Buffer, Draft, Expr, Function, Op, Stmt, replace_each, rewrite_exprs};

/// `holes` are what each `Draft::Hole` stands for. `movable` buffers may be allocated ahead of the
/// loops that they are in. The error is a line of the source, and what is wrong there.
pub(crate) fn tidy(
    mut function: Function,
    mut holes: Vec<Vec<Stmt>>,
    movable: &HashSet<Buffer>,
) -> Result<Function, (usize, String)> {
    let mut body = take(&mut function.body);
    replace_each(&mut body, &mut |stmt| match stmt {
        Stmt::Draft(Draft::Hole(hole)) => Some(take(&mut holes[*hole])),
        _ => None,
    });
    sharing::check(&function, &body)?;
    replace_each(&mut body, &mut |stmt| {
        matches!(stmt, Stmt::Draft(Draft::Shares { .. } | Draft::Mutates(..))).then(Vec::new)
    });
    rewrite_exprs(&mut function, &mut body, &mut |expr| {
        if let Expr::Op(Op::Cast, ty, operands) = expr
            && operands[0].ty() == *ty
        {
            *expr = operands.remove(0);
        }
    });
    jumps::structure(&mut body);
    dead::remove(&function, &mut body);
    copies::resolve(&mut function, &mut body);
    fuse::fuse(&mut function, &mut body);
    variables::merge(&mut function, &mut body);
    dead::remove(&function, &mut body);
    memory::manage(&function, &mut body, movable);
    Ok(Function { body, ..function })
}
