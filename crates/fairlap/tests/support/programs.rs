//! Tasks that are whole programs.

use std::fs;

use super::{Desk, repository};

const TASKS: &str = "crates/fairlap/tests/programs/executable_tasks";

/// A desk with a copy of the tasks, added as the suite `own`.
pub(crate) fn desk_with_suite() -> Desk {
    let desk = Desk::new();
    desk.copy(TASKS, "own/executable_tasks");
    desk.run_line("suite add own own").expect(0, &["perfcodebench"]);
    desk
}

/// A file of one of the tasks.
pub(crate) fn text_of(path: &str) -> String {
    fs::read_to_string(repository(TASKS).join(path)).unwrap()
}
