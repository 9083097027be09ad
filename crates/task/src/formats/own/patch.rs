//! A task of kind `patch`: `task.toml`, `instruction.md` and two optional diffs.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::Folder;
use crate::document::{Document, OneOrMore};
use crate::hash::{as_hashed, hash_texts};
use crate::patch::{
    Base, Blob, Change, Diff, JUNIT, Protection, Repository, Tree, WORKLOADS, is_inside,
};
use crate::text::absolute;
use crate::{Code, Error, Result, Task, Work, git};

const INSTRUCTION: &str = "instruction.md";
const HIDDEN: &str = "hidden.patch";
const SHORTEST_HASH: usize = 7;

/// `kind`, `repo` and `test` are required. Each command is a line for `sh`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    /// 1, the only format so far.
    #[serde(default, rename = "format")]
    _format: i64,
    /// `patch`.
    #[serde(rename = "kind")]
    _kind: String,
    /// Default: the folder's name.
    title: Option<String>,
    /// For selectors such as `SUITE@TAG`.
    #[serde(default)]
    tags: Vec<String>,
    /// A path relative to this file, or a git URL. Submodules and Git LFS files are not fetched.
    repo: Spanned<String>,
    /// The commit; with a URL, its hash. Without it, `repo` is a plain folder, which is taken as it
    /// stands.
    base: Option<Spanned<String>>,
    /// `feature` (the default), `fix`, `refactor` or `performance`. The last two need no new test.
    change: Option<Spanned<Change>>,
    /// Runs once on the base, with the network.
    setup: Option<String>,
    /// Runs after `setup`, and again after each patch.
    build: Option<String>,
    /// Runs the tests, and writes JUnit XML to `{junit}`. Without new or hidden tests, an exit
    /// status will do. Options that stop at the first failure, such as `-x`, are dropped.
    test: Spanned<String>,
    /// The report's path in the repository, for a runner that cannot be given one.
    junit: Option<Spanned<String>>,
    /// A command to time before and after the patch, or a list of them.
    bench: Option<OneOrMore>,
    /// A workload in the task's folder, or a list of them.
    workload: Option<Spanned<OneOrMore>>,
    /// Globs of files that are taken from the base. Default: folders called `test` or `tests`, and
    /// files such as `test_*` and `*_test.*`.
    protected: Option<Spanned<Vec<String>>>,
}

pub(super) fn load(folder: &Folder, document: &Document, id: &str) -> Result<Task> {
    let manifest: Manifest = document.parse()?;
    let Manifest { setup, build, test, junit, bench, protected, .. } = &manifest;
    let change = manifest.change.as_ref().map(|it| *it.get_ref()).unwrap_or_default();
    let (workloads, timed_files) = workloads(folder, document, &manifest)?;
    let is_timed = bench.as_ref().is_some_and(|it| !it.all().is_empty()) || !workloads.is_empty();
    if let Some(key) =
        manifest.change.as_ref().filter(|_| change == Change::Performance && !is_timed)
    {
        return Err(document.error(
            key.span(),
            "there is nothing to time",
            "add a `workload` or a `bench`",
        ));
    }
    // New and hidden tests are told from old ones by a report.
    let needs_report = change.needs_new_test() || folder.has(HIDDEN);
    if needs_report && junit.is_none() && !test.get_ref().contains(JUNIT) {
        let remedy = format!(
            "have it write JUnit XML to {JUNIT}, as in \"python -m pytest --junitxml={JUNIT}\", or name its file in `junit`"
        );
        return Err(document.error(test.span(), "`test` writes no report", remedy));
    }
    if let Some(path) = junit.as_ref().filter(|it| !is_inside(it.get_ref().as_ref())) {
        let remedy = "give a path below its root";
        return Err(document.error(path.span(), "`junit` lies outside the repository", remedy));
    }
    let patterns = protected.as_ref().map(|it| &it.get_ref()[..]);
    let span = protected.as_ref().map(Spanned::span).unwrap_or_default();
    let protection = Protection::new(patterns, is_timed)
        .map_err(|cause| document.error(span, cause, "correct the pattern"))?;
    if !folder.has(INSTRUCTION) {
        return Err(Error::new("no such file", "write the change request there")
            .at(folder.path(INSTRUCTION), None));
    }
    let instruction = folder.read(INSTRUCTION)?;
    let repository = Repository {
        base: base(folder, document, &manifest)?,
        change,
        setup: setup.clone(),
        build: build.clone(),
        test: test.get_ref().clone(),
        junit: junit.as_ref().map(|it| it.get_ref().into()),
        benches: bench.as_ref().map(OneOrMore::all).unwrap_or_default().to_vec(),
        workloads,
        timed_files,
        project: PathBuf::new(),
        protection,
        hidden: diff(folder, HIDDEN)?,
        expert: diff(folder, "expert.patch")?,
        folder: folder.on_disk().map(Path::to_owned),
    };
    let Repository { base, hidden, expert, protection, .. } = &repository;
    let [hidden, expert] = [hidden, expert].map(|diff| Some(as_hashed(diff.as_ref()?.bytes())));
    let settings = (change, setup, build, test, junit, bench, &protection.patterns, hidden, expert);
    let mut settings = serde_json::to_string(&settings).expect("settings are plain data");
    for (path, blob) in &repository.timed_files {
        settings += &format!("{path:?} {:?}", blob.text());
    }
    Ok(Task {
        id: id.into(),
        title: manifest.title.unwrap_or_else(|| folder.name()),
        hash: hash_texts([base.identity(), &settings, &instruction]),
        description: instruction,
        tags: manifest.tags,
        hint: None,
        family: None,
        work: Work::Patch(repository.into()),
    })
}

