//! `wrapper` and `[library]`: what a native reference is built with.

use std::path::Path;

use indexmap::IndexMap;
use walkdir::WalkDir;

use super::Folder;
use super::manifest::Manifest;
use crate::library::is_plain_path;
use crate::{
    C, CPP, Code, Document, LIBRARY_FOLDER, Language, Library, Program, RUST, Result, WRAPPER_ENTRY,
};

fn can_have_either(reference: &Program) -> bool {
    [&C, &CPP, &RUST].contains(&reference.language)
}

pub(super) fn wrapper(
    manifest: &Manifest,
    reference: &Program,
    folder: &Folder,
    document: &Document,
) -> Result<Option<Program>> {
    let Some(written) = &manifest.wrapper else { return Ok(None) };
    let (name, language) = (written.get_ref(), reference.language);
    let error = |cause: String, remedy: &str| Err(document.error(written.span(), cause, remedy));
    if !can_have_either(reference) {
        return error(
            format!("a reference in {} can have no wrapper", language.title),
            "remove the line",
        );
    } else if !is_plain_path(name) || !folder.has(name) {
        return error(format!("the task has no file `{name}`"), "name a file beside this one");
    } else if Language::of_file(Path::new(name)) != Some(language) {
        let cause = format!("`{name}` is not in {}, as the reference is", language.title);
        return error(cause, &format!("name a .{} file", language.ending()));
    }
    let (path, text) = (folder.path(name), folder.code(name)?);
    Ok(Some(Program { path, language, text, entry: WRAPPER_ENTRY.into(), module: None }))
}

/// Adds its files to `files`.
pub(super) fn library(
    manifest: &Manifest,
    reference: &Program,
    files: &mut IndexMap<String, Code>,
    folder: &Folder,
    document: &Document,
) -> Result<Option<Library>> {
    let Some(written) = &manifest.library else { return Ok(None) };
    if !can_have_either(reference) {
        let cause = format!("a reference in {} can have no library", reference.language.title);
        return Err(document.error(written.span(), cause, "remove this table"));
    }
    let top = folder.path(LIBRARY_FOLDER);
    for entry in WalkDir::new(&top).sort_by_file_name().into_iter().flatten() {
        let name = entry.path().strip_prefix(&top).unwrap_or(entry.path()).to_string_lossy();
        if entry.file_type().is_file() && is_plain_path(&name) {
            files.insert(Library::path(&name), folder.code(&Library::path(&name))?);
        }
    }
    let remedy = format!("correct [library], whose paths start in the folder `{LIBRARY_FOLDER}`");
    written
        .get_ref()
        .check(files)
        .map_err(|cause| document.error(written.span(), cause, remedy))?;
    Ok(Some(written.get_ref().clone()))
}
