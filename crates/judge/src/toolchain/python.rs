//! Finds the Python that workers run on, and sets one up where the user names none.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};

use fairlap_engine::{Context, Home, Progress, Result, Stop, path_variable};
use fairlap_task::{Abi, Kernel};
use serde::Deserialize;

use super::python_install::{install, lock};
use super::system::{SYSTEM_LIBRARIES, ask, entries, file_identity, paths};

pub(super) const VARIABLE: &str = "FAIRLAP_PYTHON";
pub(super) const OLDEST_MINOR: u32 = 10;

/// Lists what was installed. It is written last, so that a set-up that was cut short starts again.
const COMPLETE: &str = "fairlap-complete";

/// A Python with what one kind of worker needs.
pub(crate) struct Environment {
    /// Of fairlap's own, in the data folder.
    folder: &'static str,
    contents: &'static str,
    pub(crate) size: &'static str,
    requirements: &'static [&'static str],
    /// The packages that a verdict names. It cannot do without the first.
    packages: &'static [&'static str],
    /// The least minor version of Python 3.
    least_minor: u32,
}

const NUMPY: Environment = Environment {
    folder: "python",
    contents: "NumPy, SciPy, Numba and pytest",
    size: "about 500 MB",
    requirements: &["numpy>=2", "scipy", "numba", "pytest"],
    packages: &["numpy", "scipy", "numba"],
    least_minor: OLDEST_MINOR,
};

/// For a suite whose own code is written for Python 3.12.
const RECENT: Environment = Environment {
    folder: "python-3.12",
    contents: "NumPy, SciPy and Numba, on Python 3.12 or later",
    requirements: &["numpy>=2", "scipy", "numba", "ml_dtypes"],
    least_minor: 12,
    ..NUMPY
};

const MPI: Environment = Environment {
    folder: "python-mpi",
    contents: "NumPy and mpi4py",
    size: "about 100 MB",
    requirements: &["numpy>=2", "mpi4py>=4.1"],
    packages: &["mpi4py", "numpy"],
    least_minor: OLDEST_MINOR,
};

const MATPLOTLIB: Environment = Environment {
    folder: "python-figures",
    contents: "Matplotlib",
    size: "about 200 MB",
    requirements: &["matplotlib>=3.8"],
    packages: &["matplotlib"],
    least_minor: OLDEST_MINOR,
};

pub(crate) const PYTORCH: Environment = Environment {
    folder: "pytorch",
    contents: "PyTorch",
    size: "a download of about 3 GB that takes 6 GB of disk",
    requirements: &["torch>=2.9", "numpy>=2", "ninja", "setuptools", "einops", "transformers"],
    packages: &["torch", "numpy", "triton", "transformers"],
    least_minor: OLDEST_MINOR,
};

/// Imports nothing heavy: it runs once in every process that needs Python.
const QUERY: &str = r#"
import glob, json, sys
def version(name):
    found = [it for path in sys.path for it in glob.glob(f"{glob.escape(path)}/{name}-*-info")]
    return found[0].rsplit(name + "-", 1)[1].rsplit(".", 1)[0] if found else None
print(json.dumps({
    "executable": sys.executable, "release": sys.version_info[:3], "path": sys.path,
    "prefixes": [sys.prefix, sys.base_prefix],
    "packages": [(name, version(name)) for name in sys.argv[1:]],
}))
"#;

#[derive(Clone)]
pub(crate) struct Python {
    pub(crate) executable: PathBuf,
    pub(crate) version: String,
    pub(crate) missing_packages: Vec<String>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) prefixes: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Answer {
    executable: PathBuf,
    release: [u32; 3],
    path: Vec<PathBuf>,
    prefixes: Vec<PathBuf>,
    packages: Vec<(String, Option<String>)>,
}

