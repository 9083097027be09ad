//! Python packages that are installed on first need. The user's own environment is never changed.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use fairlap_engine::{Home, Progress, Result, Stop};

use super::python::{OLDEST_MINOR, Python, VARIABLE};
use super::python_install::{install, lock, pip_install};

/// Lists what has been installed, one name a line.
const INSTALLED: &str = "fairlap-installed";

/// Folders to import from, for those of `packages` that this Python lacks. Each is given by the
/// name that imports it.
pub(crate) fn beside(
    python: &Python,
    packages: &[&str],
    home: &Home,
    progress: &dyn Fn(Progress),
) -> Result<Vec<PathBuf>> {
    let release = Vec::from_iter(python.version.split([' ', '.']).skip(1).take(2)).join(".");
    let mut folders = Vec::new();
    for package in packages.iter().filter(|package| !python.has_package(package)) {
        let folder = home.data.join(format!("python-{release}-{}", package.to_lowercase()));
        let _lock = lock(&folder)?;
        if !folder.join(INSTALLED).exists() {
            progress(Progress::Note(&format!(
                "Installing {package} in {} (once)",
                folder.display()
            )));
            let _ = fs::remove_dir_all(&folder);
            let arguments = [package.into(), "--target".into(), folder.clone().into_os_string()];
            pip_install(&python.executable, &arguments).map_err(|cause| {
                let python = python.executable.display();
                Stop::Unsupported(format!(
                    "cannot install {package}; install it for {python}\n{cause}"
                ))
            })?;
            fs::write(folder.join(INSTALLED), package).map_err(Stop::io("write to", &folder))?;
        }
        folders.push(folder);
    }
    Ok(folders)
}

/// The program of a suite's own environment, which grows by the packages that its tasks need.
/// `pins` are versions, such as `numpy==1.26.4`.
pub(crate) fn for_suite(
    suite: &str,
    pins: &[String],
    packages: &[&str],
    home: &Home,
    progress: &dyn Fn(Progress),
) -> Result<PathBuf> {
    let pins = pins.join("\n");
    let folder =
        home.data.join(format!("python-{suite}-{}", &blake3::hash(pins.as_bytes()).to_hex()[..8]));
    let (program, list) = (folder.join("bin/python"), folder.join(INSTALLED));
    let missing = || {
        let installed = fs::read_to_string(&list).ok().filter(|_| program.exists())?;
        let is_missing = |package: &&&str| !installed.lines().any(|line| line == **package);
        Some(Vec::from_iter(packages.iter().filter(is_missing).copied()))
    };
    if missing().is_some_and(|missing| missing.is_empty()) {
        return Ok(program);
    }
    let _lock = lock(&folder)?;
    let failed = |cause| {
        let needed = packages.join(", ");
        Stop::Unsupported(format!(
            "cannot install the versions that the suite asks for; name a Python with {needed} in {VARIABLE}\n{cause}"
        ))
    };
    if missing().is_none() {
        let _ = fs::remove_dir_all(&folder);
        install(&folder, OLDEST_MINOR, &[]).map_err(failed)?;
        fs::write(&list, "").map_err(Stop::io("write", &list))?;
    }
    let missing = missing().unwrap_or_default();
    if !missing.is_empty() {
        progress(Progress::Note(&format!(
            "Installing {} in {} (once; {VARIABLE} names a Python of your own)",
            missing.join(", "),
            folder.display()
        )));
        let constraints = folder.join("constraints.txt");
        fs::write(&constraints, pins).map_err(Stop::io("write", &constraints))?;
        let mut arguments = Vec::from_iter(missing.iter().map(OsString::from));
        arguments.extend(["--constraint".into(), constraints.into()]);
        pip_install(&program, &arguments).map_err(failed)?;
        let installed = fs::read_to_string(&list).unwrap_or_default() + &missing.join("\n") + "\n";
        fs::write(&list, installed).map_err(Stop::io("write", &list))?;
    }
    Ok(program)
}
