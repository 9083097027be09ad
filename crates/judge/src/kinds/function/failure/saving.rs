//! Writes a failing call's arrays, and a driver that repeats it outside the sandbox.

use std::fs;

use fairlap_engine::{Result, Stop};
use fairlap_task::{Arg, DType, Kernel, Program, Role};

use super::Failure;
use super::source_line::with_source_lines;
use crate::arrays::{Value, npy};
use crate::failure_folder::FailureFolder;
use crate::kinds::function::build::{Runnable, call_in_c};
use crate::kinds::function::context::Context;
use crate::kinds::function::worker::described_call;
use crate::transports::placement::Placement;

/// The inputs lie at the top, so that the folder can be one of a task's cases.
pub(crate) fn save(
    context: &Context,
    failure: &Failure,
    (source, built): (&Program, &Runnable),
    folder: &FailureFolder,
) -> Result<()> {
    let kernel = &context.task;
    let write = |name: String, value: &Value| {
        let kind = value.dtype.numpy_storage().chars().next().expect("a type has a name");
        folder.write(
            &name,
            npy(
                kind,
                value.dtype.bytes(),
                value.shape.as_deref().unwrap_or_default(),
                value.bytes(),
            ),
        )
    };
    for (arg, value) in kernel.args.iter().zip(&failure.case.values) {
        write(file_of(arg), value)?;
    }
    for (part, values) in
        [("expected", Some(&failure.expected)), ("actual", failure.actual.as_ref())]
    {
        for ((arg, _), value) in failure.case.outputs(kernel).zip(values.into_iter().flatten()) {
            write(format!("{part}/{}.npy", arg.name), value)?;
        }
    }
    folder.write(&format!("candidate.{}", source.language.ending()), &source.text)?;
    if !matches!(built.placement, Placement::Host) || built.counts_from_one {
        return Ok(());
    } else if built.is_python() {
        let [setup, request] =
            described_call(context, source, built, (&failure.case, &failure.layout))?;
        folder.write("setup.json", setup)?;
        folder.write("request.json", request)?;
        return folder.write_python_driver("repeat");
    }
    let Some(native) = with_source_lines(context, source)? else { return Ok(()) };
    folder.write(
        "kernel.so",
        fs::read(&native.library).map_err(Stop::io("read", &native.library))?,
    )?;
    folder.write("driver.c", driver_in_c(kernel, failure, &native.entry))
}

fn file_of(arg: &Arg) -> String {
    format!("{}{}.npy", if arg.role == Role::Out { "before/" } else { "" }, arg.name)
}

fn driver_in_c(kernel: &Kernel, failure: &Failure, entry: &str) -> String {
    let files = String::from_iter(kernel.args.iter().map(|arg| format!("\"{}\", ", file_of(arg))));
    let pairs = kernel.args.iter().zip(&failure.case.values).enumerate();
    let comparisons = pairs.filter(|(_, (arg, _))| arg.is_output()).map(|(index, (arg, value))| {
        let number = value.dtype.float_part().unwrap_or(value.dtype).c_name();
        let read = if value.dtype == DType::BF16 { "FROM_BF16" } else { "+" };
        format!(" COMPARE(\"{}\", {index}, {number}, {}, {read})", arg.name, value.number_count())
    });
    let facts = format!(
        "#define ENTRY \"{entry}\"\n#define ARGUMENTS {}\n#define FILES {{{files}}}\n#define WORKSPACE_BYTES {}\n#define COMPARISONS{}\n{}",
        kernel.args.len(),
        failure.layout.workspace.len(),
        String::from_iter(comparisons),
        call_in_c(kernel)
    );
    include_str!("driver.c").replace("// The judge puts the task's own part here.\n", &facts)
}
