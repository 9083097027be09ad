//! Finds a compiler, and runs it in the sandbox.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, process};

use fairlap_sandbox::{Command, Ending, Limits, Scratch};
use fairlap_task::{Compiler, Driver};

use super::{SYSTEM_LIBRARIES, ask, file_identity, paths};
use crate::Status;
use crate::context::Context;
use crate::home::path_variable;
use crate::stop::{Result, Stop};

pub(crate) const BUILD_TIMEOUT: Duration = Duration::from_secs(60);
const BUILD_MEMORY: u64 = 2 << 30;
const SYSTEM_TOOLS: [&str; 6] =
    ["/bin", "/usr/bin", "/usr/libexec", "/usr/include", "/usr/local/include", "/usr/local/bin"];
const PREFIX_FOLDERS: [&str; 5] = ["bin", "lib", "lib64", "libexec", "include"];

#[derive(Clone)]
pub(crate) struct Installed {
    pub(crate) program: PathBuf,
    pub(crate) version: String,
    pub(crate) identity: String,
    pub(crate) readable: Vec<PathBuf>,
}

impl Installed {
    pub(crate) fn find(compiler: &Compiler) -> Result<Self> {
        static FOUND: Mutex<BTreeMap<&str, Installed>> = Mutex::new(BTreeMap::new());
        let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
        if !found.contains_key(compiler.program) {
            let installed = Self::locate(compiler).map_err(|cause| {
                let Compiler { remedy, variable, .. } = compiler;
                Stop::Unsupported(format!("{cause}; {remedy}, or name a compiler in {variable}"))
            })?;
            found.insert(compiler.program, installed);
        }
        Ok(found[compiler.program].clone())
    }

    fn locate(compiler: &Compiler) -> std::result::Result<Self, String> {
        let name = path_variable(compiler.variable).unwrap_or_else(|| compiler.program.into());
        let mut program =
            which::which(&name).map_err(|_| format!("{} is not installed", name.display()))?;
        let query = |program: &Path, argument| {
            ask(process::Command::new(program).arg(argument))
                .map_err(|cause| format!("{} does not run: {cause}", program.display()))
        };
        if compiler.driver == Driver::Rustc {
            // The one on the path is usually rustup's stand-in, which needs a home folder.
            program = Path::new(&query(&program, "--print=sysroot")?).join("bin/rustc");
        }
        let version = query(&program, "--version")?.lines().next().unwrap_or_default().to_owned();

        let real = program.canonicalize().map_err(|error| error.to_string())?;
        let prefix = real.ancestors().nth(2).unwrap_or(Path::new("/"));
        let mut readable =
            [paths(&SYSTEM_LIBRARIES), paths(&SYSTEM_TOOLS), vec![program.clone()]].concat();
        readable.extend(PREFIX_FOLDERS.map(|folder| prefix.join(folder)));
        let entries = fs::read_dir(prefix).into_iter().flatten().flatten();
        readable.extend(
            entries.map(|it| it.path()).filter(|it| it.to_string_lossy().ends_with("-linux-gnu")),
        );
        Ok(Self {
            identity: format!("{version} {}", file_identity(&real)),
            program,
            version,
            readable,
        })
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

    /// Runs `program` in `folder`, seeing nothing else but this toolchain. Gives its output.
    pub(super) fn run(
        &self,
        context: &Context,
        folder: &Scratch,
        program: &Path,
        arguments: &[String],
    ) -> Result<String> {
        let bin = self.program.parent().unwrap_or(Path::new("/"));
        let path =
            env::join_paths([bin, Path::new("/usr/bin"), Path::new("/bin")]).unwrap_or_default();
        let mut environment = vec![("PATH".to_owned(), path), ("LC_ALL".to_owned(), "C".into())];
        if !bin.starts_with("/usr") {
            // The loader needs /proc to find libraries beside a program, and there may be none.
            environment.push(("LD_LIBRARY_PATH".to_owned(), bin.with_file_name("lib").into()));
        }
        let command = Command {
            arguments: [program.into()]
                .into_iter()
                .chain(arguments.iter().map(OsString::from))
                .collect(),
            environment,
            readable: self.readable.clone(),
            writable: Some(folder.path()),
            descriptors: Vec::new(),
        };
        let limits = context.limits(false);
        let limits = Limits { memory_bytes: limits.memory_bytes.max(BUILD_MEMORY), ..limits };
        let timeout = context.timeout().unwrap_or_default().max(BUILD_TIMEOUT);
        let mut process = context.sandbox.spawn(&command, limits)?;
        let ending = process.wait_for_end(Instant::now() + timeout)?;
        let output = process.take_output();
        let message = match ending {
            Ending::Exited(0) => return Ok(output),
            Ending::Exited(_) if !output.is_empty() => output,
            _ => format!("the compiler {ending}\n{output}"),
        };
        Err(Stop::Fault(Status::BuildError, message.trim_end().to_owned()))
    }
}
