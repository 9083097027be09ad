//! Slurm's own commands. None of them needs an accounting database.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, io};

use crate::spool::JobId;

/// Slurm's default, for a site that does not say.
const USUAL_ARRAY_SIZE: usize = 1001;
const ENDINGS: [&str; 9] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];

pub(super) struct Job {
    /// Such as `RUNNING`.
    pub(super) state: String,
    /// Why it waits.
    pub(super) reason: String,
}

/// The jobs of one run folder, which all have one name.
pub(super) struct Queue {
    /// Flags that select them and no others.
    ours: [String; 2],
    name: String,
    /// Each array's name, by Slurm's number. Its comment says it too, unless a site or user replaces that.
    pub(super) arrays: HashMap<String, String>,
    pub(super) most_in_array: usize,
}

impl Job {
    pub(super) fn is_over(&self) -> bool {
        ENDINGS.contains(&&*self.state)
    }
}

impl Queue {
    /// `run` is canonical.
    pub(super) fn of(run: &Path) -> Result<Self, String> {
        let hash = blake3::hash(run.as_os_str().as_encoded_bytes());
        let name = format!("fairlap-{}", &hash.to_hex()[..12]);
        let user = rustix::process::getuid().as_raw();
        let most_in_array = array_limit(&ask("scontrol", ["show", "config"])?);
        if most_in_array == 0 {
            return Err("this cluster allows no job arrays; ask for a MaxArraySize".to_owned());
        }
        Ok(Self {
            ours: [format!("--name={name}"), format!("--user={user}")],
            name,
            arrays: HashMap::new(),
            most_in_array,
        })
    }

    /// `script` is called with `arguments`, in each of `jobs`. Gives the array's number.
    pub(super) fn submit(
        &mut self,
        array: &str,
        jobs: usize,
        flags: &[String],
        script: &[&OsStr],
    ) -> Result<String, String> {
        // Trials are sent again from here, so a job that Slurm restarted would repeat them.
        let fixed = [
            format!("--job-name={}", self.name),
            "--parsable".to_owned(),
            format!("--array=0-{}", jobs - 1),
            "--no-requeue".to_owned(),
        ];
        let comment = format!("--comment={array}");
        let usual = ["--export=ALL", "--output=/dev/null", &comment].map(OsStr::new);
        let flags = flags.iter().chain(&fixed).map(OsStr::new);
        let printed = ask("sbatch", usual.into_iter().chain(flags).chain(script.iter().copied()))?;
        let number = printed.lines().last().and_then(|it| it.split(';').next()).unwrap_or_default();
        self.arrays.insert(number.to_owned(), array.to_owned());
        Ok(number.to_owned())
    }

    /// Slurm forgets a job some minutes after its end.
    pub(super) fn jobs(&self) -> Result<HashMap<JobId, Job>, String> {
        let form = ["--all", "--states=all", "--array", "--noheader", "--format=%F|%K|%T|%r|%k"];
        let listing = ask("squeue", form.into_iter().chain(self.ours.iter().map(|it| &**it)))?;
        let read = |line: &str| {
            let [number, index, state, reason, comment] =
                line.splitn(5, '|').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let job = Job { state: state.to_owned(), reason: reason.to_owned() };
            let array = self.arrays.get(number).map_or(comment, String::as_str);
            Some(((array.to_owned(), index.parse().ok()?), job))
        };
        Ok(listing.lines().filter_map(read).collect())
    }

    pub(super) fn cancel(&self) -> Result<(), String> {
        ask("scancel", &self.ours).map(drop)
    }
}

fn array_limit(configuration: &str) -> usize {
    let number_after = |key: &str| {
        let rest = configuration.split_once(key)?.1.trim_start_matches([' ', '=']);
        rest.split(|it: char| !it.is_ascii_digit()).next()?.parse::<usize>().ok()
    };
    let indices = number_after("MaxArraySize").unwrap_or(USUAL_ARRAY_SIZE);
    number_after("max_array_tasks").map_or(indices, |it| it.min(indices))
}

fn ask(program: &str, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String, String> {
    let mut command = Command::new(program);
    // A user's settings could hide jobs from us, or make a command wait for an answer.
    let is_user_setting = |name: &str| {
        name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") || name == "SBATCH_WAIT"
    };
    for (name, _) in env::vars_os().filter(|it| it.0.to_str().is_some_and(is_user_setting)) {
        command.env_remove(name);
    }
    // Out of Ctrl-C's reach, so that a submission is never left in doubt.
    let output = command.args(arguments).stdin(Stdio::null()).process_group(0).output();
    let output = output.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            format!("there is no `{program}` here; use a login node, or --executor local")
        }
        _ => format!("cannot run {program}: {error}"),
    })?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    match output.status.success() {
        true => Ok(text(&output.stdout)),
        false => Err(format!("{program} failed\n{}", text(&output.stderr))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_is_as_long_as_both_of_a_sites_limits_allow() {
        let site = "MaxArraySize            = 4001\nSchedulerParameters     = bf_window=9";
        assert_eq!(array_limit(site), 4001);
        assert_eq!(array_limit(&format!("{site},max_array_tasks=50,defer")), 50);
    }
}
