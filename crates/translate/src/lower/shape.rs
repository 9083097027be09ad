//! Makes arrays of values, and changes their shapes.

use super::value::{Array, Origin, Value, axes, has_axis};
use super::{Lowerer, Result};
use crate::facts::{neat, stride_along};
use crate::ir::{Access, Expr, Op, Type, row_major};

/// An axis stretches only where its length is known to be 1.
const MISFIT: &str =
    "these shapes differ, or broadcast along an axis whose length only happens to be 1";

fn is_one(extent: &Expr) -> bool {
    extent.as_int() == Some(1)
}

impl<'a> Lowerer<'a> {
    /// A Python number stays weak.
    pub(super) fn array(&mut self, value: &Value<'a>) -> Result<Array> {
        let items = match value {
            Value::Array(array) => return Ok(Array::clone(array)),
            Value::Range(_) => {
                let (length, item) = (self.length(value)?, self.item(value, Expr::Axis(0))?);
                return Ok(Array::computed(
                    vec![self.steady("count", length)],
                    self.integer(&item)?,
                ));
            }
            _ if let Some(items) = value.members() => items,
            _ => return self.unsupported(format!("{} as an array", value.describe())),
        };
        let mut leaves = Vec::new();
        let mut shape = vec![Expr::index(items.len() as i128)];
        self.leaves(&items, &mut shape, &mut Vec::new(), &mut leaves)?;
        let ty = leaves.iter().map(|it| it.1.ty()).reduce(Type::promote).unwrap_or(Type::F64);
        let table = self.allocate("table", ty, &shape);
        for (mut position, leaf) in leaves {
            position.extend(axes(leaf.rank()));
            self.fill(&table.rearranged(leaf.shape.clone(), &position), &leaf.cast(ty));
        }
        Ok(table)
    }

