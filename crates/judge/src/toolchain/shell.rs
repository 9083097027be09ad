//! What a repository's commands and an agent's find on this machine: programs, files and variables.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use fairlap_engine::{Home, Result, Stop, machine, path_variable};

use super::python::Python;
use super::system::{SYSTEM_LIBRARIES, entries, file_identity, paths, settings};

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
const VARIABLES: [(&str, &str); 4] = [
    ("LANG", "C.UTF-8"),
    ("PYTHONHASHSEED", "0"),
    ("NO_COLOR", "1"),
    // LLVM's OpenMP would try to learn the cores by moving between them.
    ("KMP_AFFINITY", "disabled"),
];
/// The kernel's own limits for scripts.
const MOST_INTERPRETERS: usize = 5;
const LONGEST_FIRST_LINE: u64 = 256;
/// When one of these changes, a base is set up and tested again.
const TELLING_PROGRAMS: [&str; 6] = ["cc", "c++", "cmake", "cargo", "cargo-nextest", "git"];

#[derive(Clone)]
pub(crate) struct Tools {
    pub(crate) python: Option<Python>,
    pub(crate) path: Vec<PathBuf>,
    pub(crate) environment: Vec<(String, OsString)>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) version: String,
    pub(crate) identity: String,
    /// No folder that holds one of these is lent.
    private: Vec<PathBuf>,
}

impl Tools {
    /// `answers` are the folders that give the task away.
    pub(crate) fn find(home: &Home, python: Option<Python>, answers: &[&Path]) -> Self {
        // A version manager's stand-ins need the user's home folder.
        let is_usable =
            |it: &PathBuf| !it.ends_with("shims") && !answers.iter().any(|of| it.starts_with(of));
        let of_python = python.iter().filter_map(|it| Some(it.executable.parent()?.to_owned()));
        let of_user = listed("PATH").into_iter().filter(is_usable);
        let path: Vec<_> = of_python.chain(of_user).chain(paths(&USUAL_PATH)).collect();

        let user = env::home_dir().unwrap_or_default();
        let rustup = path_variable("RUSTUP_HOME").unwrap_or_else(|| user.join(".rustup"));
        let python_prefixes = python.iter().flat_map(|it| &it.prefixes).map(PathBuf::as_path);
        let prefixes = path.iter().filter_map(|it| it.parent()).chain(python_prefixes);
        let mut readable: Vec<_> = prefixes.flat_map(folders_of).collect();
        readable.extend(paths(&SYSTEM_LIBRARIES));
        readable.extend(SETTINGS.into_iter().flat_map(settings).chain([rustup.clone()]));
        let read_by_python = || python.iter().flat_map(|it| it.readable.clone());
        readable.extend(read_by_python().chain(path.clone()).chain(listed(READABLE)));
        let private = answers.iter().copied().chain([&*user, &home.cache, &home.data]);
        let private = private.filter_map(|it| it.canonicalize().ok()).collect();

        let mut environment =
            Vec::from(VARIABLES.map(|(name, value)| (name.to_owned(), value.into())));
        environment.push(("RUSTUP_HOME".to_owned(), rustup.clone().into()));
        environment
            .extend(env::var_os("RUSTUP_TOOLCHAIN").map(|it| ("RUSTUP_TOOLCHAIN".to_owned(), it)));
        let programs = TELLING_PROGRAMS.iter().filter_map(|it| which::which(it).ok());
        let packages = read_by_python().filter(|it| it.to_string_lossy().ends_with("-packages"));
        let files =
            programs.chain(packages).chain([rustup.join("toolchains")]).chain(listed(READABLE));
        let mut tools = Self {
            version: python.as_ref().map(|it| it.version.clone()).unwrap_or_default(),
            identity: files.map(|it| file_identity(&it)).chain([machine::cpu_identity()]).collect(),
            python,
            path,
            environment,
            readable: Vec::new(),
            private,
        };
        tools.lend(readable);
        tools
    }

