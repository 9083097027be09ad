//! The Python that a task's workers run on, and what they may see.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use fairlap_engine::{Result, path_variable};
use fairlap_sandbox::{Command, ForkServer};
use fairlap_task::{Bundle, Code, PythonFunction};
use fairlap_verdict::Device;

use super::imports::Imports;
use super::own_code::OwnCode;
use crate::kinds::task_kind::Request;
use crate::toolchain::{Python, WarmPython, package, python_packages, readable_by_request};

/// AlgoTune's lock file names a version of it that is not published.
const UNPINNED: &str = "pot==";
const START: &str = "import sys; sys.path[0:1] = []; sys.path.append(sys.argv[1]); \
    from fairlap_worker.python.server import main; main()";

pub(super) type Context<'a> = fairlap_engine::Context<'a, Rc<Setting<'a>>>;

pub(super) struct Setting<'a> {
    pub(super) function: &'a PythonFunction,
    pub(super) python: Python,
    pub(super) own_code: Option<OwnCode>,
    /// Those of all sides, so that the processes of all start alike.
    pub(super) imports: Imports,
    /// Folders with what the checker needs and this Python lacks.
    pub(super) extra_paths: RefCell<Vec<PathBuf>>,
    pub(super) workers: PathBuf,
}

pub(super) fn context<'a>(
    request: &Request<'a>,
    function: &'a PythonFunction,
    candidate: Option<&Code>,
) -> Result<Context<'a>> {
    request.require_device(&[Device::Cpu], "a Python task runs on the CPU")?;
    let (context, mut imports) = (request.context(())?, Imports::default());
    let expert = function.expert.as_ref().filter(|_| request.options.expert);
    for Bundle { main, others } in candidate.into_iter().chain(expert).flat_map(Bundle::split) {
        others.iter().map(|(_, text)| text).chain([&main]).for_each(|text| imports.add(text));
    }
    let sources = function.files.iter().filter(|(name, _)| name.ends_with(".py"));
    sources.for_each(|(_, text)| imports.add(text));

    let (python, workers) = (python_for(request, function, &imports)?, package(request.home)?);
    let own_code = function
        .place
        .as_ref()
        .map(|it| OwnCode::find(it, &python, &workers, &imports))
        .transpose()?;
    own_code.iter().flat_map(|own| &own.source).for_each(|source| imports.add(source));
    if function.place.is_none() {
        // For the generator that `inputs()` gets.
        imports.add("import numpy");
    }
    let extra_paths = RefCell::default();
    Ok(context
        .with_task(Setting { function, python, own_code, imports, extra_paths, workers }.into()))
}

fn python_for(request: &Request, function: &PythonFunction, imports: &Imports) -> Result<Python> {
    match &function.algotune_pins {
        _ if function.place.is_some() || path_variable("FAIRLAP_PYTHON").is_some() => {
            Python::plain()
        }
        None => Python::find(request.home, request.progress),
        Some(pins) => {
            let pins =
                Vec::from_iter(pins.iter().filter(|pin| !pin.starts_with(UNPINNED)).cloned());
            let (packages, home) = (imports.algotune_packages(), request.home);
            Python::at(&python_packages::for_suite(
                "algotune",
                &pins,
                &packages,
                home,
                request.progress,
            )?)
        }
    }
}

impl Setting<'_> {
    /// Of the module that defines the function.
    pub(super) fn source(&self) -> &Code {
        self.own_code.as_ref().and_then(|own| own.source.as_ref()).unwrap_or(&self.function.source)
    }

    pub(super) fn readable(&self) -> Vec<PathBuf> {
        let own = self.own_code.iter().flat_map(|own| own.readable.clone());
        let shared = self.python.readable.iter().chain([&self.workers]).cloned();
        shared.chain(own).chain(readable_by_request()).collect()
    }

    pub(super) fn environment(&self) -> Vec<(String, OsString)> {
        // All sides iterate over a set in one order, and a seed repeats that too.
        let fixed = [("LC_ALL", "C.UTF-8"), ("PYTHONHASHSEED", "0"), ("KMP_AFFINITY", "disabled")];
        let user_base = self.own_code.as_ref().and_then(|own| own.user_base.clone());
        let user_base = user_base.map(|it| ("PYTHONUSERBASE".to_owned(), it.into()));
        fixed
            .map(|(name, value)| (name.to_owned(), value.into()))
            .into_iter()
            .chain(user_base)
            .collect()
    }
}

/// With the modules that it is to import.
pub(super) fn server(context: &Context) -> Result<(Arc<WarmPython>, Vec<&'static str>)> {
    let setting = &context.task;
    let modules =
        setting.imports.preloads(setting.own_code.as_ref().map_or(&[], |own| &own.modules));
    let (program, environment) = (&setting.python.executable, setting.environment());
    // Each set has a server of its own, so that no worker's memory depends on earlier verdicts.
    let name = format!("objects {program:?} {environment:?} {modules:?}");
    let start = || {
        let flags = ["-B", "-u", "-c", START].map(OsString::from);
        let server = ForkServer::start(Command {
            arguments: [&[program.into()], &flags[..], &[setting.workers.clone().into()]].concat(),
            environment: [environment.clone(), context.library_settings()].concat(),
            ..Command::default()
        })?;
        Ok(WarmPython { server, environment, readable: Vec::new() })
    };
    Ok((WarmPython::named(context, &name, start)?, modules))
}
