//! Makes a patch task of two revisions of the repository that the user stands in.

mod settings;
mod timed_files;

use std::path::{Path, PathBuf};

use fairlap_task::git::{self, git};
use fairlap_task::patch::{
    Base, Change, Changes, Protection, Tree, USUAL_TESTS, files_at, working_tree,
};
use fairlap_task::text::absolute;
use fairlap_task::{Error, Repository, Result, Task};
pub use settings::Settings;
use timed_files::{BENCHMARKS, TimedFiles};

use crate::project::{self, Project};

const SHORT_HASH: usize = 7;

pub struct Branch {
    /// Such as "main (1a2b3c4)".
    pub base_name: String,
    pub new_name: String,
    pub changes: Changes,
    root: PathBuf,
    /// Within `root`. Commands start there.
    project: PathBuf,
    base: Tree,
    new: Tree,
}

/// A task, and what the user is told of it.
pub struct Plan {
    pub task: Task,
    /// Each is what a command is for, its line, and where that comes from.
    pub commands: Vec<[String; 3]>,
    /// Benchmark files that nobody has named, and that the base is given from the new revision.
    pub lent_files: Vec<PathBuf>,
}

impl Branch {
    /// Without `new`, the working tree. `A..B` and `A...B` in `base` mean what they do to git.
    pub fn open(folder: &Path, base: &str, new: Option<&str>) -> Result<Self> {
        let root =
            git::run(git(folder).args(["rev-parse", "--show-toplevel"])).map_err(|cause| {
                Error::new(format!("this is no git working tree: {cause}"), "run it in a clone")
            })?;
        let root = absolute(root.as_ref())?;
        let range =
            base.split_once("...").or_else(|| base.split_once("..")).filter(|_| new.is_none());
        let (first, new) =
            range.map_or((base, new), |(a, b)| (a, Some(b).filter(|it| !it.is_empty())));
        let first = if first.is_empty() && range.is_some() { "HEAD" } else { first };
        let new_commit = new.map(|name| commit_of(&root, name)).transpose()?;
        let mut base_commit = commit_of(&root, first)?;
        let mut base_name = named(first, &base_commit);
        if range.is_some() && base.contains("...") {
            let ends = ["merge-base", &base_commit, new_commit.as_deref().unwrap_or("HEAD")];
            base_commit = git::run(git(&root).args(ends)).map_err(|_| {
                Error::new(format!("`{base}` have no common ancestor here"), "fetch more history")
            })?;
            base_name = named(&format!("where it left {first}"), &base_commit);
        }

        let base = files_at(&root, &base_commit)?;
        let (new, new_name) = match new.zip(new_commit) {
            Some((name, commit)) => (files_at(&root, &commit)?, named(name, &commit)),
            None => (working_tree(&root)?, "the working tree".to_owned()),
        };
        let differing = base.keys().chain(new.keys()).filter(|it| base.get(*it) != new.get(*it));
        let changes = differing.map(|path| (path.clone(), new.get(path).cloned())).collect();
        let here = absolute(folder)?;
        let project = project::nearest(&new, here.strip_prefix(&root).unwrap_or(Path::new("")));
        Ok(Self { base_name, new_name, changes, root, project, base, new })
    }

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
            [String::from("workload"), file.display().to_string(), settings.origin_of("workload")]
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

fn commit_of(root: &Path, revision: &str) -> Result<String> {
    let commit = (!revision.starts_with('-')).then(|| git::commit_of(root, revision)).flatten();
    let remedy = "give a branch, a tag or a commit; a shallow clone may have to fetch it first";
    commit
        .ok_or_else(|| Error::new(format!("this repository has no revision `{revision}`"), remedy))
}

fn named(revision: &str, commit: &str) -> String {
    let short = &commit[..SHORT_HASH];
    if commit.starts_with(revision) { short.to_owned() } else { format!("{revision} ({short})") }
}
