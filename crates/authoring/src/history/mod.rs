//! Writes patch tasks from those commits of a repository that change both source and tests,
//! or that make it faster.

mod definitions;
mod interfaces;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use fairlap_task::formats::own::MANIFEST;
use fairlap_task::git::{self, git};
use fairlap_task::patch::{Change, Diff, fetched, files_at, is_test_path, mentions};
use fairlap_task::text::{absolute, file_name};
use fairlap_task::{Code, Error, Result, read_text};
use itertools::Itertools;
use serde::{Serialize, Serializer};

use crate::project::Project;

/// Endings of files that are no source, whatever else they are.
const PROSE: [&str; 8] = ["md", "rst", "txt", "png", "svg", "pdf", "ipynb", "lock"];
const FIXING: [&str; 6] = ["fix", "fixes", "fixed", "bug", "bugfix", "regression"];
/// Parts of the words by which a subject, or for the first two a body too, speaks of speed.
const SPEEDING: [&str; 7] = ["faster", "speed", "optimi", "perf", "quadratic", "slow", "efficien"];
const FOR_SPEED: &str =
    "Make this repository faster on what is timed, without changing what it computes.\n";
const LONGEST_NAME: usize = 40;

pub struct History {
    folder: PathBuf,
    /// Where it was cloned from.
    url: Option<String>,
}

pub struct Commit {
    pub hash: String,
    pub subject: String,
    body: String,
    parent: String,
    sources: Vec<String>,
    tests: Vec<String>,
}

/// What every task of the suite is given. Without `test`, each base's usual commands are used.
#[derive(Clone, Serialize)]
pub struct Commands {
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    pub junit: Option<String>,
    pub protected: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bench: Vec<String>,
    /// Each task gets a copy of these files.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_file_names")]
    pub workload: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Manifest<'a> {
    kind: &'static str,
    title: &'a str,
    repo: String,
    base: &'a str,
    change: Change,
    #[serde(flatten)]
    commands: &'a Commands,
}

fn as_file_names<S: Serializer>(
    files: &[PathBuf],
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_seq(files.iter().map(|it| file_name(it)))
}

impl Commands {
    /// Whether the tasks ask for a speed-up.
    pub fn are_timed(&self) -> bool {
        !self.bench.is_empty() || !self.workload.is_empty()
    }
}

impl Commit {
    /// From one entry of the log. `None` unless it has a parent, and changes source.
    fn read(entry: &str) -> Option<Self> {
        let (hash, parent, subject, body, files) =
            entry.split('\x02').map(String::from).collect_tuple()?;
        let files = files.split('\0').map(|it| it.trim_start_matches('\n').to_owned());
        let (tests, mut sources): (Vec<_>, Vec<_>) =
            files.filter(|it| !it.is_empty()).partition(|it| is_test_path(it.as_ref()));
        let is_source = |ending: &OsStr| ending.to_str().is_some_and(|it| !PROSE.contains(&it));
        sources.retain(|it| Path::new(it).extension().is_some_and(is_source));
        if parent.is_empty() || sources.is_empty() {
            return None;
        }
        Some(Self { hash, subject, body, parent, sources, tests })
    }

    fn speaks_of_speed(&self) -> bool {
        let says =
            |text: &str, words: &[&str]| words.iter().any(|it| text.to_lowercase().contains(it));
        says(&self.subject, &SPEEDING) || says(&self.body, &SPEEDING[..2])
    }

    /// For its task's folder. The subject of a speed-up would give away how it is done.
    pub fn name(&self, commands: &Commands) -> String {
        let subject = if commands.are_timed() { "speedup" } else { &self.subject };
        let (subject, mut name) = (subject.to_lowercase(), self.hash[..7].to_owned());
        let words = subject.split(|it: char| !it.is_ascii_alphanumeric());
        for word in words.filter(|it| !it.is_empty()) {
            if name.len() + word.len() >= LONGEST_NAME {
                break;
            }
            name.extend(["_", word]);
        }
        name
    }
}

impl History {
    /// A URL is cloned below `clones`.
    pub fn open(source: &str, clones: &Path) -> Result<Self> {
        if git::is_url(source) {
            let (folder, _) = fetched(source, "HEAD", clones)?;
            return Ok(Self { folder, url: Some(source.into()) });
        }
        let folder = absolute(Path::new(source))?;
        if git::head(&folder).is_none() {
            let cause = "this is no git repository with a commit";
            return Err(Error::new(cause, "name a clone, or a git URL").at(source, None));
        }
        Ok(Self { folder, url: None })
    }

    fn ask(&self, arguments: &[&str]) -> Result<Code> {
        let output = git::output_of(git(&self.folder).arg("--literal-pathspecs").args(arguments));
        let remedy = "check the revisions, and that the clone is whole";
        output.map(Code::from).map_err(|cause| Error::new(cause, remedy).at(&self.folder, None))
    }

