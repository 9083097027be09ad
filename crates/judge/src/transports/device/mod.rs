//! A candidate on an accelerator. `docs/gpu.md` says how.

mod accelerator;
mod mask;
mod mask_library;

pub(crate) use accelerator::{Accelerator, driver_folder, nvidia_names, opencl_drivers};
pub(crate) use mask::{Key, LATE_WORK, WORD, mask_in, overtime};
pub(crate) use mask_library::{build_masks, device_functions};
