//! Finds the form of a value, and one form that covers several.

use super::Lowerer;
use super::form::{Form, Horizon, Join, Number, is_old, is_older};
use super::value::{Array, Origin, Value};
use crate::ir::{Class, Expr, Type};

fn widen_numbers(one: Number, other: Number) -> Option<Number> {
    let (ty, origin) = common_scalar((one.ty, one.origin), (other.ty, other.origin));
    let least = one.least.min(other.least);
    if ty == Type::U64 && least != Some(0) { None } else { Some(Number { ty, origin, least }) }
}

/// One type for a number that has either.
fn common_scalar(one: (Type, Origin), other: (Type, Origin)) -> (Type, Origin) {
    let narrow = |(ty, origin): (Type, Origin)| match origin {
        Origin::Unsettled(narrow) => Some(narrow).filter(|it| *it != Type::Bool),
        Origin::Python => None,
        _ => Some(ty).filter(|it| it.is_integer() && *it != Type::I64),
    };
    let ty = one.0.promote(other.0);
    let is_python = |it: (Type, Origin)| matches!(it.1, Origin::Python | Origin::Unsettled(_));
    let is_widest = |it: (Type, Origin)| !is_python(it) && it.0 == ty;
    let are_whole = one.0.is_integer() && other.0.is_integer();
    let narrowest = narrow(one).into_iter().chain(narrow(other)).min();
    match narrowest {
        _ if one == other => one,
        _ if ty == Type::Bool && is_python(one) | is_python(other) => (ty, Origin::Unsettled(ty)),
        None if are_whole && !ty.is_integer() && is_python(one) && is_python(other) => {
            (Type::U64, Origin::Python)
        }
        _ if are_whole && !ty.is_integer() => (Type::U64, Origin::Unsettled(Type::U64)),
        Some(Type::I32) if ty == Type::I64 && (is_widest(one) || is_widest(other)) => {
            (ty, Origin::Computed)
        }
        Some(narrow) if ty.is_integer() => (ty.max(Type::I64), Origin::Unsettled(narrow)),
        _ if is_widest(one) || is_widest(other) => (ty, Origin::Computed),
        _ if is_python(one) || is_python(other) => (ty, Origin::Python),
        _ => (ty, Origin::Computed),
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn form(&mut self, value: Option<&Value<'a>>, horizon: Horizon) -> Form<'a> {
        let is_shared = value.is_some_and(|it| is_older(it, horizon));
        match value {
            None => Form::Unbound,
            Some(Value::Array(it)) if it.rank() == 0 => Form::Scalar(self.number_form(it)),
            Some(Value::Array(it)) if it.origin == Origin::View && is_shared => {
                Form::View(it.clone())
            }
            Some(Value::Array(it)) => Form::of_array(it),
            Some(Value::Tuple(items)) => {
                Form::Tuple(items.iter().map(|it| self.form(Some(it), horizon)).collect())
            }
            Some(other) if is_shared => Form::Known(other.clone()),
            Some(_) => Form::Conflict,
        }
    }

    fn number_form(&mut self, number: &Array) -> Number {
        let is_whole = number.ty().class() <= Class::Integer;
        let least =
            [0, -1].into_iter().find(|&it| is_whole && self.facts.at_least(&number.element, it));
        let is_huge = number.element.as_int() > Some(u64::MAX.into());
        let ty = if is_huge { Type::F64 } else { number.ty() };
        Number { ty, origin: number.origin, least }
    }

    /// The two in a type that holds either, and the origin of a value that is one of them.
    pub(super) fn either(&mut self, numbers: [&Array; 2]) -> Option<([Expr; 2], Origin)> {
        let [one, other] = numbers.map(|it| self.number_form(it));
        let Number { ty, origin, .. } = widen_numbers(one, other)?;
        Some((numbers.map(|it| it.element.clone().cast(ty)), origin))
    }

    /// The form that covers both. Extents in it are valid before the paths part.
    pub(super) fn widen(&mut self, join: &Join, one: &Form<'a>, other: &Form<'a>) -> Form<'a> {
        match (one, other) {
            (Form::Unbound, Form::Unbound) => Form::Unbound,
            (Form::Unbound, it) | (it, Form::Unbound) => self.widen(join, it, it),
            (Form::View(view), Form::View(other)) if view == other => one.clone(),
            (Form::View(view), _) => self.widen(join, &Form::of_array(view), other),
            (_, Form::View(view)) => self.widen(join, one, &Form::of_array(view)),
            (Form::Scalar(one), Form::Scalar(other)) => {
                widen_numbers(*one, *other).map_or(Form::Conflict, Form::Scalar)
            }
            (Form::Array(ty, one), Form::Array(its_type, other)) if one.len() == other.len() => {
                // Widening from or to anything narrower would change how later steps round or wrap.
                let is_exact = |it: &Type| matches!(it, Type::I64 | Type::F64 | Type::C128);
                if ty != its_type && !(is_exact(ty) && is_exact(its_type)) {
                    return Form::Conflict;
                }
                let extents = one.iter().zip(other).map(|(one, other)| {
                    let (one, other) = (one.as_ref()?, other.as_ref()?);
                    let old = [one, other].into_iter().find(|it| is_old(it, join.horizon))?;
                    self.facts.equal(one, other).then(|| old.clone())
                });
                Form::Array(ty.promote(*its_type), extents.collect())
            }
            (Form::Tuple(one), Form::Tuple(other)) if one.len() == other.len() => {
                Form::Tuple(one.iter().zip(other).map(|it| self.widen(join, it.0, it.1)).collect())
            }
            (Form::Known(value), Form::Known(other)) if value.is(other) => one.clone(),
            _ => Form::Conflict,
        }
    }
}
