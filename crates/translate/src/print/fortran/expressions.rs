//! Fortran's expressions. Printing one may first print `if` statements that work out its parts.

use super::helpers::{self, helper_for};
use super::statements::needs_branch;
use super::{Printer, kind, wide_kind};
use crate::ir::{Access, Class, Expr, Op, Type};
use crate::print::helpers::Helper;
use crate::print::phrase::{Binding, Phrase, digits, symbol};

/// What C's `math.h` and Fortran call the same.
const INTRINSICS: &str = "sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh \
    acosh atanh erf erfc atan2 hypot";

impl Printer<'_> {
    /// An integer constant has the default kind where it fits; operators convert it.
    pub(super) fn expr(&mut self, expr: &Expr) -> Phrase {
        self.print(expr, false)
    }

    /// Of an index, a bound or an extent, whose arithmetic never overflows.
    pub(super) fn index(&mut self, expr: &Expr) -> Phrase {
        self.print(expr, true)
    }

    pub(super) fn element(&mut self, access: &Access) -> Phrase {
        let indices = if self.is_flat[access.buffer.id] {
            vec![self.index(&self.function.offset(access))]
        } else {
            access.indices.iter().rev().map(|it| self.index(it)).collect()
        };
        Phrase::call(self.names.buffer(access.buffer), &indices)
    }

    fn print(&mut self, expr: &Expr, is_index: bool) -> Phrase {
        match expr {
            Expr::Int(value, ty) => integer(*value, *ty, ty.bits() < 32),
            Expr::Real(bits, ty) => self.real(f64::from_bits(*bits), *ty),
            Expr::Var(var) => Phrase::atom(self.names.var(*var)),
            Expr::Load(access) => self.element(access),
            Expr::Op(..) if needs_branch(expr) => Phrase::atom(self.temporary(expr)),
            Expr::Op(op, ty, operands) => {
                let is_index = is_index && *ty == Type::I64;
                match helper_for(*op, *ty, operands, || !is_index && self.may_wrap(expr)) {
                    Some(helper) => {
                        let is_index = is_index && *op == Op::Wrap;
                        let arguments: Vec<_> =
                            operands.iter().map(|it| self.typed(it, is_index)).collect();
                        self.call_helper(helper, *ty, &arguments)
                    }
                    None => self.operation(*op, *ty, operands, is_index),
                }
            }
            Expr::Axis(_) => unreachable!("an axis is left in a finished function"),
        }
    }

    /// With exactly the kind of its type, as most arguments need.
    fn typed(&mut self, expr: &Expr, is_index: bool) -> Phrase {
        match expr {
            Expr::Int(value, ty) if ty.is_integer() => integer(*value, *ty, ty.bits() != 32),
            Expr::Op(_, Type::Bool, _) | Expr::Int(_, Type::Bool) => {
                let operand = self.expr(expr);
                self.call("logical", &[operand, Phrase::atom(kind(Type::Bool))])
            }
            _ => self.print(expr, is_index),
        }
    }

    fn may_wrap(&self, expr: &Expr) -> bool {
        expr.ty() != Type::I64 || self.function.may_overflow && !self.scopes.is_modest(expr)
    }

    fn operation(&mut self, op: Op, ty: Type, operands: &[Expr], is_index: bool) -> Phrase {
        let from = operands[0].ty();
        let is_sum = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Square);
        let is_extreme = matches!(op, Op::Min | Op::Max | Op::Quotient | Op::Remainder);
        let is_index = is_index && (is_sum || is_extreme || op == Op::Where);
        let needs_kinds = from.is_unsigned()
            || matches!(op, Op::Select | Op::Where)
            || from.is_integer() && matches!(op, Op::BitAnd | Op::BitOr | Op::BitXor);
        let is_constant = |it: &Expr| match it {
            Expr::Op(Op::Complex, _, parts) => parts.iter().all(|it| matches!(it, Expr::Real(..))),
            _ => matches!(it, Expr::Int(..) | Expr::Real(..)),
        };
        let may_be_rejected = op != Op::Complex && operands.iter().all(is_constant);

        let mut parts = Vec::with_capacity(operands.len() + 1);
        for (at, operand) in operands.iter().enumerate() {
            let is_shift = matches!(op, Op::ShiftLeft | Op::ShiftRight);
            parts.push(match operand {
                _ if at == 0 && may_be_rejected => {
                    let constant = self.typed(operand, false);
                    self.call_helper(helpers::AT_RUN_TIME, from, &[constant])
                }
                Expr::Int(count, _) if at == 1 && is_shift => Phrase::atom(count.to_string()),
                _ if at == 0 && from == Type::Bool => self.expr(operand),
                _ if needs_kinds => self.typed(operand, is_index),
                _ => self.print(operand, is_index),
            });
        }
        match op {
            Op::Cast => self.cast(from, ty, parts.remove(0)),
            Op::Math(name) => self.math(name, ty, &parts),
            _ if let Some(name) = intrinsic(op, from) => {
                match op {
                    Op::Select | Op::Where => parts.rotate_left(1),
                    Op::Complex => parts.push(Phrase::atom(kind(ty))),
                    _ => {}
                }
                self.call(name, &parts)
            }
            _ => operator(op, parts),
        }
    }

    fn cast(&mut self, from: Type, to: Type, mut value: Phrase) -> Phrase {
        let atom = Phrase::atom;
        if from == Type::Bool {
            let [one, zero] = [1, 0].map(|it| match to.class() {
                Class::Bool | Class::Integer => integer(it, to, to.bits() != 32),
                _ => self.real(it as f64, to.part()),
            });
            value = self.call("merge", &[one, zero, value]);
            if to.class() != Class::Complex {
                return value;
            }
        } else if to.is_integer() && from.is_integer() && to.bits() == from.bits() {
            return value;
        } else if from.is_unsigned() && (!to.is_integer() || to.bits() > from.bits()) {
            let wide = if to.is_integer() { kind(to) } else { wide_kind(from) };
            value = self.call("int", &[value, atom(wide)]);
            value = self.call("ibits", &[value, atom("0"), Phrase::atom(from.bits().to_string())]);
            if to.is_integer() {
                return value;
            }
        } else if from.class() == Class::Real && to.is_unsigned() {
            value = self.call("int", &[value, atom(wide_kind(to))]);
        }
        match to.class() {
            Class::Complex => {
                self.call("cmplx", &[value, Phrase::atom(format!("kind={}", kind(to)))])
            }
            Class::Real => self.call("real", &[value, atom(kind(to))]),
            _ => self.call("int", &[value, atom(kind(to))]),
        }
    }

    fn math(&mut self, name: &str, ty: Type, arguments: &[Phrase]) -> Phrase {
        let intrinsic = match name {
            "tgamma" => "gamma",
            "lgamma" => "log_gamma",
            "trunc" => "aint",
            "copysign" => "sign",
            _ if INTRINSICS.split(' ').any(|it| it == name) => name,
            _ => {
                let symbol = format!("{name}{}", if ty == Type::F32 { "f" } else { "" });
                let name = format!("c_{symbol}");
                let binding = || helpers::binding(&name, &symbol, ty, arguments.len());
                self.bindings.entry(name.clone()).or_insert_with(binding);
                return self.call(&name, arguments);
            }
        };
        self.call(intrinsic, arguments)
    }

    fn call(&mut self, name: &str, arguments: &[Phrase]) -> Phrase {
        self.names.note_call(name);
        Phrase::call(name, arguments)
    }

    fn call_helper(&mut self, helper: Helper, ty: Type, arguments: &[Phrase]) -> Phrase {
        let name = helper.name_for(ty);
        if !self.helpers.contains_key(&name) {
            helpers::calls(helper.text).for_each(|it| self.names.note_call(it));
            self.helpers.insert(name.clone(), helpers::definition(helper, &name, ty));
        }
        self.call(&name, arguments)
    }

    fn real(&mut self, value: f64, ty: Type) -> Phrase {
        let is_single = ty == Type::F32;
        let is_subnormal =
            if is_single { (value as f32).is_subnormal() } else { value.is_subnormal() };
        if value.is_nan() {
            self.call_helper(helpers::NAN, ty, &[])
        } else if value.is_infinite() {
            let infinity = self.call_helper(helpers::INFINITY, ty, &[]);
            if value > 0.0 { infinity } else { operator(Op::Neg, vec![infinity]) }
        } else if is_subnormal {
            // As a literal, it would be rounded twice.
            let bits = if is_single {
                integer((value as f32).to_bits().into(), Type::U32, false)
            } else {
                integer(value.to_bits().into(), Type::U64, true)
            };
            let mold = self.real(1.0, ty);
            self.call("transfer", &[bits, mold])
        } else {
            let text = match digits(value, ty) {
                digits if is_single => digits,
                digits if digits.contains('e') => digits.replace('e', "d"),
                digits => digits + "d0",
            };
            Phrase::number(text, Binding::Sum)
        }
    }
}

