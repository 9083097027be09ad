//! Starts the Python workers, and words their requests.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fairlap_engine::{Result, Stop};
use fairlap_sandbox::{Command, ForkServer, Scratch};
use fairlap_task::{Abi, C, DType, Kernel, Program};
use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use crate::arrays::{Case, Layout};
use crate::kinds::function::build::{Code, Runnable};
use crate::kinds::function::context::Context;
use crate::kinds::function::sizes::extents;
use crate::toolchain::{Author, Mpi, Python, USUAL_ENTRY, WarmPython, package, python_arguments};

/// Describes a program to a worker, and copies it to `folder` unless it is imported in place.
pub(super) fn describe(program: &Program, folder: &Scratch, stem: &str) -> Result<Json> {
    let file = folder.path().join(format!("{stem}.py"));
    fs::write(&file, &program.text).map_err(Stop::io("write", &file))?;
    let file = file.to_string_lossy();
    Ok(json!({ "file": file, "module": program.module, "entries": [&program.entry] }))
}

/// What a worker in Python is to do.
pub(super) struct Job {
    setup: Json,
    author: Author,
    /// Whether its code may use Numba, which is slow to import.
    has_numba: bool,
}

impl Job {
    pub(super) fn kernel(
        context: &Context,
        program: &Program,
        runnable: &Runnable,
        folder: &Scratch,
    ) -> Result<Self> {
        let author = runnable.author;
        let stem = if author == Author::Task { "reference" } else { "candidate" };
        let is_jitted = matches!(runnable.code, Code::Numba(..));
        let mut described = describe(program, folder, stem)?;
        described["entries"] = json!([&program.entry, USUAL_ENTRY]);
        described["numba"] = json!(is_jitted);
        let mut setup = Self::idle(context).setup;
        setup["program"] = described;
        Ok(Self { setup, author, has_numba: is_jitted || program.text.contains("numba") })
    }

    /// Its function does nothing.
    pub(super) fn idle(context: &Context) -> Self {
        let call = &context.task.python;
        let setup = json!({
            "worker": "kernel",
            "program": null,
            "parameters": call.parameters,
            "returns": call.returns,
        });
        Self { setup, author: Author::Task, has_numba: false }
    }

    pub(super) fn hooks(mut setup: Json) -> Self {
        setup["worker"] = json!("hooks");
        Self { setup, author: Author::Task, has_numba: false }
    }

    /// For a copy of a Python that has imported its libraries, and that Python.
    pub(super) fn forked(
        self,
        context: &Context,
        folder: &Scratch,
    ) -> Result<(Command<'static>, Arc<WarmPython>)> {
        let (modules, warm) = server(context, self.has_numba)?;
        let (setup_file, readable) = self.write(context, folder)?;
        let command = Command {
            arguments: [setup_file.into()]
                .into_iter()
                .chain(modules.iter().map(Into::into))
                .collect(),
            environment: warm.environment.clone(),
            readable: [warm.readable.clone(), readable].concat(),
            ..Command::default()
        };
        Ok((command, warm))
    }

