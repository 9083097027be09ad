//! Finds an accelerator, and holds it for one verdict. Only workers ever load its driver.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use fairlap_engine::{Context, Result, Stop};
use fairlap_sandbox::{Command, DeviceLease};
use fairlap_task::Api;

use crate::toolchain::{SYSTEM_LIBRARIES, SYSTEM_TOOLS, ask, entries};

const NVIDIA_FACTS: &str = "/proc/driver/nvidia/gpus";
const AMD_DEVICE: &str = "/dev/kfd";
const OPENCL_VENDORS: &str = "/etc/OpenCL";
/// Beyond the system's libraries and tools, with which a driver may build kernels.
const DRIVER_FILES: [&str; 9] = [
    OPENCL_VENDORS,
    "/opt/rocm",
    "/sys/bus/pci",
    "/sys/class",
    "/sys/devices",
    "/sys/module",
    "/usr/local/nvidia",
    "/usr/share/nvidia",
    "/usr/share/pocl",
];

pub(crate) struct Accelerator {
    /// Where that is known without its driver.
    pub(crate) name: String,
    /// Such as `9.0`, for an NVIDIA GPU.
    pub(crate) capability: Option<String>,
    files: Vec<PathBuf>,
    environment: Vec<(&'static str, OsString)>,
    _lease: DeviceLease,
}

#[derive(Debug, PartialEq)]
struct Nvidia {
    index: u32,
    uuid: String,
    capability: String,
    name: String,
}

impl Accelerator {
    /// `None` where the machine has none.
    pub(crate) fn take<K>(context: &Context<K>, api: Api) -> Result<Option<Self>> {
        let chosen = context.options.gpus.first().map(|it| OsString::from(it.to_string()));
        let (whole, mut environment) = match api {
            Api::Cuda => return Self::take_nvidia(context),
            Api::Hip => (AMD_DEVICE, vec![("HIP_VISIBLE_DEVICES", chosen)]),
            // PoCL would otherwise compile for each new size, while it is timed.
            Api::OpenCl => (
                OPENCL_VENDORS,
                vec![
                    ("FAIRLAP_DEVICE", chosen),
                    ("POCL_WORK_GROUP_SPECIALIZATION", Some("0".into())),
                    ("POCL_MAX_PTHREAD_COUNT", Some(context.cores.to_string().into())),
                ],
            ),
        };
        if !Path::new(whole).exists() || api == Api::OpenCl && opencl_drivers().is_empty() {
            return Ok(None);
        }
        // A scheduler grants GPUs by these.
        let granted = ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"];
        environment.extend(granted.map(|it| (it, std::env::var_os(it))));
        let is_gpu = |name: &str| name.starts_with("nvidia") || ["kfd", "dri"].contains(&name);
        Ok(Some(Self {
            name: String::new(),
            capability: None,
            files: device_files(is_gpu),
            environment: environment.into_iter().filter_map(|it| Some((it.0, it.1?))).collect(),
            _lease: context.take_device(&[whole.into()])?.1,
        }))
    }

    fn take_nvidia<K>(context: &Context<K>) -> Result<Option<Self>> {
        let (mut gpus, wanted) = (nvidia_gpus(), &context.options.gpus);
        if gpus.is_empty() {
            return Ok(None);
        } else if let Some(absent) = wanted.iter().find(|it| **it as usize >= gpus.len()) {
            let cause = format!("there is no GPU {absent}; choose from 0 to {}", gpus.len() - 1);
            return Err(Stop::Unsupported(cause));
        }
        let mut places = 0..;
        gpus.retain(|_| places.next().is_some_and(|it| wanted.is_empty() || wanted.contains(&it)));

        let own_files: Vec<_> = gpus.iter().map(Nvidia::file).collect();
        let lock = |(gpu, file): (&Nvidia, &Option<PathBuf>)| {
            file.clone().unwrap_or(gpu.uuid.clone().into())
        };
        let (taken, lease) =
            context.take_device(&Vec::from_iter(gpus.iter().zip(&own_files).map(lock)))?;
        let (gpu, own) = (gpus.swap_remove(taken), own_files[taken].as_deref());
        let is_another = |name: &str| {
            name["nvidia".len()..].parse::<u32>().is_ok()
                && own.is_some_and(|it| !it.ends_with(name))
        };
        Ok(Some(Self {
            name: gpu.name,
            capability: Some(gpu.capability),
            files: device_files(|it| it.starts_with("nvidia") && !is_another(it)),
            environment: vec![("CUDA_VISIBLE_DEVICES", gpu.uuid.into())],
            _lease: lease,
        }))
    }

