//! Loops, and the names that they carry from one iteration to the next.

use ruff_python_ast as ast;

use super::branch::{Path, is_hole};
use super::form::{Form, Number};
use super::value::{Origin, Value};
use super::{Cause, Exits, Flow, Lowerer, Result};
use crate::ir::{Class, Expr, Loop, Op, Stmt, Type};

/// A loop whose body cannot be translated once for all iterations is unrolled, up to this many.
pub(super) const MOST_UNROLLED: i128 = 64;

/// Opens an iteration, runs its body, and gives the loop's statement without a body.
type Iteration<'p, 'a> = &'p mut dyn FnMut(&mut Lowerer<'a>) -> Result<(Flow, Stmt)>;

impl<'a> Lowerer<'a> {
    pub(super) fn while_loop(
        &mut self,
        stmt: &'a ast::Stmt,
        it: &'a ast::StmtWhile,
    ) -> Result<Flow> {
        self.repeat(stmt, &mut |this| {
            let mut test = this.condition(&it.test)?;
            this.facts.assume(&test);
            if !this.block.iter().all(is_hole) {
                this.emit(Stmt::If(test.under(Op::Not), vec![Stmt::Break], Vec::new()));
                test = Expr::bool(true);
            }
            Ok((this.loop_body(&it.body)?, Stmt::While(test, Vec::new())))
        })
    }

    pub(super) fn for_loop(&mut self, stmt: &'a ast::Stmt, it: &'a ast::StmtFor) -> Result<Flow> {
        let source = self.eval(&it.iter)?;
        let source = self.settle(source);
        if let Value::Grid(shape) = &source {
            return self.grid_loop(stmt, it, shape, &[]);
        }
        if super::sequence::is_known(&source) {
            return self.unrolled(stmt, it, &source);
        }
        let length = self.length(&source)?;
        let bounds = match &source {
            Value::Range(bounds) => <[Expr; 3]>::clone(bounds),
            _ => [Expr::index(0), length.clone(), Expr::index(1)],
        };
        if length.as_int() == Some(0) {
            return Ok(Flow::Next);
        } else if it.body.iter().any(|it| self.swaps_arrays(it))
            && let Ok(flow) = self.attempt(|this| this.in_pairs(stmt, it, &source, &length))
        {
            return Ok(flow);
        }
        let Err(refusal) = self.attempt(|this| this.rolled(stmt, it, &source, &bounds)) else {
            return Ok(Flow::Next);
        };
        match (&refusal.cause, length.as_int()) {
            (Cause::Unknown(_) | Cause::Conflict, Some(..=MOST_UNROLLED)) => {
                self.unrolled(stmt, it, &source)
            }
            (Cause::Conflict, _) => {
                let is_entered = self.facts.apply(Op::Gt, length, 0);
                let peeled: Path = &mut |this| this.peeled(stmt, it, &source, &bounds);
                let skipped: Path = &mut |_| Ok((Flow::Next, None));
                let outcome = self.branch(is_entered, self.carried(stmt), [peeled, skipped]);
                outcome.map(|it| it.0).map_err(|mut again| {
                    // Or each enclosing loop would try the same.
                    again.cause = Cause::Unsupported;
                    again
                })
            }
            _ => Err(refusal),
        }
    }

    pub(super) fn rolled(
        &mut self,
        stmt: &'a ast::Stmt,
        it: &'a ast::StmtFor,
        source: &Value<'a>,
        bounds: &[Expr; 3],
    ) -> Result<Flow> {
        let name = it.target.as_name_expr().filter(|_| matches!(source, Value::Range(_)));
        self.repeat(stmt, &mut |this| {
            let header = this.counting(name.map_or("i", |it| it.id.as_str()), bounds);
            let item = match source {
                Value::Range(_) => Value::python(Expr::Var(header.counter)),
                _ => this.item(source, Expr::Var(header.counter))?,
            };
            this.assign(&it.target, item)?;
            Ok((this.loop_body(&it.body)?, Stmt::For(header)))
        })
    }

    fn grid_loop(
        &mut self,
        stmt: &'a ast::Stmt,
        it: &'a ast::StmtFor,
        shape: &[Expr],
        outer: &[Expr],
    ) -> Result<Flow> {
        let Some(extent) = shape.get(outer.len()) else {
            self.assign(&it.target, Value::numbers(outer))?;
            let on_continue = (!shape.is_empty()).then(|| self.joins.len() - 1);
            return self.with_exits(None, on_continue, |this| this.statements(&it.body));
        };
        self.repeat(stmt, &mut |this| {
            let header = this.counting("i", &[Expr::index(0), extent.clone(), Expr::index(1)]);
            let position = [outer, &[Expr::Var(header.counter)]].concat();
            Ok((this.grid_loop(stmt, it, shape, &position)?, Stmt::For(header)))
        })
    }

