//! Holds a build to the allowed libraries. Its worker then sees those files and no others.

use std::path::{Path, PathBuf};

use fairlap_engine::{Context, Result, Stop};
use fairlap_sandbox::Scratch;
use fairlap_verdict::Status;
use goblin::elf::Elf;
use goblin::elf::section_header::SHN_UNDEF;

use super::compiler::Installed;
use super::system::LOADER_CACHE;

/// What the languages themselves need.
const RUNTIME: [&str; 14] = [
    "c", "m", "mvec", "dl", "rt", "util", "pthread", "gcc_s", "atomic", "gomp", "omp", "stdc++",
    "gfortran", "quadmath",
];

pub(super) const LIBRARY_HINT: &str =
    "A library is linked only if it is allowed, with `-l NAME` or in the settings.";

pub(crate) fn is_runtime(name: &str) -> bool {
    RUNTIME.contains(&name)
}

pub(crate) fn parse(binary: &[u8]) -> Result<Elf<'_>> {
    Elf::parse(binary).map_err(|error| {
        Stop::Fault(Status::BuildError, format!("the build is not a library: {error}"))
    })
}

pub(crate) fn exports(elf: &Elf, name: &str) -> bool {
    let defined = elf.dynsyms.iter().filter(|symbol| symbol.st_shndx != SHN_UNDEF as usize);
    defined.filter_map(|symbol| elf.dynstrtab.get_at(symbol.st_name)).any(|it| it == name)
}

/// Source code can ask for a library by itself, as Rust's `#[link]` does.
pub(crate) fn check_libraries(elf: &Elf, allowed: &[String]) -> Result<()> {
    let is_allowed = |file: &str| {
        let name = file.trim_start_matches("lib").split(".so").next().unwrap_or_default();
        // A library's own name may carry a variant or a version, as in libopenblasp-r0.so.
        is_runtime(name) || file.starts_with("ld-") || allowed.iter().any(|it| name.starts_with(it))
    };
    match elf.libraries.iter().find(|file| !is_allowed(file)) {
        Some(file) => {
            Err(Stop::Fault(Status::BuildError, format!("it needs {file}. {LIBRARY_HINT}")))
        }
        None => Ok(()),
    }
}

/// Every file that `loader` opens in order to load `binary`, which is in `folder`.
pub(crate) fn needed_files<T>(
    context: &Context<T>,
    tools: &Installed,
    folder: &Scratch,
    loader: &Path,
    binary: &str,
) -> Result<Vec<PathBuf>> {
    let listing =
        tools.run(context, folder, loader, &["--list".to_owned(), format!("./{binary}")])?;
    let path =
        |line: &str| Some(PathBuf::from(line.rsplit("=> ").next()?.trim().rsplit_once(" (")?.0));
    let files = listing.lines().filter_map(path).filter(|it| it.is_absolute());
    Ok(files.chain([loader.to_owned(), LOADER_CACHE.into()]).collect())
}
