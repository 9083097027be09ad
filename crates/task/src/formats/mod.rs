//! One reader for each suite format.

pub(crate) mod algotune;
mod branch;
pub(crate) mod hpcagent;
pub(crate) mod kernelbench;
pub(crate) mod named_function;
pub mod own;
pub(crate) mod perfcodebench;

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    #[serde(rename = "fairlap")]
    Fairlap,
    #[serde(rename = "hpcagent-bench")]
    HpcAgentBench,
    #[serde(rename = "kernelbench")]
    KernelBench,
    #[serde(rename = "perfcodebench")]
    PerfCodeBench,
    #[serde(rename = "algotune")]
    AlgoTune,
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
