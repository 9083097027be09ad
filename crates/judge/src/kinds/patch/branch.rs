//! Sees to it that what runs is the change, with all that it depends on.

use std::path::{Path, PathBuf};

use fairlap_engine::{Result, Stop};
use serde_json::json;

use super::workspace::{Changes, Job, LEAST_TIMEOUT, REPOSITORY, Workspace};

/// The starts of the names of files that say what to install.
const MANIFESTS: [&str; 9] = [
    "Cargo.toml",
    "Cargo.lock",
    "go.mod",
    "go.sum",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements",
    "CMakeLists.txt",
];

/// Prints each file that Python would take from an installed or compiled copy that is not up to date.
const FIND_COPIES: &str = r#"
import importlib.util, json, os, pathlib
for name, file, top in json.loads(os.environ["FAIRLAP_FILES"]):
    source = pathlib.Path(file)
    if any(it.stat().st_mtime < source.stat().st_mtime for it in source.parent.glob(f"{source.stem}.*so")):
        print("stale", file)
    origin = getattr(importlib.util.find_spec(name), "origin", None) or ""
    if "-packages/" in origin:
        root = pathlib.Path(origin.removesuffix("/__init__.py")).parent
        copy = root / pathlib.Path(file).relative_to(top)
        if copy.is_file() and copy.read_bytes() != pathlib.Path(file).read_bytes():
            print("stale", file)
"#;
const MOST_FILES_TRIED: usize = 100;

/// `None` where the base's dependencies will do.
pub(super) fn with_its_dependencies<'a>(
    place: &Workspace<'a>,
    changes: &Changes,
) -> Result<Option<Workspace<'a>>> {
    let is_manifest = |path: &PathBuf| {
        let mut names = path.iter().rev().take(2).map(|it| it.to_string_lossy());
        names.any(|name| MANIFESTS.iter().any(|it| name.starts_with(it)))
    };
    if place.context.task.setup.is_none()
        || !changes
            .keys()
            .any(|path| is_manifest(path) || path.extension().is_some_and(|it| it == "cmake"))
    {
        return Ok(None);
    }
    place.context.stage("setting up the branch, which changes its dependencies");
    place.set_up_again(&place.without_protected(changes)).map(Some)
}

/// Where a package has been installed as a copy, the tests would pass without ever meeting the
/// change. The copy must hold the change, built.
pub(super) fn check_that_python_imports(place: &Workspace, changes: &Changes) -> Result<()> {
    let root = place.folder().join(REPOSITORY);
    let is_package = |folder: &&Path| place.base_files().contains(&folder.join("__init__.py"));
    let as_imported = |path: &PathBuf| {
        let folders = path.ancestors().skip(1).filter(|it| it.file_name().is_some());
        let in_src = path.parent().is_some_and(|it| it.ends_with("src")).then_some(&**path);
        let top = folders.take_while(is_package).last().or(in_src)?;
        let [file, folder] = [path, top.parent()?].map(|it| root.join(it));
        Some(json!([top.file_stem()?.to_str()?, file.to_str()?, folder.to_str()?]))
    };
    let written = changes.iter().filter(|it| it.1.is_some()).map(|it| it.0);
    let in_python = written.filter(|path| path.extension().is_some_and(|it| it == "py"));
    let files = Vec::from_iter(in_python.filter_map(as_imported).take(MOST_FILES_TRIED));
    if files.is_empty() || place.tools.python.is_none() {
        return Ok(());
    }
    // A test command may name its own path, and so must be left to it.
    if place.context.task.test.contains("PYTHONPATH") {
        return Ok(());
    }
    let variables = vec![
        ("FAIRLAP_FILES".to_owned(), json!(files).to_string().into()),
        ("FAIRLAP_SCRIPT".to_owned(), FIND_COPIES.into()),
    ];
    let line = place.in_project(r#"python -c "$FAIRLAP_SCRIPT""#);
    let output = place.run(Job { variables, ..Job::new(&line, LEAST_TIMEOUT) })?.output;
    match output.lines().find_map(|line| line.strip_prefix("stale ")) {
        Some(file) => Err(Stop::Unsupported(format!(
            "Python imports an installed or compiled copy of {file}, which the change does not reach; have \
             `setup` run `pip install -e .`, or install the package again in `build`"
        ))),
        None => Ok(()),
    }
}
