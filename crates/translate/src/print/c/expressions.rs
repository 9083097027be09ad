//! C's expressions. Each has the value that the IR gives it, though C may see a narrower type.

use super::{Printer, helpers, math_suffix, type_name};
use crate::ir::{Class, Expr, Op, Type};
use crate::print::helpers::Helper;
use crate::print::phrase::{Binding, Phrase, digits};

impl Printer<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Phrase {
        let phrase = self.unwrapped(expr);
        match expr {
            Expr::Op(op, ty, operands) if is_promoted(*ty) && may_outgrow(*op, operands) => {
                cast(*ty, phrase)
            }
            _ => phrase,
        }
    }

    /// For where the result is cut to the expression's type anyway.
    pub(super) fn unwrapped(&mut self, expr: &Expr) -> Phrase {
        match expr {
            Expr::Int(value, ty) => integer(*value, *ty),
            Expr::Real(bits, ty) => self.real(f64::from_bits(*bits), *ty),
            Expr::Var(var) => Phrase::atom(self.names.var(*var)),
            Expr::Load(access) => {
                let offset = self.expr(&self.function.offset(access));
                Phrase::atom(format!("{}[{offset}]", self.names.buffer(access.buffer)))
            }
            Expr::Op(op, ty, operands) => match helper_for(*op, *ty, operands) {
                Some(helper) => {
                    let arguments = self.all(operands);
                    self.call_helper(helper, *ty, &arguments)
                }
                None => self.operation(*op, *ty, operands),
            },
            Expr::Axis(_) => unreachable!("an axis is left in a finished function"),
        }
    }

    pub(super) fn call_helper(&mut self, helper: &Helper, ty: Type, with: &[Phrase]) -> Phrase {
        let mut name = helper.name_for(ty);
        if name == self.function.symbol {
            name.push('_');
        }
        if !self.helpers.contains_key(&name) {
            self.needs_math |= ty.class() == Class::Real;
            self.names.note_call(&name);
            self.helpers.insert(name.clone(), helpers::definition(helper, &name, ty));
        }
        Phrase::call(&name, with)
    }

    fn all(&mut self, operands: &[Expr]) -> Vec<Phrase> {
        operands.iter().map(|it| self.expr(it)).collect()
    }

    /// With the IR's type in C too.
    fn typed(&mut self, expr: &Expr) -> Phrase {
        let phrase = self.expr(expr);
        if is_narrower(expr) { cast(expr.ty(), phrase) } else { phrase }
    }

    /// Two operands, of which at least one makes C work in their type.
    fn pair(&mut self, left: &Expr, right: &Expr) -> (Phrase, Phrase) {
        (if is_narrower(right) { self.typed(left) } else { self.expr(left) }, self.expr(right))
    }

    fn operation(&mut self, op: Op, ty: Type, operands: &[Expr]) -> Phrase {
        let (a, b) = (&operands[0], &operands[operands.len() - 1]);
        let mut infix = |operator, binding| {
            let (left, right) = self.pair(a, b);
            left.infix(operator, binding, right)
        };
        match op {
            Op::Add | Op::Sub => {
                let operator = if op == Op::Add { "+" } else { "-" };
                if is_promoted(ty) && matches!(a, Expr::Op(Op::Add | Op::Sub, ..)) {
                    return self.unwrapped(a).infix(operator, Binding::Sum, self.expr(b));
                }
                infix(operator, Binding::Sum)
            }
            // As `int`s, their product could overflow.
            Op::Mul | Op::Square if ty == Type::U16 => {
                cast(Type::U32, self.expr(a)).infix("*", Binding::Product, self.expr(b))
            }
            Op::Mul | Op::Square => infix("*", Binding::Product),
            Op::Div | Op::Quotient | Op::FloorDiv => infix("/", Binding::Product),
            Op::Remainder | Op::Mod => infix("%", Binding::Product),
            Op::Pow if ty.is_integer() => {
                let times = |left, _| Expr::Op(Op::Mul, ty, vec![left, a.clone()]);
                self.unwrapped(&(1..b.as_int().unwrap_or(1)).fold(a.clone(), times))
            }
            Op::Pow => self.math("pow", operands),
            Op::Neg => prefix("-", self.typed(a).at_least(Binding::Atom)),
            Op::Not => prefix(if ty == Type::Bool { "!" } else { "~" }, self.typed(a)),
            Op::BitAnd | Op::BitOr | Op::BitXor => {
                let (left, right) = self.pair(a, b);
                let is_chain = matches!(a, Expr::Op(inner, ..) if *inner == op);
                let left = if is_chain { left } else { left.at_least(Binding::Unary) };
                left.infix(symbol(op), Binding::Bitwise, right.at_least(Binding::Unary))
            }
            Op::ShiftLeft | Op::ShiftRight => {
                let left = self.typed(a).at_least(Binding::Unary);
                left.infix(symbol(op), Binding::Bitwise, self.expr(b))
            }
            Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Eq | Op::Ne => {
                let left = self.expr(a).above(Binding::Comparison);
                left.infix(symbol(op), Binding::Comparison, self.expr(b))
            }
            Op::And => infix("&&", Binding::And),
            Op::Or => {
                // GCC asks for these parentheses.
                let [left, right] = [a, b]
                    .map(|it| self.expr(it))
                    .map(|it| if it.binding() == Binding::And { it.enclosed() } else { it });
                left.infix("||", Binding::Or, right)
            }
            Op::Select | Op::Where => {
                let [test, yes] = [a, &operands[1]].map(|it| self.expr(it).above(Binding::Choice));
                let test = if test.binding() == Binding::Bitwise { test.enclosed() } else { test };
                Phrase::new(format!("{test} ? {yes} : {}", self.expr(b)), Binding::Choice)
            }
            Op::Cast if is_implicit(a.ty(), ty) => self.expr(a),
            // Straight from a negative real, the result would be undefined.
            Op::Cast if a.ty().class() == Class::Real && ty.is_unsigned() && ty != Type::U64 => {
                cast(ty, cast(Type::I64, self.expr(a)))
            }
            Op::Cast => cast(ty, self.expr(a)),
            Op::Abs if a.ty().class() == Class::Complex => self.math("abs", operands),
            Op::Abs => self.math("fabs", operands),
            Op::Math(name) => self.math(name, operands),
            Op::RealPart => self.math("real", operands),
            Op::ImagPart => self.math("imag", operands),
            Op::Conj => self.call(&format!("conj{}", math_suffix(ty)), operands),
            Op::Complex => self.call(if ty == Type::C64 { "CMPLXF" } else { "CMPLX" }, operands),
            Op::IsNan => {
                self.needs_math = true;
                self.call("isnan", operands)
            }
            Op::Min | Op::Max | Op::Lesser | Op::Greater | Op::Wrap | Op::Checked => {
                unreachable!("{op:?} always has a helper")
            }
        }
    }

    fn math(&mut self, name: &str, operands: &[Expr]) -> Phrase {
        let ty = operands[0].ty();
        let is_complex = ty.class() == Class::Complex;
        self.needs_math |= !is_complex;
        let prefix = if is_complex { "c" } else { "" };
        self.call(&format!("{prefix}{name}{}", math_suffix(ty)), operands)
    }

    fn call(&mut self, name: &str, operands: &[Expr]) -> Phrase {
        self.names.note_call(name);
        Phrase::call(name, &self.all(operands))
    }

    fn real(&mut self, value: f64, ty: Type) -> Phrase {
        if value.is_finite() {
            return Phrase::number(digits(value, ty) + math_suffix(ty), Binding::Unary);
        }
        self.needs_math = true;
        let sign = if value < 0.0 { "-" } else { "" };
        let name = match ty {
            _ if value.is_infinite() && ty == Type::F64 => "HUGE_VAL",
            _ if value.is_infinite() => "INFINITY",
            Type::F32 => "NAN",
            _ => return cast(ty, Phrase::atom("NAN")),
        };
        Phrase::number(format!("{sign}{name}"), Binding::Unary)
    }
}

