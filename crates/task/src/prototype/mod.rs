//! Which functions native source defines, and with what parameters, as tree-sitter reads it.
//! Whatever is in doubt is left unknown, since only the compiler can be sure.

mod c;
mod directives;
mod fortran;
mod heads;
mod outline;
mod rust;
pub mod tokens;
pub mod tree;
mod types;

use crate::{FORTRAN, Language, RUST};
pub use directives::Headers;
pub use outline::{Function, Outline, Parameter, Passing};
pub use types::{Form, Type};

impl Outline {
    /// Of one file, with every branch of an `#if`. Python is read by `crate::python` instead.
    pub fn of(text: &str, language: &Language) -> Self {
        if *language == FORTRAN {
            fortran::outline(text)
        } else if *language == RUST {
            rust::outline(text, &[])
        } else {
            c::outline(text, language, None)
        }
    }

    /// With what the file takes from its headers or its crate, and only the branches of an `#if`
    /// that a build on this machine is likely to take.
    pub fn in_library(text: &str, language: &Language, others: &Headers) -> Self {
        if *language == FORTRAN {
            fortran::outline(text)
        } else if *language == RUST {
            let modules = others.iter().filter(|(name, _)| name.ends_with(".rs"));
            rust::outline(text, &Vec::from_iter(modules.map(|(_, text)| &**text)))
        } else {
            c::outline(text, language, Some(others))
        }
    }

    /// There may be several: overloads, or the branches of an `#if`.
    pub(crate) fn exporting(&self, symbol: &str) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(move |it| it.symbol.as_deref() == Some(symbol))
    }
}