    /// The first item at each depth says what the shape is, and the others have to agree.
    fn leaves(
        &mut self,
        items: &[Value<'a>],
        shape: &mut Vec<Expr>,
        path: &mut Vec<Expr>,
        leaves: &mut Vec<(Vec<Expr>, Array)>,
    ) -> Result<()> {
        const RAGGED: &str = "the items of an array differ in shape";
        for (at, item) in items.iter().enumerate() {
            path.push(Expr::index(at as i128));
            let members = item.members();
            let leaf = members.is_none().then(|| self.array(item)).transpose()?;
            let count = || vec![Expr::index(members.as_ref().map_or(0, Vec::len) as i128)];
            let own = leaf.as_ref().map_or_else(count, |it| it.shape.clone());
            if path.iter().all(|it| it.as_int() == Some(0)) {
                shape.extend(own.clone());
            }
            let rest = shape.get(path.len()..).unwrap_or_default().to_vec();
            self.expect(
                Expr::bool(own.len() == rest.len() || leaf.is_none() && !rest.is_empty()),
                RAGGED,
            )?;
            own.iter()
                .zip(&rest)
                .try_for_each(|it| self.expect_that(it.0, Op::Eq, it.1, RAGGED))?;
            match leaf {
                Some(leaf) => leaves.push((path.clone(), leaf)),
                None => self.leaves(&members.unwrap_or_default(), shape, path, leaves)?,
            }
            path.pop();
        }
        Ok(())
    }

    pub(super) fn broadcast_shape(&mut self, arrays: &[&Array]) -> Result<Vec<Expr>> {
        let rank = arrays.iter().map(|it| it.rank()).max().unwrap_or(0);
        let mut shape = vec![Expr::index(1); rank];
        for array in arrays {
            for (common, own) in shape[rank - array.rank()..].iter_mut().zip(&array.shape) {
                if is_one(common) || !is_one(own) && self.match_extents(common, own)? {
                    *common = own.clone();
                }
            }
        }
        Ok(shape)
    }

    /// Makes sure that they are equal, and tells whether the second is the plainer.
    fn match_extents(&mut self, one: &Expr, other: &Expr) -> Result<bool> {
        if !self.facts.equal(one, other) {
            self.require(one.clone().with(Op::Eq, other.clone()), MISFIT)?;
        }
        Ok((other.node_count(), other) < (one.node_count(), one))
    }

    /// The array fits the shape. What would be worked out many times over is kept instead.
    pub(super) fn stretch(&mut self, array: &Array, shape: &[Expr]) -> Array {
        let added = shape.len() - array.rank();
        let is_stretched = |(axis, extent): (usize, &Expr)| {
            !is_one(extent) && (axis < added || is_one(&array.shape[axis - added]))
        };
        let is_repeated = shape.iter().enumerate().any(is_stretched) && is_costly(&array.element);
        let array = if is_repeated { &self.copied(array) } else { array };
        let own =
            array.shape.iter().zip(&shape[added..]).enumerate().map(|(axis, (own, extent))| {
                if is_one(own) && !is_one(extent) {
                    Expr::index(0)
                } else {
                    Expr::Axis(added + axis)
                }
            });
        Array::computed(shape.to_vec(), array.at(&own.collect::<Vec<_>>()))
    }

    /// As in an assignment, which may also drop leading axes of length 1.
    pub(super) fn broadcast_to(&mut self, array: &Array, shape: &[Expr]) -> Result<Array> {
        let dropped = array.rank().saturating_sub(shape.len());
        for extent in &array.shape[..dropped] {
            self.expect_that(
                extent,
                Op::Eq,
                &Expr::index(1),
                "a value has more axes than its target",
            )?;
        }
        let position = [vec![Expr::index(0); dropped], axes(array.rank() - dropped)].concat();
        let array = array.rearranged(array.shape[dropped..].to_vec(), &position);
        for (own, wanted) in
            array.shape.iter().rev().zip(shape.iter().rev()).filter(|it| !is_one(it.0))
        {
            self.match_extents(own, wanted)?;
        }
        Ok(self.stretch(&array, shape))
    }

    pub(super) fn reshape(&mut self, array: &Array, mut shape: Vec<Expr>) -> Result<Array> {
        let size = Expr::product(&array.shape);
        if let Some(free) = shape.iter().position(|it| it.as_int() == Some(-1)) {
            shape[free] = Expr::index(1);
            let rest = Expr::product(&shape);
            self.expect_that(
                &rest,
                Op::Gt,
                &Expr::index(0),
                "the size of the free axis is unknown",
            )?;
            let extent = self.facts.apply(Op::FloorDiv, size.clone(), rest);
            shape[free] = self.steady("size", extent);
        }
        for extent in &shape {
            let is_natural = self.facts.apply(Op::Ge, extent.clone(), Expr::index(0));
            self.require(is_natural, "a new shape has a negative size other than a literal -1")?;
        }
        self.expect_that(&Expr::product(&shape), Op::Eq, &size, "a new shape has another size")?;

        let long =
            |shape: &[Expr]| (0..shape.len()).filter(|&it| !is_one(&shape[it])).collect::<Vec<_>>();
        let (old, new) = (long(&array.shape), long(&shape));
        if old.len() == new.len()
            && old.iter().zip(&new).all(|it| self.facts.equal(&array.shape[*it.0], &shape[*it.1]))
        {
            let mut position = vec![Expr::index(0); array.rank()];
            old.iter().zip(&new).for_each(|(old, new)| position[*old] = Expr::Axis(*new));
            return Ok(array.rearranged(shape, &position));
        }
        let array = self.contiguous(array);
        let Expr::Load(first) = array.at(&vec![Expr::index(0); array.rank()]) else {
            return Ok(Array::computed(shape, array.element));
        };
        let offset = self.function.offset(&first) + row_major(&axes(shape.len()), &shape);
        let element = Expr::Load(Access { buffer: first.buffer, indices: vec![neat(offset)] });
        Ok(Array {
            origin: if shape.is_empty() { Origin::Computed } else { Origin::View },
            shape,
            element,
        })
    }

    /// Where it is not certain that NumPy has the elements in a row, it may or may not copy them.
    pub(super) fn contiguous(&mut self, array: &Array) -> Array {
        match array.viewed() {
            Some(buffer) if !self.permuted.contains(&buffer) && self.is_contiguous(array) => {
                array.clone()
            }
            viewed => {
                let copy = self.copied_for_view(array, viewed);
                self.permuted.retain(|it| Some(*it) != copy.viewed());
                copy
            }
        }
    }

    fn is_contiguous(&mut self, array: &Array) -> bool {
        let Some(offset) = array.access().map(|it| self.function.offset(it)) else { return false };
        (0..array.rank()).filter(|&it| !is_one(&array.shape[it])).all(|axis| {
            let wanted = Expr::product(&array.shape[axis + 1..]);
            stride_along(&offset, axis).is_some_and(|it| self.facts.equal(&it, &wanted))
        })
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
