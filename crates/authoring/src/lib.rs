//! Makes tasks from a user's code or a repository's history. No user's code runs here.

mod history;
mod scaffold;

pub use history::{Commands, Commit, History};
pub use scaffold::{Scaffold, python_function_in, scaffold, scaffold_python};
