//! A light parse of native source: which functions it defines, and with what parameters.
//! Whatever is in doubt is left unknown, since only the compiler can be sure.

mod c;
mod fortran;
mod outline;
mod rust;
pub mod tokens;

use crate::{FORTRAN, Language, RUST};
pub use outline::{Function, Outline, Parameter, Passing};

impl Outline {
    /// Python is read by `crate::python` instead.
    pub fn of(text: &str, language: &Language) -> Self {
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
