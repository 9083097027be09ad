//! Starts CUDA under each layer of the sandbox in turn, to show which one a driver cannot take.

use std::fs;
use std::time::Duration;

use fairlap_engine::{Context, Result, Stop, Window};
use fairlap_sandbox::{Command, Ending, Sandbox, Scratch};
use fairlap_task::{Api, C};

use super::accelerator::Accelerator;
use crate::toolchain::{Installed, compiler_of, strings};

const TIMEOUT: Duration = Duration::from_secs(60);

/// The layers in words, and why CUDA does not start under them.
pub(crate) type Trial = (&'static str, Option<String>);

/// `context` has no sandbox. Layers that a GPU's workers do not get here are left out.
pub(crate) fn try_layers(mut context: Context) -> Result<Vec<Trial>> {
    let Some(gpu) = Accelerator::take(&mut context, Api::Cuda)? else { return Ok(Vec::new()) };
    let (gcc, folder) = (Installed::find(compiler_of(&C))?, Scratch::new()?);
    let source = folder.path().join("probe.c");
    fs::write(&source, include_str!("probe.c")).map_err(Stop::io("write", &source))?;
    gcc.run(&context, &folder, &gcc.program, &strings(&["probe.c", "-o", "probe", "-ldl"]))?;

    let mut command = Command {
        arguments: vec![folder.path().join("probe").into()],
        readable: vec![folder.path().to_owned()],
        ..Command::default()
    };
    gpu.lend_to(&mut command);
    let failure = |sandbox: &Sandbox| {
        let mut process = sandbox.spawn(&command, context.limits(false))?;
        let (ending, _) = Window::open(TIMEOUT).close_at_exit(&mut process)?;
        Result::Ok(match ending {
            Ending::Exited(0) => None,
            Ending::Exited(_) => Some(process.take_output()),
            ending => Some(format!("it {ending}")),
        })
    };
    let (all, none) = (Sandbox::detect()?.for_gpu(), Sandbox::none);
    let Sandbox { namespaces, landlock, seccomp, supervision } = all.clone();
    let trials = [
        ("no sandbox", true, none()),
        ("namespaces alone", namespaces.is_ok(), Sandbox { namespaces, ..none() }),
        ("Landlock alone", landlock.is_ok(), Sandbox { landlock, ..none() }),
        ("seccomp alone", seccomp.is_ok(), Sandbox { seccomp, supervision, ..none() }),
        (if all.namespaces.is_ok() { "all layers" } else { "all but namespaces" }, true, all),
    ];
    let offered = trials.into_iter().filter(|(_, is_offered, _)| *is_offered);
    let reason = |stop: Stop| Some(stop.into_error().to_string());
    Ok(offered.map(|(name, _, sandbox)| (name, failure(&sandbox).unwrap_or_else(reason))).collect())
}
