//! Examines the machine: toolchains, sandbox layers and sources of noise.

use std::fs;
use std::hint::black_box;

use fairlap_engine::{Context, Home, PUBLIC_SEED, Stop, Stopwatch, Warm, machine};
use fairlap_sandbox::{Sandbox, Strength};
use fairlap_task::{DIFF, LANGUAGES, Language};
use fairlap_verdict::{Confinement, Options, words};
use serde::Serialize;

use crate::toolchain::{self, Installed, PYTORCH, Python};
use crate::transports::device;

/// Beyond this spread of a fixed loop's time, small gains take many rounds.
const QUIET_SPREAD: f64 = 0.03;

words! {
    Topic { Toolchains, Sandbox, Cuda, Noise }
}

#[derive(Clone, Debug, Serialize)]
pub struct Observation {
    pub topic: Topic,
    pub name: &'static str,
    pub detail: String,
    /// `None` where all is well.
    pub remedy: Option<String>,
}

type Finding = (&'static str, String, Option<String>);

pub fn examine(home: &Home) -> Vec<Observation> {
    let toolchains = LANGUAGES
        .iter()
        .map(|language| if **language == DIFF { git() } else { toolchain(home, language) })
        .chain(numba(home))
        .chain([pytorch(home), polly(), mpi(), libraries(home), gpus(), opencl()])
        .collect();
    let topics = [
        (Topic::Toolchains, toolchains),
        (Topic::Sandbox, sandbox()),
        (Topic::Cuda, cuda(home)),
        (Topic::Noise, noise()),
    ];
    let observe = |(topic, findings): (Topic, Vec<Finding>)| {
        let observation = move |(name, detail, remedy)| Observation { topic, name, detail, remedy };
        findings.into_iter().map(observation)
    };
    topics.into_iter().flat_map(observe).collect()
}

fn finding(name: &'static str, detail: impl Into<String>, is_bad: bool, remedy: &str) -> Finding {
    (name, detail.into(), is_bad.then(|| remedy.to_owned()))
}

fn git() -> Finding {
    let version = crate::toolchain::ask(std::process::Command::new("git").arg("--version"));
    let detail = version.as_deref().unwrap_or("git is not installed");
    finding("Patches", detail, version.is_err(), "apt-get install git")
}

fn toolchain(home: &Home, language: &'static Language) -> Finding {
    let found = match &language.compiler {
        Some(compiler) => Installed::find(compiler).map(|it| (it.version, None)),
        None if Python::needs_set_up(home) => match which::which("python3") {
            Ok(_) => Ok(("will be set up when it is first needed".to_owned(), None)),
            Err(_) => Err(Stop::Unsupported(
                "python3 is not installed; apt-get install python3-venv".to_owned(),
            )),
        },
        None => Python::find(home, &|_| ()).map(|it| {
            let (python, missing) = (it.executable.display(), it.missing_packages.join(" "));
            let install = format!("{python} -m pip install {missing}");
            (it.version, (!it.missing_packages.is_empty()).then_some(install))
        }),
    };
    worded(language.title, found)
}

fn polly() -> Finding {
    let (name, detail, remedy) = worded("Polly", toolchain::polly().map(|it| (it.version, None)));
    (name, detail, remedy.map(|it| format!("for the baseline c-autopar to try Polly too: {it}")))
}

fn mpi() -> Finding {
    let found = toolchain::Mpi::find(&fairlap_task::C).map(|_| ("MPICH".to_owned(), None));
    let (name, detail, remedy) = worded("MPI", found);
    (name, detail, remedy.map(|it| format!("for --ranks: {it}")))
}

fn gpus() -> Finding {
    let names = device::nvidia_names();
    let detail = if names.is_empty() { "none of NVIDIA's".to_owned() } else { names.join(", ") };
    finding("GPUs", detail, names.is_empty(), "for --device cuda, use a machine that has one")
}

fn opencl() -> Finding {
    let names = device::opencl_drivers();
    let detail = if names.is_empty() { "no driver".to_owned() } else { names.join(", ") };
    let remedy =
        "for --device opencl on the CPU: apt-get install pocl-opencl-icd ocl-icd-opencl-dev";
    finding("OpenCL", detail, names.is_empty(), remedy)
}

fn numba(home: &Home) -> Option<Finding> {
    let python = (!Python::needs_set_up(home)).then(|| Python::find(home, &|_| ()).ok())??;
    let version = python.version.split(", ").find(|it| it.starts_with("numba"));
    let remedy =
        format!("for the baseline numba: {} -m pip install numba", python.executable.display());
    Some(finding("Numba", version.unwrap_or("not installed"), version.is_none(), &remedy))
}

fn pytorch(home: &Home) -> Finding {
    let found = if PYTORCH.needs_set_up(home) {
        Ok(format!("will be set up when it is first needed: {}", PYTORCH.size))
    } else {
        Python::find_in(&PYTORCH, home, &|_| ()).map(|it| it.version)
    };
    let (name, detail, remedy) = worded("PyTorch", found.map(|it| (it, None)));
    (name, detail, remedy.map(|it| format!("for KernelBench's problems: {it}")))
}

fn worded(name: &'static str, found: Result<(String, Option<String>), Stop>) -> Finding {
    let (detail, remedy) = found.unwrap_or_else(|stop| {
        let message = stop.into_error().to_string();
        let (cause, remedy) = message.split_once("; ").unwrap_or(("missing", &message));
        (cause.to_owned(), Some(remedy.to_owned()))
    });
    (name, detail, remedy)
}

fn libraries(home: &Home) -> Finding {
    let file = home.settings_file();
    let (detail, remedy) = match home.settings().map(|settings| settings.libraries) {
        Ok(names) if names.is_empty() => (format!("none allowed in {}", file.display()), None),
        Ok(names) => {
            let gcc = fairlap_task::C.compiler.as_ref().and_then(|it| Installed::find(it).ok());
            let missing = gcc.and_then(|gcc| names.iter().find(|name| !gcc.can_link(name)));
            let remedy = format!("install its -dev package, or mend {}", file.display());
            (names.join(", "), missing.map(|name| format!("there is no lib{name}.so; {remedy}")))
        }
        Err(error) => ("the settings cannot be read".to_owned(), Some(error.to_string())),
    };
    ("libraries", detail, remedy)
}

fn sandbox() -> Vec<Finding> {
    let sandbox = match Sandbox::detect() {
        Ok(sandbox) => sandbox,
        Err(error) => {
            return vec![finding("overall", "no process can be started", true, &error.to_string())];
        }
    };
    let layer = |name, state: Result<String, String>, remedy| {
        let is_missing = state.is_err();
        finding(name, state.unwrap_or_else(|why| format!("missing: {why}")), is_missing, remedy)
    };
    let overall = match sandbox.strength() {
        Strength::Full => "full",
        Strength::Partial => "partial: candidates are confined, by fewer layers",
        Strength::None => "too weak: judging is refused",
    };
    let remedy = "restore a layer below, or pass --sandbox none for code that you trust";
    vec![
        finding("overall", overall, sandbox.strength() == Strength::None, remedy),
        layer(
            "namespaces",
            sandbox.namespaces.map(|()| "a private root and process list".to_owned()),
            "allow user namespaces: sysctl user.max_user_namespaces=15000; on Ubuntu, sysctl kernel.apparmor_restrict_unprivileged_userns=0; in Docker, a seccomp profile that permits them",
        ),
        layer(
            "Landlock",
            sandbox.landlock.map(|abi| format!("version {abi}")),
            "use Linux 5.13 or later, with landlock in the lsm= boot option",
        ),
        layer(
            "seccomp",
            sandbox.seccomp.map(|()| "only listed system calls".to_owned()),
            "use a kernel built with CONFIG_SECCOMP_FILTER",
        ),
        layer(
            "supervision",
            sandbox.supervision.map(|()| "forks are counted before they happen".to_owned()),
            "use Linux 5.5 or later, outside a runtime that intercepts system calls; until then, processes are counted every 25 ms",
        ),
    ]
}

/// Nothing where there is no NVIDIA GPU.
fn cuda(home: &Home) -> Vec<Finding> {
    let (options, warm) =
        (Options { sandbox: Confinement::None, ..Options::default() }, Warm::default());
    let context = Context::new(home, &options, &warm, "", PUBLIC_SEED, &|_| ());
    let trials = match context.and_then(device::try_layers) {
        Ok(trials) => trials,
        Err(stop) => return vec![worded("GPU", Err(stop))],
    };
    let remedy = match trials.first() {
        Some((_, None)) => {
            "FAIRLAP_SHOW_REFUSALS=1 fairlap doctor prints what the sandbox refuses it"
        }
        _ => "it fails without any sandbox, so mend the driver's installation",
    };
    let describe = |(layers, failure): (_, Option<String>)| {
        finding(layers, failure.as_deref().unwrap_or("CUDA starts"), failure.is_some(), remedy)
    };
    trials.into_iter().map(describe).collect()
}

fn read(path: &str) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}