/// Their paths, and their files.
fn workloads(
    folder: &Folder,
    document: &Document,
    manifest: &Manifest,
) -> Result<(Vec<PathBuf>, Tree)> {
    let (mut paths, mut files) = (Vec::new(), Tree::new());
    let Some(key) = &manifest.workload else { return Ok((paths, files)) };
    for name in key.get_ref().all() {
        if !is_inside(name.as_ref()) || !name.ends_with(".py") || !folder.has(name) {
            let cause = format!("`{name}` is no Python file in the task's folder");
            let remedy = "put a file with setup(seed) and run(state) beside this one, and name it";
            return Err(document.error(key.span(), cause, remedy));
        }
        let path = Path::new(WORKLOADS).join(name);
        files.insert(path.clone(), Blob::of_text(folder.read(name)?));
        paths.push(path);
    }
    Ok((paths, files))
}

fn diff(folder: &Folder, name: &str) -> Result<Option<Code>> {
    if !folder.has(name) {
        return Ok(None);
    }
    let path = folder.path(name);
    let text = folder.code(name)?;
    let remedy = "write it with `git diff` against the base, or delete the file";
    Diff::parse(&text).map_err(|cause| Error::new(cause.to_string(), remedy).at(path, None))?;
    Ok(Some(text))
}

fn base(folder: &Folder, document: &Document, manifest: &Manifest) -> Result<Base> {
    let Manifest { repo, base, .. } = manifest;
    if let Some(tree) = folder.embedded_beside(repo.get_ref()) {
        return Ok(Base::of_files(tree, None));
    }
    if let Some(base) = base.as_ref().filter(|it| !git::is_revision(it.get_ref())) {
        let cause = format!("`{base}` is not a revision");
        return Err(document.error(base.span(), cause, "give a commit's hash"));
    }
    let needs_base = || {
        let remedy = "add the commit that the change starts from";
        document.error(repo.span(), "the key `base` is missing", remedy)
    };
    if git::is_url(repo.get_ref()) {
        let base = base.as_ref().ok_or_else(needs_base)?;
        let commit = base.get_ref().to_lowercase();
        // A name could move, and means something else in another repository.
        if commit.len() < SHORTEST_HASH || !commit.chars().all(|it| it.is_ascii_hexdigit()) {
            let cause = format!("`{base}` is not a commit's hash");
            return Err(document.error(base.span(), cause, "with a URL, give the hash"));
        }
        return Ok(Base::Remote { url: repo.get_ref().clone(), commit });
    }
    let place =
        absolute(&folder.path(repo.get_ref())).ok().filter(|it| it.is_dir()).ok_or_else(|| {
            let remedy = "give a folder, relative to this file, or a git URL";
            document.error(repo.span(), format!("there is no folder `{repo}`"), remedy)
        })?;
    let Some(base) = base else {
        let holds_task = folder.on_disk().is_some_and(|it| it.starts_with(&place));
        let is_plain = !place.join(".git").exists() && !holds_task;
        return if is_plain { Base::of_folder(place) } else { Err(needs_base()) };
    };
    let commit = git::commit_of(&place, base.get_ref()).ok_or_else(|| {
        let cause = format!("{} is no git repository with a commit `{base}`", place.display());
        let remedy = "fetch it there, or correct `base`; a plain folder takes no `base`";
        document.error(base.span(), cause, remedy)
    })?;
    Ok(Base::Local { folder: place, commit })
}
