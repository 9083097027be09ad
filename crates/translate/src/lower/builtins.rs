//! Python's built-in functions, but for those in `library/python.py`.

use itertools::Itertools;

use super::sequence::is_known;
use super::value::{Arguments, Array, Origin, Value};
use super::{Lowerer, Result};
use crate::ir::{Class, Expr, Op, Type};

impl<'a> Lowerer<'a> {
    pub(super) fn builtin(
        &mut self,
        name: &str,
        mut arguments: Arguments<'a>,
    ) -> Result<Value<'a>> {
        // It only adds an error.
        arguments.named.retain(|it| (name, it.0) != ("zip", "strict"));
        if let Some((keyword, _)) = arguments.named.first() {
            return self.unsupported(format!("the argument `{keyword}` of `{name}`"));
        }
        let none = || Value::None;
        Ok(match (name, &arguments.positional[..]) {
            ("range", bounds @ ([_] | [_, _] | [_, _, _])) => self.range(bounds)?,
            ("len", [value]) => Value::python(self.length(value)?),
            ("zip", parts) => Value::Zip(parts.into()),
            ("slice", [stop]) => self.slice([none(), stop.clone(), none()])?,
            ("slice", [start, stop]) => self.slice([start.clone(), stop.clone(), none()])?,
            ("slice", parts) if let Some(all) = parts.as_array() => self.slice(all.clone())?,
            ("tuple" | "list", source @ ([] | [_])) => {
                let items = source.first().map_or(Ok(Vec::new()), |it| self.items(it))?;
                if name == "list" { self.list(items) } else { items.into_iter().collect() }
            }
            ("reversed", [range @ Value::Range(bounds)]) => {
                let length = self.length(range)?;
                let last = self.item(range, length - 1)?;
                let back = bounds[2].clone().under(Op::Neg);
                self.range(&[last, Value::python(bounds[0].clone() + &back), Value::python(back)])?
            }
            ("reversed", [value]) => {
                let backwards = self.slice([none(), none(), Value::python(Expr::index(-1))])?;
                self.subscript(value, &backwards)?
            }
            ("bool", [value]) => Value::python(self.truth(value)?),
            ("float", [Value::Text(text)]) if let Ok(value) = text.trim().parse() => {
                Value::python(Expr::real(value, Type::F64))
            }
            ("int", [value]) if value.as_scalar().is_some_and(|it| it.ty() == Type::U64) => {
                Value::python(self.scalar(value)?.element)
            }
            ("int" | "float" | "complex", [value]) => {
                let ty = self.dtype(&Value::Path(name.into()))?;
                Value::python(self.scalar(value)?.element.cast(ty))
            }
            ("complex", parts @ [_, _]) => {
                let parts: Vec<_> = parts.iter().map(|it| self.scalar(it)).try_collect()?;
                if parts.iter().any(|it| it.ty().class() == Class::Complex) {
                    return self.unsupported("`complex` of two complex numbers");
                }
                let parts = parts.into_iter().map(|it| it.element.cast(Type::F64));
                Value::python(Expr::new(Op::Complex, parts.collect()))
            }
            ("abs", [value]) => self.operator("absolute", &[value])?,
            ("min" | "max", [values @ (Value::Array(_) | Value::Generator(_))])
                if !is_known(values) =>
            {
                self.call_library("_fold", vec![Value::Path(name.into()), values.clone()])?
            }
            ("min" | "max", [values]) => {
                let values = self.items(values)?;
                self.extreme(name, &values)?
            }
            ("min" | "max", values) => self.extreme(name, values)?,
            ("isinstance", [value, classes]) => Value::bool(self.is_instance(value, classes)?),
            _ => return self.unsupported(format!("`{name}`")),
        })
    }

    fn range(&mut self, given: &[Value<'a>]) -> Result<Value<'a>> {
        let mut bounds = [0, 0, 1].map(Expr::index);
        let first = usize::from(given.len() == 1);
        for (at, value) in given.iter().enumerate() {
            let bound = self.integer(value)?;
            bounds[first + at] = self.steady(["start", "stop", "step"][first + at], bound);
        }
        self.expect_that(&bounds[2], Op::Ne, 0, "a range's step is zero")?;
        Ok(Value::Range(bounds.into()))
    }

    fn extreme(&mut self, name: &str, values: &[Value<'a>]) -> Result<Value<'a>> {
        let values: Vec<_> = values.iter().map(|it| self.scalar(it)).try_collect()?;
        if values.iter().any(|it| it.ty().class() == Class::Complex) {
            return self.raise("complex numbers have no order");
        }
        let Some((first, rest)) = values.split_first() else {
            return self.raise(&format!("`{name}` of nothing"));
        };
        let best = rest.iter().try_fold(first.clone(), |best, next| {
            let Some((both, origin)) = self.either([&best, next]) else {
                return self.unsupported(format!("`{name}` of a uint64 and a negative integer"));
            };
            let op = match (name, both[0].ty().class()) {
                ("min", Class::Real) => Op::Lesser,
                ("max", Class::Real) => Op::Greater,
                ("min", _) => Op::Min,
                _ => Op::Max,
            };
            Ok(Array::scalar(self.operate(op, both.into(), true), origin))
        });
        best.map(Value::from)
    }

    fn is_instance(&self, value: &Value<'a>, classes: &Value<'a>) -> Result<bool> {
        self.refuse_foreign(value)?;
        let number = value.as_scalar();
        let python = number.filter(|it| it.is_weak()).map(|it| it.ty().class());
        let numpy = number.filter(|it| it.origin != Origin::Python).map(Array::ty);
        let class = match classes {
            Value::Tuple(all) => {
                return all
                    .iter()
                    .try_fold(false, |any, it| Ok(any || self.is_instance(value, it)?));
            }
            Value::Type(ty) => return Ok(numpy == Some(*ty)),
            Value::Path(path) => &**path,
            _ => "",
        };
        Ok(match class {
            "bool" => python == Some(Class::Bool),
            "int" => matches!(python, Some(Class::Bool | Class::Integer)),
            "float" => python == Some(Class::Real) || numpy == Some(Type::F64),
            "complex" => python == Some(Class::Complex) || numpy == Some(Type::C128),
            "numpy.integer" => numpy.is_some_and(Type::is_integer),
            "numpy.floating" => numpy.is_some_and(|it| it.class() == Class::Real),
            "numpy.number" => numpy.is_some_and(|it| it != Type::Bool),
            "numpy.ndarray" => value.as_array().is_some_and(|it| it.rank() > 0),
            "tuple" => matches!(value, Value::Tuple(_)),
            "list" => matches!(value, Value::List(_)),
            "range" => matches!(value, Value::Range(_)),
            "str" => matches!(value, Value::Text(_)),
            "slice" => matches!(value, Value::Slice(_)),
            _ => return self.unsupported(format!("`isinstance` with {}", classes.describe())),
        })
    }
}
