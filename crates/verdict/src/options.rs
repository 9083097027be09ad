//! The judge options: one set for the command line and for stored runs.

use std::fmt;
use std::str::FromStr;

use fairlap_task::{Abi, Api, Bindings, CUDA, Expr, HIP, Kernel, Language, Precision, Task};
use serde::{Deserialize, Serialize};

use crate::{Confinement, Device, Flag, Residency, Rules, Verdict};

/// `None` stands for the default, which may depend on the task and the machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Options {
    pub rules: Rules,
    pub baseline: Option<String>,
    pub precision: Option<Precision>,
    pub size: Option<SizeChoice>,
    pub device: Device,
    pub gpus: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub residency: Option<Residency>,
    pub cores: Option<usize>,
    pub ranks: Option<usize>,
    pub rounds: Option<usize>,
    pub width: Option<f64>,
    pub check_only: bool,
    /// Seconds for one call.
    pub timeout: Option<f64>,
    /// Bytes.
    pub memory: Option<u64>,
    pub sandbox: Confinement,
    /// Allowed on top of those in the user's settings.
    pub libraries: Vec<String>,
    /// A correct candidate with one of these flags counts as having failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forbid: Vec<Flag>,
    /// Secret and new for each verdict, unless given.
    #[serde(skip)]
    pub seed: Option<u64>,
    /// For feedback on a patch: its task's hidden tests are neither run nor named.
    #[serde(skip)]
    pub without_hidden: bool,
    /// For a task from a client: its own code gets little more than a candidate does.
    #[serde(skip)]
    pub distrusts_task: bool,
    /// Bytes of a call's data, where a client has chosen its size.
    #[serde(skip)]
    pub most_data: Option<u64>,
    /// For scaling, where a rank is to have as many whatever their number.
    #[serde(skip)]
    pub threads_per_rank: Option<usize>,
    /// Rounds go on until this is decided.
    #[serde(skip)]
    pub require: Option<Requirement>,
}

const LONGEST_TIMEOUT: f64 = 1e6;
/// The judge has a few descriptors and a thread for each.
const MOST_RANKS: usize = 256;
const LEAST_MEMORY: u64 = 16 << 20;

impl Options {
    pub fn validate(&self) -> Result<(), String> {
        let usable = std::thread::available_parallelism().map_or(1, usize::from);
        let is_name = |name: &String| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|it| it.is_alphanumeric() || "_+.-".contains(it))
        };
        let problem = if self.cores.is_some_and(|cores| cores == 0 || cores > usable) {
            format!("`cores` must be from 1 to {usable}, which is all that this process may use")
        } else if self.rounds == Some(0) || self.ranks == Some(0) {
            "`rounds` and `ranks` must be at least 1; `check-only` skips timing".to_owned()
        } else if self.width.is_some_and(|width| width.is_nan() || width <= 0.0) {
            "`width` must be above 0, such as 0.05 for an interval 5% wide".to_owned()
        } else if self.timeout.is_some_and(|it| it.is_nan() || it <= 0.0 || it > LONGEST_TIMEOUT) {
            format!("`timeout` must be a number of seconds above 0 and at most {LONGEST_TIMEOUT}")
        } else if self.memory.is_some_and(|bytes| bytes < LEAST_MEMORY) {
            "`memory` must be at least 16MiB; give it with its unit, such as 4GiB".to_owned()
        } else if self.ranks.is_some_and(|ranks| ranks > MOST_RANKS) {
            format!("`ranks` must be at most {MOST_RANKS}")
        } else if self.ranks.is_some() && self.device != Device::Cpu {
            "ranks have no device; leave out `ranks` or `device`".to_owned()
        } else if !self.gpus.is_empty() && self.device == Device::Cpu {
            "`gpus` needs a `device` other than cpu".to_owned()
        } else if self.check_only && self.require.is_some() {
            "`require` needs timing, which `check-only` skips; leave one out".to_owned()
        } else if let Some(name) = self.libraries.iter().find(|name| !is_name(name)) {
            format!("`{name}` is not a library's name; write it as after -l, such as openblas")
        } else {
            return Ok(());
        };
        Err(problem)
    }

    /// The first of its flags that is forbidden.
    pub fn forbidden_in(&self, verdict: &Verdict) -> Option<Flag> {
        verdict.flags.iter().copied().find(|it| self.forbid.contains(it))
    }

    /// A language for GPUs names its device.
    pub fn device_for(&self, language: &Language) -> Device {
        match self.device {
            Device::Cpu if *language == CUDA => Device::Cuda,
            Device::Cpu if *language == HIP => Device::Hip,
            device => device,
        }
    }

    pub fn abi_for(&self, language: &Language) -> Abi {
        let api = match self.device_for(language) {
            Device::Cpu => return if self.ranks.is_some() { Abi::Mpi } else { Abi::Plain },
            Device::Cuda => Api::Cuda,
            Device::Hip => Api::Hip,
            Device::Opencl => Api::OpenCl,
        };
        Abi::Device { api, is_resident: self.residency == Some(Residency::Device) }
    }

    /// What an agent is to write. `wish` counts only where the task leaves a choice.
    pub fn language_for(&self, task: &Task, wish: Option<&'static Language>) -> &'static Language {
        let usual = task.language_given(None);
        let known = self.abi_for(usual).languages();
        task.language_given(wish.or(Some(if known.contains(&usual) { usual } else { known[0] })))
    }

    pub fn precision_of(&self, task: &Task) -> Result<Precision, String> {
        let precisions = task.precisions();
        let precision = self.precision.unwrap_or(precisions[0]);
        if !precisions.contains(&precision) {
            let known: Vec<_> = precisions.iter().map(ToString::to_string).collect();
            return Err(format!(
                "this task has no {precision} form; choose from {}",
                known.join(", ")
            ));
        }
        Ok(precision)
    }

    /// At the chosen precision.
    pub fn kernel_of(&self, task: &Task) -> Result<Kernel, String> {
        let kernel = task.function().ok_or(
            "this task is a PyTorch problem, a program or a patch task, and has no NumPy reference",
        )?;
        Ok(kernel.at_precision(self.precision_of(task)?))
    }
}