    /// Newest first, without merges. `revisions` are as `git log` takes them.
    pub fn commits(&self, revisions: &str, commands: &Commands) -> Result<Vec<Commit>> {
        if !git::is_revision(revisions) {
            let remedy = "give a branch, or a range such as v1.0..main";
            return Err(Error::new(format!("`{revisions}` names no commits"), remedy));
        }
        let command = ["log", "--no-merges", "--no-renames", "--no-show-signature", "--relative"];
        let layout = ["--name-only", "-z", "--format=%x01%H%x02%P%x02%s%x02%b%x02"];
        let log = self.ask(&[&command[..], &layout, &[revisions, "--"]].concat())?;
        let is_wanted = |it: &Commit| {
            if commands.are_timed() { it.speaks_of_speed() } else { !it.tests.is_empty() }
        };
        Ok(log.split('\x01').filter_map(Commit::read).filter(is_wanted).collect())
    }

    /// Fills in those that the user has left to us, going by the commit's parent.
    pub fn with_usual(&self, commit: &Commit, commands: &Commands) -> Result<Commands> {
        let mut commands = commands.clone();
        if commands.test.is_none() {
            let files = files_at(&self.folder, &commit.parent)?;
            let usual = Project::new(&files, Path::new("")).usual(&commands.bench);
            let no_tests = || {
                Error::new(
                    format!("found no tests before commit {}", &commit.hash[..7]),
                    "give --test",
                )
            };
            commands.test = Some(usual.test().ok_or_else(no_tests)?);
            commands.setup = commands.setup.or(usual.setup());
            commands.build = commands.build.or(usual.build());
        }
        for command in [&mut commands.setup, &mut commands.build] {
            command.take_if(|line| line.trim().is_empty());
        }
        Ok(commands)
    }

    /// Writes the commit's task into `folder`, which exists.
    pub fn write_task(&self, commit: &Commit, commands: &Commands, folder: &Path) -> Result<()> {
        let diff = |paths: &[String]| {
            let mut words = vec!["diff-tree", "--patch", "--binary", "--no-renames", "--relative"];
            words.extend([&commit.parent, &commit.hash, "--"]);
            words.extend(paths.iter().map(String::as_str));
            self.ask(&words)
        };
        let mut files = vec![("expert.patch".to_owned(), diff(&[])?)];
        let (title, change, instruction) = if commands.are_timed() {
            ("Make it faster", Change::Performance, FOR_SPEED.to_owned())
        } else {
            let (hidden, subject) = (diff(&commit.tests)?, commit.subject.to_lowercase());
            let is_fix = FIXING.iter().any(|it| mentions(&subject, it));
            let instruction = self.instruction(commit, &hidden);
            files.push(("hidden.patch".to_owned(), hidden));
            (&commit.subject[..], if is_fix { Change::Fix } else { Change::Feature }, instruction)
        };
        let repo = match &self.url {
            Some(url) => url.clone(),
            None => relative(&self.folder, &absolute(folder)?),
        };
        let manifest =
            Manifest { kind: "patch", title, repo, base: &commit.parent, change, commands };
        let manifest = toml::to_string(&manifest).expect("a manifest is plain data");
        files.extend(
            [("instruction.md", instruction), (MANIFEST, manifest)]
                .map(|(name, text)| (name.to_owned(), text.into())),
        );
        for file in &commands.workload {
            files.push((file_name(file), read_text(file)?.into()));
        }
        files.into_iter().try_for_each(|(name, text)| {
            fs::write(folder.join(&name), text)
                .map_err(|error| Error::io("write", &folder.join(name), &error))
        })
    }

    fn instruction(&self, commit: &Commit, hidden: &Code) -> String {
        let hidden = Diff::parse(hidden).ok();
        let tests = hidden.iter().flat_map(Diff::added_lines).join("\n");
        let is_trailer = |line: &str| {
            line.split_once(": ").is_some_and(|it| it.0.to_lowercase().ends_with("-by"))
        };
        let body = commit.body.lines().filter(|it| !is_trailer(it)).join("\n");
        let mut parts = vec![commit.subject.clone(), body.trim().to_owned()];
        let mut heading = Some("## Interfaces\n\nThe change is checked through these.".to_owned());
        for path in &commit.sources {
            let at = |revision: &str| {
                self.ask(&["cat-file", "blob", &format!("{revision}:./{path}")])
                    .or_else(|_| self.ask(&["cat-file", "blob", &format!("{revision}:{path}")]))
                    .unwrap_or_default()
            };
            let lines = interfaces::called(path, &at(&commit.parent), &at(&commit.hash), &tests);
            if !lines.is_empty() {
                parts.extend(heading.take());
                parts.extend([format!("In `{path}`:"), lines.join("\n")]);
            }
        }
        parts.retain(|it| !it.is_empty());
        parts.join("\n\n") + "\n"
    }
}

/// The way to `target` from `folder`, so that the two can be moved together.
fn relative(target: &Path, folder: &Path) -> String {
    let shared = target.iter().zip(folder).take_while(|(one, other)| one == other).count();
    let up = folder.iter().skip(shared).map(|_| OsStr::new(".."));
    up.chain(target.iter().skip(shared)).collect::<PathBuf>().to_string_lossy().into_owned()
}