fn noise() -> Vec<Finding> {
    let cpu = |file: &str| read(&format!("/sys/devices/system/cpu/{file}"));
    let usable = fairlap_sandbox::usable_core_count();
    let allowed = fairlap_sandbox::allowed_cores().map_or(0, |it| it.len());
    let cores = format!("{usable} usable of {allowed} allowed, {}", machine::cpu_name());
    let remedy =
        "a CPU quota can pause a call; give the container whole cores (docker run --cpuset-cpus)";
    let mut findings = vec![finding("cores", cores, usable < allowed, remedy)];
    let load = read("/proc/loadavg").and_then(|it| it.split(' ').next()?.parse::<f64>().ok());
    if let Some(load) = load {
        let detail = format!("{load:.2} over the last minute");
        let remedy = "stop other work, or keep fairlap on idle cores with taskset";
        findings.push(finding("load", detail, load > 0.25 * allowed as f64, remedy));
    }
    if let Some(governor) = cpu("cpu0/cpufreq/scaling_governor") {
        let remedy = "cpupower frequency-set -g performance";
        findings.push(finding("governor", &governor, governor != "performance", remedy));
    }
    let boost = cpu("cpufreq/boost").map(|it| it == "1");
    let boost = boost.or_else(|| cpu("intel_pstate/no_turbo").map(|it| it == "0"));
    let switches = [
        (
            "boost",
            boost,
            "write 0 to cpufreq/boost, or 1 to intel_pstate/no_turbo, under /sys/devices/system/cpu",
        ),
        (
            "hyper-threads",
            cpu("smt/active").map(|it| it == "1"),
            "write off to /sys/devices/system/cpu/smt/control, or run one verdict at a time",
        ),
        (
            "virtual machine",
            Some(machine::is_virtual()),
            "neighbours can slow it; paired rounds absorb that, at the cost of more rounds",
        ),
    ];
    for (name, state, remedy) in switches {
        let Some(is_on) = state else { continue };
        findings.push(finding(name, if is_on { "yes" } else { "no" }, is_on, remedy));
    }
    let spread = loop_spread();
    let detail =
        format!("a fixed loop's time varies by {:.1}% (10th to 90th percentile)", 100.0 * spread);
    let remedy = "small gains may stay inconclusive; `fairlap calibrate` measures the error rates";
    findings.push(finding("measured", detail, spread > QUIET_SPREAD, remedy));
    findings
}

fn loop_spread() -> f64 {
    let time_once = |_| {
        let started = Stopwatch::start();
        black_box((0..4_000_000_u64).fold(0, |sum, step| black_box(sum ^ step)));
        started.elapsed()
    };
    let mut times: [_; 40] = std::array::from_fn(time_once);
    times.sort();
    times[35].div_duration_f64(times[4]) - 1.0
}
