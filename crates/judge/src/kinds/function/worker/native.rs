//! Starts the worker for compiled code, and words its requests.

use std::fs;

use fairlap_engine::{Result, Stop};
use fairlap_sandbox::{Command, Scratch};

use crate::arrays::Layout;
use crate::kinds::function::build::Native;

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

/// The same worker, without the library.
pub(super) fn idle_command(native: &Native) -> Command<'static> {
    Command {
        readable: [&native.needed[..], std::slice::from_ref(&native.worker)].concat(),
        arguments: vec![native.worker.clone().into()],
        ..Command::default()
    }
}

pub(super) fn request(layout: &Layout, workspace_bytes: usize) -> Vec<u8> {
    let numbers = layout.offsets.iter().chain([&layout.workspace.start, &workspace_bytes]);
    numbers.flat_map(|&number| (number as i64).to_ne_bytes()).collect()
}
