//! Makes expressions, and works out those whose operands are constants.

use std::ops;

use super::{Class, Expr, Op, Type};

impl Expr {
    /// Wraps around, as a conversion does.
    pub(crate) fn int(value: i128, ty: Type) -> Self {
        let (low, high) = ty.limits();
        Self::Int(value.wrapping_sub(low).rem_euclid(high - low + 1) + low, ty)
    }

    pub(crate) fn real(value: f64, ty: Type) -> Self {
        Self::Real(if ty == Type::F32 { f64::from(value as f32) } else { value }.to_bits(), ty)
    }

    /// A small whole number in any type.
    pub(crate) fn number(value: i128, ty: Type) -> Self {
        Self::index(value).cast(ty)
    }

    pub(crate) fn as_real(&self) -> Option<f64> {
        match *self {
            Self::Int(value, _) => Some(value as f64),
            Self::Real(bits, _) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub(crate) fn is_constant(&self) -> bool {
        match self {
            Self::Op(Op::Complex, _, parts) => parts.iter().all(Self::is_constant),
            _ => self.as_real().is_some(),
        }
    }

    pub(crate) fn node_count(&self) -> usize {
        1 + self.operands().iter().map(Self::node_count).sum::<usize>()
    }

    /// Without a `max(0, ...)`, which a loop's bound does not need.
    pub(crate) fn unclamped(&self) -> &Self {
        match self {
            Self::Op(Op::Max, _, sides) if sides[0].as_int() == Some(0) => &sides[1],
            _ => self,
        }
    }

    pub(crate) fn cast(self, ty: Type) -> Self {
        let from = self.ty();
        match (self, ty.class()) {
            (same, _) if from == ty => same,
            (Self::Op(Op::Cast, _, mut inner), _)
                if inner[0].ty() == ty
                    && ty.promote(from) == from
                    && (ty.bits() < 64 || ty.class() >= Class::Real) =>
            {
                inner.remove(0)
            }
            (other, Class::Bool) => Self::new(Op::Ne, vec![other, Self::number(0, from)]),
            (Self::Op(Op::Complex, _, parts), Class::Complex) => {
                Self::new(Op::Complex, parts.into_iter().map(|it| it.cast(ty.part())).collect())
            }
            (other, class) if from.class() == Class::Complex && class != Class::Complex => {
                Self::new(Op::RealPart, vec![other]).cast(ty)
            }
            (Self::Int(value, _), Class::Integer) => Self::int(value, ty),
            (constant, class) if let Some(value) = constant.as_real() => match class {
                Class::Integer => Self::int(value as i128, ty),
                Class::Real => Self::real(value, ty),
                _ => {
                    Self::new(Op::Complex, [value, 0.0].map(|it| Self::real(it, ty.part())).into())
                }
            },
            (other, _) => Self::Op(Op::Cast, ty, vec![other]),
        }
    }

    /// Any operation but `Cast`.
    pub(crate) fn new(op: Op, operands: Vec<Self>) -> Self {
        let of_last = operands[operands.len() - 1].ty();
        let ty = match op {
            _ if op.is_comparison() || op == Op::IsNan => Type::Bool,
            Op::Abs | Op::RealPart | Op::ImagPart => of_last.part(),
            Op::Complex => of_last.promote(Type::C64),
            _ => of_last,
        };
        fold_integers(op, ty, &operands)
            .or_else(|| fold_reals(op, ty, &operands))
            .or_else(|| shorten(op, ty, &operands))
            .unwrap_or(Self::Op(op, ty, operands))
    }

    pub(crate) fn with(self, op: Op, other: impl Into<Self>) -> Self {
        Self::new(op, vec![self, other.into()])
    }

    pub(crate) fn under(self, op: Op) -> Self {
        Self::new(op, vec![self])
    }

    pub(crate) fn product(factors: &[Self]) -> Self {
        factors.iter().cloned().fold(Self::index(1), ops::Mul::mul)
    }
}

impl Op {
    pub(crate) fn is_comparison(self) -> bool {
        compare(self, 0, 0).is_some()
    }
}

/// Python's meaning, without a limit on the width. `None` where it overflows or has no answer.
/// An operation of one operand takes `left`.
pub(crate) fn exactly(op: Op, left: i128, right: i128) -> Option<i128> {
    let floor = || {
        let quotient = left.checked_div(right)?;
        Some(quotient - i128::from(left % right != 0 && (left < 0) != (right < 0)))
    };
    match op {
        Op::Neg => Some(-left),
        Op::Abs => Some(left.abs()),
        Op::Not => Some(!left),
        Op::Add => left.checked_add(right),
        Op::Sub => left.checked_sub(right),
        Op::Mul => left.checked_mul(right),
        Op::FloorDiv | Op::Quotient => floor(),
        Op::Mod | Op::Remainder => Some(left - floor()? * right),
        Op::Pow => left.checked_pow(right.try_into().ok()?),
        Op::BitAnd => Some(left & right),
        Op::BitOr => Some(left | right),
        Op::BitXor => Some(left ^ right),
        Op::ShiftLeft => left.checked_mul(2_i128.checked_pow(right.try_into().ok()?)?),
        Op::ShiftRight => left.checked_shr(right.try_into().ok()?),
        Op::Min => Some(left.min(right)),
        Op::Max => Some(left.max(right)),
        Op::Wrap => Some(if left < 0 { left + right } else { left }),
        Op::Checked => (0..right).contains(&left).then_some(left),
        _ => compare(op, left, right).map(i128::from),
    }
}

fn compare<T: PartialOrd>(op: Op, left: T, right: T) -> Option<bool> {
    Some(match op {
        Op::Lt => left < right,
        Op::Le => left <= right,
        Op::Gt => left > right,
        Op::Ge => left >= right,
        Op::Eq => left == right,
        Op::Ne => left != right,
        _ => return None,
    })
}

fn fold_integers(op: Op, ty: Type, operands: &[Expr]) -> Option<Expr> {
    let value = match (op, operands) {
        (Op::Neg | Op::Abs | Op::Not, &[Expr::Int(value, _)]) => exactly(op, value, 0)?,
        (Op::Square, &[Expr::Int(value, _)]) => value.wrapping_mul(value),
        (_, &[Expr::Int(left, _), Expr::Int(right, _)]) => exactly(op, left, right)?,
        _ => return None,
    };
    Some(Expr::int(value, ty))
}

fn fold_reals(op: Op, ty: Type, operands: &[Expr]) -> Option<Expr> {
    let real = |it: &Expr| it.as_real().filter(|_| it.ty().class() == Class::Real);
    let (left, right) = (real(&operands[0])?, real(operands.last()?)?);
    let value = match op {
        Op::Add => left + right,
        Op::Sub => left - right,
        Op::Mul | Op::Square => left * right,
        Op::Div => left / right,
        Op::Pow => left.powf(right),
        Op::Neg => -left,
        Op::Abs => left.abs(),
        Op::Math("floor") => left.floor(),
        Op::Math("ceil") => left.ceil(),
        Op::Math("rint") => left.round_ties_even(),
        _ => return compare(op, left, right).map(Expr::bool),
    };
    Some(Expr::real(value, ty))
}

fn shorten(op: Op, ty: Type, operands: &[Expr]) -> Option<Expr> {
    use Expr::Int;
    let negated = |op| match op {
        Op::Lt => Some(Op::Ge),
        Op::Le => Some(Op::Gt),
        Op::Gt => Some(Op::Le),
        Op::Ge => Some(Op::Lt),
        Op::Eq => Some(Op::Ne),
        Op::Ne => Some(Op::Eq),
        _ => None,
    };
    Some(match (op, operands) {
        (Op::Add | Op::Sub, [it, Int(0, _)])
        | (Op::Add, [Int(0, _), it])
        | (Op::Mul | Op::FloorDiv | Op::Quotient, [it, Int(1, _)])
        | (Op::Mul | Op::And, [Int(1, _), it])
        | (Op::And, [it, Int(1, _)] | [it @ Int(0, _), _])
        | (Op::Or, [Int(0, _), it] | [it, Int(0, _)] | [it @ Int(1, _), _])
        | (Op::Mul, [it @ Int(0, _), _] | [_, it @ Int(0, _)])
        | (Op::Select | Op::Where, [Int(1, _), it, _] | [Int(0, _), _, it]) => it.clone(),
        (Op::Select, [test, then, Int(0, Type::Bool)]) => test.clone().with(Op::And, then.clone()),
        (Op::Select, [test, Int(1, Type::Bool), other]) => test.clone().with(Op::Or, other.clone()),
        (Op::Not, [Expr::Op(Op::Not, _, inner)]) => inner[0].clone(),
        // With NaN, "not less" is not "at least".
        (Op::Not, [Expr::Op(op, _, sides)])
            if sides[0].ty().is_integer() || matches!(op, Op::Eq | Op::Ne) =>
        {
            Expr::Op(negated(*op)?, ty, sides.clone())
        }
        (Op::RealPart, [Expr::Op(Op::Complex, _, parts)]) => parts[0].clone(),
        (Op::ImagPart, [Expr::Op(Op::Complex, _, parts)]) => parts[1].clone(),
        (Op::Neg, [Expr::Op(Op::Complex, _, parts)]) => {
            Expr::new(Op::Complex, parts.iter().map(|it| it.clone().under(Op::Neg)).collect())
        }
        _ => return None,
    })
}

/// As an operand, a bare number is an index.
impl From<i128> for Expr {
    fn from(value: i128) -> Self {
        Self::index(value)
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Self) -> Self {
        expr.clone()
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Into<Expr>> ops::$name<T> for Expr {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.with(Op::$name, other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);
