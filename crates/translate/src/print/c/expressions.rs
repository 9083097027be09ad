//! C's expressions. Each has the value that the IR gives it, though C may see a narrower type.

use super::helpers::{self, helper_for};
use super::{Printer, math_suffix, type_name};
use crate::ir::{Access, Class, Expr, Op, Type};
use crate::kernel::Half;
use crate::print::helpers::Helper;
use crate::print::phrase::{Binding, Phrase, digits, symbol};

impl Printer<'_> {
    pub(super) fn element(&mut self, access: &Access) -> String {
        let offset = self.expr(&self.function.offset(access));
        format!("{}[{offset}]", self.names.buffer(access.buffer))
    }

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
                let element = self.element(access);
                Phrase::atom(match self.halves.get(&access.buffer) {
                    Some(Half::Float16) => format!("((float){element})"),
                    Some(Half::Bfloat16) => format!("from_bf16({element})"),
                    None => element,
                })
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

    pub(super) fn call_helper(&mut self, helper: Helper, ty: Type, with: &[Phrase]) -> Phrase {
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
        match op {
            Op::Add | Op::Sub
                if is_promoted(ty) && matches!(a, Expr::Op(Op::Add | Op::Sub, ..)) =>
            {
                infix(self.unwrapped(a), op, self.expr(b))
            }
            // As `int`s, their product could overflow.
            Op::Mul | Op::Square if ty == Type::U16 => {
                infix(cast(Type::U32, self.expr(a)), op, self.expr(b))
            }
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
                infix(left, op, right.at_least(Binding::Unary))
            }
            Op::ShiftLeft | Op::ShiftRight => {
                infix(self.typed(a).at_least(Binding::Unary), op, self.expr(b))
            }
            _ if op.is_comparison() => {
                infix(self.expr(a).above(Binding::Comparison), op, self.expr(b))
            }
            Op::Or => {
                // GCC asks for these parentheses.
                let [left, right] = [a, b].map(|it| self.expr(it).enclosed_if(Binding::And));
                infix(left, op, right)
            }
            Op::Select | Op::Where => {
                let [test, yes] = [a, &operands[1]].map(|it| self.expr(it).above(Binding::Choice));
                let test = test.enclosed_if(Binding::Bitwise);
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
            // The rest are plain operators, or always have a helper.
            _ => {
                let (left, right) = self.pair(a, b);
                infix(left, op, right)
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

fn infix(left: Phrase, op: Op, right: Phrase) -> Phrase {
    let (symbol, binding) = symbol(op);
    left.infix(symbol, binding, right)
}
