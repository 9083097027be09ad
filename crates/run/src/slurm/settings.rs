//! What each job asks of Slurm: the table `[slurm]`.

use std::env;
use std::time::Duration;

use fairlap_task::{Error, Result, listed};
use fairlap_verdict::{Device, Options, parse_bytes};
use toml::Value;

use crate::Plan;

const KEYS: [&str; 10] = [
    "partition",
    "account",
    "time",
    "cores",
    "gpus",
    "memory",
    "nodes",
    "jobs",
    "trials_per_job",
    "sbatch",
];
const USUAL_JOBS: usize = 200;
/// Unless more are asked for. Longer jobs wait longer for a gap.
const MOST_TRIALS_PER_JOB: usize = 32;

/// `--slurm KEY=VALUE` replaces a key.
#[derive(Clone, Debug, Default)]
pub struct Slurm {
    /// The partition to submit to. Default: the site's.
    partition: Option<String>,
    /// The account to charge. Default: the site's.
    account: Option<String>,
    /// A job's time limit, such as `"2:00:00"`. Default: the site's.
    time: Option<String>,
    /// A job's cores on each node. Default: the judge's `cores`, or one for each rank, or 1.
    cores: Option<usize>,
    /// A number, or `TYPE:N`. Default: 1 with the device `cuda` or `hip`.
    gpus: Option<String>,
    /// A job's memory on each node, such as `"16GiB"`. Default: the site's.
    memory: Option<u64>,
    /// For MPI ranks that span nodes. Default: 1.
    nodes: Option<usize>,
    /// The most jobs that wait or run at once. Default: 200.
    jobs: Option<usize>,
    /// Rounded up so that all set-ups of a task share a job. Default: an even share, and at most
    /// 32.
    trials_per_job: Option<usize>,
    /// Further flags, such as `["--exclusive"]`.
    sbatch: Vec<String>,
}

