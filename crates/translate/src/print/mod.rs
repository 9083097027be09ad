//! Spells a function of the IR as one self-contained source file.

mod c;
mod fortran;
mod helpers;
mod lines;
mod names;
mod phrase;
mod scopes;

pub(crate) use c::c;
pub(crate) use fortran::fortran;
