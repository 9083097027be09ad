//! Finds a compiler, and runs it in the sandbox.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{env, process};

use fairlap_engine::{Context, Result, Stop, Window, path_variable};
use fairlap_sandbox::{Command, Ending, Limits, Scratch};
use fairlap_task::{Compiler, Driver};
use fairlap_verdict::Status;

use super::system::{SYSTEM_LIBRARIES, ask, entries, file_identity, paths, settings};

pub(crate) const BUILD_TIMEOUT: Duration = Duration::from_secs(60);
const BUILD_MEMORY: u64 = 2 << 30;
pub(crate) const SYSTEM_TOOLS: [&str; 6] =
    ["/bin", "/usr/bin", "/usr/libexec", "/usr/include", "/usr/local/include", "/usr/local/bin"];
const OTHER_DRIVERS: [&str; 4] = ["gcc", "g++", "clang", "clang++"];
const PREFIX_FOLDERS: [&str; 5] = ["bin", "lib", "lib64", "libexec", "include"];

#[derive(Clone)]
pub(crate) struct Installed {
    pub(crate) program: PathBuf,
    pub(crate) version: String,
    pub(crate) identity: String,
    pub(crate) readable: Vec<PathBuf>,
    /// How much of what it prints is kept.
    pub(crate) kept_bytes: usize,
}

impl Installed {
    pub(crate) fn find(compiler: &Compiler) -> Result<Self> {
        Self::find_as(compiler, compiler.program)
    }

    /// For a recipe that names its own program. The user's choice still comes first.
    pub(crate) fn find_as(compiler: &Compiler, program: &str) -> Result<Self> {
        static FOUND: Mutex<BTreeMap<PathBuf, Installed>> = Mutex::new(BTreeMap::new());
        let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
        // It is asked for its version outside the sandbox, so a task may not name just anything.
        let kind = program.trim_end_matches(|it: char| it.is_ascii_digit() || it == '-');
        let program = if OTHER_DRIVERS.contains(&kind) { program } else { compiler.program };
        let name = path_variable(compiler.variable).unwrap_or_else(|| program.into());
        if !found.contains_key(&name) {
            let installed = Self::locate(compiler, &name).map_err(|cause| {
                let Compiler { remedy, variable, .. } = compiler;
                Stop::Unsupported(format!("{cause}; {remedy}, or name a compiler in {variable}"))
            })?;
            found.insert(name.clone(), installed);
        }
        Ok(found[&name].clone())
    }

    fn locate(compiler: &Compiler, name: &Path) -> std::result::Result<Self, String> {
        let mut program =
            which::which(name).map_err(|_| format!("{} is not installed", name.display()))?;
        let query = |program: &Path, argument| {
            ask(process::Command::new(program).arg(argument))
                .map_err(|cause| format!("{} does not run: {cause}", program.display()))
        };
        if compiler.driver == Driver::Rustc {
            // The one on the path is usually rustup's stand-in, which needs a home folder.
            program = Path::new(&query(&program, "--print=sysroot")?).join("bin/rustc");
        }
        let version =
            query(&program, if compiler.driver == Driver::Go { "version" } else { "--version" })?;
        let is_telling = |line: &&str| compiler.driver != Driver::Nvcc || line.contains("release");
        let version = version.lines().find(is_telling).unwrap_or_default().to_owned();

        let real = program.canonicalize().map_err(|error| error.to_string())?;
        let prefix = real.ancestors().nth(2).unwrap_or(Path::new("/"));
        let mut readable =
            [paths(&SYSTEM_LIBRARIES), paths(&SYSTEM_TOOLS), vec![program.clone()]].concat();
        readable.extend(PREFIX_FOLDERS.map(|folder| prefix.join(folder)));
        readable.extend(entries(prefix).filter(|it| it.to_string_lossy().ends_with("-linux-gnu")));
        match compiler.driver {
            Driver::Nvcc => readable.extend(["nvvm", "targets"].map(|it| prefix.join(it))),
            Driver::Hipcc => {
                readable.extend(["llvm", "amdgcn", "share/hip", ".info"].map(|it| prefix.join(it)))
            }
            // Debian links a JDK's settings into /etc.
            Driver::Javac => readable.extend(settings("java").chain([prefix.join("conf")])),
            Driver::Gcc | Driver::Rustc | Driver::Go => {}
        }
        let identity = format!("{version} {}", file_identity(&real));
        let kept_bytes = Limits::default().kept_bytes;
        Ok(Self { identity, program, version, readable, kept_bytes })
    }

    /// GCC answers with a whole path only for a file that it has found.
    pub(crate) fn can_link(&self, library: &str) -> bool {
        let place = |file| {
            ask(process::Command::new(&self.program).arg(format!("-print-file-name={file}")))
        };
        let files = [format!("lib{library}.so"), format!("lib{library}.a")];
        files.iter().any(|file| {
            place(file).is_ok_and(|it| it.starts_with('/'))
                || Path::new("/usr/local/lib").join(file).exists()
        })
    }

    /// What its programs, and those that it has built, need in order to start.
    pub(crate) fn environment(&self) -> Vec<(String, OsString)> {
        let bin = self.program.parent().unwrap_or(Path::new("/"));
        let path =
            env::join_paths([bin, Path::new("/usr/bin"), Path::new("/bin")]).unwrap_or_default();
        let mut environment = vec![("PATH".to_owned(), path), ("LC_ALL".to_owned(), "C".into())];
        // The loader needs /proc to find libraries beside a program, and there may be none.
        let real = self.program.canonicalize().unwrap_or_default();
        if real.ends_with("bin/javac") {
            let libraries = real.ancestors().nth(2).unwrap_or(&real).join("lib");
            // Java decodes paths by the locale.
            environment[1].1 = "C.UTF-8".into();
            environment.push(("LD_LIBRARY_PATH".to_owned(), libraries.into()));
        } else if !bin.starts_with("/usr") {
            environment.push(("LD_LIBRARY_PATH".to_owned(), bin.with_file_name("lib").into()));
        }
        environment
    }

    /// Runs `program` in `folder`, seeing nothing else but this toolchain. Gives its output.
    pub(crate) fn run<K>(
        &self,
        context: &Context<K>,
        folder: &Scratch,
        program: &Path,
        arguments: &[String],
    ) -> Result<String> {
        let arguments = arguments.iter().map(OsString::from);
        let command = Command {
            arguments: [program.into()].into_iter().chain(arguments).collect(),
            environment: self.environment(),
            readable: self.readable.clone(),
            writable: Some(folder.path()),
            ..Command::default()
        };
        let limits = context.limits(false);
        let memory_bytes = limits.memory_bytes.max(BUILD_MEMORY);
        let limits = Limits { memory_bytes, kept_bytes: self.kept_bytes, ..limits };
        let mut process = context.sandbox.spawn(&command, limits)?;
        let window = Window::open(context.time.for_build(BUILD_TIMEOUT));
        let (ending, _) = window.close_at_exit(&mut process)?;
        let output = process.take_output();
        let message = match ending {
            Ending::Exited(0) => return Ok(output),
            Ending::Exited(_) if !output.is_empty() => output,
            _ => format!("the compiler {ending}\n{output}"),
        };
        Err(Stop::Fault(Status::BuildError, message.trim_end().to_owned()))
    }
}
