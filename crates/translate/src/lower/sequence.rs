//! Tuples, lists, ranges and whatever else can be looped over.

use std::cell::RefCell;
use std::rc::Rc;

use itertools::Itertools;
use ruff_python_ast::Operator;

use super::value::{Array, List, Origin, Value};
use super::{Cause, Lowerer, Result};
use crate::facts::neat;
use crate::ir::{Class, Expr, Op, Type};

const MOST_ITEMS: i128 = 10_000;

/// Whether its items may differ in type, so that a loop over it has to be unrolled.
pub(super) fn is_known(value: &Value) -> bool {
    match value {
        Value::Tuple(_) | Value::List(_) => true,
        Value::Zip(parts) => parts.iter().any(is_known),
        Value::Generator(it) => it.is_short,
        _ => false,
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn list(&mut self, items: Vec<Value<'a>>) -> Value<'a> {
        let items = items.into_iter().map(|it| self.keep(it)).collect();
        Value::List(Rc::new(List { items: RefCell::new(items), epoch: self.epoch }))
    }

    /// A list or a tuple, whichever `model` is.
    fn sequence_like(&mut self, model: &Value<'a>, items: Vec<Value<'a>>) -> Value<'a> {
        if matches!(model, Value::List(_)) { self.list(items) } else { items.into_iter().collect() }
    }

    /// A number, or an array that has one element.
    pub(super) fn scalar(&mut self, value: &Value<'a>) -> Result<Array> {
        let Some(array) = value.as_array() else {
            return self.unsupported(format!("{} as a number", value.describe()));
        };
        if array.rank() == 0 {
            return Ok(array.clone());
        }
        let size = Expr::product(&array.shape);
        self.expect_that(&size, Op::Eq, 1, "an array of several elements is used as a number")?;
        Ok(array.rearranged(Vec::new(), &vec![Expr::index(0); array.rank()]))
    }

    /// An index, a bound or an extent.
    pub(super) fn integer(&mut self, value: &Value<'a>) -> Result<Expr> {
        match value.as_scalar() {
            Some(it) if it.ty().class() <= Class::Integer => Ok(it.element.clone().cast(Type::I64)),
            _ => self.invalid(format!("an integer is needed here, not {}", value.describe())),
        }
    }

    /// A shape, or one extent.
    pub(super) fn extents(&mut self, value: &Value<'a>) -> Result<Vec<Expr>> {
        let items =
            if value.as_scalar().is_some() { vec![value.clone()] } else { self.items(value)? };
        items.iter().map(|it| self.integer(it).map(|it| self.steady("size", it))).collect()
    }

    pub(super) fn known(&mut self, value: &Expr, what: &str) -> Result<i128> {
        self.facts.constant(value).map(Ok).unwrap_or_else(|| {
            let integers = value.nodes().filter(|it| it.ty().class() <= Class::Integer);
            let sources = integers.flat_map(|it| self.facts.sources(it)).collect();
            self.fail(Cause::Unknown(sources), format!("{what} has to be known in advance"))
        })
    }

    pub(super) fn known_integer(&mut self, value: &Value<'a>, what: &str) -> Result<i128> {
        let value = self.integer(value)?;
        self.known(&value, what)
    }

    /// A constant place among `count`, which may count from the end.
    pub(super) fn position(&mut self, key: &Value<'a>, count: usize) -> Result<usize> {
        let at = self.known_integer(key, "an axis, or an index into a tuple or list,")?;
        let count = count as i128;
        if !(-count..count).contains(&at) {
            return self.raise(&format!("the axis or index {at} is out of range"));
        }
        Ok(at.rem_euclid(count) as usize)
    }

    /// How many steps of `step`, which is positive, begin within `span`.
    pub(super) fn steps_within(&mut self, span: Expr, step: &Expr) -> Expr {
        let rounded = self.facts.reduce(span + step.clone() - 1);
        let count = self.facts.apply(Op::FloorDiv, rounded, step.clone());
        let count = self.facts.reduce(count);
        self.facts.apply(Op::Max, 0, count)
    }

    pub(super) fn length(&mut self, value: &Value<'a>) -> Result<Expr> {
        Ok(match value {
            Value::Array(array) if array.rank() > 0 => array.shape[0].clone(),
            Value::Range(bounds) => {
                let [start, stop, step] = <[Expr; 3]>::clone(bounds);
                let up = |this: &mut Self| this.steps_within(stop.clone() - &start, &step);
                let back = step.clone().under(Op::Neg);
                let down = |this: &mut Self| this.steps_within(start.clone() - &stop, &back);
                let ascends = step.clone().with(Op::Gt, 0);
                match self.is_positive(&step) {
                    Some(true) => up(self),
                    Some(false) => down(self),
                    None => Expr::new(Op::Select, vec![ascends, up(self), down(self)]),
                }
            }
            Value::Generator(it) => self.length(&it.source)?,
            Value::Zip(parts) if !parts.is_empty() => {
                let lengths: Vec<_> = parts.iter().map(|it| self.length(it)).try_collect()?;
                let least = |one, other| self.facts.apply(Op::Min, one, other);
                lengths.into_iter().reduce(least).unwrap_or(Expr::index(0))
            }
            _ if let Some(items) = value.members() => Expr::index(items.len() as i128),
            _ => return self.unsupported(format!("the items of {}", value.describe())),
        })
    }

    /// `at` is in range.
    pub(super) fn item(&mut self, value: &Value<'a>, at: Expr) -> Result<Value<'a>> {
        Ok(match value {
            Value::Array(array) => {
                let position: Vec<_> =
                    [at].into_iter().chain(super::value::axes(array.rank() - 1)).collect();
                array.rearranged(array.shape[1..].to_vec(), &position).into()
            }
            Value::Generator(it) => self.generated(it, at)?,
            Value::Range(bounds) => Value::python(neat(bounds[0].clone() + at * bounds[2].clone())),
            Value::Zip(parts) => {
                parts.iter().map(|it| self.item(it, at.clone())).collect::<Result<_>>()?
            }
            _ => self.member(&value.members().unwrap_or_default(), &Value::python(at))?,
        })
    }

    pub(super) fn items(&mut self, value: &Value<'a>) -> Result<Vec<Value<'a>>> {
        if let Value::Sparse(parts) = value
            && self.is_library()
        {
            return Ok(parts.to_vec());
        } else if let Some(items) = value.members() {
            return Ok(items);
        }
        (0..self.known_length(value)?).map(|at| self.item(value, Expr::index(at))).collect()
    }

    pub(super) fn known_length(&mut self, value: &Value<'a>) -> Result<i128> {
        let length = self.length(value)?;
        let length = self.known(&length, "the length of a tuple, list or comprehension")?;
        self.check_count(length).map(|()| length)
    }

    fn check_count(&self, count: i128) -> Result<()> {
        if count > MOST_ITEMS {
            return self.unsupported(format!("a tuple or list of {count} items"));
        }
        Ok(())
    }

    pub(super) fn subscript(&mut self, base: &Value<'a>, key: &Value<'a>) -> Result<Value<'a>> {
        match (base, key) {
            (Value::Array(array), _) => Ok(self.index(array, key, false)?.into()),
            (Value::Generator(it), _) if self.is_library() => {
                let at = self.integer(key)?;
                self.generated(it, at)
            }
            (Value::Path(path), _) if ["numpy.mgrid", "numpy.ogrid"].contains(&&**path) => {
                let Some(slices) = key.members() else {
                    return self.unsupported("a grid of one axis");
                };
                let ranges = slices.iter().map(|it| match it {
                    Value::Slice(parts) => Ok(parts.iter().cloned().collect()),
                    _ => self.unsupported("a grid of anything but slices"),
                });
                let ranges = ranges.collect::<Result<_>>()?;
                self.call_library("_grid", vec![ranges, Value::bool(path.ends_with("ogrid"))])
            }
            (Value::Tuple(_) | Value::List(_) | Value::Range(_), Value::Slice(slice)) => {
                let items = self.items(base)?;
                let (first, count, step) =
                    self.slice_span(slice, &Expr::index(items.len() as i128))?;
                let range =
                    Value::Range([first.clone(), first + count * step.clone(), step].into());
                let keys = self.items(&range)?;
                let picked = keys.iter().map(|it| self.member(&items, it)).try_collect()?;
                Ok(self.sequence_like(base, picked))
            }
            (Value::Tuple(_) | Value::List(_) | Value::Range(_), _) => {
                let items = self.items(base)?;
                self.member(&items, key)
            }
            _ => self.unsupported(format!("indexing {}", base.describe())),
        }
    }

    fn member(&mut self, items: &[Value<'a>], key: &Value<'a>) -> Result<Value<'a>> {
        let refusal = match self.position(key, items.len()) {
            Ok(at) => return Ok(items[at].clone()),
            Err(refusal) => refusal,
        };
        // Constants of one type are a table. For anything else, knowing the index serves better.
        let first = items.first().and_then(Value::as_scalar);
        let is_alike = |it: &Value| {
            let it = it.as_scalar().zip(first);
            it.is_some_and(|(it, first)| {
                (it.ty(), it.origin) == (first.ty(), first.origin) && it.element.is_constant()
            })
        };
        let Cause::Unknown(sources) = &refusal.cause else { return Err(refusal) };
        let Some(first) =
            first.filter(|_| items.iter().all(is_alike) && !self.can_specialize(sources))
        else {
            return Err(refusal);
        };
        let table = self.array(&items.iter().cloned().collect())?;
        let origin = if first.is_weak() { Origin::Python } else { Origin::Computed };
        Ok(Array { origin, ..self.index(&table, key, false)? }.into())
    }

    /// `+` and `*` where they join and repeat.
    pub(super) fn sequence_operator(
        &mut self,
        op: Operator,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Result<Option<Value<'a>>> {
        let is_count =
            |it: &Value| it.as_scalar().is_some_and(|it| it.ty().class() <= Class::Integer);
        let items = match (op, left.members(), right.members()) {
            (Operator::Add, Some(left), Some(right)) => [left, right].concat(),
            (Operator::Mult, None, Some(_)) if is_count(left) => {
                return self.sequence_operator(op, right, left);
            }
            (Operator::Mult, Some(items), None) if is_count(right) => {
                let count = self.known_integer(right, "the length of a tuple or list")?.max(0);
                self.check_count(count * items.len() as i128)?;
                let items: Vec<_> = items.into_iter().map(|it| self.settle(it)).collect();
                items.iter().cycle().take(items.len() * count as usize).cloned().collect()
            }
            _ => return Ok(None),
        };
        self.check_count(items.len() as i128)?;
        Ok(Some(self.sequence_like(left, items)))
    }

    pub(super) fn list_method(
        &mut self,
        list: &Value<'a>,
        name: &str,
        arguments: &[Value<'a>],
    ) -> Result<Value<'a>> {
        let (Value::List(list), [argument]) = (list, arguments) else {
            return self.invalid(format!("`.{name}` takes one argument"));
        };
        self.may_change(list)?;
        let items = if name == "extend" { self.items(argument)? } else { vec![argument.clone()] };
        let items: Vec<_> = items.into_iter().map(|it| self.settle(it)).collect();
        list.items.borrow_mut().extend(items);
        self.check_count(list.items.borrow().len() as i128).map(|()| Value::None)
    }
}
