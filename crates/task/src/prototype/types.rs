//! The types of C, C++ and Rust in one form, with their aliases looked up.

use indexmap::IndexMap;

use super::tokens::Token;
use crate::DType;

/// Bounds the work on aliases that lead in a circle, and on deeply nested source.
pub(super) const MOST_DEPTH: usize = 12;
/// Structs within structs.
const MOST_NESTING: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Type {
    /// How code beside the function can write it, without `const`. Empty for a pointer or an array.
    pub name: String,
    pub is_const: bool,
    pub form: Form,
}

#[derive(Clone, Debug, Default)]
pub enum Form {
    #[default]
    Unknown,
    /// Yet to be looked up, by this key. None is left in an outline.
    Named(String),
    Void,
    Number(DType),
    /// C's plain `char`, or a byte of Rust's text.
    Char,
    /// An enum without data, and its variants.
    Choice(Vec<String>),
    Pointer(Box<Type>),
    Reference(Box<Type>),
    /// With its extent, which may be left open.
    Array(Box<Type>, Vec<Token>),
    /// A struct whose fields can all be set.
    Record(Vec<(String, Type)>),
    /// `std::vector`, `std::string`, `Vec` or `String`, and its element.
    Owned(Box<Type>),
    /// `std::span`, `std::string_view`, `[T]` or `str`, and its element.
    View(Box<Type>),
    Optional(Box<Type>),
    /// Rust's `Result`, and what it holds on success.
    Fallible(Box<Type>),
    Tuple(Vec<Type>),
}

impl Type {
    pub fn new(name: impl Into<String>, form: Form) -> Self {
        Self { name: name.into(), is_const: false, form }
    }

    #[must_use]
    pub fn with_const(self, is_const: bool) -> Self {
        Self { is_const: is_const || self.is_const, ..self }
    }

    /// Of a number.
    pub fn dtype(&self) -> Option<DType> {
        match self.form {
            Form::Number(dtype) => Some(dtype),
            Form::Char => Some(DType::I8),
            _ => None,
        }
    }
}

/// Aliases, structs and enums by name; `None` where two definitions make the meaning uncertain.
#[derive(Default)]
pub(super) struct Types(IndexMap<String, Option<Type>>);

impl Types {
    pub(super) fn define(&mut self, key: &str, meaning: Type) {
        let is_repeat = |known: &Type| format!("{:?}", known.form) == format!("{:?}", meaning.form);
        let is_certain = self.0.get(key).is_none_or(|it| it.as_ref().is_some_and(is_repeat));
        self.0.insert(key.into(), is_certain.then_some(meaning));
    }

    /// `generics` say what stands for each of a function's type parameters.
    pub(super) fn resolve(&self, written: &Type, generics: &IndexMap<String, Type>) -> Type {
        Lookup { types: self, generics }.resolve(written, 0, 0)
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }
}

struct Lookup<'a> {
    types: &'a Types,
    generics: &'a IndexMap<String, Type>,
}

impl Lookup<'_> {
    fn resolve(&self, written: &Type, depth: usize, nesting: usize) -> Type {
        let inner = |it: &Type| Box::new(self.resolve(it, depth + 1, nesting));
        let form = match &written.form {
            _ if depth > MOST_DEPTH => Form::Unknown,
            Form::Named(key) => {
                let known = self.types.0.get(key).or(self.types.0.get(&format!("struct {key}")));
                let meaning = self.generics.get(key).or(known.and_then(Option::as_ref));
                let mut found = *inner(meaning.unwrap_or(&Type::default()));
                // A struct may have no name but its alias.
                if matches!(found.form, Form::Record(_) | Form::Choice(_) | Form::Unknown) {
                    found.name.clone_from(&written.name);
                }
                return found.with_const(written.is_const);
            }
            Form::Record(_) if nesting >= MOST_NESTING => Form::Unknown,
            Form::Record(fields) => {
                let field = |(name, it): &(String, Type)| {
                    (name.clone(), self.resolve(it, depth + 1, nesting + 1))
                };
                Form::Record(fields.iter().map(field).collect())
            }
            // A struct that points to structs is a graph, which may be large and is never plain.
            Form::Pointer(to) if nesting > 0 => {
                Form::Pointer(self.resolve(to, depth + 1, MOST_NESTING).into())
            }
            Form::Pointer(to) => Form::Pointer(inner(to)),
            Form::Reference(to) => Form::Reference(inner(to)),
            Form::Array(of, extent) => Form::Array(inner(of), extent.clone()),
            Form::Owned(of) => Form::Owned(inner(of)),
            Form::View(of) => Form::View(inner(of)),
            Form::Optional(of) => Form::Optional(inner(of)),
            Form::Fallible(of) => Form::Fallible(inner(of)),
            Form::Tuple(parts) => Form::Tuple(parts.iter().map(|it| *inner(it)).collect()),
            other => other.clone(),
        };
        Type { name: written.name.clone(), is_const: written.is_const, form }
    }
}