/// `None` where C's own operator or function does the job.
fn helper_for(op: Op, ty: Type, operands: &[Expr]) -> Option<&'static Helper> {
    let constant = operands.get(1).and_then(Expr::as_int);
    let is_within = |from, to| constant.is_some_and(|it| (from..to).contains(&it));
    let is_short = match &operands[0] {
        Expr::Load(access) => access.indices.len() == 1 && access.indices[0].operands().is_empty(),
        other => other.operands().is_empty(),
    };
    let (is_integer, is_unsigned) = (ty.is_integer(), ty.is_unsigned());
    Some(match op {
        Op::FloorDiv | Op::Mod if is_unsigned && is_within(1, i128::MAX) => return None,
        Op::FloorDiv if is_unsigned => &helpers::UNSIGNED_DIV,
        Op::FloorDiv if is_integer => &helpers::FLOOR_DIV,
        Op::FloorDiv => &helpers::REAL_DIV,
        Op::Mod if is_unsigned => &helpers::UNSIGNED_MOD,
        Op::Mod if is_integer => &helpers::FLOOR_MOD,
        Op::Mod => &helpers::REAL_MOD,
        Op::Pow if is_short && is_within(2, 5) => return None,
        Op::Pow if is_integer => &helpers::POWER,
        Op::Pow if ty.class() == Class::Complex => &helpers::COMPLEX_POWER,
        Op::Square if is_short => return None,
        Op::Square if is_integer => &helpers::INTEGER_SQUARE,
        Op::Square => &helpers::SQUARE,
        Op::ShiftLeft | Op::ShiftRight if is_within(0, ty.bits().into()) => return None,
        Op::ShiftLeft => &helpers::SHIFT_LEFT,
        Op::ShiftRight if is_unsigned => &helpers::UNSIGNED_SHIFT_RIGHT,
        Op::ShiftRight => &helpers::SHIFT_RIGHT,
        Op::Min if is_integer => &helpers::MIN,
        Op::Max if is_integer => &helpers::MAX,
        Op::Min => &helpers::MINIMUM,
        Op::Max => &helpers::MAXIMUM,
        Op::Lesser => &helpers::LESSER,
        Op::Greater => &helpers::GREATER,
        Op::Abs if is_integer => &helpers::ABSOLUTE,
        Op::Wrap => &helpers::WRAP,
        Op::Checked => &helpers::CHECKED,
        _ => return None,
    })
}

