//! fairlap's own code for a device, as source and as libraries.

use std::fs;
use std::path::PathBuf;

use fairlap_engine::{Context, Entry, Result, Stop};
use fairlap_sandbox::Scratch;
use fairlap_task::{Api, Driver, language};

use super::accelerator::Accelerator;
use crate::toolchain::{BINARY, Installed, compiler_of, gpu, strings};

const FOR_CUDA: &str = "#define GPU(name) cuda##name\ntypedef cudaDeviceProp GpuFacts;\n";
const FOR_HIP: &str = "#include <hip/hip_runtime.h>\n#define GPU(name) hip##name\n\
                       typedef hipDeviceProp_t GpuFacts;\n";
const MASK: &str = include_str!("mask.h");

/// The functions that mask and digest on a GPU.
fn gpu_masks(api: Api) -> String {
    let names = if api == Api::Hip { FOR_HIP } else { FOR_CUDA };
    let words = "#define ON_DEVICE static __device__\n#define GLOBAL\n";
    format!("{names}{words}{MASK}{}", include_str!("mask.cu"))
}

pub(crate) fn device_functions(api: Api) -> String {
    if api != Api::OpenCl {
        return gpu_masks(api) + include_str!("gpu.cu");
    }
    let words = "#define ON_DEVICE static\n#define GLOBAL global\n";
    let source = format!("{words}{MASK}{}", include_str!("mask.cl"));
    format!("#define MASK_SOURCE {source:?}\n{}", include_str!("opencl.c"))
}

/// The library with which PyTorch's workers mask and digest on a GPU.
pub(crate) fn build_masks<K>(context: &Context<K>, accelerator: &Accelerator) -> Result<PathBuf> {
    build(context, accelerator, &gpu_masks(Api::Cuda), Vec::new())
}

/// The one with which they share memory there, and watch for each other's kernels.
pub(crate) fn build_arena_library<K>(
    context: &Context<K>,
    accelerator: &Accelerator,
) -> Result<PathBuf> {
    build(context, accelerator, include_str!("arena.cu"), gpu::driver_flags())
}

fn build<K>(
    context: &Context<K>,
    accelerator: &Accelerator,
    source: &str,
    libraries: Vec<String>,
) -> Result<PathBuf> {
    let mut tools = Installed::find(compiler_of(&language::CUDA))?;
    tools.readable.extend(gpu::driver_folder());
    let mut flags = gpu::flags(&tools, Driver::Nvcc, accelerator.capability.as_deref());
    // PyTorch brings a runtime of its own, which may be of another version.
    flags.retain(|it| !it.starts_with("-cudart"));
    flags.extend(strings(&["-O3", "-shared", "-Xcompiler=-fPIC", "-o", BINARY, "library.cu"]));
    flags.extend(libraries);
    let entry = Entry::new(&context.home.cache, "workers", &(&source, &tools.identity, &flags));
    if entry.load::<()>().is_none() {
        let folder = Scratch::new()?;
        let [file, binary] = ["library.cu", BINARY].map(|it| folder.path().join(it));
        fs::write(&file, source).map_err(Stop::io("write", &file))?;
        let built = tools.run(context, &folder, &tools.program, &flags);
        built.map_err(|stop| stop.blame("building fairlap's GPU code"))?;
        let library = fs::read(&binary).map_err(Stop::io("read", &binary))?;
        entry.store_files(&(), &[(BINARY, &library)])?;
    }
    Ok(entry.path().join(BINARY))
}