    /// For a new Python, as a launcher, a profiler or a device needs.
    pub(super) fn command(
        self,
        context: &Context,
        abi: Abi,
        folder: &Scratch,
    ) -> Result<Command<'static>> {
        let (python, package) = (Python::for_function(context, abi)?, package(context.home)?);
        let (setup_file, readable) = self.write(context, folder)?;
        let module = if abi == Abi::Mpi { "rank" } else { "kernel" };
        let mut command = Command {
            arguments: python_arguments(&python, &package, module, &setup_file),
            environment: locale(),
            readable: [python.readable, vec![package], readable].concat(),
            ..Command::default()
        };
        if abi == Abi::Mpi {
            let mpi = Mpi::find(&C)?;
            let libraries = std::env::join_paths(&mpi.folders).unwrap_or_default();
            command.environment.push(("LD_LIBRARY_PATH".to_owned(), libraries));
            command.readable.extend(mpi.folders);
        }
        Ok(command)
    }

    /// Gives the file that describes the job, and all that the job may read.
    fn write(self, context: &Context, folder: &Scratch) -> Result<(PathBuf, Vec<PathBuf>)> {
        let (call, setup_file) = (&context.task.python, folder.path().join("setup.json"));
        let mut readable = vec![folder.path().to_owned()];
        if self.author == Author::Task {
            readable.extend(call.readable.iter().chain(&call.import_paths).cloned());
        }
        let setup = self.whole_setup(context).to_string();
        fs::write(&setup_file, setup).map_err(Stop::io("write", &setup_file))?;
        Ok((setup_file, readable))
    }

    pub(super) fn whole_setup(self, context: &Context) -> Json {
        let (call, mut setup) = (&context.task.python, self.setup);
        let is_of_task = |_: &&PathBuf| self.author == Author::Task;
        let numpy_names = |types: &IndexMap<String, DType>| -> Json {
            types.iter().map(|(name, dtype)| (name.clone(), dtype.numpy_name())).collect()
        };
        setup["import_paths"] =
            call.import_paths.iter().filter(is_of_task).map(|it| it.to_string_lossy()).collect();
        setup["data_folder"] =
            json!(call.data_folder.as_ref().filter(is_of_task).map(|it| it.to_string_lossy()));
        setup["type_modules"] = call
            .type_modules
            .iter()
            .map(|(name, types)| (name.clone(), numpy_names(types)))
            .collect();
        setup["bare_packages"] =
            call.bare_packages.iter().filter(|_| self.author == Author::Task).cloned().collect();
        setup["enums"] = json!(call.enums);
        setup["matrices"] = json!(call.matrices);
        let args = &context.task.args;
        let passed = args.iter().filter(|arg| context.task.passes(arg));
        setup["passed"] = passed.map(|arg| &*arg.name).collect();
        let narrow = args.iter().filter(|arg| arg.dtype == DType::BF16);
        setup["bfloat16"] = narrow.map(|arg| (arg.name.clone(), arg.is_output())).collect();
        setup
    }
}

/// The set-up and the request with which `repeat.py` makes a candidate's call again.
pub(crate) fn described_call(
    context: &Context,
    program: &Program,
    runnable: &Runnable,
    call: (&Case, &Layout),
) -> Result<[Vec<u8>; 2]> {
    let setup = Job::kernel(context, program, runnable, &Scratch::new()?)?.whole_setup(context);
    Ok([setup.to_string().into(), request(&context.task, call.0, call.1, false)?])
}

fn locale() -> Vec<(String, OsString)> {
    vec![("LC_ALL".to_owned(), "C.UTF-8".into())]
}

/// With the modules that it is to import. It does that in the background.
fn server(context: &Context, has_numba: bool) -> Result<(Vec<&'static str>, Arc<WarmPython>)> {
    let mut modules = vec!["numpy"];
    modules.extend((!context.task.python.matrices.is_empty()).then_some("scipy.sparse"));
    modules.extend(has_numba.then_some("numba"));
    // Each set has a server of its own, so that no worker's memory depends on earlier verdicts.
    let name = format!("{} {}", context.task.python.needs_recent_python, modules.join(" "));
    let warm = WarmPython::named(context, &name, || start_server(context))?;
    Ok((modules, warm))
}

/// Lets Python start while the candidate is built.
pub(crate) fn start_python_early(context: &Context) -> Result<()> {
    server(context, false).map(drop)
}

fn start_server(context: &Context) -> Result<WarmPython> {
    let (python, package) = (Python::for_function(context, Abi::Plain)?, package(context.home)?);
    let server = ForkServer::start(Command {
        arguments: python_arguments(&python, &package, "with_numpy", Path::new("")),
        environment: [locale(), context.library_settings()].concat(),
        ..Command::default()
    })?;
    Ok(WarmPython {
        server,
        environment: locale(),
        readable: [python.readable, vec![package]].concat(),
    })
}

pub(super) fn request(
    kernel: &Kernel,
    case: &Case,
    layout: &Layout,
    has_several_cores: bool,
) -> Result<Vec<u8>> {
    let values =
        kernel.args.iter().zip(&case.values).zip(&layout.offsets).map(|((arg, value), offset)| {
            let seen_as = value.python_type.map(DType::numpy_name);
            (arg.name.clone(), json!([value.dtype.numpy_storage(), offset, value.shape, seen_as]))
        });
    let matrices = kernel.python.matrices.iter();
    let shapes = matrices.map(|matrix| extents(&matrix.name, &matrix.shape, &case.sizes));
    let workspace = kernel.workspace.then(|| [layout.workspace.start, layout.workspace.len()]);
    let request = json!({ "has_several_cores": has_several_cores, "workspace": workspace, "values": values.collect::<Json>(), "matrix_shapes": shapes.collect::<Result<Vec<_>>>()? });
    Ok(format!("{request}\n").into_bytes())
}
