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

const UNARY: &[(&str, Op, Rule)] = &[
    ("negative", Op::Neg, Rule::NoBool),
    ("positive", Op::Cast, Rule::NoBool),
    ("abs absolute", Op::Abs, Rule::Any),
    ("fabs", Op::Abs, Rule::Real),
    ("square", Op::Square, Rule::Numeric),
    ("conj conjugate", Op::Conj, Rule::Numeric),
    ("invert bitwise_not bitwise_invert", Op::Not, Rule::Bitwise),
    ("logical_not", Op::Not, Rule::Logical),
    ("isnan", Op::IsNan, Rule::Any),
    ("floor", Op::Math("floor"), Rule::Rounding),
    ("ceil", Op::Math("ceil"), Rule::Rounding),
    ("trunc fix", Op::Math("trunc"), Rule::Rounding),
    ("rint", Op::Math("rint"), Rule::Real),
    ("sqrt", Op::Math("sqrt"), Rule::RealOrComplex),
    ("cbrt", Op::Math("cbrt"), Rule::Real),
    ("exp", Op::Math("exp"), Rule::RealOrComplex),
    ("exp2", Op::Math("exp2"), Rule::Real),
    ("expm1", Op::Math("expm1"), Rule::Real),
    ("log", Op::Math("log"), Rule::RealOrComplex),
    ("log2", Op::Math("log2"), Rule::Real),
    ("log10", Op::Math("log10"), Rule::Real),
    ("log1p", Op::Math("log1p"), Rule::Real),
    ("sin", Op::Math("sin"), Rule::RealOrComplex),
    ("cos", Op::Math("cos"), Rule::RealOrComplex),
    ("tan", Op::Math("tan"), Rule::RealOrComplex),
    ("sinh", Op::Math("sinh"), Rule::RealOrComplex),
    ("cosh", Op::Math("cosh"), Rule::RealOrComplex),
    ("tanh", Op::Math("tanh"), Rule::RealOrComplex),
    ("arcsin asin", Op::Math("asin"), Rule::Real),
    ("arccos acos", Op::Math("acos"), Rule::Real),
    ("arctan atan", Op::Math("atan"), Rule::Real),
    ("arcsinh asinh", Op::Math("asinh"), Rule::Real),
    ("arccosh acosh", Op::Math("acosh"), Rule::Real),
    ("arctanh atanh", Op::Math("atanh"), Rule::Real),
    // Of `math` and `scipy.special`.
    ("erf", Op::Math("erf"), Rule::Real),
    ("erfc", Op::Math("erfc"), Rule::Real),
    ("gamma", Op::Math("tgamma"), Rule::Real),
    ("lgamma gammaln", Op::Math("lgamma"), Rule::Real),
];

const BINARY: &[(&str, Op, Rule)] = &[
    ("add", Op::Add, Rule::Any),
    ("subtract", Op::Sub, Rule::NoBool),
    ("multiply", Op::Mul, Rule::Any),
    ("divide true_divide", Op::Div, Rule::Quotient),
    ("floor_divide", Op::FloorDiv, Rule::Numeric),
    ("remainder mod", Op::Mod, Rule::Numeric),
    ("power pow", Op::Pow, Rule::Numeric),
    ("minimum", Op::Min, Rule::Ordered),
    ("maximum", Op::Max, Rule::Ordered),
    ("fmin", Op::Math("fmin"), Rule::Real),
    ("fmax", Op::Math("fmax"), Rule::Real),
    ("fmod", Op::Math("fmod"), Rule::Real),
    ("arctan2 atan2", Op::Math("atan2"), Rule::Real),
    ("hypot", Op::Math("hypot"), Rule::Real),
    ("copysign", Op::Math("copysign"), Rule::Real),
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

fn find(table: &[(&str, Op, Rule)], name: &str) -> Option<(Op, Rule)> {
    table.iter().find(|it| it.0.split(' ').any(|it| it == name)).map(|it| (it.1, it.2))
}

pub(super) fn named(name: &str) -> Option<(Op, Rule)> {
    find(BINARY, name).or_else(|| find(UNARY, name))
}

pub(super) fn name_of(op: Op, rule: Rule) -> &'static str {
    let row = UNARY.iter().chain(BINARY).find(|it| (it.1, it.2) == (op, rule));
    row.and_then(|it| it.0.split(' ').next()).unwrap_or_default()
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
        let (owner, name) = path.rsplit_once('.').unwrap_or_default();
        if let Some(ufunc) = owner.strip_prefix("numpy.").filter(|it| find(BINARY, it).is_some()) {
            arguments
                .positional
                .splice(0..0, [Value::Path(owner.into()), Value::Text(ufunc.into())]);
            return self.call_known(&format!("ufunc_{name}"), &spelled(path), arguments);
        }
        let is_python = ["math", "cmath"].contains(&owner);
        let is_known =
            is_python && name != "remainder" || ["numpy", "scipy.special"].contains(&owner);
        let found =
            [(UNARY, 1), (BINARY, 2)].into_iter().find_map(|it| Some((find(it.0, name)?, it.1)));
        let Some(((op, rule), arity)) = found.filter(|_| is_known) else {
            return self.unsupported(format!("`{}`", spelled(path)));
        };
        if let Some((keyword, _)) = arguments.named.first() {
            return self.unsupported(format!("the argument `{keyword}` of `{}`", spelled(path)));
        } else if arguments.positional.len() != arity {
            return self.unsupported(format!(
                "`{}` with {} arguments",
                spelled(path),
                arguments.positional.len()
            ));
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
