//! Printed expressions, which know when they need parentheses.

use std::fmt;

use itertools::Itertools;

use crate::ir::{Op, Type};

/// How tightly an operator binds, loosest first. Both languages agree on those that they share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Choice,
    Or,
    And,
    /// Fortran's `.not.`.
    Not,
    Bitwise,
    Comparison,
    Sum,
    Product,
    /// C's prefixes and Fortran's `**`.
    Unary,
    Atom,
}

/// An infix operator as C has it. Fortran spells a few otherwise.
pub(super) fn symbol(op: Op) -> (&'static str, Binding) {
    match op {
        Op::Add => ("+", Binding::Sum),
        Op::Sub => ("-", Binding::Sum),
        Op::Mul | Op::Square => ("*", Binding::Product),
        Op::Div | Op::Quotient | Op::FloorDiv => ("/", Binding::Product),
        Op::Remainder | Op::Mod => ("%", Binding::Product),
        Op::BitAnd => ("&", Binding::Bitwise),
        Op::BitOr => ("|", Binding::Bitwise),
        Op::BitXor => ("^", Binding::Bitwise),
        Op::ShiftLeft => ("<<", Binding::Bitwise),
        Op::ShiftRight => (">>", Binding::Bitwise),
        Op::Lt => ("<", Binding::Comparison),
        Op::Le => ("<=", Binding::Comparison),
        Op::Gt => (">", Binding::Comparison),
        Op::Ge => (">=", Binding::Comparison),
        Op::Eq => ("==", Binding::Comparison),
        Op::Ne => ("!=", Binding::Comparison),
        Op::And => ("&&", Binding::And),
        Op::Or => ("||", Binding::Or),
        _ => unreachable!("{op:?} is no infix operator"),
    }
}

pub(super) struct Phrase {
    pub(super) text: String,
    binding: Binding,
}

impl Phrase {
    pub(super) fn new(text: String, binding: Binding) -> Self {
        Self { text, binding }
    }

    pub(super) fn atom(text: impl Into<String>) -> Self {
        Self::new(text.into(), Binding::Atom)
    }

    /// `minus` is how tightly the language binds a sign.
    pub(super) fn number(text: String, minus: Binding) -> Self {
        let binding = if text.starts_with('-') { minus } else { Binding::Atom };
        Self::new(text, binding)
    }

    pub(super) fn call(name: &str, arguments: &[Self]) -> Self {
        Self::atom(format!("{name}({})", arguments.iter().join(", ")))
    }

    /// Groups from the left, so that the order of operations is kept.
    pub(super) fn infix(self, operator: &str, binding: Binding, right: Self) -> Self {
        let mut text = self.at_least(binding).text;
        text.extend([" ", operator, " ", &right.above(binding).text]);
        Self::new(text, binding)
    }

    pub(super) fn at_least(self, binding: Binding) -> Self {
        if self.binding >= binding { self } else { self.enclosed() }
    }

    pub(super) fn above(self, binding: Binding) -> Self {
        if self.binding > binding { self } else { self.enclosed() }
    }

    /// For parentheses that are not needed, but help a reader.
    pub(super) fn enclosed_if(self, binding: Binding) -> Self {
        if self.binding == binding { self.enclosed() } else { self }
    }

    fn enclosed(self) -> Self {
        Self::atom(format!("({})", self.text))
    }
}

impl fmt::Display for Phrase {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// The fewest digits that give the finite `value` back. They hold a point or an exponent.
pub(super) fn digits(value: f64, ty: Type) -> String {
    if ty == Type::F32 { format!("{:?}", value as f32) } else { format!("{value:?}") }
}
