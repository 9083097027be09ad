//! A place in the cache for one base and one copy of it, held by one user at a time.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use fairlap_engine::{Entry, Error, Result, Stop};
use serde::{Deserialize, Serialize};

use super::context::Context;
use super::mirror::{Mirror, Stamp, fingerprint};
use crate::toolchain::Tools;

const FORMAT: u32 = 2;
/// Each holds two copies of a base and of all that `setup` has installed.
const MOST_KEPT: usize = 32;
const READY: &str = "ready.json";
const STAMPS: &str = "stamps.json";

/// An agent keeps its copy while it asks for verdicts, so the two never share a slot.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) enum SlotUser {
    Verdict,
    Agent,
}

pub(crate) struct Slot {
    pub(super) path: PathBuf,
    pub(super) mirror: RefCell<Mirror>,
    /// The state that the copy holds, for as long as nothing may have written to it.
    pub(super) laid_out: Cell<Option<usize>>,
    _lock: File,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Ready {
    /// The base's own.
    pub(super) files: BTreeSet<PathBuf>,
    pub(super) build_time: Duration,
    /// Tells this run of `setup` from another.
    pub(super) stamp: Option<Stamp>,
    /// The commands whose build products the base has been given, with the time that each took.
    pub(super) primed: BTreeMap<String, Duration>,
    /// Of the base. One that was damaged since is set up again.
    pub(super) fingerprint: String,
}

impl Slot {
    /// With what its set-up found, if it has been set up.
    pub(super) fn take(
        context: &Context,
        tools: &Tools,
        user: SlotUser,
    ) -> Result<(Self, Option<Ready>)> {
        let task = context.task;
        let commands = (&task.setup, &task.build, task.project.to_string_lossy());
        let key = (FORMAT, task.base.identity(), commands, &tools.identity, user);
        let entry = Entry::new(&context.home.cache, "workspaces", &key);
        if entry.load::<bool>().is_none() {
            entry.store(&true)?;
            entry.trim_section(MOST_KEPT);
        }
        // Verdicts side by side get a copy each, unless that would mean running `setup` again.
        let (path, lock) =
            free_folder(context, entry.path(), user == SlotUser::Agent || task.setup.is_none())?;
        let read = |name| fs::read(path.join(name)).unwrap_or_default();
        let ready = serde_json::from_slice::<Ready>(&read(READY)).ok();
        let ready = ready.filter(|it| it.fingerprint == fingerprint(&path.join("base")));
        let stamps = serde_json::from_slice(&read(STAMPS)).ok().filter(|_| ready.is_some());
        let mirror = Mirror {
            original: path.join("base"),
            copy: path.join("copy"),
            stamps: stamps.unwrap_or_default(),
        };
        Ok((Self { path, mirror: mirror.into(), laid_out: None.into(), _lock: lock }, ready))
    }

    /// Vouches for the base as it is now.
    pub(super) fn store(&self, ready: &mut Ready) -> Result<()> {
        ready.fingerprint = fingerprint(&self.base());
        let record = serde_json::to_vec(ready).expect("records are plain data");
        fs::write(self.path.join(READY), record).map_err(Stop::io("write to", &self.path))
    }

    /// As `setup` left it.
    pub(crate) fn base(&self) -> PathBuf {
        self.path.join("base")
    }

    pub(crate) fn copy(&self) -> PathBuf {
        self.path.join("copy")
    }
}

impl Drop for Slot {
    /// Nothing that a patch wrote stays. Should this fail, the next user only has more to do.
    fn drop(&mut self) {
        if self.path.join(READY).exists() {
            let _ = self.mirror.get_mut().restore();
        }
        let stamps = serde_json::to_vec(&self.mirror.get_mut().stamps).unwrap_or_default();
        let _ = fs::write(self.path.join(STAMPS), stamps);
    }
}

fn free_folder(context: &Context, folder: &Path, may_add: bool) -> Result<(PathBuf, File)> {
    let mut number = 0;
    loop {
        let slot = folder.join(number.to_string());
        let opened = fs::create_dir_all(&slot)
            .and_then(|()| Ok((slot.canonicalize()?, File::create(slot.join("lock"))?)));
        let (slot, lock) = opened.map_err(Stop::io("write to", &slot))?;
        match lock.try_lock() {
            Ok(()) => return Ok((slot, lock)),
            Err(fs::TryLockError::Error(error)) => return Err(Stop::io("lock", &slot)(error)),
            Err(_) if fairlap_sandbox::is_interrupted() => {
                return Err(Stop::NoVerdict(Error::Interrupted));
            }
            Err(_) if may_add => number += 1,
            Err(_) => {
                context.stage("waiting for another verdict on this base");
                context.waiting(|| thread::sleep(Duration::from_millis(100)));
            }
        }
    }
}
