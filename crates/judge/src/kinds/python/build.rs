//! Lays out a side's files, and builds those that need a compiler.

use std::fs;
use std::path::Path;
use std::time::Duration;

use fairlap_engine::{Result, Stop, Window};
use fairlap_sandbox::{Command, Ending, Needs, Scratch};
use fairlap_task::{Bundle, Code};
use fairlap_verdict::Status;

use super::context::Context;
use super::worker::Job;
use crate::toolchain::{Tools, python_packages};

/// Cython's and Numba's output is slow to compile.
pub(super) const COMPILING_TIMEOUT: Duration = Duration::from_secs(300);
const START: &str = "import sys; sys.path[0] = sys.argv[1]; \
    from fairlap_worker.python.building import main; main()";

pub(super) struct Program {
    pub(super) folder: Scratch,
    /// `None` for the reference.
    pub(super) source: Option<Code>,
    pub(super) keeps_compiled_code: bool,
}

impl Program {
    pub(super) fn reference(context: &Context) -> Result<Self> {
        let folder = Scratch::new()?;
        write_files(folder.path(), &context.task.function.files)?;
        Ok(Self { folder, source: None, keeps_compiled_code: false })
    }

    pub(super) fn candidate(context: &Context, source: &Code) -> Result<Self> {
        let (function, folder) = (context.task.function, Scratch::new()?);
        let bundle =
            Bundle::split(source).map_err(|cause| Stop::Fault(Status::BuildError, cause))?;
        let main = if function.is_algotune() { "solver.py" } else { "candidate.py" };
        // A solver is a module of its own, and is not to see how problems are made.
        let of_task = function
            .files
            .iter()
            .filter(|(name, _)| !function.is_algotune() && *name != fairlap_task::RECORDED_FILE);
        write_files(folder.path(), of_task)?;
        write_files(folder.path(), bundle.others.iter().map(|(name, text)| (name, text)))?;
        write_files(folder.path(), [(main, &bundle.main)])?;
        context.building(|| compile(context, &bundle, folder.path()))?;
        Ok(Self { folder, source: Some(source.clone()), keeps_compiled_code: false })
    }

    pub(super) fn job(&self, drains_deeply: bool) -> Job<'_> {
        Job {
            has_candidate: self.source.is_some(),
            keeps_compiled_code: self.keeps_compiled_code,
            drains_deeply,
            ..Job::of_reference(self.folder.path())
        }
    }
}

fn write_files<'a>(
    folder: &Path,
    files: impl IntoIterator<Item = (impl AsRef<Path>, &'a Code)>,
) -> Result<()> {
    for (name, text) in files {
        let file = folder.join(name);
        let written = fs::create_dir_all(file.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&file, text));
        written.map_err(Stop::io("write", &file))?;
    }
    Ok(())
}

fn compile(context: &Context, bundle: &Bundle, folder: &Path) -> Result<()> {
    let has = |ending: &str| bundle.others.iter().any(|(name, _)| name.ends_with(ending));
    let mentions = |word: &str| bundle.others.iter().any(|(_, text)| text.contains(word));
    let tools = [
        ("setuptools", has("setup.py") || has(".pyx")),
        ("Cython", has(".pyx")),
        ("pythran", mentions("pythran export")),
    ];
    let packages = Vec::from_iter(tools.into_iter().filter(|it| it.1).map(|it| it.0));
    if packages.is_empty() && !has(".c") && !has(".cpp") {
        return Ok(());
    }
    let setting = &context.task;
    let paths =
        python_packages::beside(&setting.python, &packages, context.home, context.progress)?;
    // The user's whole path is lent to an agent too. It holds no task's answers.
    let mut tools = Tools::find(context.home, Some(setting.python.clone()), &[]);
    tools.lend(paths.iter().chain([&setting.workers]).cloned());
    let mut environment = [tools.variables(folder)?, setting.environment()].concat();
    environment.push(("PYTHONPATH".to_owned(), std::env::join_paths(&paths).unwrap_or_default()));
    let (program, workers) = (setting.python.executable.clone(), setting.workers.clone());
    let command = Command {
        arguments: vec![program.into(), "-B".into(), "-c".into(), START.into(), workers.into()],
        environment,
        readable: tools.readable,
        writable: Some(folder),
        needs: Needs::Tools,
        ..Command::default()
    };
    let mut process = context.sandbox.spawn(&command, context.tool_limits())?;
    let (ending, _) =
        Window::open(context.time.for_build(COMPILING_TIMEOUT)).close_at_exit(&mut process)?;
    let output = process.take_output();
    match ending {
        Ending::Exited(0) => Ok(()),
        Ending::Exited(_) if !output.is_empty() => {
            Err(Stop::Fault(Status::BuildError, output.trim_end().to_owned()))
        }
        _ => Err(Stop::Fault(Status::BuildError, format!("its build {ending}\n{output}"))),
    }
}
