//! Writes statements: variables, buffers, loop nests and tests.

use super::value::{Array, Origin, Value, has_axis};
use super::{Lowerer, Result};
use crate::ir::{Access, Buffer, Draft, Expr, Loop, Op, Stmt, Storage, Type, Var};

/// Longer index arithmetic gets a variable.
const MOST_INLINE_NODES: usize = 7;

impl<'a> Lowerer<'a> {
    pub(super) fn emit(&mut self, stmt: Stmt) {
        self.block.push(stmt);
    }

    /// Gives what `work` emits as a block of its own.
    pub(super) fn captured<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (Vec<Stmt>, T) {
        let outer = std::mem::take(&mut self.block);
        let result = work(self);
        (std::mem::replace(&mut self.block, outer), result)
    }

    /// The same, for work that may be refused.
    pub(super) fn nested<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Vec<Stmt>, T)> {
        let (inner, result) = self.captured(work);
        Ok((inner, result?))
    }

    pub(super) fn nameless_var(&mut self, wish: &str, ty: Type) -> Var {
        let var = self.function.new_var(wish, ty);
        self.nameless_vars.insert(var);
        var
    }

    /// The value as it is now, in a constant or a variable.
    pub(super) fn pin(&mut self, wish: &str, value: Expr) -> Expr {
        let is_widened = matches!(&value, Expr::Op(Op::Cast, _, it) if matches!(it[0], Expr::Var(var) if var.id < self.argument_count()));
        if value.is_constant() || matches!(value, Expr::Var(_)) || is_widened {
            return value;
        }
        if value.ty().is_integer()
            && let Some(constant) = self.facts.constant(&value)
        {
            return Expr::int(constant, value.ty());
        }
        let var = self.nameless_var(wish, value.ty());
        self.facts.define(var, &value);
        self.emit(Stmt::Assign(var, value));
        Expr::Var(var)
    }

    /// Of the scalar ones, which are the first variables.
    fn argument_count(&self) -> usize {
        self.kernel.arguments.iter().filter(|it| it.shape.is_none()).count()
    }

    /// An integer that can stand in shapes, views and loop bounds.
    pub(super) fn steady(&mut self, wish: &str, value: Expr) -> Expr {
        let is_unfit = value.reads_memory() || value.node_count() > MOST_INLINE_NODES;
        if is_unfit && !has_axis(&value) { self.pin(wish, value) } else { value }
    }

    /// Not yet allocated.
    pub(super) fn new_buffer(&mut self, name: &str, ty: Type, extents: Vec<Expr>) -> Buffer {
        self.function.buffers.push(Storage { name: name.to_owned(), extents });
        Buffer { id: self.function.buffers.len() - 1, ty }
    }

    pub(super) fn allocate(&mut self, wish: &str, ty: Type, shape: &[Expr]) -> Array {
        let buffer = self.new_buffer(wish, ty, shape.to_vec());
        self.nameless_buffers.insert(buffer);
        if let Some(mark) = self.unconditional {
            let conditional = self.facts.forget(mark);
            let divides = |it: &Expr| matches!(it, Expr::Op(Op::Quotient | Op::Remainder, ..));
            if shape.iter().all(|it| !it.contains(&divides) && self.facts.at_least(it, 0)) {
                self.movable.insert(buffer);
            }
            self.facts.recall(conditional);
        }
        self.emit(Stmt::Allocate(buffer));
        Array::whole(buffer, shape.to_vec())
    }

    /// Loops over the axes in `order`. The others keep what `position` has for them.
    pub(super) fn loops(
        &mut self,
        shape: &[Expr],
        order: &[usize],
        position: &mut Vec<Expr>,
        body: &mut dyn FnMut(&mut Self, &mut Vec<Expr>),
    ) {
        position.resize(shape.len(), Expr::index(0));
        let Some((&axis, inner)) = order.split_first() else { return body(self, position) };
        if shape[axis].as_int() == Some(1) {
            return self.loops(shape, inner, position, body);
        }
        let counter = self.function.new_var("i", Type::I64);
        position[axis] = Expr::Var(counter);
        let (body, ()) = self.captured(|this| this.loops(shape, inner, position, body));
        self.emit(Stmt::For(Loop::implied(counter, &shape[axis], body)));
    }

    /// One statement for each element.
    pub(super) fn each(&mut self, shape: &[Expr], stmt: impl Fn(&[Expr]) -> Stmt) {
        let order: Vec<_> = (0..shape.len()).collect();
        self.loops(shape, &order, &mut Vec::new(), &mut |this, at| this.emit(stmt(at)));
    }

    /// The two have one shape and type, and do not overlap.
    pub(super) fn fill(&mut self, target: &Array, source: &Array) {
        if let (Some(to), Some(from)) = (self.entire(target), self.entire(source)) {
            let [one, other] = [to, from].map(|it| self.function.extents(it).to_vec());
            if to != from && self.identical_shapes(&one, &other) {
                return self.emit(Stmt::Draft(Draft::Copy { to, from }));
            }
        }
        self.each(&target.shape, |at| Stmt::Store(place(target, at), source.at(at)));
    }

    fn identical_shapes(&mut self, one: &[Expr], other: &[Expr]) -> bool {
        one.len() == other.len() && one.iter().zip(other).all(|it| self.facts.identical(it.0, it.1))
    }

    /// The buffer whose elements these are, all of them and in order.
    pub(super) fn entire(&mut self, array: &Array) -> Option<Buffer> {
        let Access { buffer, indices } = array.access()?;
        let extents = self.function.extents(*buffer).to_vec();
        let is_in_order = indices.len() == extents.len()
            && indices.iter().zip(&extents).enumerate().all(|(axis, (index, extent))| {
                *index == Expr::Axis(axis)
                    || (index.as_int(), extent.as_int()) == (Some(0), Some(1))
            });
        (is_in_order && self.identical_shapes(&array.shape, &extents)).then_some(*buffer)
    }

    /// A copy that no later statement changes.
    pub(super) fn copied(&mut self, array: &Array) -> Array {
        if array.rank() == 0 {
            return Array::scalar(self.pin("value", array.element.clone()), array.origin);
        }
        let copy = self.allocate("temp", array.ty(), &array.shape);
        self.fill(&copy, array);
        if self.may_be_permuted(array) {
            self.permuted.extend(copy.viewed());
        }
        copy
    }

    /// A copy, where NumPy may have made a view.
    pub(super) fn copied_for_view(&mut self, array: &Array, of: Option<Buffer>) -> Array {
        let copy = self.copied(array);
        if let Some(buffer) = copy.viewed() {
            self.emit(Stmt::Draft(Draft::Shares { copy: buffer, of }));
        }
        copy
    }

    pub(super) fn may_be_permuted(&self, array: &Array) -> bool {
        array.element.contains(&|it| {
            let Expr::Load(access) = it else { return false };
            let order = it.nodes().filter(|it| matches!(it, Expr::Axis(_)));
            !order.is_sorted() || self.permuted.contains(&access.buffer)
        })
    }

    /// A value that stays what it is, as one with a name must. Views stay views.
    pub(super) fn settle(&mut self, value: Value<'a>) -> Value<'a> {
        match &value {
            Value::Array(array) if array.origin != Origin::View => self.copied(array).into(),
            Value::Tuple(items) => items.iter().map(|it| self.settle(it.clone())).collect(),
            Value::Zip(items) => {
                Value::Zip(items.iter().map(|it| self.settle(it.clone())).collect())
            }
            Value::Method(it) => Value::Method((self.settle(it.0.clone()), it.1).into()),
            _ => value,
        }
    }

    /// Settles the source's values. The library's stay recipes.
    pub(super) fn keep(&mut self, value: Value<'a>) -> Value<'a> {
        if self.is_library() { value } else { self.settle(value) }
    }

    /// For what NumPy would raise on. Only checked code tests it.
    pub(super) fn expect(&mut self, condition: Expr, otherwise: &str) -> Result<()> {
        if self.is_checked || condition.is_constant() {
            return self.require(condition, otherwise);
        }
        self.facts.assume(&condition);
        Ok(())
    }

    /// For what the translation rests on, and NumPy does not.
    pub(super) fn require(&mut self, condition: Expr, otherwise: &str) -> Result<()> {
        match condition.as_int() {
            Some(0) => return self.raise(otherwise),
            Some(_) => return Ok(()),
            None => self.facts.assume(&condition),
        }
        self.emit(Stmt::Require(condition, self.located(otherwise)));
        Ok(())
    }

    pub(super) fn expect_that(
        &mut self,
        one: &Expr,
        op: Op,
        other: impl Into<Expr>,
        or: &str,
    ) -> Result<()> {
        let condition = self.facts.apply(op, one, other);
        self.expect(condition, or)
    }

    pub(super) fn raise<T>(&self, reason: &str) -> Result<T> {
        self.fail(super::Cause::Raised, reason)
    }

    pub(super) fn located(&self, message: &str) -> String {
        format!("{}:{}: {message}", self.file_name(), self.line)
    }

    /// Without its folder, so that the output is the same wherever the source lies.
    pub(super) fn file_name(&self) -> &str {
        self.kernel.file.rsplit('/').next().unwrap_or_default()
    }
}

/// Where one element of something that can be assigned to lies.
pub(super) fn place(target: &Array, position: &[Expr]) -> Access {
    match target.at(position) {
        Expr::Load(access) => access,
        _ => unreachable!("a target's elements are in memory"),
    }
}
