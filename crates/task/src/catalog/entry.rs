//! Finding tasks on disk, and listing them without loading them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use walkdir::WalkDir;

use crate::formats::hpcagent::{self, Checkout};
use crate::formats::own::{self, Folder, MANIFEST};
use crate::formats::{algotune, kernelbench, perfcodebench};
use crate::text::file_name;
use crate::{Error, Format, Kind, Result, Task, listed};

/// Bounds the search when a path such as a home folder is given by mistake.
const DEEPEST_TASK: usize = 6;

/// A task in a listing. If it is broken, `load` says how.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[schemars(rename = "TaskEntry", description = "A task in a listing.")]
pub struct Entry {
    pub id: String,
    pub kind: Kind,
    pub title: String,
    pub tags: Vec<String>,
    /// Shared by tasks that are one problem at different sizes.
    pub family: Option<String>,
    #[serde(skip)]
    pub(super) found: Found,
}

impl Entry {
    pub fn load(&self) -> Result<Task> {
        self.found.load()
    }

    /// The level and the number by which KernelBench knows it, if it is one of its problems.
    pub fn level_and_number(&self) -> Option<(u32, u32)> {
        let file = self.found.path().filter(|_| self.found.format() == Format::KernelBench)?;
        kernelbench::level_and_number(file)
    }

    /// The task's folder, if it is one of PerfCodeBench's.
    pub fn perfcodebench_folder(&self) -> Option<&Path> {
        self.found.path().filter(|_| self.found.format() == Format::PerfCodeBench)
    }

    /// The checkout that it is in, if it is one of AlgoTune's.
    pub fn algotune_checkout(&self) -> Option<&Path> {
        self.found
            .path()
            .filter(|_| self.found.format() == Format::AlgoTune)
            .map(algotune::checkout_of)
    }

    /// The path of its manifest, or of a copy, as it names this task.
    pub(super) fn with_sparse_format(&self, path: &Path) -> PathBuf {
        let mut name = path.as_os_str().to_owned();
        self.found.sparse_format.iter().for_each(|format| name.push(format!("[{format}]")));
        name.into()
    }

    /// An id or an absolute path, which `Catalog::task` resolves from any folder.
    pub fn locator(&self) -> String {
        match self.found.path().filter(|_| !self.found.in_suite) {
            Some(path) => self.with_sparse_format(path).to_string_lossy().into_owned(),
            None => self.id.clone(),
        }
    }
}

/// A task of which no file has been read yet.
#[derive(Clone, Debug)]
pub(super) struct Found {
    pub id: String,
    in_suite: bool,
    pub(super) origin: Origin,
    /// A sparse format other than the default, which then ends the id, as in `cg[csc]`.
    pub(super) sparse_format: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Origin {
    Own(Folder),
    HpcAgentBench(Arc<Checkout>, PathBuf),
    KernelBench(PathBuf),
    PerfCodeBench(PathBuf),
    AlgoTune(PathBuf),
}

impl Found {
    pub(super) fn starter() -> Vec<Self> {
        let found = |it: Folder| Self {
            id: it.name(),
            in_suite: false,
            origin: Origin::Own(it),
            sparse_format: None,
        };
        Folder::starter_tasks().into_iter().map(found).collect()
    }

    /// The tasks at or below an absolute path, in whichever format. Ids are relative paths.
    pub(super) fn below(path: &Path) -> Vec<Self> {
        let found = |id, origin| Self { id, in_suite: false, origin, sparse_format: None };
        let own_task = |id, folder: &Path| found(id, Origin::Own(Folder::Disk(folder.into())));
        let folder = path.parent().filter(|_| file_name(path) == MANIFEST).unwrap_or(path);
        if folder.join(MANIFEST).is_file() {
            return vec![own_task(file_name(folder), folder)];
        }
        let programs = perfcodebench::folders(path);
        if !programs.is_empty() {
            let program = |it: PathBuf| found(file_name(&it), Origin::PerfCodeBench(it));
            return programs.into_iter().map(program).collect();
        }
        let functions = algotune::folders(path);
        if !functions.is_empty() {
            let function = |it: PathBuf| found(file_name(&it), Origin::AlgoTune(it));
            return functions.into_iter().map(function).collect();
        }
        if let Some(checkout) = Checkout::around(path).map(Arc::new) {
            let manifests = checkout.manifests(path).into_iter();
            let kernels: Vec<_> = manifests
                .map(|it| found(checkout.key(&it), Origin::HpcAgentBench(checkout.clone(), it)))
                .collect();
            if !kernels.is_empty() {
                return kernels;
            }
        }
        let problems = |files: Vec<(String, PathBuf)>| -> Vec<Self> {
            files.into_iter().map(|(id, file)| found(id, Origin::KernelBench(file))).collect()
        };
        let in_levels = problems(kernelbench::in_levels(path));
        if !in_levels.is_empty() {
            return in_levels;
        }
        let is_searched = |it: &walkdir::DirEntry| {
            let is_in_task =
                it.path().parent().is_some_and(|parent| parent.join(MANIFEST).is_file());
            it.depth() == 0
                || (it.path().is_dir() && !file_name(it.path()).starts_with('.') && !is_in_task)
        };
        let walk = WalkDir::new(path).max_depth(DEEPEST_TASK).sort_by_file_name().into_iter();
        let folders = walk.filter_entry(is_searched).flatten().map(|it| it.into_path());
        let relative = |folder: &Path| {
            folder.strip_prefix(path).unwrap_or(folder).to_string_lossy().into_owned()
        };
        let tasks = folders.filter(|it| it.join(MANIFEST).is_file());
        let own: Vec<_> = tasks.map(|it| own_task(relative(&it), &it)).collect();
        if own.is_empty() { problems(kernelbench::loose(path)) } else { own }
    }

