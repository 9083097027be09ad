//! What a repository's commands find on this machine: programs, files and variables.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::Context;
use crate::home::path_variable;
use crate::machine;
use crate::stop::{Result, Stop};
use crate::toolchain::{Python, SYSTEM_LIBRARIES, file_identity};

/// More files and folders to read, as in `PATH`.
const READABLE: &str = "FAIRLAP_READABLE";
const USUAL_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
/// Beside a folder of programs.
const PREFIX_FOLDERS: [&str; 7] =
    ["bin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];
/// Each names the start of a file or folder in `/etc`.
const SETTINGS: [&str; 15] = [
    "passwd",
    "group",
    "localtime",
    "os-release",
    "java",
    "python",
    "nsswitch.conf",
    "hosts",
    "resolv.conf",
    "gai.conf",
    "services",
    "ssl/certs",
    "ssl/openssl.cnf",
    "pki/ca-trust",
    "pki/tls/cert",
];
/// Parts of the names of the variables that lead to a package index.
const NETWORK_VARIABLES: [&str; 9] = [
    "_PROXY",
    "_CA_BUNDLE",
    "_CA_CERTS",
    "SSL_CERT_",
    "SSL_CAINFO",
    "PIP_",
    "UV_INDEX",
    "CARGO_HTTP_",
    "GOPROXY",
];
const PYTHON_COMMANDS: [&str; 3] = ["python", "pytest", "pip"];
/// When one of these changes, a base is set up and tested again.
const TELLING_PROGRAMS: [&str; 6] = ["cc", "c++", "cmake", "cargo", "cargo-nextest", "git"];

pub(super) struct Tools {
    /// Where a command mentions one.
    pub(super) python: Option<Python>,
    pub(super) path: Vec<PathBuf>,
    pub(super) environment: Vec<(String, OsString)>,
    pub(super) readable: Vec<PathBuf>,
    pub(super) version: String,
    pub(super) identity: String,
}

impl Tools {
    pub(super) fn find(context: &Context) -> Result<Self> {
        let (task, home) = (context.kernel, context.home);
        which::which("git").map_err(|_| {
            Stop::Unsupported("git is not installed; apt-get install git".to_owned())
        })?;
        let mut commands =
            [&task.setup, &task.build, &task.bench].into_iter().flatten().chain([&task.test]);
        let needs_python = commands.any(|line| PYTHON_COMMANDS.iter().any(|it| line.contains(it)));
        let python =
            needs_python.then(|| Python::for_repository(home, context.progress)).transpose()?;

        let listed = |name| {
            env::split_paths(&env::var_os(name).unwrap_or_default())
                .filter(|it| it.is_absolute())
                .collect::<Vec<_>>()
        };
        let answers: Vec<_> =
            [task.folder.as_deref(), task.base.folder()].into_iter().flatten().collect();
        // A version manager's stand-ins need the user's home folder.
        let is_usable =
            |it: &PathBuf| !it.ends_with("shims") && !answers.iter().any(|of| it.starts_with(of));
        let of_python = python.iter().filter_map(|it| Some(it.executable.parent()?.to_owned()));
        let path: Vec<_> = of_python
            .chain(listed("PATH").into_iter().filter(is_usable))
            .chain(USUAL_PATH.map(PathBuf::from))
            .collect();

        let user = env::home_dir().unwrap_or_default();
        let rustup = path_variable("RUSTUP_HOME").unwrap_or_else(|| user.join(".rustup"));
        let prefixes = path
            .iter()
            .filter_map(|it| it.parent())
            .chain(python.iter().flat_map(|it| &it.prefixes).map(PathBuf::as_path));
        // There, these names are of the user's own files.
        let prefixes = prefixes.filter(|it| *it != user && *it != user.join(".local"));
        let mut readable: Vec<_> =
            prefixes.flat_map(|prefix| PREFIX_FOLDERS.map(|it| prefix.join(it))).collect();
        readable.extend(
            SYSTEM_LIBRARIES
                .map(PathBuf::from)
                .into_iter()
                .chain(settings())
                .chain([rustup.clone()]),
        );
        readable.extend(
            python
                .iter()
                .flat_map(|it| it.readable.clone())
                .chain(path.clone())
                .chain(listed(READABLE)),
        );
        let private = answers.iter().copied().chain([&*user, &home.cache, &home.data]);
        let private: Vec<_> = private.filter_map(|it| it.canonicalize().ok()).collect();
        readable.retain(|path| {
            path.canonicalize().is_ok_and(|real| !private.iter().any(|it| it.starts_with(&real)))
        });
        readable.sort();
        readable.dedup();

        let mut environment = vec![("RUSTUP_HOME".to_owned(), rustup.clone().into())];
        environment
            .extend(env::var_os("RUSTUP_TOOLCHAIN").map(|it| ("RUSTUP_TOOLCHAIN".to_owned(), it)));
        let programs = TELLING_PROGRAMS.iter().filter_map(|it| which::which(it).ok());
        let packages = python
            .iter()
            .flat_map(|it| &it.readable)
            .filter(|it| it.to_string_lossy().ends_with("-packages"));
        let files = programs
            .chain(packages.cloned())
            .chain([rustup.join("toolchains")])
            .chain(listed(READABLE));
        Ok(Self {
            version: python.as_ref().map(|it| it.version.clone()).unwrap_or_default(),
            identity: files.map(|it| file_identity(&it)).chain([machine::cpu_identity()]).collect(),
            python,
            path,
            environment,
            readable,
        })
    }
}

fn settings() -> impl Iterator<Item = PathBuf> {
    SETTINGS.into_iter().flat_map(|name| {
        let start = format!("/etc/{name}");
        let entries = Path::new(&start)
            .parent()
            .and_then(|it| fs::read_dir(it).ok())
            .into_iter()
            .flatten()
            .flatten();
        entries.map(|it| it.path()).filter(move |it| it.to_string_lossy().starts_with(&start))
    })
}

/// The user's proxies, certificates and indexes, which only `setup` gets.
pub(super) fn network_variables() -> impl Iterator<Item = (String, OsString)> {
    let all = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    all.filter(|(name, _)| NETWORK_VARIABLES.iter().any(|it| name.to_uppercase().contains(it)))
}
