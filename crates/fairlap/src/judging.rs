//! What each command that judges starts with.

use fairlap_judge::{Home, Judge};
use fairlap_verdict::Options;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::failure::Result;

pub(crate) fn judge(options: Options) -> Result<Judge> {
    Ok(Judge::new(Home::from_environment()?, options)?)
}

/// Readies the process for judging: from here on, a signal unwinds, which kills every worker and
/// removes its files.
pub(crate) fn enter() {
    fairlap_judge::keep_freed_memory();
    for signal in [SIGINT, SIGTERM].into_iter().chain((!ignores_hangups()).then_some(SIGHUP)) {
        // Without the handler, workers still die with us.
        let _ = signal_hook::flag::register(signal, fairlap_judge::interruption_flag());
    }
}

/// As under `nohup`.
pub(crate) fn ignores_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 << (SIGHUP - 1) != 0)
}
