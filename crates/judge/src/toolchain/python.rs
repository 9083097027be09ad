//! Finds the Python that workers run on, and sets one up where the user names none.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;

use super::{SYSTEM_LIBRARIES, ask, file_identity, paths};
use crate::home::path_variable;
use crate::stop::{Result, Stop};
use crate::{Home, Progress};

const VARIABLE: &str = "FAIRLAP_PYTHON";
const PACKAGES: [&str; 3] = ["numpy>=2", "scipy", "numba"];
/// Written last, so that a set-up that was cut short starts again.
const COMPLETE: &str = "fairlap-complete";

/// Imports nothing heavy: it runs once in every process that needs Python.
const QUERY: &str = r#"
import glob, json, sys
def version(name):
    found = [it for path in sys.path for it in glob.glob(f"{glob.escape(path)}/{name}-*-info")]
    return found[0].rsplit(name + "-", 1)[1].rsplit(".", 1)[0] if found else None
print(json.dumps({
    "executable": sys.executable, "release": sys.version_info[:3], "path": sys.path,
    "prefixes": [sys.prefix, sys.base_prefix],
    "packages": [(name, version(name)) for name in ("numpy", "scipy", "numba")],
}))
"#;

#[derive(Clone)]
pub(crate) struct Python {
    pub(crate) executable: PathBuf,
    pub(crate) version: String,
    pub(crate) missing_packages: Vec<String>,
    pub(crate) readable: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Answer {
    executable: PathBuf,
    release: [u32; 3],
    path: Vec<PathBuf>,
    prefixes: Vec<PathBuf>,
    packages: Vec<(String, Option<String>)>,
}

fn own_environment(home: &Home) -> PathBuf {
    home.data.join("python")
}

impl Python {
    /// Installing a package changes its folder, which shows without starting Python.
    pub(crate) fn identity(home: &Home) -> String {
        let named = path_variable(VARIABLE).and_then(|it| which::which(it).ok());
        let program = named.unwrap_or_else(|| own_environment(home).join("bin/python"));
        let libraries =
            program.ancestors().nth(2).and_then(|prefix| fs::read_dir(prefix.join("lib")).ok());
        let packages =
            libraries.into_iter().flatten().flatten().map(|it| it.path().join("site-packages"));
        packages.filter(|it| it.exists()).chain([program]).map(|it| file_identity(&it)).collect()
    }

    pub(crate) fn needs_set_up(home: &Home) -> bool {
        let own = own_environment(home);
        path_variable(VARIABLE).is_none()
            && !(own.join(COMPLETE).exists() && own.join("bin/python").exists())
    }

    pub(crate) fn find(home: &Home, progress: &dyn Fn(Progress)) -> Result<Self> {
        static FOUND: Mutex<Option<(PathBuf, Python)>> = Mutex::new(None);
        let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
        let program =
            path_variable(VARIABLE).unwrap_or_else(|| own_environment(home).join("bin/python"));
        if let Some((_, python)) = found.as_ref().filter(|(known, _)| *known == program) {
            return Ok(python.clone());
        }
        if Self::needs_set_up(home) {
            set_up(home, progress)?;
        }
        let python = Self::query(&program).map_err(|cause| {
            let remedy =
                format!("name a Python 3.10 or later with NumPy in {VARIABLE}, or unset it");
            Stop::Unsupported(format!("{} cannot be used: {cause}; {remedy}", program.display()))
        })?;
        Ok(found.insert((program, python)).1.clone())
    }

    fn query(program: &Path) -> std::result::Result<Self, String> {
        let answer = ask(Command::new(program).args(["-I", "-c", QUERY]))?;
        let Answer { executable, release, path, prefixes, packages } =
            serde_json::from_str(&answer).map_err(|_| "it does not answer as Python does")?;
        let mut version = format!("Python {}", release.map(|it| it.to_string()).join("."));
        if release < [3, 10, 0] {
            return Err(format!("it is {version}"));
        }
        let mut missing_packages = Vec::new();
        for (name, installed) in packages {
            match installed {
                Some(installed) => version += &format!(", {name} {installed}"),
                None if name == "numpy" => return Err("it has no NumPy".to_owned()),
                None => missing_packages.push(name),
            }
        }
        let mut readable = [paths(&SYSTEM_LIBRARIES), vec![executable.clone()]].concat();
        for prefix in &prefixes {
            readable.extend(["lib", "lib64", "pyvenv.cfg"].map(|it| prefix.join(it)));
        }
        // Editable installs stay out: one of them may be a suite, with its answers.
        readable.extend(
            path.into_iter()
                .filter(|it| it.ends_with("site-packages") || it.ends_with("dist-packages")),
        );
        Ok(Self { executable, version, missing_packages, readable })
    }
}

fn set_up(home: &Home, progress: &dyn Fn(Progress)) -> Result<()> {
    let folder = own_environment(home);
    let lock =
        fs::create_dir_all(&home.data).and_then(|()| File::create(home.data.join("python.lock")));
    let _lock =
        lock.and_then(|it| it.lock().map(|()| it)).map_err(Stop::io("write to", &home.data))?;
    if !Python::needs_set_up(home) {
        return Ok(());
    }
    progress(Progress::Note(&format!(
        "Setting up Python with NumPy, SciPy and Numba in {} (once, about 500 MB; {VARIABLE} names one of your own)",
        folder.display()
    )));
    let _ = fs::remove_dir_all(&folder);
    let python = folder.join("bin/python");
    let install = ["install", "--quiet", "--disable-pip-version-check"];
    let venv = |flags: &[&str]| {
        ask(Command::new("python3").args(["-m", "venv", "--clear"]).args(flags).arg(&folder))
    };
    let installed = match venv(&[]) {
        Ok(_) => ask(Command::new(&python).args(["-m", "pip"]).args(install).args(PACKAGES)),
        // Debian leaves out the part of `venv` that installs pip.
        Err(cause) => venv(&["--without-pip"])
            .and_then(|_| {
                ask(Command::new("python3")
                    .args(["-m", "pip", "--python"])
                    .arg(&python)
                    .args(install)
                    .args(PACKAGES))
            })
            .map_err(|_| cause),
    };
    installed.map_err(|cause| {
        let remedy = format!("it needs python3 with venv (apt-get install python3-venv) and a package index; or set {VARIABLE}");
        Stop::Unsupported(format!("cannot set up Python: {remedy}\n{cause}"))
    })?;
    fs::write(folder.join(COMPLETE), "").map_err(Stop::io("write to", &folder))
}
