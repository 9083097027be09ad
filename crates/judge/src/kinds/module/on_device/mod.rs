//! Rounds whose tensors stay on the GPU. `docs/guides/gpu.md` says how, and why they are not the default.

mod batch;
mod checker;
mod comparing;
mod layout;
#[cfg(test)]
mod tests;
mod window;

pub(super) use batch::{Batch, BatchAnswer};
pub(super) use checker::DeviceChecker;
