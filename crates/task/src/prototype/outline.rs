//! The functions that a source file defines.

use indexmap::IndexMap;

use super::tokens::Token;
use crate::DType;

#[derive(Default)]
pub struct Outline {
    pub functions: Vec<Function>,
    /// Named constants and object-like macros.
    pub constants: IndexMap<String, Vec<Token>>,
}

pub struct Function {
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
pub struct Parameter {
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
pub enum Passing {
    Value,
    Pointer,
    /// The address of a single value: a C++ reference, or a Fortran scalar without `value`.
    Reference,
    #[default]
    Unknown,
}
