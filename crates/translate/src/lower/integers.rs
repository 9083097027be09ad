//! Python's own integers. Constants are exact; the others are held in 64 bits.

use ruff_python_ast::Operator;

use super::value::{Array, Origin};
use super::{Lowerer, Result};
use crate::ir::{Expr, Op, Type, exactly};

/// A little below 2**63, since the estimate of a product is rounded.
const LARGEST_PRODUCT: f64 = 9.2233e18;

/// One that needs more than 64 bits serves only to work out other constants, or as a float.
pub(super) fn python_int(value: i128) -> Expr {
    Expr::Int(value, if value > i64::MAX.into() { Type::U64 } else { Type::I64 })
}

impl Lowerer<'_> {
    /// The result, where it is not what `int64` would give. It may also convert the operands.
    pub(super) fn python_integers(
        &mut self,
        op: Op,
        operands: &mut [Array],
    ) -> Result<Option<Expr>> {
        let (left, right) =
            (operands[0].element.clone(), operands[operands.len() - 1].element.clone());
        let is_fraction = op == Op::Pow
            && !self.facts.at_least(&right, 0)
            && self.facts.at_most(&right, &Expr::index(0));
        if op == Op::Div || is_fraction {
            operands[0].element = left.cast(Type::F64);
            return Ok(None);
        }
        if let (Some(left), Some(right)) = (left.as_int(), right.as_int()) {
            let value = match op {
                Op::Cast => Some(left),
                Op::FloorDiv | Op::Mod if right == 0 => return self.raise("division by zero"),
                _ => exactly(op, left, right),
            };
            let value = value.filter(|it| *it >= i64::MIN.into()).map(python_int);
            return value
                .map_or_else(|| self.unsupported("an integer this large"), |it| Ok(Some(it)));
        }
        if operands.iter().any(|it| it.ty() == Type::U64 && it.origin == Origin::Python) {
            return self.beyond_int64(op, left, right).map(Some);
        }
        if op == Op::Pow {
            let is_natural = self.facts.apply(Op::Ge, &right, 0);
            self.require(is_natural, "an integer is raised to a negative power")?;
        }
        // `(a * b) & mask` is right if the product wraps around.
        self.function.may_overflow |= op == Op::BitAnd;
        let is_modest =
            |it: &Expr| it.as_int().is_none_or(|it| it.abs() < 1 << 15) && self.facts.is_plain(it);
        let is_suspect = match self.within {
            Some(Operator::BitAnd) => false,
            Some(_) => self.is_checked || ![&left, &right].into_iter().all(is_modest),
            None => self.is_checked,
        };
        if is_suspect && !self.is_library() {
            self.check_product(op, left, right)?;
        }
        Ok(None)
    }

    /// What cannot grow is exact in `uint64`.
    fn beyond_int64(&mut self, op: Op, left: Expr, right: Expr) -> Result<Expr> {
        use Op::{BitAnd, BitOr, BitXor, FloorDiv, Mod, ShiftRight};
        let can_grow = !matches!(op, FloorDiv | Mod | ShiftRight | BitAnd | BitOr | BitXor);
        let fits = |it: &Expr| it.as_int() <= Some(u64::MAX.into()) && self.facts.at_least(it, 0);
        if can_grow || ![&left, &right].into_iter().all(fits) {
            return self.unsupported("arithmetic on Python integers from 2**63 up");
        }
        let is_small = right.ty() == Type::I64 && matches!(op, Op::Mod | Op::BitAnd)
            || op == Op::ShiftRight && self.facts.at_least(&right, 1);
        let result = left.cast(Type::U64).with(op, right.cast(Type::U64));
        Ok(if is_small { result.cast(Type::I64) } else { result })
    }

    fn check_product(&mut self, op: Op, left: Expr, right: Expr) -> Result<()> {
        let [left, right] = [left, right].map(|it| it.cast(Type::F64));
        let estimate = match op {
            Op::Mul | Op::Pow => left.with(op, right),
            Op::ShiftLeft => left * right.under(Op::Math("exp2")),
            _ => return Ok(()),
        };
        let fits = estimate.under(Op::Abs).with(Op::Le, Expr::real(LARGEST_PRODUCT, Type::F64));
        self.require(fits, "a Python integer needs more than 64 bits")
    }
}
