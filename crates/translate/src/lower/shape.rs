//! Makes arrays of values, and changes their shapes.

use super::broadcast::is_one;
use super::value::{Array, Origin, Value, axes};
use super::{Lowerer, Result};
use crate::facts::{neat, stride_along};
use crate::ir::{Access, Expr, Op, Type, row_major};

impl<'a> Lowerer<'a> {
    /// A Python number stays weak.
    pub(super) fn array(&mut self, value: &Value<'a>) -> Result<Array> {
        self.array_for(value, None)
    }

    pub(super) fn arrays(&mut self, values: &[Value<'a>]) -> Result<Vec<Array>> {
        values.iter().map(|it| self.array(it)).collect()
    }

    /// The items of a tuple or list go straight to the `wanted` type, and not through a common one.
    pub(super) fn array_for(&mut self, value: &Value<'a>, wanted: Option<Type>) -> Result<Array> {
        let items = match value {
            Value::Array(array) => return Ok(Array::clone(array)),
            Value::Range(_) => {
                let (length, item) = (self.length(value)?, self.item(value, Expr::Axis(0))?);
                let shape = vec![self.steady("count", length)];
                return Ok(Array::computed(shape, self.integer(&item)?));
            }
            _ if let Some(items) = value.members() => items,
            Value::Path(_) => return self.unsupported(value.describe()),
            _ => return self.unsupported(format!("{} as an array", value.describe())),
        };
        let mut leaves = Vec::new();
        let mut shape = vec![Expr::index(items.len() as i128)];
        self.leaves(&items, &mut shape, &mut Vec::new(), &mut leaves)?;
        let common = || leaves.iter().map(|it| it.1.ty()).reduce(Type::promote);
        let ty = wanted.or_else(common).unwrap_or(Type::F64);
        let table = self.allocate("table", ty, &shape);
        for (mut position, leaf) in leaves {
            position.extend(axes(leaf.rank()));
            let leaf = self.convert(&leaf, ty)?;
            self.fill(&table.rearranged(leaf.shape.clone(), &position), &leaf);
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
            let has_rank = own.len() == rest.len() || leaf.is_none() && !rest.is_empty();
            self.expect(Expr::bool(has_rank), RAGGED)?;
            for (own, wanted) in own.iter().zip(&rest) {
                self.expect_that(own, Op::Eq, wanted, RAGGED)?;
            }
            match leaf {
                Some(leaf) => leaves.push((path.clone(), leaf)),
                None => self.leaves(&members.unwrap_or_default(), shape, path, leaves)?,
            }
            path.pop();
        }
        Ok(())
    }

    pub(super) fn reshape(&mut self, array: &Array, mut shape: Vec<Expr>) -> Result<Array> {
        let size = Expr::product(&array.shape);
        if let Some(free) = shape.iter().position(|it| it.as_int() == Some(-1)) {
            shape[free] = Expr::index(1);
            let rest = Expr::product(&shape);
            self.expect_that(&rest, Op::Gt, 0, "the size of the free axis is unknown")?;
            let extent = self.facts.apply(Op::FloorDiv, size.clone(), rest);
            shape[free] = self.steady("size", extent);
        }
        for extent in &shape {
            let is_natural = self.facts.apply(Op::Ge, extent.clone(), 0);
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
        let origin = if shape.is_empty() { Origin::Computed } else { Origin::View };
        Ok(Array { shape, element, origin })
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