/// Reads a size such as `4GiB`, `500 MB` or `2g`.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let split = text.find(|it: char| it.is_alphabetic()).unwrap_or(text.len());
    let (number, unit) = (text[..split].trim().parse::<f64>(), text[split..].trim().to_lowercase());
    let scale = (1..).zip(["k", "m", "g", "t"]).find_map(|(power, prefix)| {
        match unit.strip_prefix(prefix)? {
            "b" => Some(1000_f64.powi(power)),
            "" | "i" | "ib" => Some(1024_f64.powi(power)),
            _ => None,
        }
    });
    match (number, scale.or(matches!(&*unit, "" | "b").then_some(1.0))) {
        (Ok(number), Some(scale)) if number >= 0.0 => Ok((number * scale) as u64),
        _ => Err("write a number and a unit, such as 4GiB or 500MB".to_owned()),
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SizeChoice {
    Preset(String),
    Values(Bindings),
}

impl FromStr for SizeChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !text.contains('=') {
            return Ok(Self::Preset(text.trim().to_owned()));
        }
        let read = |item: &str| {
            let (name, value) = item.split_once('=')?;
            Some((
                name.trim().to_owned(),
                Expr::parse(value.trim()).ok()?.eval(&Bindings::new()).ok()?,
            ))
        };
        let values = text.split(',').map(read).collect::<Option<_>>();
        values
            .map(Self::Values)
            .ok_or_else(|| "write a preset's name, or values such as n=1000,m=64".to_owned())
    }
}

/// What `--require` asks of the speedup's interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Requirement {
    Faster,
    NotSlower,
    Speedup(f64),
}

impl FromStr for Requirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.trim_end_matches(['x', 'X', '×']).parse::<f64>()) {
            ("faster", _) => Ok(Self::Faster),
            ("not-slower", _) => Ok(Self::NotSlower),
            (_, Ok(speedup)) if speedup.is_finite() && speedup > 0.0 => Ok(Self::Speedup(speedup)),
            _ => Err("write faster, not-slower, or a speedup such as 1.5x".to_owned()),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Faster => formatter.write_str("faster"),
            Self::NotSlower => formatter.write_str("not-slower"),
            Self::Speedup(speedup) => write!(formatter, "{speedup}x"),
        }
    }
}

#[cfg(test)]
mod tests {
    use fairlap_task::Number;

    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        let read =
            ["4GiB", "4g", "1.5 MB", "512", "lots", "-1G", "4GiBs"].map(|it| parse_bytes(it).ok());
        assert_eq!(
            read,
            [Some(4 << 30), Some(4 << 30), Some(1_500_000), Some(512), None, None, None]
        );

        let values = [("n".to_owned(), Number::Int(1000)), ("m".to_owned(), Number::Int(64))];
        assert_eq!("n=1_000, m = 2**6".parse(), Ok(SizeChoice::Values(values.into())));
        assert!("n=1,000".parse::<SizeChoice>().is_err());
    }
}
