//! Python's arithmetic, with an error wherever a result leaves `i64` or stops being finite.

use std::cmp::Ordering;

use ruff_python_ast::{BoolOp, CmpOp, Operator, UnaryOp};

use super::tree::Node;
use crate::Number::{Bool, Float, Int};
use crate::{Bindings, Number};

const OVERFLOW: &str = "a result is out of range";

pub(super) fn number(node: &Node, bindings: &Bindings) -> Result<Number, String> {
    let value = |node| number(node, bindings);
    match node {
        Node::Number(number) => Ok(*number),
        Node::Name(name) => {
            bindings.get(name).copied().ok_or_else(|| format!("`{name}` has no value"))
        }
        Node::List(_) => Err("a list stands where a number must".into()),
        Node::Unary(UnaryOp::Not, operand) => Ok(Bool(!value(operand)?.is_true())),
        Node::Unary(UnaryOp::USub, operand) => arithmetic(Operator::Mult, Int(-1), value(operand)?),
        Node::Unary(_, operand) => arithmetic(Operator::Mult, Int(1), value(operand)?),
        Node::Binary(op, operands) => arithmetic(*op, value(&operands[0])?, value(&operands[1])?),
        Node::Logic(op, operands) => {
            let mut last = Bool(false);
            for operand in operands {
                last = value(operand)?;
                if last.is_true() == (*op == BoolOp::Or) {
                    break;
                }
            }
            Ok(last)
        }
        Node::Compare(ops, operands) => {
            for (op, pair) in ops.iter().zip(operands.windows(2)) {
                if !holds(*op, value(&pair[0])?, &pair[1], bindings)? {
                    return Ok(Bool(false));
                }
            }
            Ok(Bool(true))
        }
        Node::Conditional(parts) => value(&parts[if value(&parts[0])?.is_true() { 1 } else { 2 }]),
        Node::Call(function, arguments) => call(function, arguments, bindings),
    }
}

fn numbers(nodes: &[Node], bindings: &Bindings) -> Result<Vec<Number>, String> {
    nodes.iter().map(|node| number(node, bindings)).collect()
}

fn list(node: &Node, bindings: &Bindings) -> Result<Vec<Number>, String> {
    match node {
        Node::List(items) => numbers(items, bindings),
        _ => Err("a number stands where a list must".into()),
    }
}

/// Both as integers, unless either is a float.
fn integers(left: Number, right: Number) -> Option<(i64, i64)> {
    match (left, right) {
        (Float(_), _) | (_, Float(_)) => None,
        _ => left.as_int().zip(right.as_int()),
    }
}

fn order(left: Number, right: Number) -> Ordering {
    match integers(left, right) {
        Some((left, right)) => left.cmp(&right),
        None => left.as_f64().partial_cmp(&right.as_f64()).unwrap_or(Ordering::Greater),
    }
}

fn holds(op: CmpOp, left: Number, right: &Node, bindings: &Bindings) -> Result<bool, String> {
    if matches!(op, CmpOp::In | CmpOp::NotIn) {
        let found = list(right, bindings)?.into_iter().any(|item| order(left, item).is_eq());
        return Ok(found == (op == CmpOp::In));
    }
    let ordering = order(left, number(right, bindings)?);
    Ok(match op {
        CmpOp::Lt => ordering.is_lt(),
        CmpOp::LtE => ordering.is_le(),
        CmpOp::Gt => ordering.is_gt(),
        CmpOp::GtE => ordering.is_ge(),
        CmpOp::NotEq => ordering.is_ne(),
        _ => ordering.is_eq(),
    })
}

fn arithmetic(op: Operator, left: Number, right: Number) -> Result<Number, String> {
    if matches!(op, Operator::Div | Operator::FloorDiv | Operator::Mod) && !right.is_true() {
        return Err("division by zero".into());
    }
    if op == Operator::LShift && integers(left, right).is_none_or(|(_, places)| places < 0) {
        return Err("`<<` takes whole numbers, and no negative count".into());
    }
    let leaves_integers = op == Operator::Div || (op == Operator::Pow && right.as_f64() < 0.0);
    let result = match integers(left, right) {
        Some((left, right)) if !leaves_integers => {
            on_integers(op, left.into(), right.into()).map(Int)
        }
        _ => Some(on_floats(op, left.as_f64(), right.as_f64()))
            .filter(|it| it.is_finite())
            .map(Float),
    };
    result.ok_or_else(|| OVERFLOW.into())
}

fn on_integers(op: Operator, left: i128, right: i128) -> Option<i64> {
    // Python's remainder takes the sign of the divisor.
    let remainder = || (left % right + right) % right;
    let wide = match op {
        Operator::Add => left + right,
        Operator::Sub => left - right,
        Operator::Mult => left * right,
        Operator::Mod => remainder(),
        Operator::FloorDiv => (left - remainder()) / right,
        Operator::LShift => left.checked_mul(2_i128.checked_pow(right.try_into().ok()?)?)?,
        _ => left.checked_pow(right.try_into().ok()?)?,
    };
    wide.try_into().ok()
}

fn on_floats(op: Operator, left: f64, right: f64) -> f64 {
    let truncated = left % right;
    let wraps = truncated != 0.0 && (truncated < 0.0) != (right < 0.0);
    let remainder = if wraps { truncated + right } else { truncated };
    match op {
        Operator::Add => left + right,
        Operator::Sub => left - right,
        Operator::Mult => left * right,
        Operator::Div => left / right,
        Operator::Mod => remainder,
        Operator::FloorDiv => ((left - remainder) / right).round(),
        _ => left.powf(right),
    }
}

fn call(function: &str, arguments: &[Node], bindings: &Bindings) -> Result<Number, String> {
    let values = match (function, arguments) {
        ("min" | "max" | "len", [only]) => list(only, bindings)?,
        _ => numbers(arguments, bindings)?,
    };
    let whole = |number: Number| number.as_int().map(Int).ok_or_else(|| OVERFLOW.to_owned());
    let first_extreme = |beats: Ordering| {
        let pick = |best, next| {
            if order(next, best) == beats { next } else { best }
        };
        values.iter().copied().reduce(pick).ok_or_else(|| format!("`{function}` of nothing"))
    };
    match (function, values.as_slice()) {
        ("min", _) => first_extreme(Ordering::Less),
        ("max", _) => first_extreme(Ordering::Greater),
        ("len", _) if arguments.len() == 1 => Ok(Int(values.len() as i64)),
        ("bool", [value]) => Ok(Bool(value.is_true())),
        ("float", [value]) => Ok(Float(value.as_f64())),
        ("abs", [value]) => {
            arithmetic(Operator::Mult, Int(if value.as_f64() < 0.0 { -1 } else { 1 }), *value)
        }
        ("int", [Float(value)]) => whole(Float(value.trunc())),
        ("isqrt", [Int(value)]) => Ok(Int(value.checked_isqrt().unwrap_or(-1))),
        ("round", [Float(value)]) => whole(Float(value.round_ties_even())),
        ("int" | "round", [value]) => whole(*value),
        _ => Err(format!("`{function}` takes one argument")),
    }
}
