//! fairlap's own format: a folder with `task.toml`, and a reference or an instruction.

mod args;
mod data;
mod folder;
mod keys;
mod library;
mod manifest;
mod mpi;
mod patch;
mod programs;
mod python;
mod sizes;

use std::path::Path;

use indexmap::IndexMap;
use toml::Value;

use crate::hash::hash_texts;
use crate::mismatch::disagreement;
use crate::text::{absolute, file_name, write_atomically};
use crate::{
    Arg, Convention, DType, Document, Error, FileInPlace, Initializer, Kernel, Kind, Precision,
    Published, PythonCall, Result, Task, listed, signature,
};
use data::Data;
pub(crate) use folder::Folder;
pub use folder::MANIFEST;
use keys::{symbol, tolerance};
use manifest::{Heading, Manifest};
use programs::Programs;
pub use programs::{HOOKS_FILE, is_header};

const MANUAL: &str = "docs/reference/task-files.md";

pub(crate) fn document(folder: &Folder) -> Result<Document> {
    Ok(Document { path: folder.path(MANIFEST), text: folder.read(MANIFEST)?, manual: MANUAL })
}

/// The kind, title and tags, as far as they can be read.
pub(crate) fn summary(folder: &Folder) -> (Kind, String, Vec<String>) {
    let heading: Heading = document(folder).and_then(|it| it.parse()).unwrap_or_default();
    (heading.kind(), heading.title.unwrap_or_else(|| folder.name()), heading.tags)
}

pub fn load_folder(folder: &Path, id: &str) -> Result<Task> {
    load(&Folder::Disk(absolute(folder)?), id)
}

pub(crate) fn load(folder: &Folder, id: &str) -> Result<Task> {
    let document = document(folder)?;
    match document.heading()?.kind() {
        Kind::Patch => return patch::load(folder, &document, id),
        Kind::Python => return python::load(folder, &document, id),
        Kind::Kernel | Kind::Program => {}
    }
    let manifest: Manifest = document.parse()?;
    if let Some(key) = manifest.module.iter().chain(&manifest.import_paths).next() {
        let remedy = "write kind = \"python\", or remove the line";
        return Err(document.error(key.span(), "this key is for Python tasks", remedy));
    }
    let sizes = sizes::read(&manifest, &document)?;
    let args = args::read(&manifest, &sizes, &document)?;
    let symbol = symbol(&manifest, &document)?;
    let mut programs = Programs::read(folder, symbol)?;
    let Programs { reference, headers, .. } = &mut programs;
    let wrapper = library::wrapper(&manifest, reference, folder, &document)?;
    let library = library::library(&manifest, reference, headers, folder, &document)?;
    let mut files = programs.decisive_files(folder)?;
    files.extend(wrapper.iter().map(|it| (file_name(&it.path), it.text.clone())));
    let texts = files.iter().flat_map(|(name, text)| [name.as_bytes(), text.bytes()]);
    let data =
        folder.on_disk().map(|path| Data::read(path, &files)).transpose()?.unwrap_or_default();
    let data_hashes =
        data.files.iter().flat_map(|(name, file)| [name.as_bytes(), file.hash.as_bytes()]);
    let hash = hash_texts(
        [Vec::from_iter(texts), data_hashes.collect(), vec![document.text.as_bytes()]].concat(),
    );
    // The reference itself is handed to its workers as it was read.
    let modules = files
        .keys()
        .filter(|it| it.ends_with(".py") && *it != HOOKS_FILE && folder.on_disk().is_some());
    let modules = modules.map(|name| FileInPlace::read(&folder.path(name)));
    let python = PythonCall {
        files_in_place: modules.chain(data.files.into_values().map(Ok)).collect::<Result<_>>()?,
        data_folder: folder.on_disk().filter(|_| data.has_named_files).map(Path::to_owned),
        ..programs::python_call(&programs.reference, &args, symbol, folder)?
    };
    let read_mpi = |table| mpi::read(table, &args.all, programs.mpi_expert.clone(), &document);
    let initializer = |program| Initializer { program, convention: Convention::Dict };
    let kernel = Kernel {
        pinned: Default::default(),
        abi: crate::Abi::Plain,
        decomposition: manifest.mpi.as_ref().map(read_mpi).transpose()?,
        python,
        precisions: vec![precision(&args.all)],
        args: args.all,
        returns: args.returns,
        symbol: symbol.into(),
        workspace: false,
        sizes,
        initializer: programs.inputs.map(initializer),
        cases: data.cases,
        checker: programs.check,
        reference: programs.reference,
        baseline: programs.baseline,
        gpu_baseline: programs.gpu_baseline,
        expert: programs.expert,
        headers: programs.headers,
        library,
        wrapper,
        cflags: cflags(&manifest, &document)?,
        is_timed_as_shipped: is_timed_as_shipped(&manifest, &document)?,
        tolerance: tolerance(&manifest, &document)?,
        published: Published::default(),
        passing: Default::default(),
        unsupported: None,
    };
    check_signatures(&kernel)?;
    Ok(Task {
        id: id.into(),
        title: manifest.title.unwrap_or_else(|| folder.name()),
        description: manifest.description,
        tags: manifest.tags,
        hash,
        hint: None,
        family: None,
        work: crate::Work::Function(kernel.into()),
    })
}