impl Environment {
    fn for_function(kernel: &Kernel, abi: Abi) -> &'static Self {
        match abi {
            Abi::Mpi => &MPI,
            _ if kernel.python.needs_recent_python => &RECENT,
            _ => &NUMPY,
        }
    }

    fn own(&self, home: &Home) -> PathBuf {
        home.data.join(self.folder)
    }

    /// By its folder's real path, so that homes that link to one environment share the cache's entries.
    fn own_program(&self, home: &Home) -> PathBuf {
        let own = self.own(home);
        let real = own.canonicalize().ok().filter(|_| !self.needs_set_up(home));
        real.unwrap_or(own).join("bin/python")
    }

    pub(crate) fn needs_set_up(&self, home: &Home) -> bool {
        let own = self.own(home);
        let installed = fs::read_to_string(own.join(COMPLETE)).unwrap_or_default();
        path_variable(VARIABLE).is_none()
            && !(installed.lines().eq(self.requirements.iter().copied())
                && own.join("bin/python").exists())
    }
}

impl Python {
    /// Of the one that a function's workers run on.
    pub(crate) fn identity(context: &Context<Kernel>) -> String {
        Self::identity_of(Environment::for_function(&context.task, Abi::Plain), context.home)
    }

    /// Installing a package changes its folder, which shows without starting Python.
    pub(crate) fn identity_of(environment: &Environment, home: &Home) -> String {
        let named = path_variable(VARIABLE).and_then(|it| which::which(it).ok());
        let program = named.unwrap_or_else(|| environment.own_program(home));
        let libraries = program.ancestors().nth(2).map(|prefix| entries(prefix.join("lib")));
        let packages = libraries.into_iter().flatten().map(|it| it.join("site-packages"));
        packages.filter(|it| it.exists()).chain([program]).map(|it| file_identity(&it)).collect()
    }

    pub(crate) fn needs_set_up(home: &Home) -> bool {
        NUMPY.needs_set_up(home)
    }

    pub(crate) fn find(home: &Home, progress: &dyn Fn(Progress)) -> Result<Self> {
        Self::find_in(&NUMPY, home, progress)
    }

    pub(crate) fn for_function(context: &Context<Kernel>, abi: Abi) -> Result<Self> {
        Self::find_in(Environment::for_function(&context.task, abi), context.home, context.progress)
    }

    pub(crate) fn find_in(
        environment: &Environment,
        home: &Home,
        progress: &dyn Fn(Progress),
    ) -> Result<Self> {
        static FOUND: Mutex<BTreeMap<(PathBuf, &str), Python>> = Mutex::new(BTreeMap::new());
        let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
        let program = path_variable(VARIABLE).unwrap_or_else(|| environment.own_program(home));
        let key = (program, environment.folder);
        if let Some(python) = found.get(&key) {
            return Ok(python.clone());
        }
        if environment.needs_set_up(home) {
            set_up(environment, home, progress)?;
        }
        let (least, needed) = (environment.least_minor, environment.packages[0]);
        let python = Self::query(&key.0, environment.packages, least).map_err(|cause| {
            let remedy = format!(
                "name a Python 3.{least} or later with {needed} in {VARIABLE}, or unset it"
            );
            Stop::Unsupported(format!("{} cannot be used: {cause}; {remedy}", key.0.display()))
        })?;
        Ok(found.entry(key).or_insert(python).clone())
    }

    /// For programs, which need no package: the user's, or else the `python3` on the path.
    pub(crate) fn plain() -> Result<Self> {
        static FOUND: OnceLock<std::result::Result<Python, String>> = OnceLock::new();
        let program = path_variable(VARIABLE).unwrap_or_else(|| "python3".into());
        FOUND.get_or_init(|| Self::query(&program, &[], OLDEST_MINOR)).clone().map_err(|cause| {
            let remedy =
                format!("apt-get install python3, or name a Python 3.10 or later in {VARIABLE}");
            Stop::Unsupported(format!("{} cannot be used: {cause}; {remedy}", program.display()))
        })
    }

