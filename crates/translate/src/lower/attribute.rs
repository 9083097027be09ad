//! Attributes of arrays, types and modules.

use std::f64::consts;
use std::rc::Rc;

use super::integers::python_int;
use super::value::{Array, Origin, Value, axes};
use super::{Lowerer, Result};
use crate::ir::{Class, Expr, Op, Type};

/// Those that are the NumPy function of the same name.
const METHODS: [&str; 25] = [
    "all", "any", "argmax", "argmin", "argsort", "clip", "cumprod", "cumsum", "diagonal", "dot",
    "max", "mean", "min", "nonzero", "prod", "ravel", "repeat", "round", "squeeze", "std", "sum",
    "swapaxes", "take", "trace", "var",
];

impl<'a> Lowerer<'a> {
    /// A constant or a type where the dotted name is one.
    pub(super) fn resolve(&self, path: &str) -> Value<'a> {
        let real = |value| Value::python(Expr::real(value, Type::F64));
        if let Some(ty) = self.kernel.type_aliases.get(path) {
            return Value::Type(*ty);
        }
        match path.split_once('.').unwrap_or(("", path)) {
            ("numpy" | "math" | "cmath", "pi") => real(consts::PI),
            ("numpy" | "math" | "cmath", "e") => real(consts::E),
            ("math", "tau") => real(consts::TAU),
            ("numpy" | "math", "inf") => real(f64::INFINITY),
            ("numpy" | "math", "nan") => real(f64::NAN),
            ("numpy", "newaxis") => Value::None,
            ("numpy", name) if let Some(ty) = type_named(name) => Value::Type(ty),
            ("", "Ellipsis") => Value::Ellipsis,
            ("", "__name__") => Value::Text("kernel".into()),
            _ => Value::Path(path.into()),
        }
    }

    pub(super) fn dtype(&self, value: &Value<'a>) -> Result<Type> {
        let ty = match value {
            Value::Type(ty) => Some(*ty),
            Value::None => Some(Type::F64),
            Value::Path(name) | Value::Text(name) => match &**name {
                "int" => Some(Type::I64),
                "float" => Some(Type::F64),
                "complex" => Some(Type::C128),
                name => type_named(name),
            },
            _ => None,
        };
        ty.map_or_else(|| self.unsupported(format!("{} as a type", value.describe())), Ok)
    }

    pub(super) fn attribute(&mut self, base: &Value<'a>, name: &'a str) -> Result<Value<'a>> {
        let method = || Value::Method(Rc::new((base.clone(), name)));
        Ok(match (base, name) {
            (Value::Path(path), _) => self.resolve(&format!("{path}.{name}")),
            (Value::Array(it), "shape") => Value::numbers(&it.shape),
            (Value::Array(it), "ndim") => Value::int(it.rank()),
            (Value::Array(it), "size") => Value::python(Expr::product(&it.shape)),
            (Value::Array(it), "dtype") => Value::Type(it.ty()),
            (Value::Array(it), "itemsize") => Value::int(it.ty().bits() as usize / 8),
            (Value::Array(it), "T") => {
                let position: Vec<_> = axes(it.rank()).into_iter().rev().collect();
                it.rearranged(it.shape.iter().rev().cloned().collect(), &position).into()
            }
            (Value::Array(it), "real") => self.part(it, Op::RealPart).into(),
            (Value::Array(it), "imag") => self.part(it, Op::ImagPart).into(),
            (Value::Array(_), _) if METHODS.contains(&name) => method(),
            (Value::Array(_), _) if self.library(&format!("array_{name}")).is_some() => method(),
            (Value::List(_), "append" | "extend") => method(),
            (Value::Sparse(parts), "shape") => parts[1].clone(),
            (Value::Sparse(parts), "dtype") => self.attribute(&parts[2], name)?,
            (Value::Sparse(_), "T") => self.call_library("sparse_transpose", vec![base.clone()])?,
            (Value::Sparse(_), _) if self.library(&format!("sparse_{name}")).is_some() => method(),
            (Value::Type(_), "type") => base.clone(),
            (Value::Type(ty), "kind") if ty.is_unsigned() => Value::Text("u".into()),
            (Value::Type(ty), "kind") => {
                Value::Text(["b", "i", "f", "c"][ty.class() as usize].into())
            }
            // `np.finfo` and `np.iinfo` give the type itself.
            (Value::Type(ty), _) if let Some(limit) = limit(*ty, name) => limit.into(),
            _ => return self.unsupported(format!("`.{name}` of {}", base.describe())),
        })
    }

    fn part(&mut self, array: &Array, op: Op) -> Array {
        let element = match (array.ty().class(), op) {
            (Class::Complex, _) => array.element.clone().under(op),
            (_, Op::RealPart) => return array.clone(),
            _ => Expr::number(0, array.ty()),
        };
        let part = Array::computed(array.shape.clone(), element);
        match array.viewed() {
            Some(buffer) => self.copied_for_view(&part, Some(buffer)),
            None if array.is_weak() => Array { origin: Origin::Python, ..part },
            None => part,
        }
    }
}

fn type_named(name: &str) -> Option<Type> {
    match name {
        "bool_" => Some(Type::Bool),
        "intc" => Some(Type::I32),
        "int_" | "intp" | "longlong" => Some(Type::I64),
        "uint" | "uintp" => Some(Type::U64),
        "single" => Some(Type::F32),
        "double" => Some(Type::F64),
        "cdouble" => Some(Type::C128),
        _ => Type::from_numpy_name(name),
    }
}

fn limit(ty: Type, name: &str) -> Option<Array> {
    if ty.is_integer() {
        let (low, high) = ty.limits();
        let value = [("min", low), ("max", high)].into_iter().find(|it| it.0 == name)?.1;
        return Some(Array::scalar(python_int(value), Origin::Python));
    }
    let (single, double) = match name {
        "eps" => (f32::EPSILON, f64::EPSILON),
        "tiny" | "smallest_normal" => (f32::MIN_POSITIVE, f64::MIN_POSITIVE),
        "min" => (f32::MIN, f64::MIN),
        "max" => (f32::MAX, f64::MAX),
        _ => return None,
    };
    let value = if ty.part() == Type::F32 { single.into() } else { double };
    Some(Array::computed(Vec::new(), Expr::real(value, ty.part())))
}
