//! Two revisions of the repository that the user stands in.

use std::path::{Path, PathBuf};

use fairlap_task::git::{self, git};
use fairlap_task::patch::{Changes, Tree, files_at, missing_submodules, working_tree};
use fairlap_task::text::absolute;
use fairlap_task::{Error, Result};

use crate::project;

const SHORT_HASH: usize = 7;

pub struct Branch {
    /// Such as "main (1a2b3c4)".
    pub base_name: String,
    pub new_name: String,
    pub changes: Changes,
    pub(super) root: PathBuf,
    /// Within `root`. Commands start there.
    pub(super) project: PathBuf,
    pub(super) base: Tree,
    pub(super) new: Tree,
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

        let [before, after] = [&base_commit, new_commit.as_deref().unwrap_or("HEAD")]
            .map(|it| missing_submodules(&root, it));
        if let Some((path, _)) = before?.symmetric_difference(&after?).next() {
            let remedy = "run `git submodule update --init`, and `git fetch` in it";
            return Err(Error::new("this submodule changes, and is not here to be judged", remedy)
                .at(path, None));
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
