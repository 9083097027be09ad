//! Evaluates expressions, in Python's order.

use std::rc::Rc;

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Operator, UnaryOp};

use super::arithmetic::python_int;
use super::value::{Array, Body, Value, reads};
use super::{Frame, Lowerer, Result};
use crate::ir::{Draft, Expr, Op, Stmt, Type};

const MOST_STEPS: usize = 2_000_000;
const MOST_DEPTH: usize = 600;

impl<'a> Lowerer<'a> {
    pub(super) fn eval(&mut self, expr: &'a ast::Expr) -> Result<Value<'a>> {
        if self.fresh_number() > MOST_STEPS {
            return self.unsupported("a program this long, once calls are inlined,");
        } else if self.depth > MOST_DEPTH {
            return self.unsupported("recursion, or nesting this deep,");
        }
        self.move_to(expr);
        self.depth += 1;
        let value = self.eval_kind(expr);
        self.depth -= 1;
        value
    }

    fn eval_kind(&mut self, expr: &'a ast::Expr) -> Result<Value<'a>> {
        use ast::Expr as E;
        Ok(match expr {
            E::Name(it) => self.lookup(it.id.as_str())?,
            E::NumberLiteral(it) => self.number(&it.value)?,
            E::BooleanLiteral(it) => Value::bool(it.value),
            E::StringLiteral(it) => Value::Text(it.value.to_str().into()),
            E::NoneLiteral(_) => Value::None,
            E::EllipsisLiteral(_) => Value::Ellipsis,
            E::Tuple(it) => self.eval_all(&it.elts)?.into_iter().collect(),
            E::List(it) => {
                let items = self.eval_all(&it.elts)?;
                self.list(items)
            }
            E::Slice(it) => {
                let mut part = |it: &'a Option<Box<E>>| {
                    it.as_ref().map_or(Ok(Value::None), |it| self.eval(it))
                };
                let parts = [part(&it.lower)?, part(&it.upper)?, part(&it.step)?];
                self.slice(parts)?
            }
            E::BinOp(it) => {
                let left = self.eval(&it.left)?;
                let [left, right] = self.after(left, [&it.right])?;
                self.binary(it.op, &left, &right)?
            }
            E::UnaryOp(it) => self.unary(it)?,
            E::BoolOp(it) => self.logic(it.op, &it.values, Self::eval)?,
            E::Compare(it) => {
                let left = self.eval(&it.left)?;
                self.comparisons(left, &it.ops, &it.comparators)?
            }
            E::If(it) => {
                let test = self.condition(&it.test)?;
                self.choose(test, |this| this.eval(&it.body), |this| this.eval(&it.orelse))?
            }
            E::Subscript(it) => {
                let base = self.eval(&it.value)?;
                let [base, key] = self.after(base, [&it.slice])?;
                self.subscript(&base, &key)?
            }
            E::Attribute(it) => {
                let base = self.eval(&it.value)?;
                self.attribute(&base, it.attr.as_str())?
            }
            E::Call(it) => self.call_expression(it)?,
            E::Lambda(it) => {
                self.closure("lambda", it.parameters.as_deref(), Body::Lambda(&it.body))?
            }
            E::Generator(it) => self.comprehension(&it.elt, &it.generators)?.into_iter().collect(),
            E::ListComp(it) => {
                let items = self.comprehension(&it.elt, &it.generators)?;
                self.list(items)
            }
            E::Dict(_) | E::DictComp(_) => return self.unsupported("a dict"),
            E::Set(_) | E::SetComp(_) => return self.unsupported("a set"),
            E::Named(_) => return self.unsupported("`:=`"),
            E::FString(_) => return self.unsupported("an f-string"),
            E::Yield(_) | E::YieldFrom(_) => return self.unsupported("`yield`"),
            _ => return self.unsupported("this expression"),
        })
    }

    fn number(&self, number: &ast::Number) -> Result<Value<'a>> {
        let real = |value| Expr::real(value, Type::F64);
        Ok(Value::python(match number {
            ast::Number::Int(int) if let Some(value) = int.as_u64() => python_int(value.into()),
            ast::Number::Int(_) => return self.unsupported("an integer of more than 64 bits"),
            ast::Number::Float(value) => real(*value),
            ast::Number::Complex { real: re, imag } => real(*re).with(Op::Complex, real(*imag)),
        }))
    }

