//! Derives plain C and Fortran from a NumPy kernel. No Python runs.
//!
//! `lower` evaluates the source as far as it can be known in advance and leaves the rest as loops
//! in the `ir`; `tidy` rewrites those as a person would have written them; `print` spells them.

mod ir;
mod kernel;
mod lower;
mod print;

pub use ir::Type;
pub use kernel::{Argument, Kernel, Matrix};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    C,
    /// C that also tests every index and every `least`, and so aborts where NumPy would raise.
    CheckedC,
    Fortran,
}

/// Why there is no translation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {reason}")]
pub struct Unsupported {
    pub file: String,
    pub line: usize,
    /// Names the construct.
    pub reason: String,
}

/// One self-contained source file that exports `kernel.symbol` with the C ABI.
pub fn translate(kernel: &Kernel, target: Target) -> Result<String, Unsupported> {
    let function = lower::lower(kernel, target == Target::CheckedC)?;
    Ok(match target {
        Target::C | Target::CheckedC => print::c(&function),
        Target::Fortran => print::fortran(&function),
    })
}
