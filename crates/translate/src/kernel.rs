//! What the translator is told about a kernel.

use indexmap::IndexMap;

use crate::Type;

/// A Python function, and the native function that is to do the same.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    /// The source's name in messages.
    pub file: String,
    pub source: String,
    /// The Python function.
    pub entry: String,
    /// Its positional parameters: each names an argument, a matrix or a constant.
    pub parameters: Vec<String>,
    /// The arguments that returned values go to, when exactly this many are returned.
    pub returns: Vec<String>,
    /// The native function.
    pub symbol: String,
    /// Its arguments, in order. No two arrays overlap.
    pub arguments: Vec<Argument>,
    pub matrices: Vec<Matrix>,
    /// Parameters and names in shapes that are not arguments.
    pub constants: IndexMap<String, Constant>,
    /// Arrays of `F32` that the caller stores in 16 bits. Only C takes them.
    pub halves: IndexMap<String, Half>,
    /// Importable names that are NumPy types, by dotted path.
    pub type_aliases: IndexMap<String, Type>,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    pub ty: Type,
    /// Python expressions over the scalar arguments, row-major. `None` for a scalar, which the
    /// function sees as a Python number. A kernel that uses an array of which an extent is anything
    /// else, such as `?`, is refused.
    pub shape: Option<Vec<String>>,
    pub is_output: bool,
    /// No value, or no element on entry, is below this. The output relies on it, and says so.
    pub least: Option<i64>,
    /// Every value that a scalar takes, if they are few. Where one has to be known in advance, as
    /// an axis has, the output holds a version of the kernel for each.
    pub choices: Vec<i64>,
}

/// A SciPy matrix that the native function gets as its buffers.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub name: String,
    /// `csr`, `csc` or `coo`.
    pub format: String,
    pub shape: Vec<String>,
    /// Argument names by role: `indptr`, `indices`, `data`, `row`, `col`.
    pub buffers: IndexMap<String, String>,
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

#[derive(Clone, Copy, Debug)]
pub enum Constant {
    Bool(bool),
    Int(i64),
    Real(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Float16,
    /// The caller defines `from_bf16` and `to_bf16`.
    Bfloat16,
}

pub struct Translation {
    pub text: String,
    /// Those of `halves` that it takes as `float` after all, since it reads what it has written there.
    pub widened: Vec<String>,
}
