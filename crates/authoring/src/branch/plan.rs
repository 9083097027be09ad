//! Chooses a branch's commands, benchmarks and protected files.

use std::path::{Path, PathBuf};

use fairlap_task::patch::{Base, Change, Protection, USUAL_TESTS};
use fairlap_task::{Error, Repository, Result, Task};

use super::revisions::Branch;
use super::settings::Settings;
use super::timed_files::{BENCHMARKS, TimedFiles};
use crate::project::Project;

/// A task, and what the user is told of it.
pub struct Plan {
    pub task: Task,
    /// Each is what a command is for, its line, and where that comes from.
    pub commands: Vec<[String; 3]>,
    /// Benchmark files that nobody has named, and that the base is given from the new revision.
    pub lent_files: Vec<PathBuf>,
}

impl Branch {
    /// `lends_files` is false once the base has failed with the new revision's benchmarks.
    pub fn plan(&self, settings: &Settings, lends_files: bool) -> Result<Plan> {
        let mut timed = TimedFiles::new(self, settings.new_benchmarks);
        let workloads = settings.workload.iter().map(|file| timed.add_workload(file));
        let workloads = workloads.collect::<Result<Vec<_>>>()?;
        let given = settings.bench.iter().map(|line| timed.add_those_named_in(line));
        let mut benches = given.collect::<Result<Vec<_>>>()?;
        let needs_benchmarks = !benches.is_empty() || workloads.is_empty();
        let mut lent_files =
            if lends_files && needs_benchmarks { timed.add_new_benchmarks() } else { Vec::new() };

        let mut files = self.base.clone();
        files.extend(timed.files.clone());
        let usual = Project::new(&files, &self.project).usual(&benches);
        let found = format!("usual for {}", usual.systems.join(" and "));
        let mut commands = Vec::new();
        let mut choose = |key: &str, given: &Option<String>, usual: Option<String>| {
            let line = given.clone().or(usual).filter(|it| !it.trim().is_empty())?;
            let origin = if given.is_some() { settings.origin_of(key) } else { found.clone() };
            commands.push([key.to_owned(), line.clone(), origin]);
            Some(line)
        };
        let setup = choose("setup", &settings.setup, usual.setup());
        let build = choose("build", &settings.build, usual.build());
        let test = match choose("test", &settings.test, usual.test()) {
            Some(test) => test,
            None if !workloads.is_empty() => {
                commands.push(
                    ["test", "none; only the workloads' results are compared", ""]
                        .map(String::from),
                );
                "true".to_owned()
            }
            None => {
                let remedy = "name the command that runs them with --test, or give a --workload whose results are compared";
                return Err(Error::new(format!("found no tests in {}", self.base_name), remedy));
            }
        };
        let mut origin = settings.origin_of("bench");
        if benches.is_empty() && workloads.is_empty() {
            let usual = usual.benches.iter().map(|line| timed.add_those_named_in(line));
            (benches, origin) = (usual.collect::<Result<_>>()?, found);
        }
        if benches.is_empty() {
            lent_files.clear();
        }
        let shown = |file: &PathBuf| {
            [
                String::from("workload"),
                file.strip_prefix(&self.root).unwrap_or(file).display().to_string(),
                settings.origin_of("workload"),
            ]
        };
        commands.extend(settings.workload.iter().map(shown));
        commands.extend(benches.iter().map(|it| ["bench".to_owned(), it.clone(), origin.clone()]));
        if self.project != Path::new("") {
            commands
                .insert(0, ["in".to_owned(), self.project.display().to_string(), String::new()]);
        }

        let usual_patterns = || {
            USUAL_TESTS
                .into_iter()
                .chain(BENCHMARKS)
                .chain(["**/testdata/**"])
                .map(String::from)
                .collect()
        };
        let mut patterns: Vec<String> = settings.protected.clone().unwrap_or_else(usual_patterns);
        patterns.extend(timed.protected.iter().map(|path| Protection::pattern_for(path)));
        let repository = Repository {
            base: Base::of_files(self.base.clone(), Some(self.root.clone())),
            change: Change::Performance,
            setup,
            build,
            test,
            junit: settings.junit.as_ref().map(|path| self.project.join(path)),
            protection: Protection::new(Some(&patterns), false)
                .map_err(|cause| Error::new(cause, "correct the pattern in `protected`"))?,
            benches,
            workloads,
            timed_files: timed.files,
            project: self.project.clone(),
            hidden: None,
            expert: None,
            folder: None,
        };
        let task = repository.into_task(&format!("{} against {}", self.new_name, self.base_name));
        Ok(Plan { task, commands, lent_files })
    }
}
