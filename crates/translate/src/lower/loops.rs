//! Loops, rolled and unrolled.

use ruff_python_ast as ast;

use super::branch::is_hole;
use super::form::Form;
use super::value::{Origin, Value};
use super::{Cause, Flow, Lowerer, Result};
use crate::ir::{Class, Expr, Loop, Op, Stmt, Type};

/// A loop whose body cannot be translated once for all iterations is unrolled, up to this many.
const MOST_UNROLLED: i128 = 64;

/// Opens an iteration, runs its body, and says how to make the loop's statement of that.
type Iteration<'p, 'a> = &'p mut dyn FnMut(&mut Lowerer<'a>) -> Result<(Flow, Header)>;

enum Header {
    For(Loop),
    While(Expr),
}

impl<'a> Lowerer<'a> {
    pub(super) fn while_loop(
        &mut self,
        stmt: &'a ast::Stmt,
        it: &'a ast::StmtWhile,
    ) -> Result<Flow> {
        self.repeat(stmt, &mut |this| {
            let (start, exit) = (this.block.len(), this.joins.len() - 1);
            let mut test = this.condition(&it.test)?;
            let is_plain = this.block[start..].iter().all(is_hole) && start == 0;
            if !is_plain {
                this.emit(Stmt::If(test.clone().under(Op::Not), vec![Stmt::Break], Vec::new()));
            }
            this.facts.assume(&test);
            if !is_plain {
                test = Expr::bool(true);
            }
            Ok((this.loop_body(&it.body, Some(exit))?, Header::While(test)))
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
        let rolled = |this: &mut Self| {
            let name = it.target.as_name_expr().filter(|_| matches!(source, Value::Range(_)));
            this.repeat(stmt, &mut |this| {
                let header = this.counting(name.map_or("i", |it| it.id.as_str()), &bounds);
                let item = match &source {
                    Value::Range(_) => Value::python(Expr::Var(header.counter)),
                    _ => this.item(&source, Expr::Var(header.counter))?,
                };
                this.assign(&it.target, item)?;
                Ok((this.loop_body(&it.body, Some(this.joins.len() - 1))?, Header::For(header)))
            })
        };
        match length.as_int() {
            Some(0) => Ok(Flow::Next),
            Some(..=MOST_UNROLLED) => self.attempt(rolled).or_else(|refusal| match refusal.cause {
                Cause::Unknown(_) => self.unrolled(stmt, it, &source),
                _ => Err(refusal),
            }),
            _ => rolled(self),
        }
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
            return self.loop_body(&it.body, None);
        };
        self.repeat(stmt, &mut |this| {
            let header = this.counting("i", &[Expr::index(0), extent.clone(), Expr::index(1)]);
            let position = [outer, &[Expr::Var(header.counter)]].concat();
            Ok((this.grid_loop(stmt, it, shape, &position)?, Header::For(header)))
        })
    }

    /// A loop without its body, and what is known inside it.
    fn counting(&mut self, name: &str, [start, stop, step]: &[Expr; 3]) -> Loop {
        let counter = self.function.new_var(name, Type::I64);
        let ascends = self.is_positive(step);
        let stop = if ascends == Some(true) && self.facts.at_least(start, 0) {
            stop.unclamped()
        } else {
            stop
        };
        match ascends {
            Some(true) => self.facts.bound(counter, Some(start), Some(&(stop.clone() - 1))),
            Some(false) => self.facts.bound(counter, Some(&(stop.clone() + 1)), Some(start)),
            None => {}
        }
        if let Some(ascends) = ascends {
            self.facts
                .assume(&start.clone().with(if ascends { Op::Lt } else { Op::Gt }, stop.clone()));
        }
        let (start, stop, step) = (start.clone(), stop.clone(), step.clone());
        Loop { counter, start, stop, step, ascends, is_implied: false, body: Vec::new() }
    }

    /// Of a number that is not 0.
    pub(super) fn is_positive(&mut self, step: &Expr) -> Option<bool> {
        let is_negative = |this: &mut Self| this.facts.at_most(step, &Expr::index(0));
        if self.facts.at_least(step, 0) { Some(true) } else { is_negative(self).then_some(false) }
    }

    fn loop_body(&mut self, body: &'a [ast::Stmt], join: Option<usize>) -> Result<Flow> {
        self.with_exits(join, join, |this| this.statements(body))
    }

    fn with_exits(
        &mut self,
        on_break: Option<usize>,
        on_continue: Option<usize>,
        work: impl FnOnce(&mut Self) -> Result<Flow>,
    ) -> Result<Flow> {
        let frame = &mut self.frames[self.frame];
        let outer = (frame.on_break, frame.on_continue);
        (frame.on_break, frame.on_continue) = (on_break, on_continue);
        let flow = work(self)?;
        let frame = &mut self.frames[self.frame];
        (frame.on_break, frame.on_continue) = outer;
        Ok(flow)
    }

    fn unrolled(
        &mut self,
        stmt: &'a ast::Stmt,
        it: &'a ast::StmtFor,
        source: &Value<'a>,
    ) -> Result<Flow> {
        let (names, items) = (self.carried(stmt), self.items(source)?);
        let outcome = self.region(names.clone(), "", |this, on_break| {
            for item in &items {
                let (flow, _) = this.region(names.clone(), "", |this, on_continue| {
                    this.assign(&it.target, item.clone())?;
                    let body = |this: &mut Self| this.statements(&it.body);
                    Ok((this.with_exits(Some(on_break), Some(on_continue), body)?, None))
                })?;
                if flow == Flow::Left {
                    return Ok((flow, None));
                }
                if source
                    .members()
                    .is_some_and(|now| !Value::from_iter(now).is(&items.iter().cloned().collect()))
                {
                    return this.unsupported("changing a list while looping over it");
                }
            }
            Ok((Flow::Next, None))
        })?;
        Ok(outcome.0)
    }

    /// Translates the body again until the names that it carries keep their forms.
    fn repeat(&mut self, stmt: &'a ast::Stmt, iteration: Iteration<'_, 'a>) -> Result<Flow> {
        let ((carried, dead), line) = (self.carried(stmt), self.line);
        let edge_counts: Vec<_> = self.joins.iter().map(|it| it.edges.len()).collect();
        let at = self.open_join(carried.clone(), None);
        let (entry_hole, ()) = self.nested(|this| {
            this.arrive(at, None);
            Ok(())
        })?;
        let entry = self.joins[at].edges.remove(0);
        let (mut forms, mut is_first, mark) = (entry.forms.clone(), true, self.facts.mark());
        loop {
            self.line = line;
            self.restore(&dead, &[]);
            let (setup, slots) = self.nested(|this| {
                let each = carried.iter().zip(&forms).zip(&entry.values);
                Ok(each
                    .map(|((name, form), it)| this.slot(name, form, it.is_none()))
                    .collect::<Vec<_>>())
            })?;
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

    fn finish_loop(&mut self, header: Header, body: Vec<Stmt>) -> Flow {
        let is_endless = matches!(&header, Header::While(test) if test.as_int() == Some(1))
            && !body.iter().any(Stmt::breaks);
        self.emit(match header {
            Header::For(header) => Stmt::For(Loop { body, ..header }),
            Header::While(test) => Stmt::While(test, body),
        });
        if is_endless { Flow::Left } else { Flow::Next }
    }
}

/// `total = 0` before a loop that adds NumPy numbers to it has their type from the start.
fn adopted<'a>(start: Option<&Value>, again: &Form<'a>) -> Option<Form<'a>> {
    let start = start?.as_scalar().filter(|it| it.origin == Origin::Python)?;
    let &Form::Scalar { ty, origin: Origin::Computed, .. } = again else { return None };
    let value = start.element.as_real()?;
    let fits = start.ty().class() <= ty.class()
        && (ty.class() >= Class::Real || start.element.clone().cast(ty).as_real() == Some(value));
    let least = [0, -1].into_iter().find(|&it| value >= it as f64);
    fits.then_some(Form::Scalar { ty, origin: Origin::Computed, least })
}