    /// A loop without its body, and what is known inside it.
    pub(super) fn counting(&mut self, name: &str, [start, stop, step]: &[Expr; 3]) -> Loop {
        let counter = self.function.new_var(name, Type::I64);
        let ascends = self.is_positive(step);
        let stop = match ascends {
            Some(true) if self.facts.at_least(start, 0) => stop.unclamped(),
            _ => stop,
        };
        if ascends == Some(true) {
            self.facts.bound(counter, Some(start), Some(&(stop.clone() - 1)));
            self.facts.assume(&start.clone().with(Op::Lt, stop));
        } else if ascends == Some(false) {
            self.facts.bound(counter, Some(&(stop.clone() + 1)), Some(start));
            self.facts.assume(&start.clone().with(Op::Gt, stop));
        }
        let (start, stop, step) = (start.clone(), stop.clone(), step.clone());
        Loop { counter, start, stop, step, ascends, is_implied: false, body: Vec::new() }
    }

    /// Of a number that is not 0.
    pub(super) fn is_positive(&mut self, step: &Expr) -> Option<bool> {
        let is_negative = |this: &mut Self| this.facts.at_most(step, &Expr::index(0));
        if self.facts.at_least(step, 0) { Some(true) } else { is_negative(self).then_some(false) }
    }

    /// Of the loop whose join is the last.
    fn loop_body(&mut self, body: &'a [ast::Stmt]) -> Result<Flow> {
        let join = Some(self.joins.len() - 1);
        self.with_exits(join, join, |this| this.statements(body))
    }

    pub(super) fn with_exits(
        &mut self,
        on_break: Option<usize>,
        on_continue: Option<usize>,
        work: impl FnOnce(&mut Self) -> Result<Flow>,
    ) -> Result<Flow> {
        let outer = self.frames[self.frame].exits;
        self.frames[self.frame].exits = Exits { on_break, on_continue };
        let flow = work(self)?;
        self.frames[self.frame].exits = outer;
        Ok(flow)
    }

    /// Translates the body again until the names that it carries keep their forms.
    pub(super) fn repeat(
        &mut self,
        stmt: &'a ast::Stmt,
        iteration: Iteration<'_, 'a>,
    ) -> Result<Flow> {
        let ((carried, dead), line) = (self.carried(stmt), self.line);
        let edge_counts = self.edge_counts();
        let at = self.open_join(carried.clone(), None);
        let (entry_hole, ()) = self.captured(|this| this.arrive(at, None));
        let entry = self.joins[at].edges.remove(0);
        let (mut forms, mut is_first, mark) = (entry.forms.clone(), true, self.facts.mark());
        loop {
            self.line = line;
            self.restore(&dead, &[]);
            let (setup, slots): (_, Vec<_>) = self.captured(|this| {
                let each = carried.iter().zip(&forms).zip(&entry.values);
                each.map(|((name, form), it)| this.slot(name, form, it.is_none())).collect()
            });
            let (body, header) = self.conditionally(|this| {
                this.bind_slots(&carried, &slots, true);
                let (flow, header) = iteration(this)?;
                if flow == Flow::Next {
                    this.arrive(at, None);
                }
                Ok(header)
            })?;
            self.facts.forget(mark);
            let mut join = self.close_join();
            let mut is_stable = true;
            for (index, form) in forms.iter_mut().enumerate() {
                let again = join.edges.iter().map(|it| &it.forms[index]);
                let again = again.fold(Form::Unbound, |all, it| self.widen(&join, &all, it));
                let start = adopted(entry.values[index].as_ref().filter(|_| is_first), &again);
                let wider = self.widen(&join, start.as_ref().unwrap_or(form), &again);
                is_stable &= wider.is(form);
                *form = wider;
            }
            if is_stable {
                join.edges.push(entry);
                self.fill_edges(&slots, &join.edges);
                self.block.extend(setup.into_iter().chain(entry_hole));
                self.restore(&dead, &[]);
                self.bind_slots(&carried, &slots, false);
                return Ok(self.finish_loop(header, body));
            }
            self.rewind_joins(&edge_counts);
            join.edges.clear();
            self.joins.push(join);
            is_first = false;
        }
    }

    fn finish_loop(&mut self, mut header: Stmt, body: Vec<Stmt>) -> Flow {
        let is_endless = matches!(&header, Stmt::While(test, _) if test.as_int() == Some(1))
            && !body.iter().any(|it| it.takes(&Stmt::Break));
        *header.blocks_mut()[0] = body;
        self.emit(header);
        if is_endless { Flow::Left } else { Flow::Next }
    }
}

/// `total = 0` before a loop that adds NumPy numbers to it has their type from the start.
fn adopted<'a>(start: Option<&Value>, again: &Form<'a>) -> Option<Form<'a>> {
    let start = start?.as_scalar().filter(|it| it.origin == Origin::Python)?;
    let &Form::Scalar(Number { ty, origin: Origin::Computed, .. }) = again else { return None };
    let value = start.element.as_real()?;
    let kept = start.element.clone().cast(ty.part()).as_real()?;
    // In a narrow integer, the first iteration could wrap around where Python does not.
    let fits = start.ty().class() <= ty.class()
        && match ty.class() {
            Class::Bool | Class::Integer => matches!(ty, Type::I32 | Type::I64) && kept == value,
            _ => kept.is_finite() == value.is_finite(),
        };
    let least = [0, -1].into_iter().find(|&it| value >= it as f64);
    fits.then_some(Form::Scalar(Number { ty, origin: Origin::Computed, least }))
}
