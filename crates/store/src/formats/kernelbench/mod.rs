//! KernelBench's `runs/NAME` folders. `docs/suites/kernelbench.md` describes both directions.

mod export;
mod import;
mod results;

pub use export::{Exported, export};
pub use import::{Import, Imported};

const RESULTS: &str = "eval_results.json";
const CONFIGURATION: &str = "generation_config.yaml";
/// Ours: KernelBench keeps these apart from its runs.
const BASELINE_TIMES: &str = "baseline_times.json";
/// Its files hold milliseconds, and this where there is no time.
const UNTIMED: f64 = -1.0;
const NS_IN_MS: f64 = 1e6;

fn candidate_name(level: u32, problem: u32, sample: u32) -> String {
    format!("level_{level}_problem_{problem}_sample_{sample}_kernel.py")
}

/// The level, the problem and the sample.
fn candidate_key(name: &str) -> Option<(u32, u32, u32)> {
    let name = name.to_lowercase();
    let (level, rest) = name.strip_prefix("level_")?.split_once("_problem_")?;
    let (problem, sample) = rest.strip_suffix("_kernel.py")?.split_once("_sample_")?;
    Some((level.parse().ok()?, problem.parse().ok()?, sample.parse().ok()?))
}

/// The name under which a problem's baseline time is filed.
fn file_of(locator: &str) -> String {
    let name = locator.rsplit('/').next().unwrap_or(locator);
    format!("{}.py", name.trim_end_matches(".py"))
}
