//! Starts a confined process, under the conditions of a timed one.

use fairlap_engine::{Link, Result};
use fairlap_sandbox::{Command, Limits, Scratch};

use crate::kinds::function::context::Context;

pub(super) fn start_link(
    context: &Context,
    mut command: Command,
    limits: Limits,
    folder: Scratch,
) -> Result<Link> {
    command.environment.extend(context.conditions());
    Link::open(command, folder, |command| context.sandbox.spawn(command, limits))
}
