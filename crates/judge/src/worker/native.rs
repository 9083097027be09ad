//! The worker for compiled code: a small C program, written for each signature.

use std::fs;

use fairlap_sandbox::{Command, Scratch};
use fairlap_task::Kernel;

use super::arena::Layout;
use crate::stop::{Result, Stop};
use crate::toolchain::Native;

pub(crate) fn native_source(kernel: &Kernel) -> String {
    let (mut types, mut values) = (Vec::new(), Vec::new());
    let mut result = ("void", String::new());
    for (index, arg) in kernel.args.iter().enumerate() {
        let (name, place) = (arg.dtype.c_name(), format!("(arena + at[{index}])"));
        if kernel.returns == Some(index) {
            result = (name, format!("*({name} *){place} = "));
        } else if arg.shape.is_some() {
            types.push("void *");
            values.push(place);
        } else {
            types.push(name);
            values.push(format!("*({name} *){place}"));
        }
    }
    if kernel.workspace {
        types.extend(["void *", "int64_t"]);
        values.push("at[ARGUMENTS + 1] ? arena + at[ARGUMENTS] : 0, at[ARGUMENTS + 1]".to_owned());
    }
    let (count, types, values) = (kernel.args.len(), types.join(", "), values.join(", "));
    let (returned, store) = result;
    format!(
        "#define _GNU_SOURCE\n#include <stdbool.h>\n#include <stdint.h>\n#define ARGUMENTS {count}\n\
         static void call(void *kernel, char *arena, const int64_t *at) {{\n\
         {store}(({returned} (*)({types}))kernel)({values});\n}}\n{}",
        include_str!("worker.c")
    )
}

/// The library is copied, so that where its pages lie is no lasting difference between sides.
pub(super) fn command(native: &Native, folder: &Scratch) -> Result<Command<'static>> {
    let library = folder.path().join("kernel.so");
    fs::copy(&native.library, &library).map_err(Stop::io("write", &library))?;
    Ok(Command {
        readable: [&native.needed[..], &[native.worker.clone(), library.clone()]].concat(),
        arguments: vec![native.worker.clone().into(), library.into(), native.entry.clone().into()],
        ..Command::default()
    })
}

pub(super) fn request(layout: &Layout, workspace_bytes: usize) -> Vec<u8> {
    let numbers = layout.offsets.iter().chain([&layout.workspace.start, &workspace_bytes]);
    numbers.flat_map(|&number| (number as i64).to_ne_bytes()).collect()
}
