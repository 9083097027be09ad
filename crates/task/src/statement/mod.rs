//! What an agent is told about a task.

mod arguments;
mod conditions;
mod function;
mod markdown;
mod module;
mod patch;
mod placement;
mod program;
mod python;

pub use conditions::{Conditions, Machine};
pub use function::function_statement;
pub use markdown::{fenced, hint_section};
pub use module::module_statement;
pub use patch::patch_statement;
pub use program::program_statement;
pub use python::python_statement;
