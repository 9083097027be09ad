//! What nvcc and hipcc are told.

use std::env;
use std::path::{Path, PathBuf};

use fairlap_task::Driver;

use super::compiler::Installed;

/// The folders that have the runtime.
pub(crate) fn library_folders(tools: &Installed) -> Vec<PathBuf> {
    let real = tools.program.canonicalize().unwrap_or_default();
    let prefix = real.ancestors().nth(2).unwrap_or(Path::new("/"));
    ["lib64", "lib"].map(|it| prefix.join(it)).into_iter().filter(|it| it.exists()).collect()
}

/// For a program. Worker and candidate share one runtime, which keeps the error of a launch.
pub(crate) fn flags(tools: &Installed, driver: Driver, capability: Option<&str>) -> Vec<String> {
    let mut flags = Vec::new();
    for folder in library_folders(tools) {
        flags.extend(["-Xlinker".to_owned(), format!("-rpath={}", folder.display())]);
    }
    if driver == Driver::Nvcc {
        flags.extend(["-cudart=shared", "-Wno-deprecated-gpu-targets"].map(str::to_owned));
    }
    flags.extend(capability.into_iter().flat_map(|it| target_flags(driver, it)));
    flags
}

/// Hopper has `wgmma` only in the architecture with a suffix, and later GPUs their own such
/// instructions. Code for it runs on no other GPU.
pub(crate) fn architecture(capability: &str) -> String {
    let has_suffix = ["9.0", "10.0", "10.3", "12.0"].contains(&capability);
    format!("{capability}{}", if has_suffix { "a" } else { "" })
}

pub(crate) fn target_flags(driver: Driver, capability: &str) -> Vec<String> {
    if driver == Driver::Hipcc {
        return capability.split(',').map(|name| format!("--offload-arch={name}")).collect();
    }
    let number = architecture(capability).replace('.', "");
    vec![format!("-gencode=arch=compute_{number},code=sm_{number}")]
}

/// Containers often have NVIDIA's driver on this path alone.
pub(crate) fn driver_folder() -> Option<PathBuf> {
    let path = env::var_os("LD_LIBRARY_PATH")?;
    env::split_paths(&path).find(|it| it.is_absolute() && it.join("libcuda.so.1").exists())
}

/// For calls such as `cuTensorMapEncodeTiled`. The driver itself is linked, since not every toolkit has a stub.
pub(crate) fn driver_flags() -> Vec<String> {
    let folder = driver_folder().map(|it| it.display().to_string());
    let places = folder
        .into_iter()
        .flat_map(|it| [format!("-L{it}"), "-Xlinker".to_owned(), format!("-rpath={it}")]);
    places.chain(["-l:libcuda.so.1".to_owned()]).collect()
}

pub(crate) fn library_flags(driver: Driver) -> &'static [&'static str] {
    match driver {
        Driver::Nvcc => &[
            "-shared",
            "-Xcompiler=-fPIC,-fopenmp",
            "-Xlinker=-Bsymbolic,-z,defs",
            "-lgomp",
            "-I.",
        ],
        _ => &["-shared", "-fPIC", "-Wl,-Bsymbolic,-z,defs", "-I."],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_built_for_the_very_gpu() {
        assert_eq!(target_flags(Driver::Nvcc, "9.0"), ["-gencode=arch=compute_90a,code=sm_90a"]);
        assert_eq!(target_flags(Driver::Nvcc, "8.6"), ["-gencode=arch=compute_86,code=sm_86"]);
        assert_eq!(
            target_flags(Driver::Hipcc, "gfx90a,gfx942"),
            ["--offload-arch=gfx90a", "--offload-arch=gfx942"]
        );
    }
}
