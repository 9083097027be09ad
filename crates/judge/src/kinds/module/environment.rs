//! The warm PyTorch process that all of a judge's workers are forked from, and what they may see.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, process};

use fairlap_engine::{Context, Entry, KEPT_HEAP, Progress, Result, Stop, path_variable};
use fairlap_sandbox::{Command, ForkServer};
use fairlap_task::{CPP, CUDA};
use fairlap_verdict::Status;

use crate::toolchain::gpu::driver_folder;
use crate::toolchain::{Installed, PYTORCH, Python, WarmPython, ask, package, python_arguments};

const SETTINGS: [(&str, &str); 7] = [
    ("LC_ALL", "C.UTF-8"),
    // NumPy's OpenBLAS would start threads in the server, which a fork does not copy.
    ("OPENBLAS_NUM_THREADS", "1"),
    // The sandbox refuses changes of affinity.
    ("KMP_AFFINITY", "disabled"),
    ("TORCHINDUCTOR_COMPILE_THREADS", "1"),
    // It would be larger than all else that a worker has to copy.
    ("TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS", "0"),
    ("HF_HUB_OFFLINE", "1"),
    ("HF_HUB_DISABLE_PROGRESS_BARS", "1"),
];

/// By their place in the cache, so that a build which failed ahead of its verdict is not repeated.
#[derive(Default)]
pub(super) struct FailedBuilds(Mutex<HashMap<PathBuf, (Status, String)>>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl FailedBuilds {
    pub(super) fn failure_of(&self, build: &Path) -> Option<Stop> {
        lock(&self.0).remove(build).map(|(status, text)| Stop::Fault(status, text))
    }

    pub(super) fn note_failure(&self, build: &Path, status: Status, message: String) {
        lock(&self.0).insert(build.to_owned(), (status, message));
    }
}

pub(super) fn python<T>(context: &Context<T>) -> Result<Python> {
    Python::find_in(&PYTORCH, context.home, context.progress)
}

pub(super) fn torch<T>(context: &Context<T>, has_gpu: bool) -> Result<Arc<WarmPython>> {
    let name = if has_gpu { "torch on a GPU" } else { "torch" };
    WarmPython::named(context, name, || start_torch(context, has_gpu))
}

fn start_torch<T>(context: &Context<T>, has_gpu: bool) -> Result<WarmPython> {
    let (python, package) = (python(context)?, package(context.home)?);
    let compiler = CPP.compiler.as_ref().and_then(|it| Installed::find(it).ok());
    let programs = [Some(&python.executable), compiler.as_ref().map(|it| &it.program)];
    let folders = programs.into_iter().flatten().filter_map(|it| it.parent());
    let path = env::join_paths(folders.chain(["/usr/bin", "/bin"].map(Path::new)));

    let mut environment: Vec<_> =
        SETTINGS.into_iter().chain(KEPT_HEAP).map(|(name, value)| (name, value.into())).collect();
    environment.extend([("PATH", path.unwrap_or_default()), ("HF_HUB_CACHE", hub().into())]);
    environment.extend(compiler.as_ref().map(|it| ("CXX", it.program.clone().into())));
    let (for_device, toolkit) = match has_gpu {
        true => toolkit()?,
        false => (vec![("TRITON_INTERPRET", "1".into())], Vec::new()),
    };
    environment.extend(for_device);
    // No operator runs in the server, so it stays on one thread whatever these allow.
    let threads = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"];
    environment.extend(threads.map(|name| (name, context.cores.to_string().into())));
    let environment: Vec<_> =
        environment.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();

    let server = ForkServer::start(Command {
        arguments: python_arguments(&python, &package, "pytorch.worker", Path::new("")),
        environment: environment.clone(),
        ..Command::default()
    })?;
    let tools = python.prefixes.iter().flat_map(|it| ["bin", "include"].map(|name| it.join(name)));
    let mut readable: Vec<_> = tools.chain([package]).chain(python.readable).collect();
    readable.extend(compiler.into_iter().flat_map(|it| it.readable).chain(toolkit));
    readable.sort();
    readable.dedup();
    Ok(WarmPython { server, environment, readable })
}

type Variables = Vec<(&'static str, OsString)>;

/// What a PyTorch needs as it starts in order to build CUDA code, and the folders that it reads.
fn toolkit() -> Result<(Variables, Vec<PathBuf>)> {
    let nvcc = Installed::find(CUDA.compiler.as_ref().expect("CUDA is compiled"))?;
    let real = nvcc.program.canonicalize().unwrap_or(nvcc.program);
    let home = real.ancestors().nth(2).map(|it| ("CUDA_HOME", it.into()));
    let driver = driver_folder().map(|it| ("LD_LIBRARY_PATH", it.into()));
    // Each worker would otherwise tune again, and rounds could time other configurations.
    let tuning = ("TRITON_CACHE_AUTOTUNING", "1".into());
    Ok((home.into_iter().chain(driver).chain([tuning]).collect(), nvcc.readable))
}

/// The user's own cache of models, where Hugging Face's libraries keep it.
fn hub() -> PathBuf {
    let cache =
        || path_variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = || path_variable("HF_HOME").or_else(|| Some(cache()?.join("huggingface")));
    let hub = path_variable("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")));
    hub.and_then(|it| std::path::absolute(it).ok()).unwrap_or_default()
}

/// The folder of a model from the hub. The sandbox has no network, so it is fetched out here.
pub(super) fn pretrained(context: &Context, name: &str) -> Result<PathBuf> {
    let entry = Entry::new(&context.home.cache, "pretrained", &(name, hub()));
    if let Some(folder) = entry.load::<PathBuf>().filter(|it| it.exists()) {
        return Ok(folder);
    }
    let (python, package) = (python(context)?, package(context.home)?);
    if python.missing_packages.iter().any(|it| it == "transformers") {
        let remedy = format!("{} -m pip install transformers", python.executable.display());
        return Err(Stop::Unsupported(format!("this problem needs Transformers; {remedy}")));
    }
    let fetch = |flags: &[&str]| {
        let mut command = process::Command::new(&python.executable);
        command.arg("-I").arg(package.join("fairlap_worker/pytorch/download.py"));
        ask(command.arg(name).args(flags).env("HF_HUB_CACHE", hub()))
    };
    let folder = fetch(&["--offline"]).or_else(|_| {
        let note =
            format!("Fetching the model `{name}` from Hugging Face into {}", hub().display());
        (context.progress)(Progress::Note(&note));
        fetch(&[])
    });
    let folder = PathBuf::from(folder.map_err(|cause| {
        Stop::Unsupported(format!(
            "cannot fetch the model `{name}`, which the problem loads: {cause}"
        ))
    })?);
    entry.store(&folder).map(|()| folder)
}
