//! Loops whose iterations cannot all be one piece of code.

use ruff_python_ast as ast;

use super::branch::{Outcome, Path};
use super::value::Value;
use super::{Flow, Lowerer, Result};
use crate::facts::neat;
use crate::ir::{Expr, Op, Stmt};

impl<'a> Lowerer<'a> {
    pub(super) fn unrolled(
        &mut self,
        stmt: &'a ast::Stmt,
        it: &'a ast::StmtFor,
        source: &Value<'a>,
    ) -> Result<Flow> {
        let count = self.known_length(source)?;
        let outcome = self.region(self.carried(stmt), "", |this, on_break| {
            for at in 0..count {
                if this.once(stmt, it, source, Expr::index(at), on_break)? == Flow::Left {
                    return Ok((Flow::Left, None));
                } else if this.length(source)?.as_int().is_some_and(|now| now != count) {
                    return this.unsupported("changing the length of a list while looping over it");
                }
            }
            Ok((Flow::Next, None))
        })?;
        Ok(outcome.0)
    }

    /// For a name that starts as one thing and goes on as another, as `total = 0` before rows are
    /// added to it.
    pub(super) fn peeled(
        &mut self,
        stmt: &'a ast::Stmt,
        it: &'a ast::StmtFor,
        source: &Value<'a>,
        [start, stop, step]: &[Expr; 3],
    ) -> Result<Outcome<'a>> {
        self.region(self.carried(stmt), "", |this, on_break| {
            if this.once(stmt, it, source, Expr::index(0), on_break)? == Flow::Left {
                return Ok((Flow::Left, None));
            }
            let rest = [neat(start.clone() + step.clone()), stop.clone(), step.clone()];
            Ok((this.rolled(stmt, it, source, &rest)?, None))
        })
    }

    /// `old, new = new, old`
    pub(super) fn swaps_arrays(&mut self, stmt: &ast::Stmt) -> bool {
        let names = |expr: &ast::Expr| {
            let names = expr.as_tuple_expr()?.iter().map(|it| Some(it.as_name_expr()?.id.clone()));
            names.collect::<Option<Vec<_>>>()
        };
        let sides =
            stmt.as_assign_stmt().and_then(|it| names(&it.targets[0]).zip(names(&it.value)));
        let Some((left, right)) = sides else { return false };
        let mut is_array = |name| self.lookup(name).is_ok_and(|it| it.holds(&|it| it.rank() > 0));
        left.len() == 2 && left.iter().eq(right.iter().rev()) && is_array(&left[0])
    }

    /// After two swaps each name has its own array again, so that nothing is copied.
    pub(super) fn in_pairs(
        &mut self,
        stmt: &'a ast::Stmt,
        it: &'a ast::StmtFor,
        source: &Value<'a>,
        length: &Expr,
    ) -> Result<Flow> {
        let [pairs, spare] =
            [Op::FloorDiv, Op::Mod].map(|op| self.facts.apply(op, length.clone(), 2));
        let outcome = self.region(self.carried(stmt), "", |this, on_break| {
            this.repeat(stmt, &mut |this| {
                let header =
                    this.counting("pair", &[Expr::index(0), pairs.clone(), Expr::index(1)]);
                let first = Expr::index(2) * Expr::Var(header.counter);
                let flow = match this.once(stmt, it, source, first.clone(), on_break)? {
                    Flow::Next => this.once(stmt, it, source, first + 1, on_break)?,
                    Flow::Left => Flow::Left,
                };
                Ok((flow, Stmt::For(header)))
            })?;
            let last: Path =
                &mut |this| Ok((this.once(stmt, it, source, length.clone() - 1, on_break)?, None));
            let is_odd = spare.with(Op::Eq, 1);
            this.branch(is_odd, this.carried(stmt), [last, &mut |_| Ok((Flow::Next, None))])
        });
        outcome.map(|it| it.0)
    }

    /// One iteration on its own.
    fn once(
        &mut self,
        stmt: &'a ast::Stmt,
        it: &'a ast::StmtFor,
        source: &Value<'a>,
        at: Expr,
        on_break: usize,
    ) -> Result<Flow> {
        let outcome = self.region(self.carried(stmt), "", |this, on_continue| {
            let item = this.item(source, at)?;
            this.assign(&it.target, item)?;
            let body = |this: &mut Self| this.statements(&it.body);
            Ok((this.with_exits(Some(on_break), Some(on_continue), body)?, None))
        });
        outcome.map(|it| it.0)
    }
}
