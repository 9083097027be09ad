//! What nvcc and hipcc are told.

use std::path::{Path, PathBuf};

use fairlap_task::Driver;

use super::Installed;
use crate::device::Accelerator;

/// The folders that have the runtime.
pub(crate) fn library_folders(tools: &Installed) -> Vec<PathBuf> {
    let real = tools.program.canonicalize().unwrap_or_default();
    let prefix = real.ancestors().nth(2).unwrap_or(Path::new("/"));
    ["lib64", "lib"].map(|it| prefix.join(it)).into_iter().filter(|it| it.exists()).collect()
}

/// For a program. Worker and candidate share one runtime, which keeps the error of a launch.
pub(super) fn flags(
    tools: &Installed,
    driver: Driver,
    accelerator: Option<&Accelerator>,
) -> Vec<String> {
    let mut flags = Vec::new();
    for folder in library_folders(tools) {
        flags.extend(["-Xlinker".to_owned(), format!("-rpath={}", folder.display())]);
    }
    if driver == Driver::Nvcc {
        flags.extend(["-cudart=shared", "-Wno-deprecated-gpu-targets"].map(str::to_owned));
        let capability = accelerator.and_then(|it| it.capability.as_ref());
        flags.extend(capability.map(|it| format!("-arch=sm_{}", it.replace('.', ""))));
    }
    flags
}

pub(super) fn library_flags(driver: Driver) -> &'static [&'static str] {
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