    /// `start` leads the sentence.
    pub(crate) fn missing(api: Api, start: &str) -> Stop {
        let (what, remedy) = match api {
            Api::Cuda => ("NVIDIA GPU", "judge it where `nvidia-smi` lists one"),
            Api::Hip => ("AMD GPU", "judge it where there is one"),
            Api::OpenCl => ("OpenCL driver", "for one on the CPU, apt-get install pocl-opencl-icd"),
        };
        Stop::Unsupported(format!("{start}there is no {what} here to run it on; {remedy}"))
    }

    /// Lets a command use the device and its driver.
    pub(crate) fn lend_to(&self, command: &mut Command) {
        command.gpu = Some(self.files.clone());
        let system = [&SYSTEM_LIBRARIES[..], &SYSTEM_TOOLS, &DRIVER_FILES].concat();
        command.readable.extend(system.into_iter().map(PathBuf::from).chain(driver_folder()));
        let own = self.environment.iter().cloned().chain([("PATH", "/usr/bin:/bin".into())]);
        for (name, value) in own.chain(driver_folder().map(|it| ("LD_LIBRARY_PATH", it.into()))) {
            if command.environment.iter().all(|it| it.0 != name) {
                command.environment.push((name.to_owned(), value));
            }
        }
    }
}

fn nvidia_gpus() -> Vec<Nvidia> {
    let query = ["--query-gpu=index,uuid,compute_cap,name", "--format=csv,noheader"];
    let listing = ask(process::Command::new("nvidia-smi").args(query)).unwrap_or_default();
    visible(&listing, env::var("CUDA_VISIBLE_DEVICES").ok().as_deref())
}

pub(crate) fn nvidia_names() -> Vec<String> {
    nvidia_gpus().into_iter().map(|it| it.name).collect()
}

pub(crate) fn opencl_drivers() -> Vec<String> {
    let files = entries(Path::new(OPENCL_VENDORS).join("vendors"));
    files.filter_map(|it| Some(it.file_stem()?.to_str()?.to_owned())).collect()
}

/// Containers often have NVIDIA's driver on this path alone.
pub(crate) fn driver_folder() -> Option<PathBuf> {
    let path = env::var_os("LD_LIBRARY_PATH")?;
    env::split_paths(&path).find(|it| it.is_absolute() && it.join("libcuda.so.1").exists())
}

fn device_files(is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let all = fs::read_dir("/dev").into_iter().flatten().flatten();
    all.filter(|it| it.file_name().to_str().is_some_and(&is_wanted)).map(|it| it.path()).collect()
}

/// In the order of `CUDA_VISIBLE_DEVICES`, through which Slurm grants GPUs.
fn visible(listing: &str, allowed: Option<&str>) -> Vec<Nvidia> {
    let read = |line: &str| {
        let [index, uuid, capability, name] = line.splitn(4, ", ").collect::<Vec<_>>()[..] else {
            return None;
        };
        let (uuid, capability, name) = (uuid.into(), capability.into(), name.into());
        Some(Nvidia { index: index.parse().ok()?, uuid, capability, name })
    };
    let mut all: Vec<_> = listing.lines().filter_map(read).collect();
    let Some(allowed) = allowed else { return all };
    let take = |word: &str| {
        let is_meant = |it: &Nvidia| {
            word.parse() == Ok(it.index) || word.starts_with("GPU-") && it.uuid.starts_with(word)
        };
        all.iter().position(is_meant).map(|at| all.remove(at))
    };
    allowed.split(',').map(str::trim).map_while(take).collect()
}

impl Nvidia {
    /// Its number there need not be its index.
    fn file(&self) -> Option<PathBuf> {
        let mut all =
            entries(NVIDIA_FACTS).filter_map(|it| fs::read_to_string(it.join("information")).ok());
        let facts = all.find(|it| it.contains(&self.uuid))?;
        let minor = facts.lines().find_map(|it| it.strip_prefix("Device Minor:"))?;
        Some(PathBuf::from(format!("/dev/nvidia{}", minor.trim()))).filter(|it| it.exists())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_gpus_that_were_granted_are_used() {
        let listing =
            "0, GPU-aa11, 9.0, NVIDIA H100, PCIe\n1, GPU-bb22, 8.0, A100\nNo devices were found";
        let indices = |allowed| Vec::from_iter(visible(listing, allowed).iter().map(|it| it.index));
        assert_eq!(visible(listing, None)[0].name, "NVIDIA H100, PCIe");
        assert_eq!([None, Some("1, 0"), Some("GPU-bb,0")].map(indices), [[0, 1], [1, 0], [1, 0]]);
        assert!([Some(""), Some("-1,0")].map(indices).iter().all(Vec::is_empty));
    }
}
