//! The switch for ways of timing whose soundness only a real GPU can show.

use std::env;

const SWITCH: &str = "FAIRLAP_GPU_PREVIEW";

pub(crate) fn is_preview_on() -> bool {
    env::var_os(SWITCH).is_some_and(|value| !value.is_empty() && value != "0")
}
