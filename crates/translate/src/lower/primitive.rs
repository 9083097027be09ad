//! What the library's Python is written in. `library/primitive.pyi` describes each.

use itertools::Itertools;

use super::arithmetic::common_type;
use super::value::{Array, Origin, Value, axes, reads};
use super::{Lowerer, Result};
use crate::ir::{Expr, Op, Type};

impl<'a> Lowerer<'a> {
    pub(super) fn primitive(&mut self, name: &str, arguments: &[Value<'a>]) -> Result<Value<'a>> {
        Ok(match (name, arguments) {
            ("axis", [axis, rank]) => {
                let rank = self.known_integer(rank, "a number of axes")?;
                Value::int(self.position(axis, rank as usize)?)
            }
            ("constant", [value]) => {
                Value::python(self.known_integer(value, "this argument")?.into())
            }
            ("is_constant", [value]) => {
                Value::bool(value.as_scalar().is_some_and(|it| it.element.is_constant()))
            }
            ("is_sparse", [value]) => Value::bool(matches!(value, Value::Sparse(_))),
            ("refused", [Value::Text(construct)]) => {
                self.unsupported(construct).unwrap_or_else(|it| Value::Refused(it.into()))
            }
            ("sparse", parts) => Value::Sparse(parts.into()),
            ("dtype", [value]) => Value::Type(self.dtype(value)?),
            ("positions", [shape]) => Value::Grid(self.extents(shape)?.into()),
            ("wrap", [index, extent]) => {
                let (index, extent) = (self.integer(index)?, self.integer(extent)?);
                Value::python(self.in_range(index, &extent)?)
            }
            ("require", [test, Value::Text(message)]) => {
                let test = self.truth(test)?;
                self.require(test, message)?;
                Value::None
            }
            ("result_type", values) => {
                let typed = values.iter().map(|it| match it {
                    Value::Type(_) | Value::Path(_) => {
                        Ok(Array::computed(Vec::new(), Expr::number(0, self.dtype(it)?)))
                    }
                    _ => self.array(it),
                });
                Value::Type(common_type(&typed.collect::<Result<Vec<_>>>()?))
            }
            ("broadcast_shapes", values) => {
                let arrays = self.arrays(values)?;
                Value::numbers(&self.broadcast_shape(&arrays)?)
            }
            ("empty", [shape, dtype]) => {
                let (shape, ty) = (self.valid_shape(shape)?, self.dtype(dtype)?);
                match shape.is_empty() {
                    true => Array::computed(shape, Expr::number(0, ty)).into(),
                    false => self.allocate("temp", ty, &shape).into(),
                }
            }
            ("cast", [value, dtype]) => {
                let ty = self.dtype(dtype)?;
                let array = self.array_for(value, Some(ty))?;
                self.convert(&array, ty)?.into()
            }
            ("generate", [shape, function]) => self.generate(shape, function)?.into(),
            ("einsum", [Value::Text(subscripts), operands @ ..]) => {
                let operands = self.arrays(operands)?;
                self.einsum(subscripts, &operands)?.into()
            }
            (_, [array, rest @ ..]) => {
                let array = self.array(array)?;
                self.array_primitive(name, array, rest)?.into()
            }
            _ => return self.unsupported("this kind of argument"),
        })
    }

    fn array_primitive(&mut self, name: &str, array: Array, rest: &[Value<'a>]) -> Result<Array> {
        Ok(match (name, rest) {
            ("array", []) if array.is_weak() => array.cast(array.ty()),
            ("array", []) => array,
            ("stored", []) if array.origin == Origin::View => array,
            ("stored", []) => self.copied(&array),
            ("contiguous", []) => self.contiguous(&array),
            ("apart", [target]) => match self.writable(target)?.viewed() {
                Some(buffer) if reads(&array.element, buffer) => self.copied(&array),
                _ => array,
            },
            ("like", [model]) if model.holds(&|it| self.may_be_permuted(it)) => {
                let stored = if array.origin == Origin::View { array } else { self.copied(&array) };
                self.permuted.extend(stored.viewed());
                stored
            }
            ("like", [_]) => array,
            ("by_rows", []) if self.may_be_permuted(&array) => {
                self.contiguous(&array.cast(array.ty()))
            }
            ("by_rows", []) => array.cast(array.ty()),
            ("reshape", [shape]) => {
                let shape = self.extents(shape)?;
                self.reshape(&array, shape)?
            }
            ("broadcast_to", [shape]) => {
                let shape = self.valid_shape(shape)?;
                self.broadcast_to(&array, &shape)?
            }
            ("copy_for_view", [of]) => {
                self.copied_for_view(&array, of.as_array().and_then(Array::viewed))
            }
            ("transpose", [order]) => {
                let order = self.axes_of(&array, order)?;
                let is_complete = order.len() == array.rank();
                self.expect(Expr::bool(is_complete), "the axes do not match the array")?;
                let mut position = axes(order.len());
                order.iter().enumerate().for_each(|(new, &old)| position[old] = Expr::Axis(new));
                let shape = order.iter().map(|&it| array.shape[it].clone()).collect();
                array.rearranged(shape, &position)
            }
            ("reduce", [Value::Text(ufunc), reduced]) => {
                let reduced = self.axes_of(&array, reduced)?;
                self.reduce(ufunc, &array, &reduced)?
            }
            ("where", [then, otherwise]) => {
                let sides = [self.array(then)?, self.array(otherwise)?];
                let (ty, test) = (common_type(&sides), array.cast(Type::Bool));
                let operands = [test, sides[0].cast(ty), sides[1].cast(ty)];
                let shape = self.broadcast_shape(&operands)?;
                let elements = operands.iter().map(|it| self.stretch(it, &shape).element).collect();
                Array::computed(shape, Expr::new(Op::Where, elements))
            }
            _ => return self.unsupported("this kind of argument"),
        })
    }

    fn axes_of(&mut self, array: &Array, given: &Value<'a>) -> Result<Vec<usize>> {
        let items = self.items(given)?;
        let axes: Vec<_> = items.iter().map(|it| self.position(it, array.rank())).try_collect()?;
        self.expect(Expr::bool(axes.iter().all_unique()), "an axis is repeated")?;
        Ok(axes)
    }

    fn valid_shape(&mut self, shape: &Value<'a>) -> Result<Vec<Expr>> {
        let shape = self.extents(shape)?;
        shape.iter().try_for_each(|it| self.expect_that(it, Op::Ge, 0, "a size is negative"))?;
        Ok(shape)
    }

    fn generate(&mut self, shape: &Value<'a>, function: &Value<'a>) -> Result<Array> {
        let shape = self.valid_shape(shape)?;
        let position = vec![Value::numbers(&axes(shape.len()))];
        let element = self.call(function, position.into())?;
        Ok(Array::computed(shape, self.scalar(&element)?.element))
    }
}
