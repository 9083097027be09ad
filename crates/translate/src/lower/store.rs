//! Assigns to elements. NumPy reads the whole right side first, so where a loop might read what it
//! has already written, the values go through a copy.

use super::value::{Array, Origin, Value, has_axis};
use super::{Lowerer, Result};
use crate::ir::{Access, Draft, Expr, Op, Stmt, Type};

impl<'a> Lowerer<'a> {
    pub(super) fn writable(&self, value: &Value<'a>) -> Result<Array> {
        match value.as_array().and_then(|it| Some((it, it.viewed()?))) {
            Some((_, buffer)) if self.lasting.contains(&buffer.id) => {
                self.unsupported("changing an array of the module, which outlives the call,")
            }
            Some((array, _)) => Ok(array.clone()),
            None => {
                let what = value.describe();
                self.unsupported(format!("assignment into {what}, which is no array in memory,"))
            }
        }
    }

    pub(super) fn store(&mut self, target: &Array, value: &Array) -> Result<()> {
        let access = target.access().expect("a target's elements are in memory");
        let value = self.convert(value, target.ty())?;
        let mut value = self.broadcast_to(&value, &target.shape)?;
        if value.element == target.element {
            return Ok(());
        }
        self.written.insert(access.buffer);
        if target.rank() > 0 {
            self.pin_single_reads(&mut value.element, access);
            if self.overlaps(target, access, &value) {
                value = self.copied(&value);
            }
        }
        self.fill(target, &value);
        self.emit(Stmt::Draft(Draft::Mutates(access.buffer, self.line)));
        Ok(())
    }

    /// `array[mask] = number`
    pub(super) fn store_where(
        &mut self,
        array: &Array,
        mask: &Array,
        number: &Array,
    ) -> Result<()> {
        self.check_mask(mask, &array.shape)?;
        let number = self.convert(number, array.ty())?.element;
        let element =
            Expr::new(Op::Where, vec![mask.element.clone(), number, array.element.clone()]);
        self.store(array, &Array::computed(array.shape.clone(), element))
    }

    /// `a[1:] /= a[0]` needs only one element kept.
    fn pin_single_reads(&mut self, expr: &mut Expr, target: &Access) {
        match expr {
            Expr::Op(Op::Select | Op::And | Op::Or, ..) => {}
            Expr::Load(access)
                if access.buffer == target.buffer && !access.indices.iter().any(has_axis) =>
            {
                let name = format!("{}_at", self.function.buffers[target.buffer.id].name);
                *expr = self.pin(&name, expr.clone());
            }
            _ => expr.operands_mut().iter_mut().for_each(|it| self.pin_single_reads(it, target)),
        }
    }

    fn overlaps(&mut self, target: &Array, written: &Access, value: &Array) -> bool {
        let mut reads = value.element.loads().filter(|it| it.buffer == written.buffer);
        reads.any(|read| {
            let is_in_place = read == written && target.origin == Origin::View;
            !is_in_place && !self.are_apart(&target.shape, written, read)
        })
    }

    /// Whether, along some axis, all of one's elements lie before all of the other's.
    fn are_apart(&mut self, shape: &[Expr], one: &Access, other: &Access) -> bool {
        let [one, other] = [one, other].map(|access| {
            let mut position = Vec::new();
            for extent in shape {
                let any = self.function.new_var("any", Type::I64);
                let last = extent.unclamped().clone() - 1;
                self.facts.bound(any, Some(&Expr::index(0)), Some(&last));
                position.push(Expr::Var(any));
            }
            Array::computed(shape.to_vec(), Expr::Load(access.clone())).at(&position)
        });
        let (one, other) = (one.operands(), other.operands());
        let is_apart = |(one, other)| self.facts.below(one, other) || self.facts.below(other, one);
        one.len() == other.len() && one.iter().zip(other).any(is_apart)
    }
}
