//! A candidate on an accelerator. `docs/gpu.md` says how.

mod accelerator;
mod amd;
mod mask;
mod mask_library;
mod nvidia;
mod probe;

pub(crate) use accelerator::{Accelerator, opencl_drivers};
pub(crate) use mask::{Key, LATE_WORK, WORD, mask_in, overtime, write_masked};
pub(crate) use mask_library::{build_masks, device_functions};
pub(crate) use nvidia::nvidia_names;
pub(crate) use probe::try_layers;
