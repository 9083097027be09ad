//! Element-wise operations, with NumPy 2's rules for the type of the result.

use super::ufuncs::{self, Rule};
use super::value::{Array, Origin, Value, has_axis};
use super::{Cause, Lowerer, Result};
use crate::ir::{Class, Expr, Op, Type};

/// A Python number takes the other operands' type, unless it is of a higher class.
pub(super) fn common_type(operands: &[Array]) -> Type {
    let widest = |is_weak| operands.iter().filter(move |it| it.is_weak() == is_weak).map(Array::ty);
    let weak = widest(true).max().map(|it| if it.is_integer() { Type::I64 } else { it });
    match (widest(false).reduce(Type::promote), weak) {
        (Some(strong), Some(weak)) if weak.class() > strong.class() => {
            if strong.class() == Class::Real { strong.promote(Type::C64) } else { weak }
        }
        (strong, weak) => strong.or(weak).unwrap_or(Type::F64),
    }
}

impl<'a> Lowerer<'a> {
    /// As Python's operators: of Python numbers alone, the result is a Python number.
    pub(super) fn operator(&mut self, name: &str, operands: &[&Value<'a>]) -> Result<Value<'a>> {
        let mut operands = operands.iter().map(|it| self.array(it)).collect::<Result<Vec<_>>>()?;
        // An array's `** 2` is `np.square`, which has another type than `np.power` for `bool`.
        if let ("power", [base, exponent]) = (name, &operands[..])
            && base.rank() > 0
            && exponent.is_weak()
            && exponent.element == Expr::index(2)
        {
            let square = self.elementwise(Op::Square, Rule::Numeric, vec![base.clone()], false)?;
            return Ok(square.into());
        }
        let (op, rule) = ufuncs::named(name).expect("every operator is in the table");
        let is_in_doubt = operands.iter().any(|it| it.origin == Origin::Unsettled(Type::Bool));
        let are_bools = operands.iter().all(|it| it.ty() == Type::Bool);
        if is_in_doubt && are_bools && (wraps(op) || op == Op::Not) {
            let reason = "a `bool` here may be Python's or NumPy's; put it in `bool()` or `int()`";
            return self.fail(Cause::Conflict, reason);
        }
        if !operands.iter().all(Array::is_weak) {
            return Ok(self.elementwise(op, rule, operands, false)?.into());
        }

        if !matches!(op, Op::BitAnd | Op::BitOr | Op::BitXor) {
            for truth in operands.iter_mut().filter(|it| it.ty() == Type::Bool) {
                truth.element = truth.element.clone().cast(Type::I64);
            }
        }
        if operands.iter().all(|it| it.ty().is_integer())
            && rule != Rule::Comparison
            && let Some(result) = self.python_integers(op, &mut operands)?
        {
            return Ok(Value::python(result));
        }
        let result = self.elementwise(op, rule, operands, true)?;
        Ok(if result.is_weak() { result.into() } else { Value::python(result.element) })
    }

    pub(super) fn elementwise(
        &mut self,
        op: Op,
        rule: Rule,
        mut operands: Vec<Array>,
        is_python: bool,
    ) -> Result<Array> {
        let unsettled = self.settle_types(op, &mut operands)?;
        let common = common_type(&operands);
        let ty = rule.working_type(op, common).or_else(|what| {
            let name = ufuncs::name_of(op, rule);
            self.unsupported(format!("`{name}` {what} {}", common.numpy_name()))
        })?;
        let shape = self.broadcast_shape(&operands)?;
        let are_integers = operands.iter().all(|it| it.ty().class() <= Class::Integer);
        let is_exact = rule == Rule::Comparison && are_integers;
        let mut elements = Vec::new();
        for operand in &operands {
            let operand = if is_exact { operand.clone() } else { self.convert(operand, ty)? };
            elements.push(self.stretch(&operand, &shape).element);
        }
        let mut element = match &elements[..] {
            [left, right] if is_exact => self.compare_integers(op, left, right),
            _ => self.operate(op, elements, is_python),
        };
        // In an array, even a small step wraps around without a warning.
        let is_data = !shape.is_empty() && (element.reads_memory() || !has_axis(&element));
        if is_data && matches!(element, Expr::Op(Op::Add | Op::Sub, Type::I64, _)) {
            element = Expr::Op(Op::Cast, Type::I64, vec![element]);
        }
        let origin = unsettled.filter(|_| shape.is_empty() && element.ty().is_integer());
        Ok(Array { shape, element, origin: origin.unwrap_or(Origin::Computed) })
    }

    /// Refuses what would wrap around on some paths only. In an `int32`, NumPy warns of that.
    fn settle_types(&self, op: Op, operands: &mut [Array]) -> Result<Option<Origin>> {
        let meets_less = operands.iter().any(|it| {
            !it.is_weak() && it.ty() != Type::Bool && it.ty().promote(Type::I32) != it.ty()
        });
        let is_narrow = |it: &Origin| matches!(it, Origin::Unsettled(ty) if *ty != Type::Bool && (*ty != Type::I32 || meets_less));
        let Some(origin) = operands.iter().map(|it| it.origin).find(is_narrow) else {
            return Ok(None);
        };
        let is_wide =
            |it: &Array| it.ty().class() > Class::Integer || !it.is_weak() && it.ty() == Type::I64;
        let stays_whole = !operands.iter().any(is_wide) && !matches!(op, Op::Div | Op::Math(_));
        let keeps_type = operands.iter().any(|it| it.rank() > 0) && !op.is_comparison();
        if stays_whole && (wraps(op) || op == Op::Not || keeps_type) {
            let reason = "the width of an integer here depends on the data; put it in `int()`";
            return self.fail(Cause::Conflict, reason);
        }
        for operand in operands.iter_mut().filter(|it| is_narrow(&it.origin)) {
            operand.origin = Origin::Computed;
        }
        Ok(stays_whole.then_some(origin))
    }

    /// `astype`, except that NumPy refuses a Python integer that does not fit.
    pub(super) fn convert(&mut self, array: &Array, ty: Type) -> Result<Array> {
        if let Some(value) = array.element.as_int()
            && array.is_weak()
            && ty.is_integer()
            && !ty.holds(value)
        {
            return self.raise(&format!("{value} does not fit in {}", ty.numpy_name()));
        }
        Ok(array.cast(ty))
    }

    /// Exact, whatever their types.
    fn compare_integers(&mut self, op: Op, left: &Expr, right: &Expr) -> Expr {
        let fits = |one: &Expr, other: &Expr| {
            other.ty().is_integer() && one.as_int().is_some_and(|it| other.ty().holds(it))
        };
        // Against a constant beyond its type, every value compares as 0 does.
        let decides = |one: &Expr, other: &Expr| {
            one.is_constant()
                && (other.is_constant() || other.ty().is_integer() && !fits(one, other))
        };
        if decides(left, right) || decides(right, left) {
            let [left, right] = [left, right].map(|it| Expr::index(it.as_int().unwrap_or(0)));
            return left.with(op, right);
        }
        let ty = match (fits(left, right), fits(right, left)) {
            (true, _) => right.ty(),
            (_, true) => left.ty(),
            _ => left.ty().promote(right.ty()).promote(Type::U8),
        };
        if ty.is_integer() {
            return self.facts.apply(op, left.clone().cast(ty), right.clone().cast(ty));
        }
        let (signed, order) = if left.ty() == Type::U64 { (right, (1, 0)) } else { (left, (0, 1)) };
        let if_negative = Expr::index(order.0).with(op, Expr::index(order.1));
        let otherwise = left.clone().cast(Type::U64).with(op, right.clone().cast(Type::U64));
        let is_negative = signed.clone().with(Op::Lt, Expr::number(0, signed.ty()));
        Expr::new(Op::Where, vec![is_negative, if_negative, otherwise])
    }

    /// On operands of one type.
    pub(super) fn operate(&mut self, op: Op, mut operands: Vec<Expr>, is_python: bool) -> Expr {
        let (ty, exponent) = (operands[0].ty(), operands.last().and_then(real_constant));
        let op = match (op, ty.class()) {
            (Op::Add | Op::Max, Class::Bool) => Op::BitOr,
            (Op::Mul | Op::Min, Class::Bool) => Op::BitAnd,
            (Op::Math("floor" | "ceil" | "trunc") | Op::Conj, Class::Bool | Class::Integer)
            | (Op::Conj, Class::Real)
            | (Op::Cast, _) => return operands.remove(0),
            (Op::Abs, _) if ty.class() <= Class::Integer && ty.limits().0 == 0 => {
                return operands.remove(0);
            }
            (Op::IsNan, Class::Bool | Class::Integer) => return Expr::bool(false),
            (Op::IsNan, Class::Complex) => {
                return operands[0].clone().with(Op::Ne, operands[0].clone());
            }
            (Op::Pow, _) if exponent == Some(1.0) => return operands.remove(0),
            (Op::Pow, _) if exponent == Some(2.0) => Op::Square,
            (Op::Pow, Class::Real) if exponent == Some(0.5) => Op::Math("sqrt"),
            _ => op,
        };
        if matches!(op, Op::Square | Op::Math("sqrt")) {
            operands.truncate(1);
        }
        let is_small = |it: &Expr| it.as_int().is_some_and(|it| it.abs() < 1 << 16);
        let is_step = matches!(op, Op::Add | Op::Sub) && operands.iter().any(is_small);
        let result = match <[Expr; 2]>::try_from(operands) {
            Ok([left, right]) => self.facts.apply(op, left, right),
            Err(operands) => Expr::new(op, operands),
        };
        if is_python || !ty.is_integer() || ty.is_unsigned() || !wraps(op) || result.is_constant() {
            return result;
        }
        self.function.may_overflow = true;
        // This cast keeps `Facts` from reasoning as if it could not.
        if ty == Type::I64 && !is_step { Expr::Op(Op::Cast, ty, vec![result]) } else { result }
    }
}

fn wraps(op: Op) -> bool {
    use Op::{Abs, Add, Mul, Neg, Pow, ShiftLeft, Square, Sub};
    matches!(op, Add | Sub | Mul | Neg | Abs | Pow | Square | ShiftLeft)
}

fn real_constant(value: &Expr) -> Option<f64> {
    match value {
        Expr::Op(Op::Complex, _, parts) if parts[1].as_real() == Some(0.0) => parts[0].as_real(),
        _ => value.as_real(),
    }
}