    /// With `*items` spread out.
    pub(super) fn eval_all(&mut self, exprs: &'a [ast::Expr]) -> Result<Vec<Value<'a>>> {
        let mut values = Vec::new();
        self.eval_onto(&mut values, exprs)?;
        Ok(values)
    }

    /// `first`, then the values of the expressions.
    pub(super) fn after<const N: usize, const M: usize>(
        &mut self,
        first: Value<'a>,
        exprs: [&'a ast::Expr; N],
    ) -> Result<[Value<'a>; M]> {
        let mut values = vec![first];
        self.eval_onto(&mut values, exprs)?;
        values.try_into().or_else(|_| self.unsupported("`*` here"))
    }

    /// A value is only a recipe, so it is worked out before a later expression changes its inputs.
    pub(super) fn eval_onto(
        &mut self,
        values: &mut Vec<Value<'a>>,
        exprs: impl IntoIterator<Item = &'a ast::Expr>,
    ) -> Result<()> {
        let line = self.line;
        for expr in exprs {
            let start = self.block.len();
            let value = self.eval(expr.as_starred_expr().map_or(expr, |it| &it.value))?;
            let mut changed = Vec::new();
            for stmt in &self.block[start..] {
                stmt.walk(&mut |it| {
                    if let Stmt::Draft(Draft::Mutates(buffer, _)) = it {
                        changed.push(*buffer);
                    }
                });
            }
            let is_spoilt = |array: &Array| changed.iter().any(|it| reads(&array.element, *it));
            if !changed.is_empty() && values.iter().any(|it| it.holds(&is_spoilt)) {
                let later = self.block.split_off(start);
                values.iter_mut().for_each(|it| *it = self.settle(it.clone()));
                self.block.extend(later);
            }
            match expr.is_starred_expr() {
                true => values.extend(self.items(&value)?),
                false => values.push(value),
            }
        }
        self.line = line;
        Ok(())
    }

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

    fn unary(&mut self, it: &'a ast::ExprUnaryOp) -> Result<Value<'a>> {
        let name = match it.op {
            UnaryOp::Not => return Ok(Value::python(self.condition(&it.operand)?.under(Op::Not))),
            UnaryOp::USub => "negative",
            UnaryOp::UAdd => "positive",
            UnaryOp::Invert => "invert",
        };
        let operand = self.eval(&it.operand)?;
        self.operator(name, &[&operand])
    }

    /// `and` and `or` give one of their operands.
    fn logic(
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

    fn comparisons(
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
            CmpOp::Is | CmpOp::IsNot => Expr::bool(left.is(right)),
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

    fn equality(&mut self, left: &Value<'a>, right: &Value<'a>) -> Result<Expr> {
        match (left, right) {
            (Value::Array(_), Value::Array(_)) => {
                let outcome = self.operator("equal", &[left, right])?;
                self.truth(&outcome)
            }
            (Value::Tuple(_), Value::Tuple(_)) | (Value::List(_), Value::List(_)) => {
                let (left, right) = (self.items(left)?, self.items(right)?);
                left.iter()
                    .zip(&right)
                    .try_fold(Expr::bool(left.len() == right.len()), |all, it| {
                        self.equality(it.0, it.1).map(|it| all.with(Op::And, it))
                    })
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

    pub(super) fn binary(
        &mut self,
        op: Operator,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Result<Value<'a>> {
        if let Some(joined) = self.sequence_operator(op, left, right)? {
            return Ok(joined);
        }
        let name = match op {
            Operator::MatMult => {
                return self.call_library("np_matmul", vec![left.clone(), right.clone()]);
            }
            Operator::Add => "add",
            Operator::Sub => "subtract",
            Operator::Mult => "multiply",
            Operator::Div => "divide",
            Operator::FloorDiv => "floor_divide",
            Operator::Mod => "remainder",
            Operator::Pow => "power",
            Operator::LShift => "left_shift",
            Operator::RShift => "right_shift",
            Operator::BitAnd => "bitwise_and",
            Operator::BitOr => "bitwise_or",
            Operator::BitXor => "bitwise_xor",
        };
        self.operator(name, &[left, right])
    }

    fn comprehension(
        &mut self,
        item: &'a ast::Expr,
        loops: &'a [ast::Comprehension],
    ) -> Result<Vec<Value<'a>>> {
        let outer = self.frame;
        self.frames.push(Frame {
            parent: Some(outer),
            liveness: Rc::default(),
            is_library: self.is_library(),
            ..Frame::default()
        });
        self.frame = self.frames.len() - 1;
        let mut items = Vec::new();
        self.gather(item, loops, &mut items)?;
        self.frame = outer;
        Ok(items)
    }

    fn gather(
        &mut self,
        item: &'a ast::Expr,
        loops: &'a [ast::Comprehension],
        items: &mut Vec<Value<'a>>,
    ) -> Result<()> {
        let Some((first, inner)) = loops.split_first() else {
            let value = self.eval(item)?;
            items.push(if self.is_library() { value } else { self.settle(value) });
            return Ok(());
        };
        let source = self.eval(&first.iter)?;
        'items: for value in self.items(&source)? {
            self.assign(&first.target, value)?;
            for test in &first.ifs {
                let test = self.condition(test)?;
                if self.known(&test, "the filter of a comprehension")? == 0 {
                    continue 'items;
                }
            }
            self.gather(item, inner, items)?;
        }
        Ok(())
    }
}