/// `from` is the type of the first operand.
fn intrinsic(op: Op, from: Type) -> Option<&'static str> {
    Some(match op {
        Op::Lt if from.is_unsigned() => "blt",
        Op::Le if from.is_unsigned() => "ble",
        Op::Gt if from.is_unsigned() => "bgt",
        Op::Ge if from.is_unsigned() => "bge",
        Op::BitAnd if from.is_integer() => "iand",
        Op::BitOr if from.is_integer() => "ior",
        Op::BitXor if from.is_integer() => "ieor",
        Op::Not if from.is_integer() => "not",
        Op::ShiftLeft => "shiftl",
        Op::ShiftRight if from.is_unsigned() => "shiftr",
        Op::ShiftRight => "shifta",
        Op::Mod => "modulo",
        Op::Remainder => "mod",
        Op::Min => "min",
        Op::Max => "max",
        Op::Abs => "abs",
        Op::Select | Op::Where => "merge",
        Op::IsNan => "isnan",
        Op::Complex => "cmplx",
        Op::RealPart => "real",
        Op::ImagPart => "aimag",
        Op::Conj => "conjg",
        _ => return None,
    })
}

fn operator(op: Op, mut operands: Vec<Phrase>) -> Phrase {
    let first = operands.remove(0);
    let (symbol, binding) = match op {
        Op::Neg => return Phrase::new(format!("-{}", first.above(Binding::Product)), Binding::Sum),
        Op::Not => {
            return Phrase::new(format!(".not. {}", first.above(Binding::Unary)), Binding::Not);
        }
        Op::Square | Op::Pow => {
            let exponent = operands.pop().unwrap_or(Phrase::atom("2"));
            let [base, exponent] = [first, exponent].map(|it| it.above(Binding::Unary));
            return Phrase::new(format!("{base}**{exponent}"), Binding::Unary);
        }
        Op::Ne => ("/=", Binding::Comparison),
        Op::And | Op::BitAnd => (".and.", Binding::And),
        Op::Or | Op::BitOr => (".or.", Binding::Or),
        Op::BitXor => (".neqv.", Binding::Choice),
        _ => symbol(op),
    };
    first.infix(symbol, binding, operands.remove(0))
}

/// An unsigned value is spelled as the signed one with its bits.
fn integer(value: i128, ty: Type, with_kind: bool) -> Phrase {
    if ty == Type::Bool {
        return Phrase::atom(format!(".{}.", value != 0));
    }
    let half = 1 << (ty.bits() - 1);
    let value = if value >= half { value - 2 * half } else { value };
    let with_kind = with_kind || ty.bits() == 64 && value.abs() > i32::MAX.into();
    let suffix = if with_kind { format!("_{}", kind(ty)) } else { String::new() };
    if value == -half {
        // Without its sign, the number would not fit.
        return Phrase::new(format!("{}{suffix} - 1{suffix}", value + 1), Binding::Sum);
    }
    Phrase::number(format!("{value}{suffix}"), Binding::Sum)
}
