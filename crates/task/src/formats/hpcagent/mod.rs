//! HPCAgent-Bench, read in place from the user's checkout.

mod abi;
mod checkout;
mod manifest;
mod mpi;
mod programs;
mod sizes;

use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use crate::hash::hash_texts;
use crate::text::file_stem;
use crate::{DType, Kernel, Precision, Published, PythonCall, Result, Stream, Task};
pub(crate) use checkout::Checkout;
use manifest::Manifest;
use programs::{Sources, TYPE_MODULE};

const PUBLIC_SEED: u64 = 42;

/// The title and tags, as far as they can be read.
pub(crate) fn summary(checkout: &Checkout, path: &Path) -> (String, Vec<String>) {
    let manifest = Manifest::read(path)
        .unwrap_or_else(|_| Manifest { path: path.into(), ..Manifest::default() });
    (title(&manifest), tags(checkout, &manifest))
}

/// The only configuration whose inputs the suite can make, if the kernel has any.
pub(crate) fn configuration(path: &Path) -> Result<Option<String>> {
    Ok(Manifest::read(path)?.configurations.into_keys().next())
}

pub(crate) fn load(checkout: &Checkout, path: &Path, id: &str) -> Result<Task> {
    let manifest = Manifest::read(path)?;
    if manifest.output_args.is_empty() {
        return Err(manifest.error("output_args", "`output_args` names no output"));
    }
    let sizes = sizes::read(&manifest)?;
    let symbol = abi::symbol(&manifest)?;
    let sources = Sources::locate(checkout, &manifest)?;
    let (reference, parameters) = sources.reference()?;
    let initializer = sources.initializer(&sizes)?;
    let baseline = sources.baseline(&symbol)?;
    let abi = abi::read(&manifest, &parameters, &sizes, initializer.as_ref())?;
    let programs =
        [&reference].into_iter().chain(initializer.iter().map(|it| &it.program)).chain(&baseline);
    let files = sources.with_imports(programs)?;
    let files_in_place =
        files.keys().map(|path| crate::FileInPlace::read(path)).collect::<Result<_>>()?;
    let mut texts = Vec::from_iter(files.into_values());
    texts.extend([manifest.text.as_str().into(), symbol.as_str().into()]);
    let types =
        IndexMap::from([("np_float".into(), DType::F64), ("np_complex".into(), DType::C128)]);
    let kernel = Kernel {
        pinned: Default::default(),
        args: abi.args,
        returns: None,
        symbol,
        workspace: true,
        python: PythonCall {
            function: reference.entry.clone(),
            parameters,
            returns: manifest.output_args.clone(),
            matrices: abi.matrices,
            import_paths: vec![checkout.root.clone()],
            readable: vec![checkout.root.join(checkout::PACKAGE)],
            files_in_place,
            data_folder: None,
            type_modules: IndexMap::from([(TYPE_MODULE.into(), types)]),
        },
        sizes,
        published: Published {
            seed: Some(PUBLIC_SEED),
            streams: if initializer.is_some() { Vec::new() } else { streams(&manifest) },
        },
        initializer,
        cases: Vec::new(),
        checker: None,
        reference,
        baseline,
        expert: None,
        headers: IndexMap::new(),
        cflags: Vec::new(),
        is_timed_as_shipped: false,
        tolerance: None,
        precisions: precisions(&manifest),
        abi: crate::Abi::Plain,
        decomposition: manifest.mpi.as_ref().and_then(mpi::Block::decomposition),
    };
    Ok(Task {
        id: id.into(),
        title: title(&manifest),
        description: description(checkout, &manifest),
        tags: tags(checkout, &manifest),
        hash: hash_texts(texts),
        family: None,
        work: crate::Work::Function(kernel.into()),
    })
}

fn title(manifest: &Manifest) -> String {
    manifest.name.clone().unwrap_or_else(|| file_stem(&manifest.path))
}

/// Later manifests leave both to the folders that they lie in.
fn track_and_dwarf(checkout: &Checkout, manifest: &Manifest) -> [Option<String>; 2] {
    let key = checkout.key(&manifest.path);
    let folders: Vec<_> = key.split('/').collect();
    let above_kernel =
        |at: usize| folders.get(at).filter(|_| folders.len() > at + 2).map(|it| it.to_string());
    let taxonomy = &manifest.taxonomy;
    [taxonomy.track.clone().or(above_kernel(0)), taxonomy.dwarf.clone().or(above_kernel(1))]
}

fn tags(checkout: &Checkout, manifest: &Manifest) -> Vec<String> {
    let mut tags: IndexSet<_> = track_and_dwarf(checkout, manifest).into_iter().flatten().collect();
    tags.extend(manifest.taxonomy.subtrack.clone());
    tags.extend(manifest.level.map(|level| format!("lvl{level}")));
    tags.extend(manifest.taxonomy.tags.iter().chain(&manifest.tags).cloned());
    tags.extend(manifest.mpi.as_ref().map(|_| "mpi".to_owned()));
    tags.extend(checkout.study_tags(&manifest.path));
    tags.into_iter().collect()
}

fn description(checkout: &Checkout, manifest: &Manifest) -> String {
    let [track, dwarf] = track_and_dwarf(checkout, manifest);
    let level = manifest.level.map(|it| it.to_string());
    let facts = [
        ("Track", track),
        ("Dwarf", dwarf),
        ("Domain", manifest.taxonomy.domain.clone()),
        ("Level", level),
    ];
    let mut text = String::from("A kernel of HPCAgent-Bench.");
    for (label, fact) in facts {
        text.extend(fact.map(|it| format!(" {label}: {}.", it.replace('_', " "))));
    }
    let puzzle = manifest.loop_level_reasoning.get("puzzle").and_then(|it| it.as_str());
    text.extend(puzzle.map(|it| format!("\n\n{}", it.trim())));
    text
}

fn precisions(manifest: &Manifest) -> Vec<Precision> {
    let allows_single =
        manifest.precisions.as_ref().is_none_or(|all| all.iter().any(|it| it == "fp32"))
            && manifest.taxonomy.min_precision.as_deref() != Some("fp64");
    [Precision::Fp64].into_iter().chain(allows_single.then_some(Precision::Fp32)).collect()
}

fn streams(manifest: &Manifest) -> Vec<Stream> {
    let streams = manifest.init.arrays.iter().map(|(name, array)| Stream {
        array: name.clone(),
        distribution: array.dist.clone().unwrap_or_else(|| "uniform".into()),
        domain: array.domain.clone(),
    });
    streams.collect()
}
