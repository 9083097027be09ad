//! The task model, and one reader for each suite format. Readers only parse: no task's code runs
//! here.

mod abi;
mod bundle;
mod catalog;
mod code;
mod distribution;
mod document;
mod dtype;
mod error;
mod expr;
pub mod formats;
pub mod git;
mod harness;
mod hash;
mod in_place;
pub mod language;
mod library;
mod mismatch;
mod model;
mod module;
mod nesting;
mod number;
pub mod patch;
pub mod prototype;
pub mod python;
mod python_function;
mod sent;
mod signature;
mod sizes;
mod statement;
pub mod text;
mod tolerance;

pub use abi::{Abi, Api};
pub use bundle::Bundle;
pub use catalog::{Catalog, Entry, Suite};
pub use code::Code;
pub use distribution::Distribution;
pub use document::{Document, OneOrMore};
pub use dtype::{DType, Precision};
pub use error::{Error, Result, listed};
pub use expr::Expr;
pub use formats::Format;
pub use formats::kernelbench::level_and_number;
pub use formats::named_function::NamedFunction;
pub use formats::own::set_sizes;
pub use harness::{Harness, Places, Step};
pub use in_place::FileInPlace;
pub use language::{
    C, CPP, CUDA, Compiler, DIFF, Driver, FORTRAN, GO, HIP, JAVA, KERNEL_LANGUAGES, LANGUAGES,
    Language, NATIVE_CPU, PYTHON, RUST,
};
pub use library::{LIBRARY_FOLDER, Library, Sources, WRAPPER_ENTRY, is_c_source, is_plain_path};
pub use mismatch::signature_mismatch;
pub use model::*;
pub use module::{Constant, MODULE_PRECISIONS, Module};
pub use number::{Bindings, Number};
pub use patch::Repository;
pub use python_function::{Place, PythonFunction, RECORDED_FILE, REFERENCE_FILE};
pub use sent::SentTask;
pub use signature::{
    Translator, is_python_keyword, signature, starting_code, with_half_entry, with_returning_entry,
};
pub use sizes::{Domain, Draw, Pinned, SizeSpace, Sizes};
pub use statement::{
    Conditions, Machine, fenced, function_statement, hint_section, module_statement,
    patch_statement, program_statement, python_statement,
};
pub use text::{read_code, read_data, read_text};
pub use tolerance::Tolerance;
