//! Truth, `and` and `or`, and comparisons.

use ruff_python_ast::{self as ast, BoolOp, CmpOp};

use super::value::{Array, Value};
use super::{Lowerer, Result};
use crate::ir::{Expr, Op, Type};

impl<'a> Lowerer<'a> {
    pub(super) fn condition(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        let value = match expr {
            ast::Expr::BoolOp(it) => {
                self.logic(it.op, &it.values, |this, it| this.condition(it).map(Value::python))?
            }
            _ => self.eval(expr)?,
        };
        self.truth(&value)
    }

    pub(super) fn truth(&mut self, value: &Value<'a>) -> Result<Expr> {
        Ok(match value {
            Value::Array(_) => self.scalar(value)?.element.cast(Type::Bool),
            Value::None => Expr::bool(false),
            Value::Text(text) => Expr::bool(!text.is_empty()),
            Value::Range(_) => self.length(value)?.cast(Type::Bool),
            Value::Path(_) => return self.unsupported(value.describe()),
            _ => Expr::bool(value.members().is_none_or(|it| !it.is_empty())),
        })
    }

    /// `and` and `or` give one of their operands.
    pub(super) fn logic(
        &mut self,
        op: BoolOp,
        operands: &'a [ast::Expr],
        eval: fn(&mut Self, &'a ast::Expr) -> Result<Value<'a>>,
    ) -> Result<Value<'a>> {
        let first = eval(self, &operands[0])?;
        if operands.len() == 1 {
            return Ok(first);
        }
        self.short_circuit(op, first, |this| this.logic(op, &operands[1..], eval))
    }

    fn short_circuit(
        &mut self,
        op: BoolOp,
        first: Value<'a>,
        rest: impl FnMut(&mut Self) -> Result<Value<'a>>,
    ) -> Result<Value<'a>> {
        let test = self.truth(&first)?;
        let decided = match first.as_scalar() {
            Some(it) if it.ty() == Type::Bool => {
                Array::scalar(Expr::bool(op == BoolOp::Or), it.origin).into()
            }
            _ => first,
        };
        match op {
            BoolOp::And => self.choose(test, rest, |_| Ok(decided.clone())),
            BoolOp::Or => self.choose(test, |_| Ok(decided.clone()), rest),
        }
    }

    pub(super) fn comparisons(
        &mut self,
        left: Value<'a>,
        ops: &[CmpOp],
        rest: &'a [ast::Expr],
    ) -> Result<Value<'a>> {
        let [left, right] = self.after(left, [&rest[0]])?;
        let outcome = self.compare(ops[0], &left, &right)?;
        if ops.len() == 1 {
            return Ok(outcome);
        }
        self.short_circuit(BoolOp::And, outcome, |this| {
            this.comparisons(right.clone(), &ops[1..], &rest[1..])
        })
    }

    fn compare(&mut self, op: CmpOp, left: &Value<'a>, right: &Value<'a>) -> Result<Value<'a>> {
        let has_array = left.as_array().or(right.as_array()).is_some();
        let is_numeric = has_array
            && [left, right].iter().all(|it| it.as_array().is_some() || it.members().is_some());
        let outcome = match op {
            CmpOp::Lt | CmpOp::LtE | CmpOp::Gt | CmpOp::GtE if !has_array => {
                return self.unsupported(format!("putting {} in order", left.describe()));
            }
            CmpOp::Lt => return self.operator("less", &[left, right]),
            CmpOp::LtE => return self.operator("less_equal", &[left, right]),
            CmpOp::Gt => return self.operator("greater", &[left, right]),
            CmpOp::GtE => return self.operator("greater_equal", &[left, right]),
            CmpOp::Eq if is_numeric => return self.operator("equal", &[left, right]),
            CmpOp::NotEq if is_numeric => return self.operator("not_equal", &[left, right]),
            CmpOp::Eq | CmpOp::NotEq => self.equality(left, right)?,
            CmpOp::Is | CmpOp::IsNot if left.as_array().and(right.as_array()).is_some() => {
                return self.unsupported("`is` between numbers or arrays");
            }
            CmpOp::Is | CmpOp::IsNot => {
                [left, right].into_iter().try_for_each(|it| self.refuse_foreign(it))?;
                Expr::bool(left.is(right))
            }
            CmpOp::In | CmpOp::NotIn => match (left, right) {
                (Value::Text(part), Value::Text(whole)) => Expr::bool(whole.contains(&**part)),
                _ => self.items(right)?.iter().try_fold(Expr::bool(false), |any, it| {
                    self.equality(left, it).map(|it| any.with(Op::Or, it))
                })?,
            },
        };
        let is_negated = matches!(op, CmpOp::NotEq | CmpOp::IsNot | CmpOp::NotIn);
        Ok(Value::python(if is_negated { outcome.under(Op::Not) } else { outcome }))
    }

    /// Something imported from another file may be anything.
    pub(super) fn refuse_foreign(&self, value: &Value<'a>) -> Result<()> {
        match value {
            Value::Path(path) if path.contains('.') && !path.starts_with("numpy.") => {
                self.unsupported(value.describe())
            }
            _ => Ok(()),
        }
    }

    fn equality(&mut self, left: &Value<'a>, right: &Value<'a>) -> Result<Expr> {
        match (left, right) {
            (Value::Array(_), Value::Array(_)) => {
                let outcome = self.operator("equal", &[left, right])?;
                self.truth(&outcome)
            }
            (Value::Tuple(_), Value::Tuple(_)) | (Value::List(_), Value::List(_)) => {
                let (left, right) = (self.items(left)?, self.items(right)?);
                let mut all = Expr::bool(left.len() == right.len());
                for (left, right) in left.iter().zip(&right) {
                    all = all.with(Op::And, self.equality(left, right)?);
                }
                Ok(all)
            }
            (Value::Type(ty), other) | (other, Value::Type(ty)) => {
                Ok(Expr::bool(self.dtype(other)? == *ty))
            }
            (it @ (Value::Path(_) | Value::Range(_) | Value::Slice(_)), _)
            | (_, it @ (Value::Path(_) | Value::Range(_) | Value::Slice(_))) => {
                self.unsupported(format!("comparing with {}", it.describe()))
            }
            _ => Ok(Expr::bool(left.is(right))),
        }
    }
}
