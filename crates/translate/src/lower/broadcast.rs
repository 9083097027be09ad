//! Broadcasting.
//!
//! Where two lengths are not known to be equal, an axis is indexed so that a length of 1 stretches.
//! The exception is arithmetic on arrays whose lengths come of a division or of the data. That would
//! reach into most loops of a convolution, so the output aborts if such lengths differ.

use super::value::{Array, axes, has_axis};
use super::{Lowerer, Result};
use crate::facts::stride_along;
use crate::ir::{Expr, Op, Type};

const MISFIT: &str = "the shapes do not broadcast";

pub(super) fn is_one(extent: &Expr) -> bool {
    extent.as_int() == Some(1)
}

impl Lowerer<'_> {
    pub(super) fn broadcast_shape(&mut self, arrays: &[Array]) -> Result<Vec<Expr>> {
        let rank = arrays.iter().map(|it| it.rank()).max().unwrap_or(0);
        let mut shape = vec![Expr::index(1); rank];
        for array in arrays {
            for (common, own) in shape[rank - array.rank()..].iter_mut().zip(&array.shape) {
                *common = self.common_extent(common, own)?;
            }
        }
        Ok(shape)
    }

    fn common_extent(&mut self, one: &Expr, other: &Expr) -> Result<Expr> {
        if is_one(one) || is_one(other) {
            return Ok(if is_one(one) { other } else { one }.clone());
        } else if self.are_made_equal(one, other)? {
            return Ok(std::cmp::min_by_key(one, other, |it| (it.node_count(), *it)).clone());
        }
        let is_long = [one, other].map(|it| self.facts.apply(Op::Ne, it, 1));
        let common = match is_long {
            [_, Expr::Int(1, _)] => other.clone(),
            [is_long, _] => Expr::new(Op::Select, vec![is_long, one.clone(), other.clone()]),
        };
        let common = self.steady("size", common);
        [one, other].into_iter().try_for_each(|it| self.expect_to_stretch(it, &common))?;
        Ok(common)
    }

    fn are_made_equal(&mut self, one: &Expr, other: &Expr) -> Result<bool> {
        if self.facts.equal(one, other) {
            return Ok(true);
        }
        let are_plain = self.facts.is_plain(one) && self.facts.is_plain(other);
        if !are_plain {
            self.require(one.clone().with(Op::Eq, other.clone()), "two lengths differ")?;
        }
        Ok(!are_plain)
    }

    fn expect_to_stretch(&mut self, own: &Expr, wanted: &Expr) -> Result<()> {
        let is_equal = self.facts.apply(Op::Eq, own, wanted);
        let is_one = self.facts.apply(Op::Eq, own, 1);
        self.expect(is_equal.with(Op::Or, is_one), MISFIT)
    }

    /// The array fits the shape. What would be worked out many times over is kept instead.
    pub(super) fn stretch(&mut self, array: &Array, shape: &[Expr]) -> Array {
        let added = shape.len() - array.rank();
        let is_stretched = |(axis, extent): (usize, &Expr)| {
            !is_one(extent) && (axis < added || is_one(&array.shape[axis - added]))
        };
        let is_worth_keeping = shape.iter().enumerate().any(is_stretched)
            && (is_costly(&array.element) || self.is_scattered(array));
        let array = if is_worth_keeping { &self.copied(array) } else { array };
        Array::computed(shape.to_vec(), self.element_within(array, shape, 0))
    }

    /// Where the axes of `shape`, which the array fits, are those from `first` on.
    pub(super) fn element_within(&mut self, array: &Array, shape: &[Expr], first: usize) -> Expr {
        let mut position = Vec::new();
        for (at, own) in (shape.len() - array.rank()..).zip(&array.shape) {
            let (axis, extent) = (Expr::Axis(first + at), &shape[at]);
            if self.facts.identical(own, extent) || !is_one(own) && self.facts.equal(own, extent) {
                position.push(axis);
            } else {
                let is_long = self.facts.apply(Op::Ne, own, 1);
                position.push(Expr::new(Op::Where, vec![is_long, axis, Expr::index(0)]));
            }
        }
        array.at(&position)
    }

    /// As in an assignment, which may also drop leading axes of length 1.
    pub(super) fn broadcast_to(&mut self, array: &Array, shape: &[Expr]) -> Result<Array> {
        let dropped = array.rank().saturating_sub(shape.len());
        for extent in &array.shape[..dropped] {
            self.expect_that(extent, Op::Eq, 1, MISFIT)?;
        }
        let position = [vec![Expr::index(0); dropped], axes(array.rank() - dropped)].concat();
        let array = array.rearranged(array.shape[dropped..].to_vec(), &position);
        for (own, wanted) in array.shape.iter().rev().zip(shape.iter().rev()) {
            if !is_one(own) && !self.facts.equal(own, wanted) {
                self.expect_to_stretch(own, wanted)?;
            }
        }
        Ok(self.stretch(&array, shape))
    }

    /// A matrix of which no two neighbours are neighbours in memory.
    fn is_scattered(&self, array: &Array) -> bool {
        let Some(offset) = array.access().map(|it| self.function.offset(it)) else { return false };
        let long: Vec<_> = (0..array.rank()).filter(|&it| !is_one(&array.shape[it])).collect();
        let jumps = |&axis: &usize| {
            stride_along(&offset, axis).is_some_and(|it| !matches!(it.as_int(), Some(-1..=1)))
        };
        long.len() > 1 && long.iter().all(jumps)
    }
}

/// More than a conversion of one element, or arithmetic on its position.
fn is_costly(element: &Expr) -> bool {
    match element {
        Expr::Op(Op::Cast, _, operands) => is_costly(&operands[0]),
        Expr::Op(_, ty, _) => {
            element.reads_memory()
                || has_axis(element) && !ty.is_integer() && *ty != Type::Bool
                || element.contains(&|it| matches!(it, Expr::Op(Op::Math(_) | Op::Pow, ..)))
        }
        _ => false,
    }
}
