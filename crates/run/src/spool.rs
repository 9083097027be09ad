//! The files through which jobs get their trials and hand back results.
//!
//! Each has one writer and appears whole, which is all that a network file system promises.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use fairlap_store::{Result, RunFolder, Transfer, Trial, storage};
use serde::Serialize;
use serde::de::DeserializeOwned;

const FOLDER: &str = "slurm";
const RESULTS: &str = "results";
const NUMBER: &str = "number";
const SCRIPT: &str = "job.sh";
/// `exec`, so that Slurm's signals reach fairlap itself.
const SCRIPT_TEXT: &str = r#"#!/bin/sh
exec "$1" job "$2/$SLURM_ARRAY_TASK_ID.json" > "$2/$SLURM_ARRAY_TASK_ID.log" 2>&1
"#;
const LOG_LINES: usize = 10;
const RESULTS_AT_ONCE: usize = 2000;

/// A job, by its array's folder in the spool and its index there.
pub(crate) type JobId = (String, usize);

/// Set-up, task and repeat.
pub(crate) type TrialKey = (String, String, u32);

pub(crate) struct Spool {
    /// Canonical.
    pub(crate) run: PathBuf,
    folder: PathBuf,
}

impl Spool {
    pub(crate) fn of(run: &Path) -> Result<Self> {
        let run = run.canonicalize().map_err(storage(run))?;
        Ok(Self { folder: run.join(FOLDER), run })
    }

    pub(crate) fn around(batch: &Path) -> Result<Self> {
        Self::of(batch.ancestors().nth(3).unwrap_or(batch))
    }

    /// Gives the array's name, its folder, and the script of its jobs.
    pub(crate) fn new_array(&self) -> Result<(String, PathBuf, PathBuf)> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let name = format!("{:x}", now.as_micros());
        let (folder, script) = (self.folder.join(&name), self.folder.join(SCRIPT));
        fs::create_dir_all(self.folder.join(RESULTS))
            .and_then(|()| fs::create_dir(&folder))
            .and_then(|()| fs::write(&script, SCRIPT_TEXT))
            .map_err(storage(&self.folder))?;
        Ok((name, folder, script))
    }

    pub(crate) fn batch(&self, (array, index): &JobId) -> PathBuf {
        self.folder.join(array).join(format!("{index}.json"))
    }

    /// Keeps the number that Slurm gave the array, for a later start.
    pub(crate) fn keep_number(&self, array: &str, number: &str) -> Result<()> {
        write(&self.folder.join(array).join(NUMBER), &number)
    }

    /// Each array's name, by its number.
    pub(crate) fn numbers(&self) -> HashMap<String, String> {
        let folders = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let named = |it: fs::DirEntry| {
            Some((read(&it.path().join(NUMBER)).ok()?, it.file_name().into_string().ok()?))
        };
        folders.filter_map(named).collect()
    }

    /// The end of what the job printed.
    pub(crate) fn log_tail(&self, job: &JobId) -> Option<String> {
        let log = fs::read(self.batch(job).with_extension("log")).ok()?;
        let log = String::from_utf8_lossy(&log);
        let lines = Vec::from_iter(log.lines());
        Some(lines[lines.len().saturating_sub(LOG_LINES)..].join("\n"))
    }

    /// Where a job says why no job can work.
    pub(crate) fn refusal(batch: &Path) -> PathBuf {
        batch.with_extension("refusal")
    }

    pub(crate) fn result(&self, batch: &Path, number: usize) -> PathBuf {
        let job = batch.strip_prefix(&self.folder).unwrap_or(batch).with_extension("");
        let name = format!("{}-{number}.json", job.to_string_lossy().replace('/', "-"));
        self.folder.join(RESULTS).join(name)
    }

    pub(crate) fn results(&self) -> Vec<PathBuf> {
        let folder = self.folder.join(RESULTS);
        // Changing the folder makes NFS list it anew.
        let _ =
            File::create(folder.join("look")).and_then(|_| fs::remove_file(folder.join("look")));
        let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
        let mut whole: Vec<_> =
            files.filter(|it| it.extension() == Some("json".as_ref())).collect();
        whole.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        whole
    }

    pub(crate) fn forget(&self, job: &JobId) {
        for ending in ["json", "log", "refusal"] {
            let _ = fs::remove_file(self.batch(job).with_extension(ending));
        }
    }

    /// Once no job is left.
    pub(crate) fn remove(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

pub(crate) fn write(file: &Path, value: &impl Serialize) -> Result<()> {
    write_all(file, &[value])
}

/// One value to a line.
pub(crate) fn write_all(file: &Path, values: &[impl Serialize]) -> Result<()> {
    let write = || {
        let unfinished = file.with_extension("part");
        // A batch holds its set-ups' `env`.
        let mut handle = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&unfinished)?;
        for value in values {
            let mut line = serde_json::to_vec(value)?;
            line.push(b'\n');
            handle.write_all(&line)?;
        }
        handle.sync_data()?;
        fs::rename(unfinished, file)
    };
    write().map_err(storage(file))
}

pub(crate) fn read<T: DeserializeOwned>(file: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(file)?)?)
}

fn read_all<T: DeserializeOwned>(file: &Path) -> io::Result<Vec<T>> {
    let bytes = fs::read(file)?;
    let values = serde_json::Deserializer::from_slice(&bytes).into_iter();
    Ok(values.collect::<serde_json::Result<_>>()?)
}

/// What jobs have finished since an earlier start was killed.
pub(crate) fn merge_leftovers(folder: &mut RunFolder) -> Result<()> {
    merge(&Spool::of(folder.path())?, folder, |_| true, |_, _| ())
}

/// Moves the results that have come into the run. `is_wanted` may refuse a trial, once for each.
pub(crate) fn merge(
    spool: &Spool,
    folder: &mut RunFolder,
    mut is_wanted: impl FnMut(&TrialKey) -> bool,
    mut take: impl FnMut(TrialKey, Trial),
) -> Result<()> {
    for files in spool.results().chunks(RESULTS_AT_ONCE) {
        let unpack = |folder: &mut RunFolder| {
            let mut trials = Vec::new();
            for file in files {
                let remedy = "remove it, and its trials are run again";
                let transfers: Vec<Transfer> = read_all(file).map_err(|error| {
                    fairlap_task::Error::new(format!("cannot read this result: {error}"), remedy)
                        .at(file, None)
                })?;
                for mut transfer in transfers {
                    let key = transfer.key().filter(|it| folder.fits(&transfer) && is_wanted(it));
                    if key.is_none() {
                        transfer.drop_trial();
                    }
                    trials.extend(key.zip(folder.unpack(&transfer)?));
                }
            }
            Ok(trials)
        };
        let trials = folder.at_once(unpack)?;
        trials.into_iter().for_each(|(key, trial)| take(key, trial));
        files.iter().try_for_each(|it| fs::remove_file(it).map_err(storage(it)))?;
    }
    Ok(())
}
