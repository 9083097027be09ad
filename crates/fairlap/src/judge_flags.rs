//! The judge options, as flags.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fairlap_task::{LANGUAGES, Language, Precision};
use fairlap_verdict::{
    Confinement, Device, Flag, Options, Residency, Rules, SizeChoice, parse_bytes,
};
use serde::de::DeserializeOwned;

pub(crate) const PRECISIONS: [&str; 4] = ["fp64", "fp32", "fp16", "bf16"];

pub(crate) const RULES: [&str; 2] = ["strict", "published"];

#[derive(Args)]
#[command(next_help_heading = "Judge options")]
pub(crate) struct JudgeFlags {
    /// `published` uses the suite's own inputs and tolerance [default: strict]
    #[arg(long, value_parser = one_of::<Rules>(&RULES))]
    rules: Option<Rules>,
    /// What to time against: numpy, c, fortran, c-autopar, fortran-autopar, numba, best, reference
    /// or expert [default: the task's own, else the faster of c and numpy]. For a PyTorch problem:
    /// eager (the default), compile or best
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// Where the task allows it [default: the task's]
    #[arg(long, value_parser = one_of::<Precision>(&PRECISIONS))]
    precision: Option<Precision>,
    /// A preset, full, or NAME=N,... [default: the task's, or fitted]. A PyTorch problem has the
    /// presets small (the default on a CPU) and tiny
    #[arg(long)]
    size: Option<SizeChoice>,
    #[command(flatten)]
    pub(crate) placement: PlacementFlags,
    /// Which GPUs to use; a verdict holds one of them alone [default: any]
    #[arg(long, value_delimiter = ',', value_name = "N,...")]
    gpus: Vec<u32>,
    /// Cores for one verdict, the same for both sides [default: all]
    #[arg(long, value_name = "N")]
    cores: Option<usize>,
    /// Most rounds of timing; an interval takes 7 [default: 64]
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,
    /// Go on until high / low - 1 is at most this, such as 0.05
    #[arg(long, value_name = "SHARE")]
    width: Option<f64>,
    /// Skip timing
    #[arg(long)]
    check_only: bool,
    /// Seconds for one call [default: 10, or 30 for Python, or 20 baseline calls if longer]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// The candidate's memory, beyond its arguments [default: 4GiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    memory: Option<u64>,
    /// `none` runs the candidate with all your rights [default: auto]
    #[arg(long, value_parser = one_of::<Confinement>(&["auto", "none"]))]
    sandbox: Option<Confinement>,
    /// Allow both sides a library, such as openblas; may be repeated
    #[arg(short = 'l', long = "library", value_name = "NAME")]
    libraries: Vec<String>,
    /// Count a correct candidate as failed if its verdict has this flag; may be repeated
    #[arg(long, value_name = "FLAG", value_parser = one_of::<Flag>(&["library_only", "constant_weights", "interpreted"]))]
    forbid: Vec<Flag>,
}

/// The options that change a candidate's signature.
#[derive(Args, Clone, Copy)]
pub(crate) struct PlacementFlags {
    /// Where the candidate runs [default: cpu, unless its language names another]
    #[arg(long, value_parser = one_of::<Device>(&["cpu", "cuda", "hip", "opencl"]))]
    device: Option<Device>,
    /// Where a function finds its arrays; with `host`, its copies are timed [default: host]
    #[arg(long, value_parser = one_of::<Residency>(&["host", "device"]))]
    residency: Option<Residency>,
    /// Call the candidate on this many MPI ranks
    #[arg(long, value_name = "N")]
    ranks: Option<usize>,
}

impl PlacementFlags {
    pub(crate) fn over(&self, base: Options) -> Options {
        Options {
            device: self.device.unwrap_or(base.device),
            residency: self.residency.or(base.residency),
            ranks: self.ranks.or(base.ranks),
            ..base
        }
    }
}

impl JudgeFlags {
    /// Each flag that was given takes the place of its option.
    pub(crate) fn over(self, base: Options) -> Options {
        fn either<T>(given: Vec<T>, base: Vec<T>) -> Vec<T> {
            if given.is_empty() { base } else { given }
        }
        let base = self.placement.over(base);
        Options {
            rules: self.rules.unwrap_or(base.rules),
            baseline: self.baseline.or(base.baseline),
            precision: self.precision.or(base.precision),
            size: self.size.or(base.size),
            gpus: either(self.gpus, base.gpus),
            cores: self.cores.or(base.cores),
            rounds: self.rounds.or(base.rounds),
            width: self.width.or(base.width),
            check_only: self.check_only || base.check_only,
            timeout: self.timeout.or(base.timeout),
            memory: self.memory.or(base.memory),
            sandbox: self.sandbox.unwrap_or(base.sandbox),
            libraries: either(self.libraries, base.libraries),
            forbid: either(self.forbid, base.forbid),
            ..base
        }
    }
}

impl From<JudgeFlags> for Options {
    fn from(flags: JudgeFlags) -> Self {
        flags.over(Self::default())
    }
}

/// Reads an enum by the names under which it is stored.
pub(crate) fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &[&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

pub(crate) fn language_names() -> String {
    LANGUAGES.map(|it| it.name).join(", ")
}

pub(crate) fn parse_language(name: &str) -> Result<&'static Language, String> {
    Language::named(name).ok_or_else(|| format!("choose from {}", language_names()))
}
