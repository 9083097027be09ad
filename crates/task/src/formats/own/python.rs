//! A task folder with `kind = "python"`.

use std::fs;

use indexmap::IndexMap;

use super::data::Data;
use super::folder::{Folder, MANIFEST};
use super::keys::{symbol, tolerance};
use super::manifest::Manifest;
use super::programs::with_imported_siblings;
use super::sizes;
use crate::python::Module;
use crate::python_function::hash_of;
use crate::text::absolute;
use crate::{
    Code, Document, Draw, Error, Pinned, Place, PythonFunction, RECORDED_FILE, REFERENCE_FILE,
    Result, Task, Work,
};

const EXPERT_FILE: &str = "expert.py";

pub(super) fn load(folder: &Folder, document: &Document, id: &str) -> Result<Task> {
    let manifest: Manifest = document.parse()?;
    let of_kernels = [
        ("args", manifest.args.as_ref().map(toml::Spanned::span)),
        ("cflags", manifest.cflags.as_ref().map(toml::Spanned::span)),
        ("baseline", manifest.baseline.as_ref().map(toml::Spanned::span)),
        ("wrapper", manifest.wrapper.as_ref().map(toml::Spanned::span)),
        ("library", manifest.library.as_ref().map(toml::Spanned::span)),
        ("mpi", manifest.mpi.as_ref().map(|_| 0..0)),
    ];
    if let Some((key, span)) = of_kernels.into_iter().find_map(|(key, at)| Some((key, at?))) {
        return Err(document.error(span, format!("a Python task has no `{key}`"), "remove it"));
    }
    if !folder.has(REFERENCE_FILE) {
        let remedy = format!("add {REFERENCE_FILE} beside it");
        return Err(Error::new("the task has no reference", remedy).at(folder.path(MANIFEST), 1));
    }
    let (symbol, reference) = (symbol(&manifest, document)?, folder.code(REFERENCE_FILE)?);
    let path = folder.path(REFERENCE_FILE);
    let module = Module::parse(&reference, &path)?;
    if !crate::text::words(&reference).any(|word| word == symbol) {
        module.require(symbol, &path)?;
    }
    let sizes = sizes::read(&manifest, document)?;
    let is_open = |name: &&String| {
        matches!(sizes.presets["full"][*name], Draw::Range { .. })
            && !manifest.min_sizes.contains_key(*name)
    };
    let place = place(&manifest, folder, document)?;
    let source = place.as_ref().map(Place::source).transpose()?.flatten();
    let function = PythonFunction {
        symbol: symbol.to_owned(),
        source: source.unwrap_or_else(|| reference.clone()),
        files: files(folder, reference)?,
        place,
        may_be_empty: manifest.sizes.keys().filter(is_open).cloned().collect(),
        tolerance: tolerance(&manifest, document)?,
        expert: folder.has(EXPERT_FILE).then(|| folder.code(EXPERT_FILE)).transpose()?,
        algotune_pins: None,
        pinned: Pinned::default(),
        sizes,
    };
    Ok(Task {
        id: id.into(),
        title: manifest.title.unwrap_or_else(|| folder.name()),
        description: manifest.description,
        tags: manifest.tags,
        hash: hash_of(&function, &document.text)?,
        hint: None,
        family: None,
        work: Work::Python(function.into()),
    })
}

fn files(folder: &Folder, reference: Code) -> Result<IndexMap<String, Code>> {
    let mut files =
        with_imported_siblings(folder, [(REFERENCE_FILE.to_owned(), reference)].into())?;
    let Some(path) = folder.on_disk() else { return Ok(files) };
    let mut names = Vec::from_iter(Data::read(path, &files)?.files.into_keys());
    names.extend(folder.has(RECORDED_FILE).then(|| RECORDED_FILE.to_owned()));
    for name in names {
        let file = path.join(&name);
        let bytes = fs::read(&file).map_err(|error| Error::io("read", &file, &error))?;
        files.insert(name, bytes.into());
    }
    Ok(files)
}

fn place(manifest: &Manifest, folder: &Folder, document: &Document) -> Result<Option<Place>> {
    let Some(module) = &manifest.module else {
        let Some(path) = manifest.import_paths.first() else { return Ok(None) };
        let remedy = "name the function's module, as in module = \"mylib.text\"";
        return Err(document.error(path.span(), "`import_paths` needs `module`", remedy));
    };
    let mut import_paths = Vec::new();
    for written in &manifest.import_paths {
        let path = absolute(&folder.path(written.get_ref())).ok().filter(|it| it.is_dir());
        let remedy = "write the folder that holds the module, relative to the task's";
        let missing =
            || document.error(written.span(), format!("there is no folder `{written}`"), remedy);
        import_paths.push(path.ok_or_else(missing)?);
    }
    Ok(Some(Place { module: module.get_ref().clone(), import_paths }))
}