impl Slurm {
    pub fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        let wrong = |remedy: &str| Error::new(format!("`{key}` cannot be read"), remedy);
        let text = match value {
            Value::String(text) => Some(text.trim().to_owned()).filter(|it| !it.is_empty()),
            Value::Integer(0..) | Value::Datetime(_) => Some(value.to_string()),
            _ => None,
        };
        let word = |example: &str| text.clone().ok_or_else(|| wrong(&format!("write {example}")));
        let count = || {
            let number = text.as_ref().and_then(|it| it.parse().ok()).filter(|it| *it > 0_usize);
            number.ok_or_else(|| wrong("write a whole number above 0"))
        };
        match &*key.replace('-', "_") {
            "partition" => self.partition = Some(word("a partition's name")?),
            "account" => self.account = Some(word("an account's name")?),
            "time" => self.time = Some(word("minutes, or a time such as \"2:00:00\"")?),
            "gpus" => self.gpus = Some(word("a number, or one with a type such as \"h100:1\"")?),
            "cores" => self.cores = Some(count()?),
            "nodes" => self.nodes = Some(count()?),
            "jobs" => self.jobs = Some(count()?),
            "trials_per_job" => self.trials_per_job = Some(count()?),
            "memory" => {
                let bytes = value.as_str().and_then(|it| parse_bytes(it).ok());
                let bytes = bytes.filter(|it| *it >= 1 << 20);
                self.memory = Some(bytes.ok_or_else(|| wrong("write a size such as \"16GiB\""))?);
            }
            "sbatch" => {
                let items = value.as_array().map_or(std::slice::from_ref(value), |it| it);
                let flag = |it: &Value| Some(it.as_str().filter(|it| it.starts_with('-'))?.into());
                self.sbatch = (items.iter().map(flag).collect::<Option<_>>())
                    .ok_or_else(|| wrong("write flags such as [\"--qos=short\"]"))?;
            }
            _ => {
                let cause = format!("Slurm has no setting `{key}`");
                let remedy = format!("choose from {}", listed(KEYS));
                return Err(Error::new(cause, remedy).suggest(key, KEYS));
            }
        }
        Ok(())
    }

    /// For `sbatch`, which lets a later one replace an earlier.
    pub fn flags(&self, options: &Options) -> Result<Vec<String>> {
        let names_cluster = |it: &String| {
            it.starts_with("-M") || it.starts_with("--cluster") && !it.starts_with("--cluster-")
        };
        let is_set = |name| env::var_os(name).filter(|it| !it.is_empty());
        let by_variable =
            is_set("SBATCH_CLUSTERS").is_some_and(|it| Some(it) != is_set("SLURM_CLUSTERS"));
        if self.sbatch.iter().any(names_cluster) || by_variable {
            let cause = "--clusters and SBATCH_CLUSTERS reach only `sbatch`, so the jobs could be neither followed nor cancelled";
            return Err(Error::new(
                cause,
                "name the cluster in the variable SLURM_CLUSTERS instead",
            ));
        }
        let nodes = self.nodes.unwrap_or(1);
        let for_ranks = options.ranks.map(|it| it.div_ceil(nodes));
        let cores = self.cores.or(options.cores).or(for_ranks).unwrap_or(1);
        if let Some(wanted) = options.cores.filter(|it| *it > cores) {
            let cause = format!("a verdict is to have {wanted} cores, but a job gets {cores}");
            return Err(Error::new(cause, "raise `cores` for Slurm, or leave it out"));
        } else if nodes > options.ranks.unwrap_or(1) {
            let cause = format!("a job is to have {nodes} nodes, but only ranks use a second one");
            return Err(Error::new(cause, "give at least as many `ranks`, or leave out `nodes`"));
        }
        let usual_gpus = matches!(options.device, Device::Cuda | Device::Hip).then_some("1");
        let gpus = self.gpus.as_deref().or(usual_gpus).filter(|it| *it != "0");
        let asked = [
            ("nodes", Some(nodes.to_string())),
            ("ntasks-per-node", Some("1".to_owned())),
            ("cpus-per-task", Some(cores.to_string())),
            ("partition", self.partition.clone()),
            ("account", self.account.clone()),
            ("time", self.time.clone()),
            ("gres", gpus.map(|it| format!("gpu:{it}"))),
            ("mem", self.memory.map(|it| format!("{}M", it.div_ceil(1 << 20)))),
        ];
        let asked = asked.into_iter().filter_map(|(name, it)| Some(format!("--{name}={}", it?)));
        Ok(asked.chain(self.sbatch.clone()).collect())
    }

    /// What a job asks for, in any of `sbatch`'s forms.
    pub(super) fn time(&self) -> Option<Duration> {
        let text = self.time.as_ref()?;
        let (days, rest) = text.split_once('-').map_or((None, &text[..]), |it| (Some(it.0), it.1));
        let parts = rest.split(':').map(|it| it.parse().ok()).collect::<Option<Vec<u32>>>()?;
        let units: &[u64] =
            if days.is_some() || parts.len() == 3 { &[3600, 60, 1] } else { &[60, 1] };
        let seconds: u64 =
            parts.iter().zip(units).map(|(&part, unit)| u64::from(part) * unit).sum();
        let days = u64::from(days.map_or(Some(0), |it| it.parse::<u32>().ok())?);
        Some(Duration::from_secs(seconds + 86_400 * days)).filter(|it| !it.is_zero())
    }

    /// Where a job may end before one of its agents has to.
    pub fn warning(&self, plans: &[Plan]) -> Option<String> {
        let longest = plans.iter().filter_map(|it| Some(it.solver()?.limits().time())).max()?;
        let job = match self.time() {
            Some(time) if time > longest => return None,
            Some(time) => format!("a job gets {} s", time.as_secs()),
            None if self.time.is_some()
                || self
                    .sbatch
                    .iter()
                    .any(|it| it.starts_with("--time=") || it.starts_with("-t")) =>
            {
                return None;
            }
            None => "a job gets the partition's default time".to_owned(),
        };
        Some(format!(
            "an agent may work for {} s and wait besides, but {job}; work that a job's end cuts off is paid for again. \
             Raise Slurm's `time`, or lower `limits.seconds`",
            longest.as_secs()
        ))
    }

    /// Waiting or running at one time.
    pub(super) fn most_jobs(&self) -> usize {
        self.jobs.unwrap_or(USUAL_JOBS)
    }

    pub(super) fn trials_per_job(&self, trials: usize) -> usize {
        let even = trials.div_ceil(self.most_jobs()).clamp(1, MOST_TRIALS_PER_JOB);
        self.trials_per_job.unwrap_or(even)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(table: &str, options: &Options) -> Result<String> {
        let mut slurm = Slurm::default();
        for (key, value) in &table.parse::<toml::Table>().unwrap() {
            slurm.set(key, value)?;
        }
        slurm.flags(options).map(|it| it.join(" "))
    }

    #[test]
    fn a_time_is_read_in_each_of_its_forms() {
        let seconds = |text: &str| Slurm { time: Some(text.into()), ..Slurm::default() }.time();
        let read = ["10", "10:30", "2:00:00", "1-2", "1-0:01", "0", "INFINITE"].map(seconds);
        assert_eq!(
            read.map(|it| it.map_or(0, |it| it.as_secs())),
            [600, 630, 7200, 93_600, 86_460, 0, 0]
        );
    }

    #[test]
    fn a_job_asks_for_what_its_verdicts_need() {
        let on_gpu = Options { device: Device::Cuda, cores: Some(8), ..Options::default() };
        assert_eq!(
            flags("time = 01:30:00\nmemory = '16GiB'\nsbatch = '--exclusive'", &on_gpu).unwrap(),
            "--nodes=1 --ntasks-per-node=1 --cpus-per-task=8 --time=01:30:00 --gres=gpu:1 \
             --mem=16384M --exclusive"
        );
        let on_ranks = Options { ranks: Some(5), ..Options::default() };
        assert!(flags("nodes = 2", &on_ranks).unwrap().ends_with("--cpus-per-task=3"));
        for mistake in ["cores = 4", "nodes = 2", "jobs = 0", "memory = 16", "sbatch = ['qos']"] {
            assert!(flags(mistake, &on_gpu).is_err(), "{mistake}");
        }
    }
}