    pub(super) fn of_suite(self, suite: &str) -> Self {
        Self { id: format!("{suite}/{}", self.id), in_suite: true, ..self }
    }

    /// The last part of the id.
    pub(super) fn stem(&self) -> &str {
        self.id.rsplit('/').next().unwrap_or(&self.id)
    }

    /// `SUITE/level1/19` for `SUITE/level1/19_ReLU`.
    pub(super) fn numbered(&self) -> Option<&str> {
        let name = self.stem().trim_start_matches(|it: char| it.is_ascii_digit());
        let is_numbered = self.format() == Format::KernelBench && name.starts_with('_');
        self.id.strip_suffix(name).filter(|_| is_numbered)
    }

    /// `SUITE/STEM`, which names the task where the stem is unique.
    pub(super) fn alias(&self) -> String {
        format!("{}/{}", self.id.split('/').next().unwrap_or_default(), self.stem())
    }

    /// The task's folder, manifest or problem file.
    pub(super) fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Own(folder) => folder.on_disk(),
            Origin::HpcAgentBench(_, file)
            | Origin::KernelBench(file)
            | Origin::AlgoTune(file)
            | Origin::PerfCodeBench(file) => Some(file),
        }
    }

    pub(super) fn format(&self) -> Format {
        match self.origin {
            Origin::Own(_) => Format::Fairlap,
            Origin::HpcAgentBench(..) => Format::HpcAgentBench,
            Origin::KernelBench(_) => Format::KernelBench,
            Origin::PerfCodeBench(_) => Format::PerfCodeBench,
            Origin::AlgoTune(_) => Format::AlgoTune,
        }
    }

    pub(super) fn in_sparse_format(self, wanted: &str) -> Result<Self> {
        let offered = match &self.origin {
            Origin::HpcAgentBench(_, manifest) => hpcagent::formats(manifest)?,
            _ => Vec::new(),
        };
        match offered.iter().position(|name| name == wanted) {
            Some(0) => Ok(self),
            Some(_) => Ok(Self {
                id: format!("{}[{wanted}]", self.id),
                sparse_format: Some(wanted.to_owned()),
                ..self
            }),
            None => {
                let cause =
                    format!("`{}` cannot be judged in the sparse format `{wanted}`", self.id);
                let others = if offered.is_empty() {
                    String::new()
                } else {
                    format!(", or choose from {}", listed(&offered))
                };
                Err(Error::new(cause, format!("leave out the brackets{others}")))
            }
        }
    }

    pub(super) fn load(&self) -> Result<Task> {
        match &self.origin {
            Origin::Own(folder) => own::load(folder, &self.id),
            Origin::KernelBench(file) => kernelbench::load(file, &self.id),
            Origin::AlgoTune(folder) => algotune::load(folder, &self.id),
            Origin::PerfCodeBench(folder) => perfcodebench::load(folder, &self.id),
            Origin::HpcAgentBench(checkout, manifest) => {
                hpcagent::load(checkout, manifest, &self.id, self.sparse_format.as_deref())
            }
        }
    }

    pub(super) fn into_entry(self) -> Entry {
        let kernel = |(title, tags)| (Kind::Kernel, (title, tags, None));
        let (kind, (title, tags, family)) = match &self.origin {
            Origin::Own(folder) => {
                let (kind, title, tags) = own::summary(folder);
                (kind, (title, tags, None))
            }
            Origin::KernelBench(file) => kernel(kernelbench::summary(file)),
            Origin::HpcAgentBench(checkout, file) => kernel(hpcagent::summary(checkout, file)),
            Origin::AlgoTune(folder) => {
                let (title, tags) = algotune::summary(folder);
                (Kind::Python, (title, tags, None))
            }
            Origin::PerfCodeBench(folder) => (Kind::Program, perfcodebench::summary(folder)),
        };
        Entry { id: self.id.clone(), kind, title, tags, family, found: self }
    }
}
