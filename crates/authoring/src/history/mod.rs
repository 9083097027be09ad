//! Writes patch tasks from those commits of a repository that change both source and tests.

mod definitions;
mod interfaces;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use fairlap_task::formats::own::MANIFEST;
use fairlap_task::git::{self, git};
use fairlap_task::patch::{Change, Diff, fetched, is_test_path, mentions};
use fairlap_task::text::absolute;
use fairlap_task::{Code, Error, Result};
use serde::Serialize;

/// Endings of files that are no source, whatever else they are.
const PROSE: [&str; 8] = ["md", "rst", "txt", "png", "svg", "pdf", "ipynb", "lock"];
const FIXING: [&str; 6] = ["fix", "fixes", "fixed", "bug", "bugfix", "regression"];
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

/// What every task of the suite is given.
#[derive(Serialize)]
pub struct Commands {
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: String,
    pub junit: Option<String>,
    pub protected: Option<Vec<String>>,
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

impl Commit {
    /// For its task's folder.
    pub fn name(&self) -> String {
        let (subject, mut name) = (self.subject.to_lowercase(), self.hash[..7].to_owned());
        for word in
            subject.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty())
        {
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
            return Ok(Self {
                folder: fetched(source, "HEAD", clones)?.0,
                url: Some(source.into()),
            });
        }
        let folder = absolute(Path::new(source))?;
        let missing = || {
            Error::new("this is no git repository with a commit", "name a clone, or a git URL")
                .at(source, None)
        };
        git::head(&folder).ok_or_else(missing)?;
        Ok(Self { folder, url: None })
    }

    fn ask(&self, arguments: &[&str]) -> Result<Code> {
        git::output_of(git(&self.folder).arg("--literal-pathspecs").args(arguments))
            .map(Code::from)
            .map_err(|cause| {
                Error::new(cause, "check the revisions, and that the clone is whole")
                    .at(&self.folder, None)
            })
    }

    /// Newest first, without merges. `revisions` are as `git log` takes them.
    pub fn commits(&self, revisions: &str) -> Result<Vec<Commit>> {
        if !git::is_revision(revisions) {
            return Err(Error::new(
                format!("`{revisions}` names no commits"),
                "give a branch, or a range such as v1.0..main",
            ));
        }
        let format = "--format=%x01%H%x02%P%x02%s%x02%b%x02";
        let log = self.ask(&[
            "log",
            "--no-merges",
            "--no-renames",
            "--no-show-signature",
            "--relative",
            "--name-only",
            "-z",
            format,
            revisions,
            "--",
        ])?;
        let read = |entry: &str| {
            let [hash, parent, subject, body, files] = entry.split('\x02').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let files = files
                .split('\0')
                .map(|it| it.trim_start_matches('\n').to_owned())
                .filter(|it| !it.is_empty());
            let (tests, mut sources): (Vec<_>, Vec<_>) =
                files.partition(|it| is_test_path(it.as_ref()));
            sources.retain(|it| {
                Path::new(it)
                    .extension()
                    .and_then(OsStr::to_str)
                    .is_some_and(|it| !PROSE.contains(&it))
            });
            let [hash, parent, subject, body] = [hash, parent, subject, body].map(str::to_owned);
            (!parent.is_empty() && !tests.is_empty() && !sources.is_empty()).then_some(Commit {
                hash,
                subject,
                body,
                parent,
                sources,
                tests,
            })
        };
        Ok(log.split('\x01').filter_map(read).collect())
    }

    /// Writes the commit's task into `folder`, which exists.
    pub fn write_task(&self, commit: &Commit, commands: &Commands, folder: &Path) -> Result<()> {
        let diff = |paths: &[String]| {
            let flags = [
                "diff-tree",
                "--patch",
                "--binary",
                "--no-renames",
                "--relative",
                &commit.parent,
                &commit.hash,
                "--",
            ];
            self.ask(&flags.into_iter().chain(paths.iter().map(String::as_str)).collect::<Vec<_>>())
        };
        let (hidden, subject) = (diff(&commit.tests)?, commit.subject.to_lowercase());
        let manifest = Manifest {
            kind: "patch",
            title: &commit.subject,
            repo: self
                .url
                .clone()
                .map_or_else(|| absolute(folder).map(|it| relative(&self.folder, &it)), Ok)?,
            base: &commit.parent,
            change: if FIXING.iter().any(|it| mentions(&subject, it)) {
                Change::Fix
            } else {
                Change::Feature
            },
            commands,
        };
        let files = [
            ("instruction.md", self.instruction(commit, &hidden).into()),
            ("expert.patch", diff(&[])?),
            ("hidden.patch", hidden),
            (MANIFEST, toml::to_string(&manifest).expect("a manifest is plain data").into()),
        ];
        files.into_iter().try_for_each(|(name, text)| {
            fs::write(folder.join(name), text)
                .map_err(|error| Error::io("write", &folder.join(name), &error))
        })
    }

    fn instruction(&self, commit: &Commit, hidden: &Code) -> String {
        let hidden = Diff::parse(hidden).ok();
        let tests: Vec<_> = hidden.iter().flat_map(Diff::added_lines).collect();
        let is_trailer = |line: &str| {
            line.split_once(": ").is_some_and(|it| it.0.to_lowercase().ends_with("-by"))
        };
        let body: Vec<_> = commit.body.lines().filter(|it| !is_trailer(it)).collect();
        let (mut parts, tests) =
            (vec![commit.subject.clone(), body.join("\n").trim().to_owned()], tests.join("\n"));
        let mut heading = Some("## Interfaces\n\nThe change is checked through these.".to_owned());
        for path in &commit.sources {
            let at = |revision: &str| {
                self.ask(&["cat-file", "blob", &format!("{revision}:./{path}")])
                    .or_else(|_| self.ask(&["cat-file", "blob", &format!("{revision}:{path}")]))
                    .unwrap_or_default()
            };
            let lines = interfaces::called(path, &at(&commit.parent), &at(&commit.hash), &tests);
            if !lines.is_empty() {
                parts.extend(
                    heading.take().into_iter().chain([format!("In `{path}`:"), lines.join("\n")]),
                );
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
