mod folders;
mod harnesses;
mod verdicts;

use std::fs;

use crate::support::{Desk, repository};

const TASKS: &str = "crates/fairlap/tests/programs/executable_tasks";

/// A desk with a copy of the tasks, added as the suite `own`.
pub(crate) fn desk_with_suite() -> Desk {
    let (desk, mut pending) = (Desk::new(), vec![repository(TASKS)]);
    while let Some(path) = pending.pop() {
        if let Ok(entries) = fs::read_dir(&path) {
            pending.extend(entries.map(|it| it.unwrap().path()));
        } else {
            let name = path.strip_prefix(repository(TASKS)).unwrap().display();
            desk.write(&format!("own/executable_tasks/{name}"), fs::read(&path).unwrap());
        }
    }
    desk.run(&["suite", "add", "own", "own"]).expect(0, &["perfcodebench"]);
    desk
}

/// A file of one of the tasks.
pub(crate) fn text_of(path: &str) -> String {
    fs::read_to_string(repository(TASKS).join(path)).unwrap()
}
