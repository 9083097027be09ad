//! Small functions that a file defines for itself, where its language lacks an operation.

use crate::ir::{Class, Type};

/// In `text`, `@` stands for the name, and each language has its own `$` placeholders.
#[derive(Clone, Copy)]
pub(super) struct Helper {
    name: &'static str,
    /// The type that most calls have, which goes without a suffix.
    usual: Type,
    pub(super) text: &'static str,
}

pub(super) const fn integer(name: &'static str, text: &'static str) -> Helper {
    Helper { name, usual: Type::I64, text }
}

pub(super) const fn real(name: &'static str, text: &'static str) -> Helper {
    Helper { name, usual: Type::F64, text }
}

pub(super) const fn complex(name: &'static str, text: &'static str) -> Helper {
    Helper { name, usual: Type::C128, text }
}

impl Helper {
    pub(super) fn name_for(self, ty: Type) -> String {
        let letter = match ty.class() {
            _ if ty == self.usual => return self.name.to_owned(),
            Class::Bool => 'b',
            Class::Real => 'f',
            Class::Complex => 'c',
            _ if ty.is_unsigned() => 'u',
            _ => 'i',
        };
        format!("{}_{letter}{}", self.name, ty.bits())
    }
}
