//! What the machine says about its processor and memory.

use std::sync::LazyLock;
use std::{env, fs};

/// The first core's lines of `/proc/cpuinfo`.
static FIRST_CORE: LazyLock<String> = LazyLock::new(|| {
    let all = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    all.split("\n\n").next().unwrap_or_default().to_owned()
});

fn field(name: &str) -> Option<&'static str> {
    let mut fields = FIRST_CORE.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

pub fn cpu_name() -> String {
    // Arm gives numbers where x86-64 gives a name.
    let part = || {
        Some(format!("{} {} {}", env::consts::ARCH, field("CPU implementer")?, field("CPU part")?))
    };
    let name = field("model name").map(str::to_owned).or_else(part);
    name.unwrap_or_else(|| env::consts::ARCH.to_owned())
}

/// Builds for one processor must not reach another that shares the cache, as a cluster's do.
pub fn cpu_identity() -> String {
    format!("{} {}", cpu_name(), field("flags").or_else(|| field("Features")).unwrap_or_default())
}

pub fn is_virtual() -> bool {
    field("flags").is_some_and(|flags| flags.contains("hypervisor"))
}

/// Whether there is room for the copies that a verdict keeps of this much data.
pub fn can_hold(bytes: usize) -> bool {
    const COPIES: usize = 5;
    static MEMORY: LazyLock<usize> = LazyLock::new(|| {
        let number =
            |text: &str| text.split_whitespace().find_map(|word| word.parse::<usize>().ok());
        let read = |path| number(&fs::read_to_string(path).ok()?);
        let installed = read("/proc/meminfo").map(|kibibytes| kibibytes << 10);
        let quotas =
            ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"].map(read);
        quotas.into_iter().chain([installed]).flatten().min().unwrap_or(usize::MAX)
    });
    bytes <= *MEMORY / COPIES
}
