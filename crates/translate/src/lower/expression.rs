//! Evaluates expressions, in Python's order.

use ruff_python_ast::{self as ast, Operator, UnaryOp};

use super::integers::python_int;
use super::value::{Array, Body, Value, reads};
use super::{Lowerer, Result};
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
        match value {
            Ok(Value::Refused(refusal)) if !self.is_library() => Err(Box::new((*refusal).clone())),
            value => value,
        }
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
                let (parts, mut given) = ([&it.lower, &it.upper, &it.step], Vec::new());
                self.eval_onto(&mut given, parts.into_iter().flatten().map(|it| &**it))?;
                let mut given = given.into_iter();
                let parts = parts.map(|it| it.as_ref().and_then(|_| given.next()));
                self.slice(parts.map(|it| it.unwrap_or(Value::None)))?
            }
            E::BinOp(it) => {
                let outer = self.within;
                if matches!(it.op, Operator::BitAnd | Operator::Mod) {
                    self.within = Some(it.op);
                }
                let operands = self.eval(&it.left).and_then(|left| self.after(left, [&it.right]));
                self.within = outer;
                let [left, right] = operands?;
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
            E::Generator(it) => self.generator(it)?,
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
            for stmt in self.block[start..].iter().flat_map(Stmt::nodes) {
                if let Stmt::Draft(Draft::Mutates(buffer, _)) = stmt {
                    changed.push(*buffer);
                }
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
}
