//! Makes tasks from a user's code or a repository's history. No user's code runs here.

mod branch;
mod history;
mod project;
mod scaffold;

pub use branch::{Branch, Plan, Settings};
pub use history::{Commands, Commit, History};
pub use scaffold::{
    Scaffold, Version, candidate_in_folder, check_files_beside, python_function_in, scaffold,
    scaffold_python,
};
