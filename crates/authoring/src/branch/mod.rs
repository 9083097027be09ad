//! Makes a patch task of two revisions of a repository.

mod plan;
mod revisions;
mod settings;
mod timed_files;

pub use plan::Plan;
pub use revisions::Branch;
pub use settings::Settings;
