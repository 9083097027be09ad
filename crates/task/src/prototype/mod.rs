//! A light parse of native source: which functions it defines, and with what parameters.
//! Whatever is in doubt is left unknown, since only the compiler can be sure.

mod c;
mod fortran;
mod rust;
pub(crate) mod tokens;

use indexmap::IndexMap;

use crate::{DType, FORTRAN, Language, RUST};
use tokens::Token;

#[derive(Default)]
pub(crate) struct Outline {
    pub functions: Vec<Function>,
    /// Named constants and object-like macros.
    pub constants: IndexMap<String, Vec<Token>>,
}

pub(crate) struct Function {
    pub name: String,
    /// What the linker sees, C++ mangling aside; `None` if it cannot be called from C.
    pub symbol: Option<String>,
    pub line: usize,
    pub is_private: bool,
    pub parameters: Vec<Parameter>,
    /// Whether a macro may hide or add parameters.
    pub open_ended: bool,
    /// `None` if it returns nothing.
    pub result: Option<Parameter>,
    pub body: Vec<Token>,
}

#[derive(Clone, Default)]
pub(crate) struct Parameter {
    pub name: String,
    /// As the source has it, for messages.
    pub spelling: String,
    pub dtype: Option<DType>,
    /// Whether the type says nothing on sign: C's `char`, and Fortran's integers.
    pub any_sign: bool,
    pub passing: Passing,
    pub read_only: bool,
    /// As declared, in row-major order; an empty one is left open.
    pub extents: Vec<Vec<Token>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Passing {
    Value,
    Pointer,
    /// The address of a single value: a C++ reference, or a Fortran scalar without `value`.
    Reference,
    #[default]
    Unknown,
}

impl Outline {
    /// Python is read by `crate::python` instead.
    pub(crate) fn of(text: &str, language: &Language) -> Self {
        let tokens = tokens::tokenize(text, language);
        if *language == FORTRAN {
            fortran::outline(&tokens)
        } else if *language == RUST {
            rust::outline(&tokens)
        } else {
            c::outline(&tokens)
        }
    }

    /// There may be several: overloads, or the branches of an `#if`.
    pub(crate) fn exporting(&self, symbol: &str) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(move |it| it.symbol.as_deref() == Some(symbol))
    }
}
