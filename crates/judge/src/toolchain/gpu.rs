//! What nvcc and hipcc are told.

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
        flags.extend(capability.map(|it| format!("-arch=sm_{}", it.replace('.', ""))));
    }
    flags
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
