//! Names: looking them up, and assigning to them and to their items.

use ruff_python_ast as ast;

use super::value::{Array, List, Origin, Value};
use super::{Cause, Lowerer, Result};
use crate::ir::{Expr, Op, Type};

impl<'a> Lowerer<'a> {
    pub(super) fn lookup(&mut self, name: &str) -> Result<Value<'a>> {
        let mut at = Some(self.frame);
        while let Some(frame) = at.map(|it| &self.frames[it]) {
            match frame.names.get(name) {
                Some(Value::Refused(refusal)) => return Err(Box::new((**refusal).clone())),
                Some(value) => return Ok(value.clone()),
                None if frame.liveness.locals.contains(name) => {
                    let reason = format!("`{name}` is read before it is assigned");
                    return self.fail(Cause::Unknown(Vec::new()), reason);
                }
                None => at = frame.parent,
            }
        }
        Ok(self.resolve(name))
    }

    pub(super) fn rebind(&mut self, name: &'a str, value: Option<Value<'a>>) {
        let names = &mut self.frames[self.frame].names;
        match value {
            Some(value) => names.insert(name, value),
            None => names.remove(name),
        };
    }

    pub(super) fn bindings(&self, names: &[&'a str]) -> Vec<Option<Value<'a>>> {
        names.iter().map(|it| self.frames[self.frame].names.get(it).cloned()).collect()
    }

    /// Names without a value become unbound.
    pub(super) fn restore(&mut self, names: &[&'a str], values: &[Option<Value<'a>>]) {
        for (at, name) in names.iter().enumerate() {
            self.rebind(name, values.get(at).cloned().flatten());
        }
    }

    pub(super) fn bind(&mut self, name: &'a str, value: Value<'a>) {
        let value = match value.as_scalar() {
            _ if !self.is_library() => self.settle(value),
            Some(it) => Array::scalar(self.steady(name, it.element.clone()), it.origin).into(),
            None => value,
        };
        self.christen(name, &value);
        self.rebind(name, Some(value));
    }

    /// The library's names do until the source has a better one.
    fn christen(&mut self, name: &str, value: &Value) {
        if self.is_library() {
            return;
        }
        match value.as_array().map(|it| &it.element) {
            Some(Expr::Var(var)) if self.nameless_vars.remove(var) => {
                self.function.var_names[var.id] = name.to_owned();
            }
            Some(Expr::Load(access)) if self.nameless_buffers.remove(&access.buffer) => {
                self.function.buffers[access.buffer.id].name = name.to_owned();
            }
            _ => value.members().into_iter().flatten().for_each(|it| self.christen(name, &it)),
        }
    }

    pub(super) fn assignment(
        &mut self,
        targets: &'a [ast::Expr],
        value: &'a ast::Expr,
    ) -> Result<()> {
        let (is_generator, mut value) = (value.is_generator_expr(), self.eval(value)?);
        let is_iterator =
            is_generator || matches!(value, Value::Zip(_) | Value::Generator(_) | Value::Grid(_));
        if is_iterator && targets.iter().any(ast::Expr::is_name_expr) {
            return self.unsupported("giving a name to an iterator, which runs only once,");
        }
        if targets.len() > 1 {
            value = self.settle(value);
        }
        targets.iter().try_for_each(|target| self.assign(target, value.clone()))
    }

    pub(super) fn assign(&mut self, target: &'a ast::Expr, value: Value<'a>) -> Result<()> {
        match target {
            ast::Expr::Name(name) => self.bind(name.id.as_str(), value),
            ast::Expr::Tuple(ast::ExprTuple { elts, .. })
            | ast::Expr::List(ast::ExprList { elts, .. }) => {
                self.unpack(elts, &value)?;
            }
            ast::Expr::Subscript(it) => {
                let [value, base, key] = self.after(value, [&it.value, &it.slice])?;
                self.set_item(&base, &key, value)?;
            }
            _ => return self.unsupported("assignment to an attribute"),
        }
        Ok(())
    }

    fn unpack(&mut self, targets: &'a [ast::Expr], value: &Value<'a>) -> Result<()> {
        let star = targets.iter().position(ast::Expr::is_starred_expr);
        let mut items = match value.as_array().and_then(|it| it.shape.first()) {
            Some(length) if star.is_none() => {
                let count = targets.len() as i128;
                self.expect_that(length, Op::Eq, count, "wrong number of values to unpack")?;
                (0..count).map(|at| self.item(value, Expr::index(at))).collect::<Result<_>>()?
            }
            _ => self.items(value)?,
        };
        // All are read before any is assigned.
        items = items.into_iter().map(|it| self.keep(it)).collect();
        if let Some((at, spare)) = star.zip((items.len() + 1).checked_sub(targets.len())) {
            let rest: Vec<_> = items.drain(at..at + spare).collect();
            items.insert(at, self.list(rest));
        }
        let (given, wanted) = (items.len(), targets.len());
        if given != wanted {
            return self.raise(&format!("{given} values cannot be unpacked into {wanted}"));
        }
        let plain = targets.iter().map(|it| it.as_starred_expr().map_or(it, |it| &it.value));
        plain.zip(items).try_for_each(|(target, item)| self.assign(target, item))
    }

    fn set_item(&mut self, base: &Value<'a>, key: &Value<'a>, value: Value<'a>) -> Result<()> {
        if let Value::List(list) = base {
            let (at, value) = (self.position(key, list.items.borrow().len())?, self.settle(value));
            self.may_change(list)?;
            list.items.borrow_mut()[at] = value;
            return Ok(());
        }
        let base = self.writable(base)?;
        let value = self.array_for(&value, Some(base.ty()))?;
        if let Some(mask) = key.as_array().filter(|it| it.ty() == Type::Bool && it.rank() > 0)
            && value.rank() == 0
        {
            return self.store_where(&base, mask, &value);
        }
        let target = self.index(&base, key, true)?;
        self.store(&target, &value)
    }

    pub(super) fn may_change(&self, list: &List) -> Result<()> {
        if list.epoch == self.epoch {
            return Ok(());
        }
        let reason =
            "changing a list in a loop or branch that depends on the data is not supported";
        self.fail(Cause::Unknown(Vec::new()), reason)
    }

    pub(super) fn augmented(&mut self, it: &'a ast::StmtAugAssign) -> Result<()> {
        let (old, operand) = match &*it.target {
            ast::Expr::Name(name) => {
                let (old, operand) = (self.lookup(name.id.as_str())?, self.eval(&it.value)?);
                match &old {
                    Value::Array(array) if array.rank() > 0 => (self.writable(&old)?, operand),
                    Value::Array(array) if array.origin == Origin::Boxed && !self.is_library() => {
                        return self.unsupported("updating an array without axes in place");
                    }
                    Value::List(_) if it.op == ast::Operator::Add => {
                        return self.list_method(&old, "extend", &[operand]).map(drop);
                    }
                    Value::List(_) => return self.unsupported("this operator on a list"),
                    _ => {
                        let new = self.binary(it.op, &old, &operand)?;
                        return self.assign(&it.target, new);
                    }
                }
            }
            ast::Expr::Subscript(target) => {
                let base = self.eval(&target.value)?;
                let [base, key] = self.after(base, [&target.slice])?;
                if matches!(base, Value::List(_)) {
                    return self.augment_member(&base, &key, it);
                }
                let base = self.writable(&base)?;
                let target = self.index(&base, &key, true)?;
                let read = Value::from(target.clone());
                let [before, operand] = self.after(read.clone(), [&it.value])?;
                if !before.is(&read) {
                    return self.unsupported("changing an array within an update of it");
                }
                (target, operand)
            }
            _ => return self.unsupported("assignment to an attribute"),
        };
        let new = self.binary(it.op, &old.clone().into(), &operand)?;
        let new = self.array(&new)?;
        let (from, to) = (new.ty(), old.ty());
        let is_sign_lost = to.is_unsigned() && from.is_integer() && !from.is_unsigned();
        if old.rank() > 0 && (from.class() > to.class() || is_sign_lost) {
            let (from, to) = (from.numpy_name(), to.numpy_name());
            return self
                .raise(&format!("NumPy does not store {from} in an array of {to} in place"));
        }
        self.store(&old, &new)
    }

    fn augment_member(
        &mut self,
        list: &Value<'a>,
        key: &Value<'a>,
        it: &'a ast::StmtAugAssign,
    ) -> Result<()> {
        let (old, operand) = (self.subscript(list, key)?, self.eval(&it.value)?);
        let new = self.binary(it.op, &old, &operand)?;
        match old.as_array() {
            Some(array) if array.origin == Origin::View => {
                let new = self.array(&new)?;
                self.store(array, &new)
            }
            Some(_) => self.set_item(list, key, new),
            None => self.unsupported(format!("updating {} in a list", old.describe())),
        }
    }
}
