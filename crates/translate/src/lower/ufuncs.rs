//! The table of element-wise functions, and calls of them by NumPy's and `math`'s names.

use super::value::{Arguments, Array, Origin, Value, spelled};
use super::{Lowerer, Result};
use crate::ir::{Class, Op, Type};

/// Which types a function takes, and in which it works.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    Any,
    NoBool,
    /// `bool` becomes `int8`.
    Numeric,
    Ordered,
    Bitwise,
    Shift,
    Logical,
    Comparison,
    /// Integers become `float64`.
    Quotient,
    /// Integers become the narrowest float that holds them.
    Real,
    RealOrComplex,
    /// Integers stay as they are.
    Rounding,
}

type Row = (&'static str, Op, Rule);

/// Each name in the row is also that of its function in `math.h`.
const SAME_IN_C: Op = Op::Math("");

const UNARY: &[Row] = &[
    ("negative", Op::Neg, Rule::NoBool),
    ("positive", Op::Cast, Rule::NoBool),
    ("abs absolute", Op::Abs, Rule::Any),
    ("fabs", Op::Abs, Rule::Real),
    ("square", Op::Square, Rule::Numeric),
    ("conj conjugate", Op::Conj, Rule::Numeric),
    ("invert bitwise_not bitwise_invert", Op::Not, Rule::Bitwise),
    ("logical_not", Op::Not, Rule::Logical),
    ("isnan", Op::IsNan, Rule::Any),
    ("floor ceil", SAME_IN_C, Rule::Rounding),
    ("trunc fix", Op::Math("trunc"), Rule::Rounding),
    ("rint cbrt exp2 expm1 log2 log10 log1p", SAME_IN_C, Rule::Real),
    ("sqrt exp log sin cos tan sinh cosh tanh", SAME_IN_C, Rule::RealOrComplex),
    ("arcsin asin", Op::Math("asin"), Rule::Real),
    ("arccos acos", Op::Math("acos"), Rule::Real),
    ("arctan atan", Op::Math("atan"), Rule::Real),
    ("arcsinh asinh", Op::Math("asinh"), Rule::Real),
    ("arccosh acosh", Op::Math("acosh"), Rule::Real),
    ("arctanh atanh", Op::Math("atanh"), Rule::Real),
    // Of `math` and `scipy.special`.
    ("erf erfc", SAME_IN_C, Rule::Real),
    ("gamma", Op::Math("tgamma"), Rule::Real),
    ("lgamma gammaln", Op::Math("lgamma"), Rule::Real),
];

const BINARY: &[Row] = &[
    ("add", Op::Add, Rule::Any),
    ("subtract", Op::Sub, Rule::NoBool),
    ("multiply", Op::Mul, Rule::Any),
    ("divide true_divide", Op::Div, Rule::Quotient),
    ("floor_divide", Op::FloorDiv, Rule::Numeric),
    ("remainder mod", Op::Mod, Rule::Numeric),
    ("power pow", Op::Pow, Rule::Numeric),
    ("minimum", Op::Min, Rule::Ordered),
    ("maximum", Op::Max, Rule::Ordered),
    ("fmin fmax fmod hypot copysign", SAME_IN_C, Rule::Real),
    ("arctan2 atan2", Op::Math("atan2"), Rule::Real),
    ("bitwise_and", Op::BitAnd, Rule::Bitwise),
    ("bitwise_or", Op::BitOr, Rule::Bitwise),
    ("bitwise_xor", Op::BitXor, Rule::Bitwise),
    ("left_shift", Op::ShiftLeft, Rule::Shift),
    ("right_shift", Op::ShiftRight, Rule::Shift),
    ("logical_and", Op::BitAnd, Rule::Logical),
    ("logical_or", Op::BitOr, Rule::Logical),
    ("logical_xor", Op::BitXor, Rule::Logical),
    ("less", Op::Lt, Rule::Comparison),
    ("less_equal", Op::Le, Rule::Comparison),
    ("greater", Op::Gt, Rule::Comparison),
    ("greater_equal", Op::Ge, Rule::Comparison),
    ("equal", Op::Eq, Rule::Comparison),
    ("not_equal", Op::Ne, Rule::Comparison),
];

/// One row for each name.
fn rows(table: &[Row]) -> impl Iterator<Item = Row> {
    table.iter().flat_map(|&(names, op, rule)| {
        names.split(' ').map(move |it| (it, if op == SAME_IN_C { Op::Math(it) } else { op }, rule))
    })
}

fn find(table: &[Row], name: &str) -> Option<(Op, Rule)> {
    rows(table).find(|it| it.0 == name).map(|it| (it.1, it.2))
}

pub(super) fn named(name: &str) -> Option<(Op, Rule)> {
    find(BINARY, name).or_else(|| find(UNARY, name))
}

pub(super) fn name_of(op: Op, rule: Rule) -> &'static str {
    rows(UNARY).chain(rows(BINARY)).find(|it| (it.1, it.2) == (op, rule)).map_or("", |it| it.0)
}

