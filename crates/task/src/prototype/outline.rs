//! The functions that a source file defines.

use indexmap::IndexMap;

use super::tokens::Token;
use super::types::{Form, Type};
use crate::DType;

#[derive(Default)]
pub struct Outline {
    pub functions: Vec<Function>,
    /// Named constants and object-like macros.
    pub constants: IndexMap<String, Vec<Token>>,
    /// The code behind each macro and global variable.
    pub definitions: IndexMap<String, Vec<Token>>,
    /// The global variables that other files can use.
    pub variables: Vec<String>,
    /// Macros that a build must define for a header to hold its functions.
    pub switches: Vec<String>,
    /// Whether a part could not be parsed, and so may define more.
    pub has_errors: bool,
}

#[derive(Clone, Default)]
pub struct Function {
    pub name: String,
    /// What the linker sees, C++ mangling aside; `None` if it cannot be called from C.
    pub symbol: Option<String>,
    pub line: usize,
    /// Its declaration, without the body.
    pub head: String,
    /// The C++ namespaces around it, outermost first.
    pub namespaces: Vec<String>,
    /// What a call writes before its name: `Type::`, or Rust's `module::`.
    pub qualifier: String,
    pub is_private: bool,
    /// Whether it needs an object of a C++ class.
    pub is_method: bool,
    /// Whether it is in a header or another module, and not in the file itself.
    pub is_foreign: bool,
    /// Its type parameters, with the type that is taken for each.
    pub generics: IndexMap<String, Type>,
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
    /// In full. The fields above say what it comes to in the C ABI. Not known for Fortran.
    pub declared: Type,
    /// Its default value in C++.
    pub default: Vec<Token>,
}

impl Parameter {
    pub fn of(name: &str, spelling: &str, declared: Type) -> Self {
        let (passing, mut element, mut extents) = match &declared.form {
            Form::Pointer(to) if matches!(to.form, Form::Array(..)) => {
                (Passing::Pointer, &**to, vec![Vec::new()])
            }
            Form::Pointer(to) => (Passing::Pointer, &**to, Vec::new()),
            Form::Reference(to) if matches!(to.form, Form::View(_)) => {
                (Passing::Unknown, &**to, Vec::new())
            }
            Form::Reference(to) if to.dtype().is_some() => (Passing::Reference, &**to, Vec::new()),
            Form::Reference(_) => (Passing::Reference, &declared, Vec::new()),
            Form::Array(..) => (Passing::Pointer, &declared, Vec::new()),
            Form::Number(_) | Form::Char => (Passing::Value, &declared, Vec::new()),
            _ => (Passing::Unknown, &declared, Vec::new()),
        };
        let mut read_only = element.is_const;
        while let Form::Array(of, extent) = &element.form {
            extents.push(extent.clone());
            element = of;
            read_only |= element.is_const;
        }
        Self {
            name: name.into(),
            spelling: spelling.into(),
            dtype: element.dtype(),
            any_sign: matches!(element.form, Form::Char),
            passing,
            read_only,
            extents,
            default: Vec::new(),
            declared,
        }
    }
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
