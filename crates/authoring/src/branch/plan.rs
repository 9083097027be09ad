//! Chooses a branch's commands, benchmarks and protected files.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use fairlap_task::patch::{Base, Blob, Change, NO_TESTS, Protection, USUAL_TESTS};
use fairlap_task::{Error, Repository, Result, Task};

use super::revisions::Branch;
use super::settings::{FILE, Settings};
use super::timed_files::{BENCHMARKS, TimedFiles};
use crate::project::Project;

const EXPECTED_OUTPUTS: [&str; 2] =
    ["**/{testdata,golden,fixtures,snapshots,__snapshots__}/**", "**/*.{snap,golden}"];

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
        let given = settings
            .bench
            .iter()
            .filter(|it| !it.trim().is_empty())
            .map(|line| timed.add_those_named_in(line));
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
                NO_TESTS.to_owned()
            }
            None => {
                let remedy = "name the command that runs them with --test or --settings, or give a --workload whose results are compared";
                return Err(Error::new(format!("found no tests in {}", self.base_name), remedy));
            }
        };
        let mut origin = settings.origin_of("bench");
        if settings.bench.is_empty() && workloads.is_empty() {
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
        let file = self.project.join(FILE);
        if settings.from_file.is_none()
            && (self.new.contains_key(&file) || self.root.join(file).exists())
        {
            let unused =
                format!("{FILE} is not used, since the base lacks it; --settings names it");
            commands.push(["note".to_owned(), unused, String::new()]);
        }
        if self.project != Path::new("") {
            commands
                .insert(0, ["in".to_owned(), self.project.display().to_string(), String::new()]);
        }

        let repository = Repository {
            base: Base::of_files(self.base.clone(), Some(self.root.clone())),
            change: Change::Performance,
            setup,
            build,
            test,
            junit: settings.junit.as_ref().map(|path| self.project.join(path)),
            protection: self.protection(settings.protected.clone(), &timed.protected)?,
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

    fn protection(&self, chosen: Option<Vec<String>>, named: &[PathBuf]) -> Result<Protection> {
        let is_source =
            |path: &&PathBuf| chosen.is_none() && !named.contains(path) && self.is_source(path);
        let sources = self.changes.keys().filter(is_source).cloned().collect();
        let usual = || {
            USUAL_TESTS
                .into_iter()
                .chain(BENCHMARKS)
                .chain(EXPECTED_OUTPUTS)
                .map(String::from)
                .collect()
        };
        let mut patterns: Vec<String> = chosen.unwrap_or_else(usual);
        patterns.extend(named.iter().map(|path| Protection::pattern_for(path)));
        let protection = Protection::new(Some(&patterns), false);
        Ok(protection
            .map_err(|cause| Error::new(cause, "correct the pattern in `protected`"))?
            .except(sources))
    }

    /// Whether it is a part of a library that only its name makes look like a test or a benchmark.
    fn is_source(&self, path: &Path) -> bool {
        let folder = path.parent().unwrap_or(path);
        let is_in_library = self.base.contains_key(&folder.join("__init__.py"))
            || folder.iter().any(|it| it == "src");
        let is_apart = |name: &OsStr| {
            ["test", "bench"].iter().any(|it| name.to_string_lossy().starts_with(it))
        };
        let text = self.base.get(path).and_then(Blob::text).unwrap_or_default();
        let is_code =
            path.extension().is_some_and(|ending| ["py", "rs"].iter().any(|it| ending == *it));
        let marks = ["def test", "pytest", "unittest", "#[test]", "criterion"];
        is_code
            && is_in_library
            && !folder.iter().any(is_apart)
            && !marks.iter().any(|it| text.contains(it))
            && !path.ends_with("conftest.py")
    }
}
