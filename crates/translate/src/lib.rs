//! Derives plain C and Fortran from a NumPy kernel. No Python runs.
//!
//! `lower` evaluates the source as far as it can be known in advance and leaves the rest as loops
//! in the `ir`; `tidy` rewrites those as a person would have written them; `print` spells them.

mod facts;
mod halves;
mod ir;
mod kernel;
mod lower;
mod print;
mod tidy;

use std::thread;

pub use ir::Type;
pub use kernel::{Argument, Constant, Half, Kernel, Matrix, Translation, Unsupported};

/// Inlining recurses as deeply as the source nests.
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    C,
    /// C that also tests every index and every `least`, and so aborts where NumPy would raise.
    CheckedC,
    Fortran,
}

/// One self-contained source file that exports `kernel.symbol` with the C ABI.
pub fn translate(kernel: &Kernel, target: Target) -> Result<String, Unsupported> {
    translate_with_halves(kernel, target).map(|translation| translation.text)
}

pub fn translate_with_halves(kernel: &Kernel, target: Target) -> Result<Translation, Unsupported> {
    let work = || {
        let function = lower::lower(kernel, target == Target::CheckedC)?;
        let (direct, widened) = halves::split(kernel, &function);
        let text = match target {
            Target::C | Target::CheckedC => print::c(&function, &direct),
            Target::Fortran => print::fortran(&function),
        };
        Ok(Translation { text, widened })
    };
    // A fault of ours must cost a task its translation, and not its verdict.
    let outcome = thread::scope(|scope| {
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok()?.join().ok()
    });
    outcome.unwrap_or_else(|| {
        let reason = "the translator itself failed; please report this source".to_owned();
        Err(Unsupported { file: kernel.file.clone(), line: 1, reason })
    })
}
