//! Branches, and code that jumps to its own end.

use ruff_python_ast as ast;

use super::form::Join;
use super::join::CHOICE;
use super::names::Mentions;
use super::value::{Array, Value};
use super::{Cause, Flow, Lowerer, Result};
use crate::ir::{Draft, Expr, Label, Op, Stmt};

/// How a path ends, and the value that it gives.
pub(super) type Outcome<'a> = (Flow, Option<Value<'a>>);
pub(super) type Path<'p, 'a> = &'p mut dyn FnMut(&mut Lowerer<'a>) -> Result<Outcome<'a>>;
impl<'a> Lowerer<'a> {
    /// The names that a statement assigns: those needed after it or when it repeats, and the rest.
    pub(super) fn carried(&self, stmt: &'a ast::Stmt) -> (Vec<&'a str>, Vec<&'a str>) {
        let assigned = Mentions::of(std::slice::from_ref(stmt)).assigned.into_iter();
        assigned.partition(|name| self.frames[self.frame].liveness.is_needed(name, stmt))
    }

    /// Runs code that may run once, never or often. What it assumes is forgotten by the caller.
    pub(super) fn conditionally<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Vec<Stmt>, T)> {
        let (epoch, unconditional) = (self.epoch, self.unconditional);
        let outer_edges =
            |this: &Self| this.joins.iter().rev().skip(1).map(|it| it.edges.len()).sum::<usize>();
        let edges = outer_edges(self);
        self.epoch = self.fresh_number();
        self.unconditional.get_or_insert(self.facts.mark());
        let result = self.nested(work)?;
        // After a path has jumped ahead, the rest is conditional too.
        self.epoch = if outer_edges(self) == edges { epoch } else { self.fresh_number() };
        self.unconditional = unconditional;
        Ok(result)
    }

    /// Turns what the source raises into an abort.
    fn or_abort(&mut self, path: Path<'_, 'a>) -> Result<Outcome<'a>> {
        let (frame, depth, joins) = (self.frame, self.depth, self.joins.len());
        let exits = self.frames[frame].exits;
        let edges = self.edge_counts();
        match self.nested(path) {
            Ok((block, outcome)) => {
                self.block.extend(block);
                Ok(outcome)
            }
            // Paths that had left before it would be lost with the block.
            Err(refusal)
                if refusal.cause == Cause::Raised
                    && self.joins.iter().map(|it| it.edges.len()).take(joins).eq(edges)
                    && self.joins[joins..].iter().all(|it| it.edges.is_empty()) =>
            {
                (self.frame, self.depth, self.line) = (frame, depth, refusal.line);
                self.frames[frame].exits = exits;
                self.joins.truncate(joins);
                Ok((self.abort(&refusal.reason), None))
            }
            Err(mut refusal) => {
                if refusal.cause == Cause::Raised {
                    refusal.cause = Cause::Unsupported;
                }
                Err(refusal)
            }
        }
    }

    pub(super) fn abort(&mut self, reason: &str) -> Flow {
        self.emit(Stmt::Require(Expr::bool(false), self.located(reason)));
        Flow::Left
    }

    /// Of an `if` statement.
    pub(super) fn clauses(
        &mut self,
        stmt: &'a ast::Stmt,
        test: &'a ast::Expr,
        body: &'a [ast::Stmt],
        rest: &'a [ast::ElifElseClause],
    ) -> Result<Flow> {
        let test = self.condition(test)?;
        let then: Path = &mut |this| Ok((this.statements(body)?, None));
        let otherwise: Path = &mut |this| {
            let flow = match rest {
                [] => Flow::Next,
                [ast::ElifElseClause { test: Some(test), body, .. }, rest @ ..] => {
                    this.clauses(stmt, test, body, rest)?
                }
                [last, ..] => this.statements(&last.body)?,
            };
            Ok((flow, None))
        };
        let names = if test.is_constant() { Default::default() } else { self.carried(stmt) };
        Ok(self.branch(test, names, [then, otherwise])?.0)
    }

    /// A conditional expression.
    pub(super) fn choose(
        &mut self,
        test: Expr,
        mut then: impl FnMut(&mut Self) -> Result<Value<'a>>,
        mut otherwise: impl FnMut(&mut Self) -> Result<Value<'a>>,
    ) -> Result<Value<'a>> {
        let then: Path = &mut |this| Ok((Flow::Next, Some(then(this)?)));
        let otherwise: Path = &mut |this| Ok((Flow::Next, Some(otherwise(this)?)));
        let (_, value) = self.branch(test, Default::default(), [then, otherwise])?;
        value.map_or_else(|| self.raise("both sides of a condition raise"), Ok)
    }

    pub(super) fn branch(
        &mut self,
        test: Expr,
        (carried, dead): (Vec<&'a str>, Vec<&'a str>),
        [then, otherwise]: [Path<'_, 'a>; 2],
    ) -> Result<Outcome<'a>> {
        if let Some(outcome) = test.as_int() {
            return if outcome == 1 { then(self) } else { otherwise(self) };
        }
        let assigned: Vec<_> = carried.iter().chain(&dead).copied().collect();
        let before = self.bindings(&assigned);
        let (at, mark) = (self.open_join(carried, None), self.facts.mark());
        let mut run = |path: Path<'_, 'a>, test: Expr| {
            self.restore(&assigned, &before);
            let (block, flow) = self.conditionally(|this| {
                this.facts.assume(&test);
                let (flow, value) = this.or_abort(path)?;
                if flow == Flow::Next {
                    this.arrive(at, value);
                }
                Ok(flow)
            })?;
            Result::Ok((block, flow, test, self.facts.forget(mark), self.bindings(&assigned)))
        };
        let (one, other) = (run(then, test.clone())?, run(otherwise, test.clone().under(Op::Not))?);
        let join = self.close_join();
        if let Some(value) = self.select(&test, &join, [&one.0, &other.0]) {
            return Ok((Flow::Next, Some(value.into())));
        }
        if join.edges.len() == 2 {
            self.restore(&dead, &[]);
            let value = self.merge(&join, CHOICE);
            self.emit(Stmt::If(test, one.0, other.0));
            return Ok((Flow::Next, value));
        }
        // What follows belongs to the path that goes on, with all that it knows.
        let (leaving, staying) = if one.1 == Flow::Left { (one, other) } else { (other, one) };
        self.emit(Stmt::If(leaving.2, leaving.0, Vec::new()));
        self.block.extend(staying.0);
        self.facts.recall(staying.3);
        self.restore(&assigned, &staying.4);
        Ok((staying.1, join.edges.into_iter().next().and_then(|mut it| it.values.pop()?)))
    }

    /// Two numbers that take no statements to work out need no `if`.
    fn select(&mut self, test: &Expr, join: &Join, blocks: [&Vec<Stmt>; 2]) -> Option<Array> {
        let [one, other] = &join.edges[..] else { return None };
        let [one, other] = [one, other].map(|it| it.values.last()?.as_ref()?.as_scalar());
        let (one, other) = one.zip(other).filter(|_| blocks.into_iter().flatten().all(is_hole))?;
        let ([one, other], origin) = self.either([one, other])?;
        Some(Array::scalar(Expr::new(Op::Select, vec![test.clone(), one, other]), origin))
    }

    pub(super) fn close_join(&mut self) -> Join<'a> {
        self.joins.pop().expect("each join is closed once")
    }

    /// Runs code that can jump to its own end, as a function's body does.
    pub(super) fn region(
        &mut self,
        (carried, dead): (Vec<&'a str>, Vec<&'a str>),
        result_name: &'a str,
        work: impl FnOnce(&mut Self, usize) -> Result<Outcome<'a>>,
    ) -> Result<Outcome<'a>> {
        let (label, mark) = (Label(self.fresh_number()), self.facts.mark());
        let (epoch, edges) = (self.epoch, self.edge_counts());
        let at = self.open_join(carried, Some(Stmt::Exit(label)));
        let (mut block, ()) = self.nested(|this| {
            if let (Flow::Next, value) = work(this, at)? {
                this.arrive(at, value);
            }
            Ok(())
        })?;
        let mut join = self.close_join();
        if self.edge_counts() == edges {
            self.epoch = epoch;
        }
        if join.edges.is_empty() || join.edges.len() == 1 && block.last() == join.jump.as_ref() {
            block.truncate(block.len() - 2 * join.edges.len());
            self.block.extend(block);
            return Ok(match join.edges.pop() {
                Some(mut edge) => (Flow::Next, edge.values.pop().flatten()),
                None => (Flow::Left, None),
            });
        }
        self.facts.forget(mark);
        self.restore(&dead, &[]);
        let value = self.merge(&join, result_name);
        self.emit(Stmt::Block(label, block));
        Ok((Flow::Next, value))
    }
}

pub(super) fn is_hole(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Draft(Draft::Hole(_)))
}
