//! Makes the tasks of a calibration, and judges candidates for them.

use std::fs;
use std::path::Path;

use fairlap_judge::Judge;
use fairlap_task::{Language, Task, set_sizes};
use fairlap_verdict::{Candidate, Speed, Verdict};

use crate::failure::{Failure, Result};
use crate::progress;

const MANIFEST: &str = include_str!("../../../../../suites/calibration/task.toml");

pub(super) struct Bench<'a> {
    pub(super) judge: Judge,
    pub(super) folder: &'a Path,
    pub(super) status: progress::Status,
    pub(super) builds: usize,
}

pub(super) fn cannot_write(error: std::io::Error) -> Failure {
    Failure::undecided(format!("cannot write a temporary file (TMPDIR names the place): {error}"))
}

impl Bench<'_> {
    pub(super) fn task_around(
        &self,
        language: &Language,
        reference: &str,
        size: f64,
    ) -> Result<Task> {
        let folder = self.folder.join(language.name);
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join("task.toml"), MANIFEST))
            .and_then(|()| {
                fs::write(folder.join("reference").with_extension(language.ending()), reference)
            })
            .map_err(cannot_write)?;
        set_sizes(&folder, &[("n".to_owned(), [0.95, 1.05].map(|it| (it * size) as i64))].into())?;
        Ok(crate::commands::catalog()?.task(&folder.to_string_lossy())?)
    }

    /// Each candidate is new to the cache, as a real one would be.
    pub(super) fn verdict(
        &mut self,
        task: &Task,
        language: &'static Language,
        source: &str,
    ) -> Result<(Verdict, Speed)> {
        self.builds += 1;
        let candidate =
            Candidate { language, source: format!("{source}{}", "\n".repeat(self.builds)).into() };
        let verdict = self.judge.judge(task, &candidate, &|_| ())?.verdict;
        let speed = verdict.speed.clone();
        let failure =
            Failure::undecided(format!("a verdict was {}: {}", verdict.status, verdict.message));
        Ok((verdict, speed.ok_or(failure)?))
    }
}