    /// For commands in `root`, whose own programs and Python environment come first.
    pub(crate) fn variables(&self, root: &Path) -> Result<Vec<(String, OsString)>> {
        let own = ["bin", "python/bin"].map(|it| root.join(it));
        let path = env::join_paths(own.iter().chain(&self.path)).map_err(|_| {
            Stop::Unsupported(format!(
                "{} has a colon in it; set FAIRLAP_HOME and TMPDIR to folders without one",
                root.display()
            ))
        })?;
        let python = Some(root.join("python"))
            .filter(|_| self.python.is_some() && root.join("python").exists());
        let own = [("PATH", path)].into_iter().chain(python.map(|it| ("VIRTUAL_ENV", it.into())));
        let own = own.map(|(name, value)| (name.to_owned(), value));
        Ok(own.chain(self.environment.clone()).collect())
    }

    pub(crate) fn hide(&mut self, path: &Path) {
        self.private.extend(path.canonicalize());
        let lent = std::mem::take(&mut self.readable);
        self.readable = lent.into_iter().filter(|it| !self.holds_secrets(it)).collect();
    }

    pub(crate) fn holds_secrets(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| self.private.iter().any(|it| it.starts_with(&real)))
    }

    pub(crate) fn lend(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let public =
            Vec::from_iter(paths.into_iter().filter(|it| it.exists() && !self.holds_secrets(it)));
        // Our own program holds the starter suite's answers.
        let copies = which::which_all("fairlap").into_iter().flatten().chain(env::current_exe());
        let ours: Vec<_> = copies.filter_map(|it| it.canonicalize().ok()).collect();
        self.readable.extend(public.into_iter().flat_map(|it| without(it, &ours)));
        self.readable.sort();
        self.readable.dedup();
    }

    /// With its package and its interpreter.
    pub(crate) fn lend_program(&mut self, program: &Path) {
        let mut next = Some(program.to_owned());
        for _ in 0..MOST_INTERPRETERS {
            let Some(program) = next.take() else { break };
            let Ok(real) = program.canonicalize() else { break };
            let packages = real.ancestors().filter(|it| it.ends_with("node_modules")).last();
            let parents = [&program, &real].into_iter().filter_map(|it| it.parent());
            let bins = parents.filter(|it| it.ends_with("bin"));
            let folders = bins.filter_map(Path::parent).flat_map(folders_of);
            self.lend(folders.chain(packages.map(Path::to_owned)).chain([program.clone()]));
            next = self.interpreter_of(&real);
        }
    }

    pub(crate) fn locate(&self, name: &Path) -> Option<PathBuf> {
        which::which_in(name, env::join_paths(&self.path).ok(), "/").ok()
    }

    fn interpreter_of(&self, script: &Path) -> Option<PathBuf> {
        let mut start = Vec::new();
        fs::File::open(script).ok()?.take(LONGEST_FIRST_LINE).read_to_end(&mut start).ok()?;
        let start = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
        let mut words = start.lines().next()?.split_whitespace();
        self.locate(words.find(|it| !it.ends_with("/env") && !it.starts_with('-'))?.as_ref())
    }
}

fn listed(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list).filter(|it| it.is_absolute()).collect()
}

/// The further paths that the user lends.
pub(crate) fn readable_by_request() -> Vec<PathBuf> {
    listed(READABLE)
}

fn folders_of(prefix: &Path) -> Vec<PathBuf> {
    let user = env::home_dir().unwrap_or_default();
    // There, these names are of the user's own files.
    let is_own = prefix == user || prefix == user.join(".local");
    PREFIX_FOLDERS.iter().filter(|_| !is_own).map(|it| prefix.join(it)).collect()
}

/// The path, or those parts of it that hold none of the `hidden` files.
fn without(path: PathBuf, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if !path.canonicalize().is_ok_and(|real| hidden.iter().any(|it| it.starts_with(&real))) {
        return vec![path];
    }
    let parts = entries(path).filter(|it| !(it.is_symlink() && it.is_dir()));
    parts.flat_map(|it| without(it, hidden)).collect()
}

/// The user's proxies, certificates and indexes, which only `setup` gets.
pub(crate) fn network_variables() -> impl Iterator<Item = (String, OsString)> {
    let all = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    all.filter(|(name, _)| NETWORK_VARIABLES.iter().any(|it| name.to_uppercase().contains(it)))
}
