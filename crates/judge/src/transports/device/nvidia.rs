//! What `nvidia-smi` and `/dev` say about NVIDIA's GPUs. None of it loads the driver here.

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use fairlap_engine::{Result, Stop};

use crate::toolchain::{ask, entries};

const FACTS: &str = "/proc/driver/nvidia/gpus";
const UNIFIED_MEMORY: &str = "/dev/nvidia-uvm";
/// With a GPU's own file, all that CUDA opens. The others configure MIG, switches and displays.
const SHARED_FILES: [&str; 3] = ["/dev/nvidiactl", UNIFIED_MEMORY, "/dev/nvidia-uvm-tools"];
const QUERY: &str =
    "--query-gpu=index,uuid,compute_cap,compute_mode,mig.mode.current,memory.free,name";

#[derive(Debug, PartialEq)]
pub(super) struct Nvidia {
    index: u32,
    pub(super) uuid: String,
    pub(super) capability: String,
    compute_mode: String,
    is_partitioned: bool,
    /// `None` where it shares the host's memory.
    pub(super) free_bytes: Option<u64>,
    pub(super) name: String,
}

/// In the order of `CUDA_VISIBLE_DEVICES`, through which Slurm grants GPUs.
pub(super) fn gpus() -> Vec<Nvidia> {
    let query = [QUERY, "--format=csv,noheader,nounits"];
    let listing = ask(process::Command::new("nvidia-smi").args(query)).unwrap_or_default();
    visible(&listing, env::var("CUDA_VISIBLE_DEVICES").ok().as_deref())
}

pub(crate) fn nvidia_names() -> Vec<String> {
    gpus().into_iter().map(|gpu| gpu.name).collect()
}

fn visible(listing: &str, allowed: Option<&str>) -> Vec<Nvidia> {
    let read = |line: &str| {
        let fields = Vec::from_iter(line.splitn(7, ", "));
        let [index, uuid, capability, mode, mig, free, name] = fields[..] else { return None };
        Some(Nvidia {
            index: index.parse().ok()?,
            uuid: uuid.into(),
            capability: capability.into(),
            compute_mode: mode.into(),
            is_partitioned: mig == "Enabled",
            free_bytes: free.parse::<u64>().ok().map(|mebibytes| mebibytes << 20),
            name: name.into(),
        })
    };
    let mut all: Vec<_> = listing.lines().filter_map(read).collect();
    let Some(allowed) = allowed else { return all };
    let take = |word: &str| {
        let is_meant = |gpu: &Nvidia| {
            word.parse() == Ok(gpu.index)
                || word.starts_with("GPU-") && gpu.uuid.starts_with(word)
                || word.starts_with("MIG-") && gpu.is_partitioned
        };
        all.iter().position(is_meant).map(|at| all.remove(at))
    };
    allowed.split(',').map(str::trim).map_while(take).collect()
}

/// `own` is the file of the one GPU to lend. Without it, those of all are lent.
pub(super) fn device_files(own: Option<&Path>) -> Vec<PathBuf> {
    let is_gpu = |file: &PathBuf| {
        let number = file.to_str().and_then(|name| name.strip_prefix("/dev/nvidia"));
        number.is_some_and(|it| it.parse::<u32>().is_ok()) && own.is_none_or(|own| own == file)
    };
    let shared = SHARED_FILES.into_iter().map(PathBuf::from).filter(|file| file.exists());
    shared.chain(entries("/dev").filter(is_gpu)).collect()
}

/// The driver has a setuid helper make this file on first use, which cannot run in the sandbox.
pub(super) fn make_unified_memory() -> Result<()> {
    let is_missing = || Path::new(SHARED_FILES[0]).exists() && !Path::new(UNIFIED_MEMORY).exists();
    if is_missing() {
        let _ = ask(process::Command::new("nvidia-modprobe").args(["-u", "-c=0"]));
    }
    if is_missing() {
        return Err(Stop::JudgeError(format!(
            "there is no {UNIFIED_MEMORY}, without which CUDA does not start; run `nvidia-modprobe -u -c=0` on the host"
        )));
    }
    Ok(())
}

impl Nvidia {
    /// Its number there need not be its index.
    pub(super) fn file(&self) -> Option<PathBuf> {
        let mut all =
            entries(FACTS).filter_map(|it| fs::read_to_string(it.join("information")).ok());
        let facts = all.find(|it| it.contains(&self.uuid))?;
        let minor = facts.lines().find_map(|it| it.strip_prefix("Device Minor:"))?;
        Some(PathBuf::from(format!("/dev/nvidia{}", minor.trim()))).filter(|it| it.exists())
    }

    /// Why no verdict can be made on it, and the remedy.
    pub(super) fn objection(&self) -> Option<String> {
        let Self { index, compute_mode: mode, .. } = self;
        if self.is_partitioned {
            Some(format!(
                "GPU {index} is partitioned by MIG, and a verdict needs a whole one; run `nvidia-smi -i {index} -mig 0`"
            ))
        } else if mode.starts_with("Exclusive") || mode == "Prohibited" {
            Some(format!(
                "GPU {index} is in the compute mode {mode}, and a verdict has several processes on it; run `nvidia-smi -i {index} -c DEFAULT`"
            ))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "0, GPU-aa11, 9.0, Default, Disabled, 2, NVIDIA H100, PCIe
1, GPU-bb22, 8.0, Exclusive_Process, [N/A], [N/A], A100
2, GPU-cc33, 8.0, Default, Enabled, 1, A100
No devices were found";

    #[test]
    fn only_the_gpus_that_were_granted_are_used() {
        let indices = |allowed| Vec::from_iter(visible(LISTING, allowed).iter().map(|it| it.index));
        assert_eq!(indices(None), [0, 1, 2]);
        assert_eq!([Some("1, 0"), Some("GPU-bb,0")].map(indices), [[1, 0], [1, 0]]);
        assert!([Some(""), Some("-1,0")].map(indices).iter().all(Vec::is_empty));
    }

    #[test]
    fn a_gpu_that_cannot_be_used_says_why() {
        let [whole, exclusive, _] = &visible(LISTING, None)[..] else { panic!() };
        assert_eq!((&*whole.name, whole.free_bytes), ("NVIDIA H100, PCIe", Some(2 << 20)));
        assert_eq!((whole.objection(), exclusive.free_bytes), (None, None));
        assert!(exclusive.objection().unwrap().contains("-i 1 -c DEFAULT"));
        assert!(visible(LISTING, Some("MIG-77"))[0].objection().unwrap().contains("-i 2 -mig 0"));
    }
}