/// Replaces timed ranges in a task's `[sizes]`, none below its minimum, and keeps all other text.
pub fn set_sizes(dir: &Path, sizes: &IndexMap<String, [i64; 2]>) -> Result<()> {
    let document = document(&Folder::Disk(dir.to_owned()))?;
    let manifest: Manifest = document.parse()?;
    if let Some(name) = sizes.keys().find(|name| !manifest.sizes.contains_key(*name)) {
        let remedy = format!("use one of {}", listed(manifest.sizes.keys()));
        return Err(document.error(0..0, format!("`{name}` is not a size"), remedy));
    }
    let mut text = document.text.clone();
    // Last first, so that the places of the others hold.
    for (name, written) in manifest.sizes.iter().rev() {
        let Some([low, high]) = sizes.get(name) else { continue };
        let low = manifest.min_sizes.get(name).map_or(1, |it| *it.get_ref()).max(*low);
        text.replace_range(written.span(), &format!("[{low}, {}]", low.max(*high)));
    }
    write_atomically(&document.path, &text)
}

fn precision(args: &[Arg]) -> Precision {
    let has = |part| args.iter().any(|arg| arg.dtype.float_part() == Some(part));
    match () {
        _ if has(DType::BF16) => Precision::Bf16,
        _ if has(DType::F16) => Precision::Fp16,
        _ if has(DType::F32) && !has(DType::F64) => Precision::Fp32,
        _ => Precision::Fp64,
    }
}

fn cflags(manifest: &Manifest, document: &Document) -> Result<Vec<String>> {
    let Some(written) = &manifest.cflags else { return Ok(Vec::new()) };
    let flags = match written.get_ref() {
        Value::String(line) => Some(line.split_whitespace().map(String::from).collect()),
        Value::Array(flags) => flags.iter().map(|flag| flag.as_str().map(String::from)).collect(),
        _ => None,
    };
    let remedy = "write cflags = [\"-ffast-math\"]";
    flags.ok_or_else(|| document.error(written.span(), "`cflags` is not text", remedy))
}

fn is_timed_as_shipped(manifest: &Manifest, document: &Document) -> Result<bool> {
    match &manifest.baseline {
        Some(name) if name.get_ref() != "reference" => {
            let remedy = "write baseline = \"reference\", or remove the line and pass --baseline";
            Err(document.error(name.span(), format!("`baseline` cannot be `{name}`"), remedy))
        }
        written => Ok(written.is_some()),
    }
}

fn check_signatures(kernel: &Kernel) -> Result<()> {
    let own = [&kernel.reference].into_iter().chain(&kernel.baseline).chain(&kernel.expert);
    for program in own.chain(&kernel.wrapper) {
        if let Some((line, cause)) = disagreement(kernel, program) {
            let entry = Kernel { symbol: program.entry.clone(), wrapper: None, ..kernel.clone() };
            let expected = signature(&entry, program.language).replace('\n', "\n    ");
            let remedy = format!(
                "change the function or `args` in {MANIFEST}, which describes\n    {expected}"
            );
            return Err(Error::new(cause, remedy).at(&program.path, line));
        }
    }
    Ok(())
}