/// Whether C does this type's arithmetic in `int`.
pub(super) fn is_promoted(ty: Type) -> bool {
    ty.is_integer() && ty.bits() < 32
}

/// Whether a result that is worked out in `int` may be outside its operands' type.
fn may_outgrow(op: Op, operands: &[Expr]) -> bool {
    let ty = operands[0].ty();
    match op {
        Op::Add | Op::Sub | Op::Mul | Op::Neg => true,
        Op::Not => ty.is_unsigned(),
        Op::Pow | Op::Square | Op::ShiftLeft => helper_for(op, ty, operands).is_none(),
        _ => false,
    }
}

/// Whether a conversion is left to C: from what it takes as an `int`, and keeping the value.
fn is_implicit(from: Type, to: Type) -> bool {
    from.is_integer() && to.is_integer() && from != Type::U32 && from.promote(to) == to
}

/// Whether C may see fewer bits, or another signedness, than the expression has.
fn is_narrower(expr: &Expr) -> bool {
    let is_wide = matches!(expr.ty(), Type::U32 | Type::I64 | Type::U64);
    is_wide
        && match expr {
            Expr::Int(value, _) => value.abs() <= u32::MAX.into(),
            Expr::Op(Op::Cast, ty, operands) => is_implicit(operands[0].ty(), *ty),
            Expr::Op(Op::Select | Op::Where, _, operands) => operands[1..].iter().all(is_narrower),
            _ => false,
        }
}

fn integer(value: i128, ty: Type) -> Phrase {
    let text = match ty {
        Type::Bool => (value != 0).to_string(),
        // Without its sign, the number would not fit.
        Type::I32 | Type::I64 if value == ty.limits().0 => format!("INT{}_MIN", ty.bits()),
        Type::U32 | Type::U64 if value > i32::MAX.into() => format!("{value}u"),
        _ => value.to_string(),
    };
    Phrase::number(text, Binding::Unary)
}

fn prefix(operator: &str, operand: Phrase) -> Phrase {
    Phrase::new(format!("{operator}{}", operand.at_least(Binding::Unary)), Binding::Unary)
}

fn cast(ty: Type, operand: Phrase) -> Phrase {
    prefix(&format!("({})", type_name(ty)), operand)
}

fn symbol(op: Op) -> &'static str {
    match op {
        Op::BitAnd => "&",
        Op::BitOr => "|",
        Op::BitXor => "^",
        Op::ShiftLeft => "<<",
        Op::ShiftRight => ">>",
        Op::Lt => "<",
        Op::Le => "<=",
        Op::Gt => ">",
        Op::Ge => ">=",
        Op::Eq => "==",
        _ => "!=",
    }
}
