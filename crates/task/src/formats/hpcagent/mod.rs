//! HPCAgent-Bench, read in place from the user's checkout.

mod abi;
mod checkout;
mod entries;
mod manifest;
mod mpi;
mod programs;
mod sizes;
mod sparse;
mod values;

use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use crate::hash::hash_texts;
use crate::text::file_stem;
use crate::{Arg, DType, Kernel, Precision, Published, PythonCall, Result, Stream, Task};
pub(crate) use checkout::Checkout;
use manifest::Manifest;
use programs::{Sources, TYPE_MODULE};

const PUBLIC_SEED: u64 = 42;
const CURRENT_PUBLIC_SEED: u64 = 0;
const NEEDS_GPUS: &str = "this kernel's indexes are made by the suite's code for several GPUs, \
                          which fairlap does not run; choose another kernel";
const MACHINE_LEARNING: &str = "machine_learning";
/// The suite takes this enum from a package that is on no index, and that needs a whole compiler.
const PRECISION_ENUM: (&str, [&str; 6]) =
    ("relayout.ops.Precision", ["fp64", "fp32", "fp16", "bf16", "fp8_e4m3", "fp8_e5m2"]);

/// The title and tags, as far as they can be read.
pub(crate) fn summary(checkout: &Checkout, path: &Path) -> (String, Vec<String>) {
    let manifest = Manifest::read(path)
        .unwrap_or_else(|_| Manifest { path: path.into(), ..Manifest::default() });
    (title(&manifest), tags(checkout, &manifest))
}

/// The names of the sparse formats that it can be judged in, the default first.
pub(crate) fn formats(path: &Path) -> Result<Vec<String>> {
    let manifest = Manifest::read(path)?;
    // Of the earlier `configurations`, the suite can only make inputs for the first.
    let first = manifest.configurations.keys().take(1).cloned();
    Ok(first.chain(sparse::offered(&manifest).into_keys()).collect())
}

/// `format` is one of [`formats`].
pub(crate) fn load(
    checkout: &Checkout,
    path: &Path,
    id: &str,
    format: Option<&str>,
) -> Result<Task> {
    let manifest = Manifest::read(path)?;
    if manifest.output_args.is_empty() {
        return Err(manifest.error("args", "no argument is marked as an output"));
    }
    let offered = sparse::offered(&manifest);
    let chosen = format.and_then(|name| offered.get(name));
    let format = chosen.or(offered.values().next());
    let is_machine_learning = manifest.is_current()
        && track_and_dwarf(checkout, &manifest)[0].as_deref() == Some(MACHINE_LEARNING);
    let precisions = precisions(&manifest, is_machine_learning);
    let sizes = sizes::read(&manifest)?;
    let symbol = abi::symbol(&manifest, format)?;
    let sources = Sources::locate(checkout, &manifest)?;
    let (reference, parameters) = sources.reference(&sizes)?;
    let initializer = sources.initializer(&sizes, sparse::scenarios(&manifest, chosen))?;
    let baseline = sources.baseline(&symbol)?;
    let reader = abi::Reader {
        manifest: &manifest,
        parameters: &parameters,
        initializer: initializer.as_ref(),
        sizes: &sizes,
        float: precisions[0].float(),
        is_machine_learning,
        format,
    };
    let abi = reader.read()?;
    let programs =
        [&reference].into_iter().chain(initializer.iter().map(|it| &it.program)).chain(&baseline);
    let files = sources.with_imports(programs, initializer.is_some())?;
    // A reference that imports nothing of the suite's runs on any Python.
    let needs_recent_python = manifest.is_current() && files.len() > 1;
    let is_whole_input =
        |arg: &Arg| arg.shape.is_some() && arg.dtype.float_part().is_none() && !arg.is_output();
    let unsupported = (sources.is_sharded() && abi.args.iter().any(is_whole_input))
        .then(|| NEEDS_GPUS.to_owned());
    let files_in_place =
        files.keys().map(|path| crate::FileInPlace::read(path)).collect::<Result<_>>()?;
    let mut texts = Vec::from_iter(files.into_values());
    texts.extend([manifest.text.as_str().into(), symbol.as_str().into()]);
    texts.extend(format.and_then(|format| format.block).map(|edge| edge.to_string().into()));
    let types = [("np_float", DType::F64), ("np_complex", DType::C128)];
    let types = types
        .map(|(name, dtype)| (name.into(), dtype.at_precision(precisions[0].working())))
        .into();
    let kernel = Kernel {
        pinned: Default::default(),
        args: abi.args,
        returns: None,
        symbol,
        workspace: true,
        python: PythonCall {
            function: reference.entry.clone(),
            parameters: abi.parameters,
            needs_recent_python,
            // The package's own start-up is the harness's, and takes Python 3.12.
            bare_packages: Vec::from_iter(
                manifest.is_current().then(|| checkout::PACKAGE.to_owned()),
            ),
            enums: IndexMap::from_iter(
                manifest.is_current().then(|| {
                    (PRECISION_ENUM.0.to_owned(), PRECISION_ENUM.1.map(String::from).into())
                }),
            ),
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
            seed: Some(if manifest.is_current() { CURRENT_PUBLIC_SEED } else { PUBLIC_SEED }),
            streams: if initializer.is_some() || is_machine_learning {
                Vec::new()
            } else {
                streams(&manifest)
            },
        },
        initializer,
        cases: Vec::new(),
        checker: None,
        reference,
        baseline,
        gpu_baseline: None,
        expert: None,
        headers: IndexMap::new(),
        library: None,
        wrapper: None,
        cflags: Vec::new(),
        is_timed_as_shipped: false,
        tolerance: None,
        precisions,
        passing: abi.passing,
        unsupported,
        abi: crate::Abi::Plain,
        decomposition: manifest.mpi.as_ref().and_then(|block| block.decomposition(&manifest.args)),
    };
    Ok(Task {
        id: id.into(),
        title: title(&manifest),
        description: description(checkout, &manifest),
        tags: tags(checkout, &manifest),
        hash: hash_texts(texts),
        hint: hint(&manifest),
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
    text
}

fn hint(manifest: &Manifest) -> Option<String> {
    Some(manifest.loop_level_reasoning.get("puzzle")?.as_str()?.trim().to_owned())
}

/// The suite judges its machine-learning track in bf16, and the rest in fp64.
fn precisions(manifest: &Manifest, is_machine_learning: bool) -> Vec<Precision> {
    let named = |name: &String| serde_json::from_value(name.as_str().into()).ok();
    let mut allowed = match &manifest.precisions {
        Some(names) => names.iter().filter_map(named).collect(),
        None => vec![Precision::Fp64, Precision::Fp32],
    };
    if manifest.taxonomy.min_precision.as_deref() == Some("fp64") {
        allowed.clear();
    }
    let is_bfloat = is_machine_learning || allowed == [Precision::Bf16];
    let default = if is_bfloat { Precision::Bf16 } else { Precision::Fp64 };
    allowed.retain(|precision| *precision != default);
    [vec![default], allowed].concat()
}

fn streams(manifest: &Manifest) -> Vec<Stream> {
    let streams = manifest.init.arrays.iter().map(|(name, array)| Stream {
        array: name.clone(),
        distribution: array.dist.clone().unwrap_or_else(|| "uniform".into()),
        domain: array.domain.clone(),
    });
    streams.collect()
}
