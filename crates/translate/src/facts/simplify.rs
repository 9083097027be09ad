//! Makes integer expressions as short as what is known allows.

use indexmap::IndexSet;

use super::{Facts, Poly};
use crate::ir::{Expr, Op, Type};

impl Facts {
    /// An operation on two integers, or two of anything else.
    pub(crate) fn apply(&mut self, op: Op, left: impl Into<Expr>, right: impl Into<Expr>) -> Expr {
        let (left, right) = (left.into(), right.into());
        if !left.ty().is_integer() || left.is_constant() && right.is_constant() {
            return left.with(op, right);
        }
        match op {
            Op::Min | Op::Max if self.at_most(&left, &right) => pick(op == Op::Min, left, right),
            Op::Min | Op::Max if self.at_most(&right, &left) => pick(op == Op::Max, left, right),
            Op::FloorDiv | Op::Mod if self.at_least(&right, 1) => self.divide(op, left, right),
            Op::Wrap if self.at_least(&left, 0) => left,
            Op::Wrap if self.below(&left, &Expr::index(0)) => neat(right + left),
            Op::Checked if self.at_least(&left, 0) && self.below(&left, &right) => left,
            _ if let Some(outcome) = self.decide(op, &left, &right) => Expr::bool(outcome),
            _ => left.with(op, right),
        }
    }

    /// Like `neat`, and a constant where definitions make it one.
    pub(crate) fn reduce(&mut self, value: Expr) -> Expr {
        match self.constant(&value) {
            Some(constant) => Expr::int(constant, value.ty()),
            None => neat(value),
        }
    }

    fn decide(&mut self, op: Op, left: &Expr, right: &Expr) -> Option<bool> {
        let either = |yes: bool, no: bool| (yes != no).then_some(yes);
        match op {
            Op::Le => either(self.at_most(left, right), self.below(right, left)),
            Op::Lt => either(self.below(left, right), self.at_most(right, left)),
            Op::Ge => self.decide(Op::Le, right, left),
            Op::Gt => self.decide(Op::Lt, right, left),
            Op::Eq => {
                either(self.equal(left, right), self.below(left, right) || self.below(right, left))
            }
            Op::Ne => self.decide(Op::Eq, left, right).map(|it| !it),
            _ => None,
        }
    }

    fn divide(&mut self, op: Op, left: Expr, right: Expr) -> Expr {
        let mut atoms = IndexSet::new();
        let (dividend, divisor) = (as_written(&left, &mut atoms), as_written(&right, &mut atoms));
        if let Some((whole, rest)) = dividend.divide(&divisor).filter(|_| left.ty() == Type::I64) {
            let (whole, rest) = (written(&whole, &atoms), written(&rest, &atoms));
            if self.at_least(&rest, 0) && self.below(&rest, &right) {
                return pick(op == Op::FloorDiv, whole, rest);
            }
        }
        match self.at_least(&left, 0) {
            true => left.with(pick(op == Op::FloorDiv, Op::Quotient, Op::Remainder), right),
            false => left.with(op, right),
        }
    }
}

fn pick<T>(is_first: bool, first: T, second: T) -> T {
    if is_first { first } else { second }
}

/// Gathers like terms, unless that is longer.
pub(crate) fn neat(value: Expr) -> Expr {
    let mut atoms = IndexSet::new();
    let gathered = written(&as_written(&value, &mut atoms), &atoms);
    pick(value.ty() == Type::I64 && gathered.node_count() <= value.node_count(), gathered, value)
}

/// What an offset grows by for each step along an axis; `None` where that varies along it.
pub(crate) fn stride_along(offset: &Expr, axis: usize) -> Option<Expr> {
    let (axis, mut atoms) = (Expr::Axis(axis), IndexSet::new());
    let own = atoms.insert_full(&axis).0;
    let (stride, rest) = as_written(offset, &mut atoms).split(own);
    let [stride, rest] = [stride, rest].map(|it| written(&it, &atoms));
    (!stride.contains(&|it| *it == axis) && !rest.contains(&|it| *it == axis)).then_some(stride)
}

/// Keeps variables as they are, where `Facts::poly` looks through them.
fn as_written<'e>(expr: &'e Expr, atoms: &mut IndexSet<&'e Expr>) -> Poly {
    if let Expr::Op(op @ (Op::Add | Op::Sub | Op::Mul | Op::Neg), Type::I64, operands) = expr {
        let operands: Vec<_> = operands.iter().map(|it| as_written(it, atoms)).collect();
        match (op, &operands[..]) {
            _ if !operands.iter().all(Poly::is_small) => {}
            (Op::Add, [left, right]) => return left.clone() + right,
            (Op::Sub, [left, right]) => return left.clone() - right,
            (Op::Mul, [left, right]) => return left * right,
            _ => return -operands[0].clone(),
        }
    }
    expr.as_int().map_or_else(|| Poly::atom(atoms.insert_full(expr).0), Poly::constant)
}

/// What is added comes before what is taken away, and a constant last if it can.
fn written(poly: &Poly, atoms: &IndexSet<&Expr>) -> Expr {
    let mut terms: Vec<_> = poly.terms().iter().collect();
    terms.sort_by_key(|(factors, value)| (factors.is_empty(), *value < 0));
    if let Some(first) = terms.iter().position(|term| term.1 > 0) {
        terms[..=first].rotate_right(1);
    }
    terms.into_iter().fold(Expr::index(0), |sum, (factors, value)| {
        let factors = factors.iter().rev().map(|atom| atoms[*atom].clone());
        let term = factors.fold(Expr::int(value.abs(), Type::I64), |product, it| product * it);
        match (*value > 0, sum.as_int()) {
            (true, _) => sum + term,
            (false, Some(0)) => term.under(Op::Neg),
            (false, _) => sum - term,
        }
    })
}
