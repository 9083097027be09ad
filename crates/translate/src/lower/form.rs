//! What the values that a name has on several paths have in common.

use std::rc::Rc;

use super::value::{Array, Origin, Value};
use crate::ir::{Expr, Stmt, Type};

/// How many variables and buffers there were before the paths parted.
pub(super) type Horizon = (usize, usize);

pub(super) struct Join<'a> {
    pub(super) names: Vec<&'a str>,
    /// How to get there.
    pub(super) jump: Option<Stmt>,
    pub(super) edges: Vec<Edge<'a>>,
    pub(super) horizon: Horizon,
}

pub(super) struct Edge<'a> {
    pub(super) hole: usize,
    /// One for each name, then the result of a call or an expression.
    pub(super) values: Vec<Option<Value<'a>>>,
    pub(super) forms: Vec<Form<'a>>,
}

#[derive(Clone)]
pub(super) enum Form<'a> {
    Unbound,
    Scalar(Number),
    /// An extent is `None` where it varies.
    Array(Type, Vec<Option<Expr>>),
    /// One and the same view, whose elements may change.
    View(Rc<Array>),
    Tuple(Vec<Form<'a>>),
    Known(Value<'a>),
    Conflict,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Number {
    pub(super) ty: Type,
    pub(super) origin: Origin,
    /// 0 or -1, where a counter starts, if the value is known not to be below that.
    pub(super) least: Option<i128>,
}

impl<'a> Form<'a> {
    pub(super) fn of_array(array: &Array) -> Self {
        Self::Array(array.ty(), array.shape.iter().cloned().map(Some).collect())
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar(one), Self::Scalar(other)) => one == other,
            (Self::Array(ty, shape), Self::Array(other, its)) => (ty, shape) == (other, its),
            (Self::Tuple(one), Self::Tuple(other)) => one.iter().zip(other).all(|it| it.0.is(it.1)),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

pub(super) fn is_old(expr: &Expr, (vars, buffers): Horizon) -> bool {
    !expr.contains(&|it| match it {
        Expr::Var(var) => var.id >= vars,
        Expr::Load(access) => access.buffer.id >= buffers,
        _ => false,
    })
}

/// Whether it is made of nothing that only one path has.
pub(super) fn is_older(value: &Value, horizon: Horizon) -> bool {
    let all = |items: &[Value]| items.iter().all(|it| is_older(it, horizon));
    match value {
        Value::Array(it) => it.shape.iter().chain([&it.element]).all(|it| is_old(it, horizon)),
        Value::Tuple(items) | Value::Zip(items) | Value::Sparse(items) => all(items),
        Value::List(list) => all(&list.items.borrow()),
        Value::Slice(parts) => all(&parts[..]),
        Value::Range(bounds) => bounds.iter().all(|it| is_old(it, horizon)),
        Value::Generator(_) | Value::Grid(_) | Value::Method(_) => false,
        _ => true,
    }
}
