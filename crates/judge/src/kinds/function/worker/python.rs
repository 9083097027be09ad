//! Starts the Python workers, and words their requests.

use std::fs;

use fairlap_engine::{Result, Stop};
use fairlap_sandbox::{Command, Scratch};
use fairlap_task::{Abi, C, DType, Kernel, Program};
use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use crate::arrays::{Case, Layout};
use crate::kinds::function::build::{Code, Runnable};
use crate::kinds::function::context::Context;
use crate::kinds::function::sizes::extents;
use crate::toolchain::{Author, Mpi, Python, USUAL_ENTRY, package, python_arguments};

/// Describes a program to a worker, and copies it to `folder` unless it is imported in place.
pub(super) fn describe(program: &Program, folder: &Scratch, stem: &str) -> Result<Json> {
    let file = folder.path().join(format!("{stem}.py"));
    fs::write(&file, &program.text).map_err(Stop::io("write", &file))?;
    let file = file.to_string_lossy();
    Ok(json!({ "file": file, "module": program.module, "entries": [&program.entry] }))
}

pub(super) fn kernel_command(
    context: &Context,
    program: &Program,
    runnable: &Runnable,
    folder: &Scratch,
) -> Result<Command<'static>> {
    let (call, author) = (&context.task.python, runnable.author);
    let mut described =
        describe(program, folder, if author == Author::Task { "reference" } else { "candidate" })?;
    described["entries"] = json!([&program.entry, USUAL_ENTRY]);
    described["numba"] = json!(matches!(runnable.code, Code::Numba(..)));
    let setup =
        json!({ "program": described, "parameters": call.parameters, "returns": call.returns });
    let abi = runnable.placement.abi();
    if abi != Abi::Mpi {
        let python = Python::find(context.home, context.progress)?;
        return command(python, context, "kernel", setup, author, folder);
    }
    let (python, mpi) = (Python::find_for(abi, context.home, context.progress)?, Mpi::find(&C)?);
    let mut command = command(python, context, "rank", setup, author, folder)?;
    let libraries = std::env::join_paths(&mpi.folders).unwrap_or_default();
    command.environment.push(("LD_LIBRARY_PATH".to_owned(), libraries));
    command.readable.extend(mpi.folders);
    Ok(command)
}

/// A worker whose function does nothing.
pub(super) fn idle_command(context: &Context, folder: &Scratch) -> Result<Command<'static>> {
    let call = &context.task.python;
    let setup = json!({ "program": null, "parameters": call.parameters, "returns": call.returns });
    let python = Python::find(context.home, context.progress)?;
    command(python, context, "kernel", setup, Author::Task, folder)
}

/// Runs `main` of one of the worker's modules.
pub(super) fn command(
    python: Python,
    context: &Context,
    module: &str,
    mut setup: Json,
    author: Author,
    folder: &Scratch,
) -> Result<Command<'static>> {
    let package = package(context.home)?;
    let call = &context.task.python;
    let of_task = |paths: &[std::path::PathBuf]| {
        if author == Author::Task { paths.to_vec() } else { Vec::new() }
    };
    let numpy_names = |types: &IndexMap<String, DType>| -> Json {
        types.iter().map(|(name, dtype)| (name.clone(), dtype.numpy_name())).collect()
    };
    setup["import_paths"] =
        of_task(&call.import_paths).iter().map(|it| it.to_string_lossy()).collect();
    setup["type_modules"] =
        call.type_modules.iter().map(|(name, types)| (name.clone(), numpy_names(types))).collect();
    setup["matrices"] = json!(call.matrices);
    let setup_file = folder.path().join("setup.json");
    fs::write(&setup_file, setup.to_string()).map_err(Stop::io("write", &setup_file))?;

    let arguments = python_arguments(&python, &package, module, &setup_file);
    let own = vec![package, folder.path().to_owned()];
    Ok(Command {
        arguments,
        environment: vec![("LC_ALL".to_owned(), "C.UTF-8".into())],
        readable: [python.readable, own, of_task(&call.readable), of_task(&call.import_paths)]
            .concat(),
        ..Command::default()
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
            (arg.name.clone(), json!([value.dtype.numpy_name(), offset, value.shape, seen_as]))
        });
    let matrices = kernel.python.matrices.iter();
    let shapes = matrices.map(|matrix| extents(&matrix.name, &matrix.shape, &case.sizes));
    let workspace = kernel.workspace.then(|| [layout.workspace.start, layout.workspace.len()]);
    let request = json!({ "has_several_cores": has_several_cores, "workspace": workspace, "values": values.collect::<Json>(), "matrix_shapes": shapes.collect::<Result<Vec<_>>>()? });
    Ok(format!("{request}\n").into_bytes())
}