    /// One whose packages may change while we run.
    pub(crate) fn at(program: &Path) -> Result<Self> {
        Self::query(program, &["numpy", "scipy", "numba"], OLDEST_MINOR).map_err(|cause| {
            Stop::Unsupported(format!("{} cannot be used: {cause}", program.display()))
        })
    }

    fn package_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.readable.iter().filter(|it| it.to_string_lossy().ends_with("-packages"))
    }

    /// By the name that imports it.
    pub(crate) fn has_package(&self, name: &str) -> bool {
        self.package_folders().any(|folder| folder.join(name).is_dir())
    }

    /// Installing a package changes it.
    pub(crate) fn identity_of_packages(&self) -> String {
        self.package_folders().chain([&self.executable]).map(|it| file_identity(it)).collect()
    }

    /// For a repository, whose packages are its own affair.
    pub(crate) fn for_repository(home: &Home, progress: &dyn Fn(Progress)) -> Result<Self> {
        if path_variable(VARIABLE).is_some() { Self::plain() } else { Self::find(home, progress) }
    }

    fn query(
        program: &Path,
        names: &[&str],
        least_minor: u32,
    ) -> std::result::Result<Self, String> {
        let answer = ask(Command::new(program).args(["-I", "-c", QUERY]).args(names))?;
        let Answer { executable, release, path, prefixes, packages } =
            serde_json::from_str(&answer).map_err(|_| "it does not answer as Python does")?;
        let mut version = format!("Python {}", release.map(|it| it.to_string()).join("."));
        if release < [3, least_minor, 0] {
            return Err(format!("it is {version}"));
        }
        let mut missing_packages = Vec::new();
        for (name, installed) in packages {
            match installed {
                Some(installed) => version += &format!(", {name} {installed}"),
                None if name == "numpy" || name == names[0] => {
                    return Err(format!("it has no {name}"));
                }
                None => missing_packages.push(name),
            }
        }
        let mut readable = [paths(&SYSTEM_LIBRARIES), vec![executable.clone()]].concat();
        for prefix in &prefixes {
            readable.extend(["lib", "lib64", "pyvenv.cfg"].map(|it| prefix.join(it)));
        }
        // Editable installs stay out: one of them may be a suite, with its answers.
        let is_installed =
            |it: &PathBuf| it.ends_with("site-packages") || it.ends_with("dist-packages");
        readable.extend(path.into_iter().filter(is_installed));
        Ok(Self { executable, version, missing_packages, readable, prefixes })
    }
}

/// The program of a Python that can draw figures.
pub fn python_with_matplotlib(
    home: &Home,
    progress: &dyn Fn(Progress),
) -> std::result::Result<PathBuf, fairlap_engine::Error> {
    Ok(Python::find_in(&MATPLOTLIB, home, progress).map_err(Stop::into_error)?.executable)
}

fn set_up(environment: &Environment, home: &Home, progress: &dyn Fn(Progress)) -> Result<()> {
    let (folder, Environment { contents, size, requirements, .. }) =
        (environment.own(home), environment);
    let _lock = lock(&folder)?;
    if !environment.needs_set_up(home) {
        return Ok(());
    }
    progress(Progress::Note(&format!(
        "Setting up Python with {contents} in {} (once, {size}; {VARIABLE} names one of your own)",
        folder.display()
    )));
    let _ = fs::remove_dir_all(&folder);
    let least = environment.least_minor;
    install(&folder, least, requirements).map_err(|cause| {
        let needed = match least {
            OLDEST_MINOR => "python3 with venv (apt-get install python3-venv)".to_owned(),
            _ => format!("python3.{least} or later, uv or micromamba on the path,"),
        };
        let remedy = format!("it needs {needed} and a package index; or set {VARIABLE}");
        Stop::Unsupported(format!("cannot set up Python: {remedy}\n{cause}"))
    })?;
    fs::write(folder.join(COMPLETE), requirements.join("\n")).map_err(Stop::io("write to", &folder))
}