impl Rule {
    /// The error goes between the function and the type that is not supported.
    pub(super) fn working_type(
        self,
        op: Op,
        common: Type,
    ) -> std::result::Result<Type, &'static str> {
        const NOT_TAKEN: &str = "of";
        Ok(match (self, common.class()) {
            (Self::Logical, _) => Type::Bool,
            (Self::NoBool, Class::Bool) => return Err(NOT_TAKEN),
            (Self::Numeric | Self::Shift, Class::Bool) => Type::I8,
            (Self::Bitwise | Self::Shift, Class::Real | Class::Complex) => return Err(NOT_TAKEN),
            (Self::Ordered | Self::Real | Self::Rounding, Class::Complex) => return Err(NOT_TAKEN),
            (_, Class::Complex)
                if matches!(op, Op::FloorDiv | Op::Mod | Op::Lt | Op::Le | Op::Gt | Op::Ge) =>
            {
                return Err(NOT_TAKEN);
            }
            (Self::Quotient, Class::Bool | Class::Integer) => Type::F64,
            (Self::Real, Class::Bool | Class::Integer)
                if matches!(op, Op::Math("fmin" | "fmax" | "fmod")) =>
            {
                return Err(NOT_TAKEN);
            }
            (Self::Real | Self::RealOrComplex, _) if common.bits() == 8 => {
                return Err("in float16, which NumPy uses for");
            }
            (Self::Real | Self::RealOrComplex, _) => common.promote(Type::F32),
            _ => common,
        })
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn call_elementwise(
        &mut self,
        path: &str,
        mut arguments: Arguments<'a>,
    ) -> Result<Value<'a>> {
        let shown = spelled(path);
        let (owner, name) = path.rsplit_once('.').unwrap_or_default();
        if let Some(ufunc) = owner.strip_prefix("numpy.").filter(|it| find(BINARY, it).is_some()) {
            let receiver = [Value::Path(owner.into()), Value::Text(ufunc.into())];
            arguments.positional.splice(0..0, receiver);
            return self.call_known(&format!("ufunc_{name}"), &shown, arguments);
        }
        let is_python = ["math", "cmath"].contains(&owner);
        let is_known =
            is_python && name != "remainder" || ["numpy", "scipy.special"].contains(&owner);
        let arity = if find(UNARY, name).is_some() { 1 } else { 2 };
        let Some((op, rule)) = named(name).filter(|_| is_known) else {
            return self.unsupported(format!("`{shown}`"));
        };
        let count = arguments.positional.len();
        if let Some((keyword, _)) = arguments.named.first() {
            return self.unsupported(format!("the argument `{keyword}` of `{shown}`"));
        } else if count != arity {
            return self.unsupported(format!("`{shown}` with {count} arguments"));
        }
        let operand = |it| match owner {
            "math" if rule == Rule::Rounding => self.scalar(it),
            "math" => Ok(self.scalar(it)?.cast(Type::F64)),
            "cmath" => Ok(self.scalar(it)?.cast(Type::C128)),
            _ => self.array(it),
        };
        let operands = arguments.positional.iter().map(operand).collect::<Result<_>>()?;
        let result = self.elementwise(op, rule, operands, false)?;
        if !is_python {
            return Ok(result.into());
        }
        let element =
            if rule == Rule::Rounding { result.element.cast(Type::I64) } else { result.element };
        Ok(Array::scalar(element, Origin::Python).into())
    }
}
